//! Files runs in the ledger, and finds groups and promoted baselines there.

pub mod access;
pub mod cohort;
pub mod members;

use std::path::PathBuf;

use clap::Args;
use sealbench_ledger::{Ended, Event, Ledger, Started, State, subject_of};
use sealbench_record::{Amount, Origin, PLAN, Plan, RunFolder, Usd};
use sealbench_report::SealedRun;

use crate::failure::Failure;
use crate::screen::{DOUBT, Text};
pub use access::parse_name;
use access::{ledger_at, obstacle};
pub use members::{Members, group, promoted, still_stands};

/// Only a crafted plan has more rescorings behind it.
const MOST_SOURCES: usize = 100;

#[derive(Args, Clone, Default)]
pub struct FilingArgs {
    /// The group that this run is pooled with
    #[arg(long, value_name = "NAME", value_parser = parse_name)]
    pub group: Option<String>,
    /// Leave this run out of the ledger
    #[arg(long, conflicts_with_all = ["group", "file_to"])]
    pub no_file: bool,
    /// The ledger [default: results/ledger.jsonl]
    #[arg(long, value_name = "FILE")]
    pub file_to: Option<PathBuf>,
}

/// A run's name in the ledger.
pub fn id_of(folder: &RunFolder) -> Result<String, sealbench_record::Error> {
    Ok(blake3::hash(&folder.read(PLAN)?).to_string())
}

/// One run's way through the ledger.
pub struct Filing {
    /// `None` once the run is known not to be filed.
    ledger: Option<Ledger>,
    group: Option<String>,
    in_cohort: bool,
    /// Whether the user asked for something that needs the ledger.
    is_required: bool,
    /// Set when an attempt of a cohort is resumed.
    room: Option<cohort::Room>,
}

impl Filing {
    pub fn new(args: &FilingArgs) -> Self {
        Self {
            ledger: (!args.no_file).then(|| ledger_at(args.file_to.as_deref())),
            group: args.group.clone(),
            in_cohort: false,
            is_required: args.group.is_some() || args.file_to.is_some(),
            room: None,
        }
    }

    /// In place of `new` for `resume`, so that an attempt of a cohort stays under its total cap.
    pub fn resuming(args: &FilingArgs, folder: &RunFolder) -> Result<Self, Failure> {
        let (filing, id) = (Self::new(args), id_of(folder)?);
        // `check` says what is wrong with a ledger that cannot be read.
        let chain = filing.ledger.as_ref().and_then(|ledger| ledger.read().ok());
        let state = State::of(&chain.unwrap_or_default());
        let Some((ledger, run)) = filing.ledger.as_ref().zip(state.run(&id)) else {
            return Ok(filing);
        };
        if args.group.as_ref().is_some_and(|group| !run.is_in(group)) {
            let hint = "leave out --group, and move the run with `sealbench ledger regroup`";
            return Err(Failure::input("a resumed run keeps the group that it has", hint));
        }
        let group = run.filed.group.clone();
        let cohort = group.as_ref().filter(|_| run.filed.in_cohort);
        Ok(Self {
            room: cohort.map(|name| cohort::Room::to_resume(ledger, name, &id)).transpose()?,
            is_required: filing.is_required || group.is_some(),
            in_cohort: run.filed.in_cohort,
            group,
            ..filing
        })
    }

    pub fn attempt_of(ledger: &Ledger, cohort: &str) -> Self {
        let (ledger, group) = (Some(ledger.clone()), Some(cohort.into()));
        Self { ledger, group, in_cohort: true, is_required: true, room: None }
    }

    /// Before the run's folder is made or reopened. An error refuses the run.
    pub fn check(&mut self, plan: &Plan) -> Result<(), Failure> {
        self.room.as_ref().map_or(Ok(()), |room| room.check(plan.limits.run))?;
        self.ledger.as_ref().and_then(obstacle).map_or(Ok(()), |why| self.go_unfiled(why))
    }

    /// Once the folder has its plan, and before the first call. Also on a resume.
    pub fn started(&mut self, folder: &RunFolder, plan: &Plan) -> Result<(), Failure> {
        let Some(ledger) = &self.ledger else { return Ok(()) };
        if ledger.lies_in(folder.path()) {
            let why = format!("{} would lie inside the run", ledger.path().display());
            return self.go_unfiled(why);
        }
        let started = Started {
            run: id_of(folder)?,
            path: ledger.relative(folder.path()),
            suite: plan.name.clone(),
            label: plan.label.clone(),
            subject: subject_of(plan),
            group: self.group.clone(),
            in_cohort: self.in_cohort,
            sources: sources_of(plan),
            cap: plan.limits.run,
        };
        let filed = ledger.append(Event::Started(started.into()));
        filed.or_else(|error| self.go_unfiled(error.to_string()))
    }

    pub fn ended(&mut self, run: &SealedRun) -> Result<(), Failure> {
        let (Some(ledger), report) = (&self.ledger, &run.report) else { return Ok(()) };
        let ended = Ended {
            run: id_of(&run.folder)?,
            seal: run.seal.to_string(),
            status: report.status,
            exit_code: report.exit_code,
            score: report.score.mean,
            reused_calls: report.reused_calls,
            charged: Amount {
                tokens: report.usage.charged_tokens,
                usd: report.usage.charged_usd.and_then(Usd::from_dollars),
            },
            stop: report.stop.as_ref().map(|stop| stop.reason),
        };
        let Err(error) = ledger.append(Event::Ended(ended)) else { return Ok(()) };
        let message =
            format!("{} is sealed, but its end is not filed: {error}", run.folder.path().display());
        if self.is_required {
            return Err(Failure::Unfinished(message));
        }
        warn(&message);
        Ok(())
    }

    /// An auditor may work from a folder that cannot be written.
    fn go_unfiled(&mut self, why: String) -> Result<(), Failure> {
        if self.is_required {
            let hint = "name a ledger that can be written, outside any run, with --file-to";
            return Err(Failure::input(format!("cannot file this run: {why}"), hint));
        }
        warn(&format!("this run is not filed: {why}"));
        self.ledger = None;
        Ok(())
    }
}

pub fn warn(message: &str) {
    Text::default().put(DOUBT, "warning: ").line(message).print_to_stderr();
}

/// The runs and the log that a run's plays were copied from, nearest first.
fn sources_of(plan: &Plan) -> Vec<String> {
    let source_plan = |plan: &Plan| {
        let source = &plan.rescoring()?.source;
        let folder = RunFolder::at(&source.path);
        folder.plan().ok().filter(|_| id_of(&folder).is_ok_and(|id| id == source.plan))
    };
    let source = |plan: &Plan| match plan.origin.as_ref()? {
        Origin::Rescored(rescoring) => Some(rescoring.source.plan.clone()),
        Origin::Imported(import) => {
            let log = serde_json::json!([plan.dataset.as_ref()?.blake3, import.query]);
            Some(blake3::hash(log.to_string().as_bytes()).to_string())
        }
        Origin::Labelled => None,
    };
    let earlier = std::iter::successors(source_plan(plan), source_plan).take(MOST_SOURCES);
    source(plan).into_iter().chain(earlier.filter_map(|plan| source(&plan))).collect()
}
