//! Checks a run against its seal, and its results against its journal. Nothing is written to it.

use std::collections::BTreeMap;
use std::io::Read;

use blake3::{Hash, Hasher};
use sealbench_record::seal::{self, Listing};
use sealbench_record::{
    Attempts, EarlierSeal, Endpoint, Entry, Error, JOURNAL, Outcome, PLAN, Plan, REPORT, Result,
    RunEvent, RunFolder, SCORES,
};

use crate::{Aggregates, Report, Tally, tally};

pub struct Verification {
    pub seal: Option<Hash>,
    pub files: usize,
    pub run: Option<Recomputed>,
    /// Empty if the run holds.
    pub failures: Vec<String>,
}

/// A run as its journal gives it.
pub struct Recomputed {
    pub plan: Plan,
    pub report: Report,
    pub aggregates: Aggregates,
    pub attempts: Attempts,
    /// Attempts that errored and were then played again.
    pub errors_played_again: u64,
    /// Where each resume had each role.
    pub resumed_at: Vec<BTreeMap<String, Endpoint>>,
    /// By role, the calls that were answered by another run.
    pub reused: BTreeMap<String, u64>,
}

/// An error means that the run could not be checked, not that it failed.
pub fn verify(folder: &RunFolder, pin: Option<Hash>) -> Result<Verification> {
    let seal::Inspection { seal, files, damage } = seal::inspect(folder)?;
    let mut failures = Vec::from_iter(damage.iter().map(ToString::to_string));
    let (mut run, mut earlier_seals) = (None, Vec::new());
    if failures.is_empty() {
        match recompute(folder, &files, &mut earlier_seals, &mut failures) {
            Ok(recomputed) => run = Some(recomputed),
            Err(error @ Error::Malformed { .. }) => failures.push(error.to_string()),
            Err(error) => return Err(error),
        }
    }
    if let Some((seal, pin)) = seal.zip(pin).filter(|(seal, pin)| seal != pin) {
        let mut pinned =
            earlier_seals.iter().filter(|earlier| blake3::hash(earlier.text.as_bytes()) == pin);
        failures.push(match pinned.any(|earlier| only_grew(folder, &files, earlier).unwrap_or(false)) {
            true => format!("it was extended since the pinned seal: what that covered is intact, and the seal is now {seal}"),
            false => format!("the seal is {seal}, not the pinned {pin}"),
        });
    }
    Ok(Verification { seal, files: files.len(), run, failures })
}

/// Whether the plan, the blobs and the start of the journal are still as an earlier seal had them.
fn only_grew(folder: &RunFolder, files: &Listing, earlier: &EarlierSeal) -> Option<bool> {
    let start = folder.open(JOURNAL).ok()?.take(earlier.journal_bytes);
    let start = Hasher::new().update_reader(start).ok()?.finalize();
    Some(seal::parse(earlier.text.as_bytes())?.iter().all(|(name, hash)| match name.as_str() {
        SCORES | REPORT => true,
        JOURNAL => *hash == Some(start),
        _ => files.get(name) == Some(hash),
    }))
}

/// Catches an edit that was followed by a fresh `SEAL`, unless the journal was edited to match.
fn recompute(
    folder: &RunFolder,
    files: &Listing,
    earlier_seals: &mut Vec<EarlierSeal>,
    failures: &mut Vec<String>,
) -> Result<Recomputed> {
    let hash_of = |name: &str| files.get(name).copied().flatten();
    if let Some(name) =
        [PLAN, JOURNAL, SCORES, REPORT].into_iter().find(|name| hash_of(name).is_none())
    {
        return Err(Error::malformed(&folder.file(name), "it is missing"));
    }
    let plan = folder.plan()?;
    let pins =
        plan.plugins.iter().flat_map(|plugin| plugin.pins().map(move |pin| (pin, &plugin.name)));
    for (pin, plugin) in BTreeMap::from_iter(pins) {
        if folder.blob(pin).is_err() {
            failures.push(format!(
                "{} is not the plugin `{plugin}` that the plan pins",
                RunFolder::blob_name(pin)
            ));
        }
    }

    let (mut tally, mut planned_with) = (Tally::new(&plan), None);
    let (mut attempts, mut resumed_at) = (Attempts::default(), Vec::new());
    let (mut errors, mut reused) = (0u64, BTreeMap::<String, u64>::new());
    tally.read(folder, |entry| {
        match entry {
            Entry::Run(RunEvent::Opened { plan, .. }) => planned_with = Hash::from_hex(plan).ok(),
            Entry::Run(RunEvent::Resumed { seal, endpoints, .. }) => {
                earlier_seals.extend(seal.clone());
                resumed_at.push(endpoints.clone());
            }
            Entry::Run(_) => {}
            Entry::Episode(episode) => {
                attempts.add(episode);
                errors += u64::from(episode.outcome() == Outcome::Errored);
                for call in episode.stages().flat_map(|stage| &stage.calls) {
                    if call.answer().is_some_and(|answer| answer.reused) {
                        *reused.entry(call.request.model.clone()).or_default() += 1;
                    }
                }
            }
        }
        Ok(())
    })?;
    if planned_with != hash_of(PLAN) {
        failures.push(format!("{PLAN} is not the plan that the journal began with"));
    }
    let mut scores = Hasher::new();
    let report = tally.report(&plan, &mut scores).map_err(|error| tally::blame(folder, error))?;
    let report_hash = blake3::hash(RunFolder::json_text(&report).as_bytes());
    for (name, recomputed) in [(SCORES, scores.finalize()), (REPORT, report_hash)] {
        if hash_of(name) != Some(recomputed) {
            failures.push(format!("{name} is not what the journal gives"));
        }
    }
    let errors_played_again = errors.saturating_sub(report.counts.errored);
    Ok(Recomputed {
        plan,
        report,
        aggregates: tally.aggregates,
        attempts,
        errors_played_again,
        resumed_at,
        reused,
    })
}
