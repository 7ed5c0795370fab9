//! `sealbench promote`.
//!
//! The ledger stays locked from the first row that is read to the decision, so of two promotions
//! at once the second meets the first one's baseline and count.

mod contest;
mod eligibility;
mod promoter;

use std::path::PathBuf;

use sealbench_ledger::{
    DEFAULT_BASELINE, Decision, Event, FORMAT, Ledger, Pinned, Ruling, Run, State, Writer,
};
use sealbench_record::RunFolder;
use sealbench_report::Exit;

use super::Done;
use crate::failure::{Failure, printed};
use crate::filing::access::{LedgerArgs, parse_name, take};
use crate::filing::members::{choose_suite, filed_seal, left_out};
use crate::screen::{self, BAD, DOUBT, GOOD, Text};
use crate::views::counted;
use eligibility::Candidacy;
use promoter::Promoter;

#[derive(clap::Args)]
pub struct PromoteArgs {
    /// A group or cohort, or GROUP/SUITE for one of its suites
    group: String,
    /// The baseline's name. A bare --baseline finds the one called `default`
    #[arg(long = "as", value_name = "NAME", default_value = DEFAULT_BASELINE, value_parser = parse_name)]
    name: String,
    /// Renew the baseline with newer runs of the same configuration, without a contest
    #[arg(long)]
    refresh: bool,
    /// Sign the decision with this private key, in OpenSSH's format
    #[arg(long, value_name = "FILE")]
    key: Option<PathBuf>,
    /// An allowed-signers file. Your key must be in it, and every run signed by another that is
    #[arg(long, value_name = "FILE", requires = "key")]
    signers: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    ledger: LedgerArgs,
}

/// Why a group is not even tried, in words.
struct Refusal(String);

/// One promotion, from the rows that it found to the row that it leaves.
struct Hearing<'a> {
    ledger: &'a Ledger,
    state: &'a State,
    writer: Writer,
    head: Option<String>,
    /// A refusal, until everything has held.
    decision: Decision,
}

pub fn promote(args: PromoteArgs) -> Done {
    let ledger = args.ledger.existing()?;
    // A passphrase is asked for before others have to wait.
    let promoter = Promoter::new(args.key.as_deref(), args.signers.as_deref())?;
    let (writer, chain) = take(&ledger)?;
    let state = State::of(&chain);
    let any_suite = state.group(&args.group).next().map(|run| &*run.filed.suite);
    let (group, suite) = choose_suite(&state, &args.group, any_suite)?.ok_or_else(|| {
        Failure::input(
            format!("{} has no group `{}`", ledger.path().display(), args.group),
            "make one with `run --group NAME`, `ledger regroup` or a cohort",
        )
    })?;
    let draws = state.draws_of(group, suite);
    let pin = |run: &&Run| Pinned { seal: filed_seal(run).into(), run: run.id().into() };
    let decision = Decision {
        suite: suite.into(),
        name: args.name.clone(),
        group: group.into(),
        ruling: Ruling::Refused,
        reason: String::new(),
        runs: draws.pooled.iter().map(pin).collect(),
        configuration: None,
        contest: None,
        signed: None,
    };
    let mut hearing =
        Hearing { ledger: &ledger, state: &state, writer, head: chain.head, decision };
    let candidacy = Candidacy::of(&ledger, &state, &args.group, &draws, &promoter);
    if let Err(Refusal(why)) = candidacy.and_then(|it| hearing.decide(&it, &promoter, args.refresh))
    {
        hearing.decision.reason = why;
    }

    let Hearing { mut writer, head, mut decision, .. } = hearing;
    decision.signed = promoter.sign(&decision.statement(head.as_deref()))?;
    let head = writer.append(Event::Decided(decision.clone().into()));
    let head = head.map_err(|why| Failure::Unfinished(format!("nothing was promoted: {why}")))?;
    drop(writer);
    print(&decision, &left_out(&ledger, &draws), &head, args.json)?;
    Ok(match decision.ruling {
        Ruling::Promoted | Ruling::Refreshed => Exit::Done,
        Ruling::Refused | Ruling::Lost => Exit::Failed,
        Ruling::Undecided => Exit::NoAnswer,
    })
}

