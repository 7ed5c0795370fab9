//! `sealbench verify`.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use clap::Args;
use sealbench_record::seal::SEAL;
use sealbench_record::{Error, JOURNAL, RunFolder};
use sealbench_report::{Exit, Recomputed, Replay, ReplayCheck, Verification};
use sealbench_signature::Signer;

use super::{Done, block_on};
use crate::args::cache_folder;
use crate::dataset_check::{self, DatasetCheck};
use crate::failure::{Failure, printed};
use crate::statement::Statement;
use crate::views::counted;
use crate::{runs, screen, sheet, views};

#[derive(Args)]
pub struct VerifyArgs {
    /// A run's folder, or a label for its latest run
    run: PathBuf,
    /// The seal that the run must have, from a record kept elsewhere
    #[arg(long, value_name = "SEAL")]
    pin: Option<blake3::Hash>,
    /// Run its plugins again against its journal, offline
    #[arg(long)]
    replay: bool,
    /// Check its items against your own copy of the dataset, or of a suite with cases
    #[arg(long, value_name = "FILE")]
    dataset: Option<PathBuf>,
    /// Require a signature by one of the keys in this allowed-signers file
    #[arg(long, value_name = "FILE")]
    signers: Option<PathBuf>,
    /// The signature [default: RUN.sig]
    #[arg(long, value_name = "FILE", requires = "signers")]
    signature: Option<PathBuf>,
    /// Print a full statement: what was checked, what the run says, and what stays unproven
    #[arg(long)]
    report: bool,
    /// Print that statement as JSON
    #[arg(long)]
    json: bool,
}

/// What each check that was asked for found. Every failure is in the verification.
pub struct Checks {
    pub verification: Verification,
    pub is_pinned: bool,
    pub signer: Option<Signer>,
    pub replay: Option<Replay>,
    pub dataset: Option<DatasetCheck>,
}

pub fn verify(args: &VerifyArgs) -> Done {
    let folder = runs::find(&args.run)?;
    args.signature
        .iter()
        .try_for_each(|path| path.metadata().map(drop).map_err(Error::at(path)))?;
    let mut verification = sealbench_report::verify(&folder, args.pin)?;
    let Verification { run, failures, seal, .. } = &mut verification;
    let (mut signer, mut replay, mut dataset) = (None, None, None);
    if let Some((signers, _)) = args.signers.as_deref().zip(*seal) {
        let signature =
            args.signature.clone().unwrap_or_else(|| sealbench_signature::beside(folder.path()));
        signer = check_signature(&folder, &signature, signers, failures)?;
    }
    run.iter().try_for_each(|run| sheet::check(&folder, &run.plan, failures))?;
    if let Some((path, run)) = args.dataset.as_deref().zip(run.as_ref()) {
        dataset = Some(block_on(dataset_check::check(&folder, &run.plan, path, failures))?);
    }
    if let Some(run) = run.as_ref().filter(|_| args.replay) {
        replay = check_replay(&folder, run, failures)?;
    }

    let checks = Checks { verification, is_pinned: args.pin.is_some(), signer, replay, dataset };
    let statement = Statement::of(&folder, &checks);
    printed(match args.json {
        true => screen::print_json(&RunFolder::json_text(&statement)),
        false => views::statement(&statement, args.report).print(),
    })?;
    Ok(if statement.verified { Exit::Done } else { Exit::Failed })
}

fn check_signature(
    folder: &RunFolder,
    signature: &Path,
    signers: &Path,
    failures: &mut Vec<String>,
) -> Result<Option<Signer>, Failure> {
    match sealbench_signature::check(signature, signers, &folder.read(SEAL)?) {
        Err(error) if error.is_bad_input() => {
            Err(Failure::Input { message: error.to_string(), hint: None })
        }
        found => Ok(found.map_err(|error| failures.push(error.to_string())).ok()),
    }
}

fn check_replay(
    folder: &RunFolder,
    run: &Recomputed,
    failures: &mut Vec<String>,
) -> Result<Option<Replay>, Failure> {
    let (check, journal) =
        (Arc::new(Mutex::new(ReplayCheck::new(&run.plan))), folder.file(JOURNAL));
    let visit = {
        let (check, journal) = (check.clone(), journal.clone());
        move |recorded: &_, replayed: &_| {
            let mut check = check.lock().unwrap_or_else(PoisonError::into_inner);
            check.add(recorded, replayed).map_err(Error::at(&journal))
        }
    };
    let replayed = block_on(async {
        let (recorded, cache) =
            ((run.attempts.clone(), &run.aggregates.resample_counts()), cache_folder());
        Ok(sealbench_engine::replay(folder, &run.plan, recorded, cache.as_deref(), visit).await)
    })?;
    let aggregates = match replayed {
        Err(error @ Error::Malformed { .. }) => {
            failures.push(format!("it cannot be replayed: {error}"));
            return Ok(None);
        }
        replayed => replayed?,
    };
    let mut check = check.lock().unwrap_or_else(PoisonError::into_inner);
    let replay =
        check.finish(&run.plan, &run.aggregates, &aggregates).map_err(Error::at(&journal))?;
    match (&replay.first_difference, replay.episodes_that_differ) {
        (Some(first), 0 | 1) => failures.push(format!("the replay differs: {first}")),
        (Some(first), many) => failures
            .push(format!("the replay differs in {}, first in {first}", counted(many, "episode"))),
        (None, _) if replay.digest != run.report.digest => {
            failures.push(format!("the replay gives the digest {}", replay.digest))
        }
        (None, _) => {}
    }
    Ok(Some(replay))
}
