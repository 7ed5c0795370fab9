//! Checks a run against its seal, and its results against its journal. Nothing is written to it.

use blake3::{Hash, Hasher};
use sealbench_record::seal::{self, Listing};
use sealbench_record::{Entry, Error, JOURNAL, PLAN, REPORT, Result, RunEvent, RunFolder, SCORES};

use crate::{Report, Tally};

pub struct Verification {
    pub seal: Option<Hash>,
    pub files: usize,
    /// As the journal gives it.
    pub report: Option<Report>,
    /// Empty if the run holds.
    pub failures: Vec<String>,
}

/// An error means that the run could not be checked, not that it failed.
pub fn verify(folder: &RunFolder, pin: Option<Hash>) -> Result<Verification> {
    let seal::Inspection { seal, files, damage } = seal::inspect(folder)?;
    let mut failures = Vec::from_iter(damage.iter().map(ToString::to_string));
    let mut report = None;
    if failures.is_empty() {
        match recompute(folder, &files, &mut failures) {
            Ok(recomputed) => report = Some(recomputed),
            Err(error @ Error::Malformed { .. }) => failures.push(error.to_string()),
            Err(error) => return Err(error),
        }
    }
    if let Some((seal, pin)) = seal.zip(pin).filter(|(seal, pin)| seal != pin) {
        failures.push(format!("the seal is {seal}, not the pinned {pin}"));
    }
    Ok(Verification { seal, files: files.len(), report, failures })
}

/// Catches an edit that was followed by a fresh `SEAL`, unless the journal was edited to match.
fn recompute(folder: &RunFolder, files: &Listing, failures: &mut Vec<String>) -> Result<Report> {
    let hash_of = |name: &str| files.get(name).copied().flatten();
    if let Some(name) =
        [PLAN, JOURNAL, SCORES, REPORT].into_iter().find(|name| hash_of(name).is_none())
    {
        return Err(Error::malformed(&folder.file(name), "it is missing"));
    }
    let plan = folder.plan()?;
    for plugin in &plan.plugins {
        let name = RunFolder::blob_name(&plugin.blake3);
        if hash_of(&name).is_none_or(|hash| hash.to_hex().as_str() != plugin.blake3) {
            failures.push(format!("{name} is not the plugin `{}` that the plan pins", plugin.name));
        }
    }

    let journal = folder.file(JOURNAL);
    // The tally makes room for every planned episode, so the plan's word is not enough.
    if plan.selection.planned > journal.metadata().map_err(Error::at(&journal))?.len() {
        return Err(Error::malformed(&journal, "it has fewer episodes than the plan"));
    }
    let inconsistent = |error: std::io::Error| match error.raw_os_error() {
        Some(_) => Error::at("a temporary file".as_ref())(error),
        None => Error::malformed(&journal, error),
    };
    let (mut tally, mut planned_with) = (Tally::new(&plan), None);
    for entry in folder.entries()? {
        match entry? {
            Entry::Run(RunEvent::Opened { plan, .. }) => planned_with = Hash::from_hex(plan).ok(),
            Entry::Run(event) => tally.add_event(&event).map_err(inconsistent)?,
            Entry::Episode(episode) => tally.add_episode(&episode).map_err(inconsistent)?,
        }
    }
    if planned_with != hash_of(PLAN) {
        failures.push(format!("{PLAN} is not the plan that the journal began with"));
    }
    let mut scores = Hasher::new();
    let report = tally.report(&plan, &mut scores).map_err(inconsistent)?;
    let report_hash = blake3::hash(RunFolder::json_text(&report).as_bytes());
    for (name, recomputed) in [(SCORES, scores.finalize()), (REPORT, report_hash)] {
        if hash_of(name) != Some(recomputed) {
            failures.push(format!("{name} is not what the journal gives"));
        }
    }
    Ok(report)
}
