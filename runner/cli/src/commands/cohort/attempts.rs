//! `cohort run`.

use std::path::PathBuf;
use std::sync::Arc;

use sealbench_engine::{Options, Prepared};
use sealbench_ledger::{Cohort, Declaration, Ledger, Pins};
use sealbench_record::{RunLimits, SubjectFlags};
use sealbench_report::{Exit, Status};
use sealbench_suite::Overrides;

use super::standing::Standing;
use super::{CohortArgs, hash_of_suite_file};
use crate::args::{MAX_CONCURRENCY, PlayArgs};
use crate::commands::play::{Play, conclude};
use crate::commands::resume::as_before;
use crate::commands::{Done, block_on};
use crate::failure::Failure;
use crate::filing::Filing;
use crate::filing::cohort::{NEW_COHORT, Turn, find};
use crate::owner;
use crate::signals::Signals;

#[derive(clap::Args)]
pub struct RunArgs {
    #[command(flatten)]
    cohort: CohortArgs,
    /// Its suites in their declared order, if they have moved or someone else declared it
    #[arg(value_name = "SUITE")]
    suites: Vec<PathBuf>,
    #[command(flatten, next_help_heading = "As declared, if someone else declared it")]
    play: PlayArgs,
}

/// What each attempt is made from.
struct Series {
    declared: Declaration,
    suites: Vec<PathBuf>,
    overrides: Overrides,
    play: PlayArgs,
}

pub fn run(args: RunArgs) -> Done {
    args.play.check_one_model()?;
    let CohortArgs { name, json, ledger } = args.cohort;
    let ledger = ledger.existing()?;
    let series = Series::new(&ledger, find(&ledger, &name)?.0, args.suites, args.play)?;
    let _turn = Turn::take(&ledger, &series.declared)?;
    let was_interrupted = block_on(series.play(&ledger, json))?;
    let standing = Standing::read(&ledger, &name)?;
    standing.print(json)?;
    Ok(if was_interrupted { Exit::Interrupted } else { standing.exit() })
}

impl Series {
    fn new(
        ledger: &Ledger,
        Cohort { declared, owner }: Cohort,
        mut suites: Vec<PathBuf>,
        play: PlayArgs,
    ) -> Result<Self, Failure> {
        let (is_own, locate) = (owner::is_own(declared.hash(), owner.as_deref()), ledger.locator());
        if is_own && suites.is_empty() {
            suites = declared.suites.iter().map(|suite| locate(&suite.path)).collect();
        }
        if suites.len() != declared.suites.len() {
            let names = Vec::from_iter(declared.suites.iter().map(|it| &*it.name)).join(", ");
            let message = match is_own || !suites.is_empty() {
                true => "these are not the cohort's suites",
                false => {
                    "you did not declare this cohort, so no suite, endpoint or key is taken from it"
                }
            };
            let hint = format!("name the files of {names}, and repeat any flags about the model");
            return Err(Failure::input(message, hint));
        }
        let mut overrides = play.clone().into_options().overrides;
        if is_own {
            let stub = declared.flags.stub.as_deref().map(locate);
            let then = SubjectFlags { stub, ..declared.flags.clone() };
            overrides.subject = as_before(overrides.subject, then)?;
        }
        let same = |a: RunLimits, b: RunLimits| {
            (a.tokens, a.usd, a.time_ms) == (b.tokens, b.usd, b.time_ms)
        };
        if !same(overrides.caps.or(declared.caps), declared.caps) {
            return Err(changed(&declared, &["a limit of each attempt".into()]));
        }
        // Another's row may lower a suite's caps, and only the user may raise them.
        overrides.caps = if is_own { declared.caps } else { overrides.caps };
        overrides.other_caps = declared.total.tighter(declared.caps);
        (overrides.only, overrides.limit) = (declared.only.clone(), declared.limit);
        overrides.replicates = declared.replicates;
        Ok(Self { declared, suites, overrides, play })
    }

    /// Returns whether it was interrupted.
    async fn play(&self, ledger: &Ledger, is_quiet: bool) -> Result<bool, Failure> {
        let (name, mut signals) = (&self.declared.name, Signals::listen()?);
        // A change to the last suite must refuse the first one's calls too.
        for suite in 0..self.suites.len() {
            self.prepare(suite, false).await?;
        }
        let mut has_played = false;
        loop {
            let standing = Standing::read(ledger, name)?;
            let Some(suite) = standing.next() else { return Ok(false) };
            let prepared = tokio::select! {
                biased;
                () = signals.next() => return Ok(true),
                prepared = self.prepare(suite, true) => prepared,
            };
            let mut prepared = match prepared {
                // Exit code 2 would say that nothing was sent.
                Err(failure) if has_played => {
                    failure.report();
                    return Ok(false);
                }
                prepared => prepared?,
            };
            let limits = &mut prepared.plan.limits.run;
            *limits = limits.tighter(standing.left());
            let play = Play::new(prepared, Arc::default(), None, Filing::attempt_of(ledger, name));
            let (run, plan) = play.begin(None, None).await?;
            has_played = true;
            if !is_quiet {
                conclude(&run, &plan, false)?;
            }
            // What spoilt this attempt would spoil the rest, and none can be made again.
            if run.report.status != Status::Complete {
                return Ok(run.report.exit() == Exit::Interrupted);
            }
        }
    }

    async fn prepare(&self, suite: usize, needs_keys: bool) -> Result<Prepared, Failure> {
        let (path, pinned) = (&self.suites[suite], &self.declared.suites[suite]);
        let refuse = |what: &[String]| {
            let of_suite = |what| format!("{what} of `{}`", pinned.name);
            changed(&self.declared, &Vec::from_iter(what.iter().map(of_suite)))
        };
        // Preparing may start the programs that a suite names, so its file is checked before.
        if hash_of_suite_file(path)? != pinned.blake3 {
            return Err(refuse(&["the suite file".into()]));
        }
        let options = Options {
            overrides: self.overrides.clone(),
            concurrency: (self.play.concurrency)
                .unwrap_or(self.declared.concurrency.clamp(1, MAX_CONCURRENCY)),
            needs_keys,
            ..self.play.clone().into_options()
        };
        let prepared = sealbench_engine::prepare(path, options, &mut Vec::new()).await?;
        match &pinned.pins.changes(&Pins::of(&prepared.plan))[..] {
            [] => Ok(prepared),
            changes => Err(refuse(changes)),
        }
    }
}

fn changed(cohort: &Declaration, what: &[String]) -> Failure {
    let (name, what) = (&cohort.name, what.join(", "));
    Failure::input(format!("changed since the cohort `{name}` was declared: {what}"), NEW_COHORT)
}
