//! From the name of a group or a baseline to the folders of its runs.

use std::collections::BTreeSet;
use std::path::Path;

use sealbench_ledger::{DEFAULT_BASELINE, Decision, Draws, Ledger, Run, State};
use sealbench_record::RunFolder;
use sealbench_record::seal::SEAL;

use super::access::{check_intact, ledger_at};
use crate::failure::Failure;

/// Runs that are pooled.
pub struct Members {
    pub runs: Vec<RunFolder>,
    /// In words: each run that dropped out, and why.
    pub left_out: Vec<String>,
}

/// The group of this name, if the ledger has one. A group may hold runs of several suites, and
/// `suite` or a name of the form `GROUP/SUITE` then chooses among them; else that is an error.
pub fn group(
    ledger: Option<&Path>,
    name: &str,
    suite: Option<&str>,
) -> Result<Option<Members>, Failure> {
    let ledger = ledger_at(ledger);
    let chain = ledger.read()?;
    let state = State::of(&chain);
    let Some((group, suite)) = choose_suite(&state, name, suite)? else { return Ok(None) };
    check_intact(&ledger, &chain)?;
    let draws = state.draws_of(group, suite);
    Members::of(&ledger, &format!("the group `{name}`"), &draws, filed_seal).map(Some)
}

/// The promoted baseline of this suite: the one of this name, or else its default one.
pub fn promoted(
    ledger: Option<&Path>,
    name: Option<&str>,
    suite: &str,
) -> Result<Option<Members>, Failure> {
    let ledger = ledger_at(ledger);
    let chain = ledger.read()?;
    let state = State::of(&chain);
    let decision = state.baseline(suite, name.unwrap_or(DEFAULT_BASELINE));
    // A name may yet be a label, which a damaged ledger must not keep anyone from.
    if decision.is_some() || name.is_none() {
        check_intact(&ledger, &chain)?;
    }
    decision.map(|decision| Members::promoted_by(&ledger, &state, decision)).transpose()
}

/// Tells whether a run is none of those that were invalidated.
pub fn still_stands(ledger: Option<&Path>) -> Result<impl Fn(&RunFolder) -> bool, Failure> {
    let state = State::of(&ledger_at(ledger).read()?);
    Ok(move |folder: &RunFolder| {
        let mut invalidated = state.runs.iter().filter(|run| run.invalidated.is_some());
        invalidated.all(|run| mismatch(folder, filed_seal(run)).is_some())
    })
}

/// The group and the suite that a name stands for. `None` if there is no such group.
pub fn choose_suite<'a>(
    state: &'a State,
    name: &'a str,
    wanted: Option<&'a str>,
) -> Result<Option<(&'a str, &'a str)>, Failure> {
    let (group, wanted) = name.split_once('/').map_or((name, wanted), |(a, b)| (a, Some(b)));
    let suites = BTreeSet::from_iter(state.group(group).map(|run| &*run.filed.suite));
    let suites = Vec::from_iter(suites);
    let all = suites.join(", ");
    match (&suites[..], wanted) {
        ([], _) => Ok(None),
        (_, Some(suite)) if suites.contains(&suite) => Ok(Some((group, suite))),
        ([only], _) if group == name => Ok(Some((group, only))),
        (_, Some(suite)) => Err(Failure::input(
            format!("the group `{group}` has no run of the suite `{suite}`"),
            format!("it has runs of: {all}"),
        )),
        ([first, ..], None) => Err(Failure::input(
            format!("the group `{group}` mixes suites: {all}"),
            format!("choose one, as in {group}/{first}"),
        )),
    }
}

pub fn filed_seal(run: &Run) -> &str {
    run.ended.as_ref().map_or("", |ended| &ended.seal)
}

/// Why the folder is not the run that was filed. Only `SEAL` is read.
pub fn mismatch(folder: &RunFolder, seal: &str) -> Option<&'static str> {
    match folder.read(SEAL) {
        Ok(bytes) if *blake3::hash(&bytes).to_hex() == *seal => None,
        Ok(_) => Some("has another seal than the one that was filed"),
        Err(_) if folder.path().exists() => Some("has lost the seal that was filed"),
        Err(_) => Some("is gone"),
    }
}

impl Members {
    /// With each run as it was sealed when it was promoted.
    pub fn promoted_by(ledger: &Ledger, state: &State, by: &Decision) -> Result<Self, Failure> {
        let draws = state.draws(by.runs.iter().filter_map(|pinned| state.run(&pinned.run)));
        let pinned_seal = |run: &Run| {
            by.runs.iter().find(|pinned| pinned.run == run.id()).map_or("", |it| &*it.seal)
        };
        Self::of(ledger, &format!("the baseline `{}`", by.name), &draws, pinned_seal)
    }

    /// `what` names the runs in an error.
    pub fn of<'a>(
        ledger: &Ledger,
        what: &str,
        draws: &Draws<'a>,
        seal_of: impl Fn(&'a Run) -> &'a str,
    ) -> Result<Self, Failure> {
        let (locate, left_out) = (ledger.locator(), left_out(ledger, draws));
        if draws.pooled.is_empty() {
            let message = format!("{what} has no run that can be pooled\n{}", left_out.join("\n"));
            return Err(Failure::input(message, "`sealbench ledger list` shows every run"));
        }
        let folder = |run: &&'a Run| {
            let folder = RunFolder::at(locate(&run.filed.path));
            let Some(why) = mismatch(&folder, seal_of(run)) else { return Ok(folder) };
            let invalidate = format!("sealbench ledger invalidate {:.12} --reason TEXT", run.id());
            Err(Failure::input(
                format!("{}, a run of {what}, {why}", folder.path().display()),
                format!("put the run back as it was, or go on without it: {invalidate}"),
            ))
        };
        Ok(Self { runs: draws.pooled.iter().map(folder).collect::<Result<_, _>>()?, left_out })
    }
}

pub fn left_out(ledger: &Ledger, draws: &Draws) -> Vec<String> {
    let locate = ledger.locator();
    let in_words = |(run, why): &(&Run, _)| format!("{}: {why}", locate(&run.filed.path).display());
    draws.left_out.iter().map(in_words).collect()
}