impl Hearing<'_> {
    fn decide(&mut self, new: &Candidacy, by: &Promoter, refresh: bool) -> Result<(), Refusal> {
        self.decision.configuration = Some(new.configuration.clone());
        let Some(incumbent) = self.state.baseline(&self.decision.suite, &self.decision.name) else {
            refuse_if(refresh, "there is no such baseline to refresh; leave out --refresh")?;
            eligibility::check_seals(&new.runs)?;
            self.rule(Ruling::Promoted, "it is the first, so there was no contest".into());
            return Ok(());
        };
        refuse_if(incumbent.runs == self.decision.runs, "these runs are the baseline already")?;
        refuse_if(
            incumbent.was_checked_against_signers() && !by.checks_signers(),
            "the baseline was promoted with --key and --signers, and only so can it be replaced",
        )?;
        let was = incumbent.configuration.as_ref();
        let was = was.ok_or_else(|| Refusal("the baseline's row has no configuration".into()))?;
        if refresh {
            let changed = was.renewed_unlike(&new.configuration).join(" and ");
            let why = format!("it differs from the baseline in {changed}, so it is no refresh");
            refuse_if(!changed.is_empty(), why)?;
            eligibility::check_seals(&new.runs)?;
            let reason = match &*was.measured_unlike(&new.configuration).join(" and ") {
                "" => "it has the same configuration, so there was no contest".into(),
                new => format!("it is the same subject and scenario, with new {new}"),
            };
            self.rule(Ruling::Refreshed, reason);
            return Ok(());
        }
        let changed = was.measured_unlike(&new.configuration).join(" and ");
        refuse_if(
            !changed.is_empty(),
            format!(
                "it differs from the baseline in {changed}; \
                 measure both alike, and renew the baseline with --refresh if need be"
            ),
        )?;
        self.contest(incumbent, new)
    }

    fn rule(&mut self, ruling: Ruling, reason: String) {
        (self.decision.ruling, self.decision.reason) = (ruling, reason);
    }
}

fn refuse_if(is_refused: bool, why: impl Into<String>) -> Result<(), Refusal> {
    if is_refused { Err(Refusal(why.into())) } else { Ok(()) }
}

impl From<Failure> for Refusal {
    fn from(failure: Failure) -> Self {
        Self(match failure {
            Failure::Input { message, hint: Some(hint) } => {
                format!("{}; {hint}", message.replace('\n', "; "))
            }
            Failure::Input { message, .. } | Failure::Unfinished(message) => message,
            Failure::Problems(problems) => counted(problems.count(), "problem"),
        })
    }
}

impl From<sealbench_record::Error> for Refusal {
    fn from(error: sealbench_record::Error) -> Self {
        Self(error.to_string())
    }
}

fn print(decision: &Decision, left_out: &[String], head: &str, json: bool) -> Result<(), Failure> {
    if json {
        let mut document = serde_json::json!(decision);
        (document["format"], document["head"]) = (FORMAT.into(), head.into());
        document["left_out"] = left_out.into();
        return printed(screen::print_json(&RunFolder::json_text(&document)));
    }
    let (Decision { suite, name, group, ruling, .. }, mut text) = (decision, Text::default());
    let style = match ruling {
        Ruling::Promoted | Ruling::Refreshed => GOOD,
        Ruling::Undecided => DOUBT,
        Ruling::Refused | Ruling::Lost => BAD,
    };
    let is = if ruling.sets_baseline() { "is now" } else { "does not become" };
    text.put(style, format!("{}: ", ruling.name()));
    text.line(format!("`{group}` {is} the baseline `{name}` of {suite}"));
    text.row("because", &decision.reason).row("runs", decision.runs.len().to_string());
    left_out.iter().for_each(|why| _ = text.row("left out", why));
    decision.signed.iter().for_each(|signed| _ = text.row("signed", &signed.fingerprint));
    printed(text.row("head", head).print())
}
