//! `sealbench compare`, `summary` and `export`: results, of one run or pooled.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use sealbench_record::{Error, RunFolder};
use sealbench_report::{BaselineFile, Exit, GateResult, Pool, Shown};

use super::Done;
use crate::failure::{Failure, printed};
use crate::screen::{self, Text};
use crate::sides::{Lookup, LookupArgs};
use crate::views::{self, counted};
use crate::{files, runs};

#[derive(Args)]
pub struct CompareArgs {
    /// A run, a baseline file, a promoted baseline, a group, or a label's latest run that exited 0
    baseline: PathBuf,
    /// A run, a group, or a label's latest run
    candidate: PathBuf,
    /// A change of the score that is too small to matter, such as 0.02 [default: the suite's]
    #[arg(long, value_name = "X", value_parser = parse_share)]
    margin: Option<f64>,
    /// Print JSON, with every difference listed
    #[arg(long)]
    json: bool,
    /// Compare the held-out items, in place of the others
    #[arg(long)]
    holdout: bool,
    #[command(flatten)]
    lookup: LookupArgs,
}

#[derive(Args)]
pub struct SummaryArgs {
    /// Runs, labels or groups, which are pooled
    #[arg(required = true)]
    runs: Vec<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Of the held-out items, in place of the others
    #[arg(long)]
    holdout: bool,
    #[command(flatten)]
    lookup: LookupArgs,
}

#[derive(Args)]
pub struct ExportArgs {
    /// Runs, labels or groups, which are pooled
    #[arg(required = true)]
    runs: Vec<PathBuf>,
    #[arg(long)]
    format: Format,
    /// The file to write, or the baseline file to update [default: standard output]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Update only the items with one of these ids or tags
    #[arg(long, value_name = "ID|TAG", value_delimiter = ',', requires = "out")]
    only: Vec<String>,
    #[command(flatten)]
    lookup: LookupArgs,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    /// Results without transcripts, to commit and to give to --baseline
    Baseline,
}

fn parse_share(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|share| (0.0..=1.0).contains(share)).ok_or("it must be from 0 to 1")
}

fn shown(holdout: bool) -> Shown {
    if holdout { Shown::HeldOut } else { Shown::Open }
}

fn not_empty(pool: Pool, holdout: bool) -> Result<Pool, Failure> {
    match holdout && pool.is_empty() {
        true => {
            Err(Failure::input(format!("`{}` has no holdout", pool.name), "leave out --holdout"))
        }
        false => Ok(pool),
    }
}

pub fn compare(args: &CompareArgs) -> Done {
    let (lookup, shown) = (args.lookup.lookup(), shown(args.holdout));
    let candidate = not_empty(lookup.candidate(&args.candidate)?.open(shown)?, args.holdout)?;
    let lookup = Lookup { suite: lookup.suite.or(Some(&candidate.suite)), ..lookup };
    let comparison = lookup.baseline(&args.baseline)?.open(shown)?.compare(&candidate, args.margin);
    printed(match args.json {
        true => screen::print_json(&RunFolder::json_text(&comparison)),
        false => views::gates(
            views::comparison(&mut Text::default(), &comparison),
            &comparison.candidate.gates,
        )
        .print(),
    })?;
    Ok(comparison.exit())
}

pub fn summary(args: &SummaryArgs) -> Done {
    let (name, runs) = args.lookup.lookup().runs(&args.runs)?;
    let side = not_empty(Pool::open(&name, &runs, shown(args.holdout))?, args.holdout)?.side();
    printed(match args.json {
        true => screen::print_json(&RunFolder::json_text(&side)),
        false => views::side(&mut Text::default(), &side).print(),
    })?;
    Ok(if side.flaw.is_some() { Exit::NoAnswer } else { GateResult::exit(&side.gates) })
}

pub fn export(args: &ExportArgs) -> Done {
    let Format::Baseline = args.format;
    let mut file = BaselineFile::of(&args.lookup.lookup().runs(&args.runs)?.1)?;
    let Some(out) = &args.out else {
        return printed(screen::print_json(&file.text())).map(|()| Exit::Done);
    };
    runs::check_outside_runs(out)?;
    // Reading it first also keeps any other file from being overwritten.
    let mut removed = Vec::new();
    if out.metadata().is_ok_and(|it| it.len() > 0) || !args.only.is_empty() {
        let refuse = |why| {
            Failure::input(format!("cannot update {}: {why}", out.display()), "nothing was written")
        };
        let earlier = BaselineFile::read(out)?;
        let before = earlier.ids();
        file = file.update(earlier, &args.only).map_err(refuse)?;
        removed.extend(before.difference(&file.ids()).cloned());
    }
    let folder = std::fs::create_dir_all(out.parent().unwrap_or(out));
    folder.and_then(|()| files::replace(out, file.text().as_bytes())).map_err(Error::at(out))?;
    let mut said = format!("wrote {} to {}", counted(file.episodes(), "result"), out.display());
    if !removed.is_empty() {
        let count = counted(removed.len() as u64, "item");
        said += &format!(", and removed {count}: {}", screen::excerpt(&removed.join(", ")));
    }
    printed(Text::default().line(said).print()).map(|()| Exit::Done)
}
