//! Keeps a cohort's attempts to one process at a time, one runtime and one cap.

use std::fs::{File, TryLockError};
use std::path::Path;

use sealbench_ledger::{Cohort, Declaration, Ledger, Run, State};
use sealbench_record::{Amount, Entry, Error, RunFolder, RunLimits};

use super::access::check_intact;
use super::members::mismatch;
use crate::failure::Failure;

pub const NEW_COHORT: &str = "put it back as it was, or declare a new cohort";

/// The right to spend from a cohort's cap, until this is dropped or the process ends.
pub struct Turn {
    _lock: File,
}

/// What a resumed attempt may use in all.
pub struct Room {
    most: RunLimits,
    _turn: Turn,
}

/// The hash of this executable.
pub fn runtime() -> Result<String, Error> {
    // Where there is such a link, it leads to what is running even after an upgrade.
    let path = Path::new("/proc/self/exe");
    let file = File::open(path).or_else(|_| File::open(std::env::current_exe()?));
    let hash = file.and_then(|file| Ok(blake3::Hasher::new().update_reader(file)?.finalize()));
    hash.map(|hash| hash.to_string()).map_err(Error::at(Path::new("the sealbench executable")))
}

pub fn find(ledger: &Ledger, name: &str) -> Result<(Cohort, State), Failure> {
    let chain = ledger.read()?;
    check_intact(ledger, &chain)?;
    let state = State::of(&chain);
    let cohort = state.cohort(name).cloned().ok_or_else(|| {
        Failure::input(
            format!("{} has no cohort `{name}`", ledger.path().display()),
            "declare it with `sealbench cohort declare`",
        )
    })?;
    Ok((cohort, state))
}

impl Turn {
    /// What was spent is known only from rows that are read after this.
    pub fn take(ledger: &Ledger, cohort: &Declaration) -> Result<Self, Failure> {
        let (name, declared, now) = (&cohort.name, &cohort.runtime, runtime()?);
        if *declared != now {
            let message = format!(
                "the runtime has changed since the cohort `{name}` was declared: \
                 this sealbench is {now:.12}, and that was {declared:.12}"
            );
            return Err(Failure::input(message, NEW_COHORT));
        }
        let path = ledger.beside(&format!("{:.12}.lock", &*blake3::hash(name.as_bytes()).to_hex()));
        let made = File::options().append(true).create_new(true).open(&path);
        let file = made.or_else(|_| File::open(&path)).map_err(Error::at(&path))?;
        match file.try_lock() {
            Ok(()) => Ok(Self { _lock: file }),
            Err(TryLockError::Error(error)) => Err(Error::at(&path)(error).into()),
            Err(TryLockError::WouldBlock) => Err(Failure::input(
                format!("another process is playing the cohort `{name}`"),
                "wait for it to end: two at once could pass the total cap",
            )),
        }
    }
}

impl Room {
    pub fn to_resume(ledger: &Ledger, name: &str, run: &str) -> Result<Self, Failure> {
        let turn = Turn::take(ledger, &find(ledger, name)?.0.declared)?;
        let (cohort, state) = find(ledger, name)?;
        let others = state.attempts(name).filter(|other| other.id() != run);
        Ok(Self { most: cohort.declared.total.less(spent(ledger, others), 0), _turn: turn })
    }

    pub fn check(&self, cap: RunLimits) -> Result<(), Failure> {
        let allowed = cap.tighter(self.most);
        let flag = match (allowed.tokens, allowed.usd) {
            (Some(most), _) if allowed.tokens != cap.tokens => format!("--max-tokens {most}"),
            (_, Some(most)) if allowed.usd != cap.usd => format!("--max-usd {}", most.dollars()),
            _ => return Ok(()),
        };
        Err(Failure::input(
            "this run is an attempt of a cohort, and its limit could pass the cohort's total cap",
            format!("the other attempts leave room for {flag}"),
        ))
    }
}

/// What attempts were charged, with the calls that a kill left in flight. An attempt of which
/// that is not known counts its whole cap.
pub fn spent<'a>(ledger: &Ledger, attempts: impl Iterator<Item = &'a Run>) -> Amount {
    let locate = ledger.locator();
    let charged = |run: &Run| {
        let (folder, cap) = (RunFolder::at(locate(&run.filed.path)), run.filed.cap);
        match &run.ended {
            Some(ended) if mismatch(&folder, &ended.seal).is_none() => ended.charged,
            // It may have been resumed without being filed.
            Some(ended) => ended.charged.larger(journaled(&folder).unwrap_or(Amount::ZERO)),
            None => journaled(&folder).unwrap_or(Amount { tokens: cap.tokens, usd: cap.usd }),
        }
    };
    attempts.map(charged).fold(Amount::ZERO, Amount::plus)
}

fn journaled(folder: &RunFolder) -> Result<Amount, Error> {
    folder.entries()?.try_fold(Amount::ZERO, |sum, entry| {
        let Entry::Episode(episode) = entry? else { return Ok(sum) };
        let tries = episode.stages().flat_map(|stage| &stage.calls).flat_map(|call| &call.attempts);
        Ok(tries.fold(sum, |sum, attempt| sum.plus(attempt.charge())))
    })
}
