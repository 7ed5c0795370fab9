//! A statement for an auditor's file: what was checked, what the run says, and what stays unproven.

mod account;
mod unproven;

use sealbench_record::RunFolder;
use sealbench_report::{Recomputed, Replay};
use serde::Serialize;

use crate::commands::Checks;
use crate::views::{counted, grouped, outcomes};

/// What `verify --json` prints.
#[derive(Serialize)]
pub struct Statement {
    pub verified: bool,
    pub run: String,
    pub seal: Option<String>,
    pub digest: Option<String>,
    pub failures: Vec<String>,
    pub replay: Option<Replay>,
    /// These three are empty unless the run holds.
    pub checked: Vec<Line>,
    /// The run's own word.
    pub account: Vec<Line>,
    pub unproven: Vec<String>,
}

#[derive(Serialize)]
pub struct Line {
    pub about: &'static str,
    pub text: String,
}

#[derive(Default)]
struct Lines(Vec<Line>);

impl Lines {
    fn add(&mut self, about: &'static str, text: impl Into<String>) {
        self.0.push(Line { about, text: text.into() });
    }
}

impl Statement {
    pub fn of(folder: &RunFolder, checks: &Checks) -> Self {
        let found = &checks.verification;
        let sound = found.run.as_ref().filter(|_| found.failures.is_empty());
        Self {
            verified: sound.is_some(),
            run: folder.path().to_string_lossy().into(),
            seal: found.seal.map(|seal| seal.to_string()),
            digest: found.run.as_ref().map(|run| run.report.digest.clone()),
            failures: found.failures.clone(),
            replay: checks.replay.clone(),
            checked: sound.map(|run| checked(run, checks).0).unwrap_or_default(),
            account: sound.map(|run| account::of(run).0).unwrap_or_default(),
            unproven: sound.map(|run| unproven::of(run, checks)).unwrap_or_default(),
        }
    }
}

fn checked(run: &Recomputed, checks: &Checks) -> Lines {
    let (mut lines, report, found) = (Lines::default(), &run.report, &checks.verification);
    lines.add("files", format!("{} as SEAL lists them", counted(found.files as u64, "file")));
    lines.add("report", format!("follows from the journal: {}", outcomes(&report.counts)));
    if report.resumes > 0 {
        lines.add("resumed", counted(report.resumes, "time"));
    }
    if report.reused_calls > 0 {
        lines.add("reused", format!("{} from another run", counted(report.reused_calls, "answer")));
    }
    if let Some(replay) = &checks.replay {
        let [plays, verdicts] =
            [(replay.plays, "play"), (replay.verdicts, "verdict")].map(|(n, of)| counted(n, of));
        lines
            .add("replay", format!("gives the same digest, from {plays} and {verdicts} run again"));
        not_recomputed(replay)
            .into_iter()
            .for_each(|what| lines.add("", format!("not recomputed: {what}")));
        // A replay vouches only for the plugins that the run brought along.
        for name in account::unlike_ours(&run.plan) {
            lines.add("", format!("`{name}` is named as a built-in, and is not this sealbench's"));
        }
    }
    if let Some(dataset) = &checks.dataset {
        let file = match dataset.is_same_file {
            Some(true) => ", which is the file that the plan pins",
            Some(false) => ", though that is not byte for byte the file that the plan pins",
            None => "",
        };
        lines.add(
            "items",
            format!("all {} are as in {}{file}", grouped(dataset.items), dataset.path),
        );
        lines.add("", account::selection(&run.plan));
    }
    lines.add("digest", &report.digest);
    lines.add("seal", found.seal.map(|seal| seal.to_string()).unwrap_or_default());
    if let Some(signer) = &checks.signer {
        lines.add(
            "signed",
            format!("by {}, with the key {}", signer.principals, signer.fingerprint),
        );
    }
    if checks.is_pinned {
        lines.add("pin", "matches");
    } else if checks.signer.is_none() {
        lines.add("pin", "none given, so a resealed copy would pass too");
    }
    lines
}

fn not_recomputed(replay: &Replay) -> Vec<String> {
    let plays = Some(replay.plays_not_recomputed).filter(|plays| *plays > 0);
    let verdicts = replay.verdicts_not_recomputed.iter();
    let outages = Some(replay.outages).filter(|outages| *outages > 0);
    (plays.map(|plays| counted(plays, "play")).into_iter())
        .chain(
            verdicts.map(|(judge, count)| format!("{} of `{judge}`", counted(*count, "verdict"))),
        )
        .chain(
            outages.map(|count| {
                format!("{} put down to an outage or a refusal", counted(count, "error"))
            }),
        )
        .collect()
}
