//! `ledger regroup` and `ledger invalidate`, which only add rows.

use std::path::Path;

use sealbench_ledger::{Event, Ledger, Run, State};
use sealbench_record::RunFolder;
use sealbench_report::Exit;

use crate::commands::Done;
use crate::failure::{Failure, printed};
use crate::filing::access::{LedgerArgs, parse_name, take};
use crate::filing::id_of;
use crate::screen::{GOOD, Text};

const LEAST_ID_DIGITS: usize = 6;
const REASON_BYTES: usize = 2000;

#[derive(clap::Args)]
pub struct AmendArgs {
    /// A run's folder, its id as `ledger list` shows it, or a label for its latest run
    #[arg(required = true, value_name = "RUN")]
    runs: Vec<String>,
    /// Why, for whoever reads the ledger later
    #[arg(long, value_name = "TEXT", value_parser = parse_reason)]
    reason: String,
    #[command(flatten)]
    ledger: LedgerArgs,
}

#[derive(clap::Args)]
pub struct RegroupArgs {
    /// The group that they join
    #[arg(long, alias = "to", value_name = "NAME", value_parser = parse_name, required_unless_present = "no_group")]
    group: Option<String>,
    /// Take them out of their group
    #[arg(long, conflicts_with = "group")]
    no_group: bool,
    #[command(flatten)]
    amend: AmendArgs,
}

fn parse_reason(text: &str) -> Result<String, String> {
    match text.trim() {
        "" => Err("a reason cannot be empty".into()),
        long if long.len() > REASON_BYTES => Err(format!("keep it to {REASON_BYTES} bytes")),
        reason => Ok(reason.into()),
    }
}

pub fn regroup(RegroupArgs { group, amend: args, .. }: &RegroupArgs) -> Done {
    amend(args, "regrouped: ", |state, run| {
        if run.filed.in_cohort {
            Err("is an attempt of a cohort, which keeps every attempt")
        } else if group.as_ref().is_some_and(|group| state.cohort(group).is_some()) {
            Err("cannot join a cohort, which holds only its own attempts")
        } else if run.filed.group == *group {
            Err("is there already")
        } else {
            let (run, group, reason) = (run.id().into(), group.clone(), args.reason.clone());
            Ok(Event::Regrouped { run, group, reason })
        }
    })
}

pub fn invalidate(args: &AmendArgs) -> Done {
    amend(args, "invalidated: ", |_, run| match run.invalidated {
        Some(_) => Err("is invalidated already"),
        None => Ok(Event::Invalidated { run: run.id().into(), reason: args.reason.clone() }),
    })
}

/// Adds a row for every run, or for none.
fn amend(
    args: &AmendArgs,
    done: &str,
    event: impl Fn(&State, &Run) -> Result<Event, &'static str>,
) -> Done {
    let ledger = args.ledger.existing()?;
    let (mut writer, chain) = take(&ledger)?;
    let (state, mut rows) = (State::of(&chain), Vec::<(&Run, _)>::new());
    for name in &args.runs {
        let run = find(&ledger, &state, name)?;
        let refuse = |why| Failure::input(format!("{name} {why}"), "nothing was changed");
        if rows.iter().all(|(other, _)| other.id() != run.id()) {
            rows.push((run, event(&state, run).map_err(refuse)?));
        }
    }
    let (mut text, locate, mut head) = (Text::default(), ledger.locator(), String::new());
    for (run, event) in rows {
        head = writer.append(event)?;
        text.put(GOOD, done).line(locate(&run.filed.path).to_string_lossy());
    }
    drop(writer);
    printed(text.row("head", head).print()).map(|()| Exit::Done)
}

/// It need not be on disk any more.
fn find<'a>(ledger: &Ledger, state: &'a State, name: &str) -> Result<&'a Run, Failure> {
    let latest = |fits: &dyn Fn(&Run) -> bool| state.runs.iter().rev().find(|run| fits(run));
    let is_start = |run: &&Run| name.len() >= LEAST_ID_DIGITS && run.id().starts_with(name);
    let (by_id, path) =
        (Vec::from_iter(state.runs.iter().filter(is_start)), ledger.relative(Path::new(name)));
    let found = match (id_of(&RunFolder::at(name)), &by_id[..]) {
        (Ok(id), _) => state.run(&id),
        (_, [only]) => Some(*only),
        (_, [_, ..]) => {
            return Err(Failure::input(
                format!("several ids begin with {name}"),
                "give more of it",
            ));
        }
        (_, []) => latest(&|run| run.filed.path == path)
            .or_else(|| latest(&|run| run.filed.label.as_deref() == Some(name))),
    };
    found.ok_or_else(|| {
        let message = format!("{} has no run `{name}`", ledger.path().display());
        Failure::input(message, "`sealbench ledger list` shows each run's id and folder")
    })
}
