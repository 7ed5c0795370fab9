//! The results of a run or of several, item by item, as one side of a comparison.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use sealbench_record::{Error, Gates, Outcome, Plan, Result, RunFolder, SCORES, SUBJECT};

use crate::aggregates::Aggregates;
use crate::pooling::Pooling;
use crate::{Counts, Pooled, Report, Score, SealedRun, Side, Status, gates, sealed};

/// Which items' results are taken in.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Shown {
    #[default]
    Open,
    HeldOut,
    All,
}

/// Read whole, so that nothing about it can fail later.
#[derive(Default)]
pub struct Pool {
    pub name: String,
    /// The name of the suite that its runs are of.
    pub suite: String,
    pub(crate) suite_path: PathBuf,
    pub(crate) label: Option<String>,
    pub(crate) seals: Vec<String>,
    pub(crate) paths: Vec<PathBuf>,
    pub(crate) hand_written: bool,
    pub(crate) gates: Gates,
    pub(crate) flaw: Option<String>,
    pub(crate) counts: Counts,
    pub(crate) reused_calls: u64,
    subjects: HashSet<Option<blake3::Hash>>,
    /// One for each run.
    pub(crate) aggregates: Vec<Aggregates>,
    pub(crate) pooling: Pooling,
    /// Each run's replicates, numbered as they came.
    pub(crate) columns: BTreeMap<(u32, u32), usize>,
    pub(crate) items: Vec<Entry>,
    places: HashMap<Arc<str>, usize>,
    names: HashSet<Arc<str>>,
}

pub(crate) struct Entry {
    pub id: Arc<str>,
    /// Hashes of its fields and of its judges.
    pub item: String,
    pub judges: Arc<str>,
    pub cluster: Option<Arc<str>>,
    pub critical: bool,
    pub plays: Vec<Play>,
    /// The rechecks.
    pub again: Vec<Play>,
}

pub(crate) struct Play {
    pub run: u32,
    pub column: usize,
    pub outcome: Outcome,
    pub checks: Vec<(Arc<str>, bool)>,
    pub metrics: Vec<(Arc<str>, f64)>,
    /// `None` where it was not timed on this day.
    pub ms: Option<u64>,
    /// Its time on whichever day.
    pub recorded_ms: Option<u64>,
    pub reason: Option<Box<str>>,
}

impl Pool {
    /// Checks each run against its seal.
    pub fn open(name: &str, runs: &[RunFolder], shown: Shown) -> Result<Self> {
        let mut pool = Self { name: name.into(), ..Self::default() };
        for folder in runs {
            let run = SealedRun::open(folder.clone())?;
            let seal = run.seal.to_string();
            if pool.seals.contains(&seal) {
                return Err(Error::malformed(folder.path(), "this run is given twice"));
            }
            pool.seals.push(seal);
            let aggregates =
                if shown == Shown::Open { Aggregates::of(&run)? } else { Aggregates::default() };
            let scores = sealed::scores(folder)?;
            pool.add_run(folder.path(), (&folder.plan()?, &run.report), aggregates, scores, shown)?;
        }
        Ok(pool)
    }

    pub(crate) fn add_run(
        &mut self,
        path: &Path,
        (plan, report): (&Plan, &Report),
        aggregates: Aggregates,
        scores: impl Iterator<Item = Result<Score>>,
        shown: Shown,
    ) -> Result<()> {
        let run = self.aggregates.len() as u32;
        self.aggregates.push(aggregates);
        self.paths.push(std::path::absolute(path).map_err(Error::at(path))?);
        (self.suite, self.suite_path) = (plan.name.clone(), PathBuf::from(&plan.suite.path));
        (self.hand_written, self.gates) = (report.hand_written, plan.gates.clone());
        self.label = plan.label.clone().filter(|_| run == 0);
        if self.name.is_empty() {
            self.name = plan.label.clone().unwrap_or_else(|| plan.name.clone());
        }
        self.subjects.insert(
            plan.played_by().and_then(|roles| Some(roles.get(SUBJECT)?.identity_anywhere())),
        );
        self.reused_calls = self.reused_calls.saturating_add(report.reused_calls);
        self.counts.skipped = report.counts.skipped;
        self.flaw = self.flaw.take().or(match report.status {
            Status::Complete => None,
            Status::Incomplete => Some(format!("incomplete: {} not run", report.counts.not_run)),
            Status::Invalid => Some(format!("invalid: {} errored", report.counts.errored)),
        });

        let is_shown =
            |score: &Score| shown == Shown::All || score.held_out == (shown == Shown::HeldOut);
        let refuse = |why| Error::malformed(&path.join(SCORES), why);
        for score in scores {
            match score? {
                score if is_shown(&score) => self.add(Score { run, ..score }).map_err(refuse)?,
                score if shown == Shown::Open => {
                    self.counts.held_out += 1;
                    self.pooling.add_held_out(&Score { run, ..score });
                }
                _ => {}
            }
        }
        let mut rechecks = report.rechecks.iter().cloned();
        rechecks
            .try_for_each(|score| self.add(Score { run, recheck: true, ..score }))
            .map_err(refuse)
    }

    pub(crate) fn add(&mut self, mut score: Score) -> std::result::Result<(), String> {
        if score.recheck {
            if let Some(&place) = self.places.get(&*score.id) {
                let play = self.play(0, score);
                self.items[place].again.push(play);
            }
            return Ok(());
        }
        self.counts.planned += 1;
        self.counts.add(score.outcome);
        self.pooling.add(&score);
        let next = self.columns.len();
        let column = *self.columns.entry((score.run, score.replicate)).or_insert(next);
        let place = self.places.get(&*score.id).copied().unwrap_or(self.items.len());
        if let Some(known) = self.items.get(place) {
            let why = match () {
                () if known.item != score.item => Some("is another item"),
                () if *known.judges != score.judges => Some("has other judges"),
                () => None,
            };
            if let Some(why) = why {
                return Err(format!(
                    "`{}` {why} than in the runs that it would be pooled with",
                    score.id
                ));
            }
            if known.plays.iter().any(|play| play.column == column) {
                return Err(format!("`{}` is there twice", score.id));
            }
        } else {
            let (id, judges) = (Arc::<str>::from(&*score.id), self.name_of(&score.judges));
            let (item, cluster) = (
                std::mem::take(&mut score.item),
                score.cluster.as_deref().map(|it| self.name_of(it)),
            );
            self.places.insert(id.clone(), place);
            let (plays, again) = (Vec::with_capacity(1), Vec::new());
            self.items.push(Entry {
                id,
                item,
                judges,
                cluster,
                critical: score.critical,
                plays,
                again,
            });
        }
        let play = self.play(column, score);
        self.items[place].plays.push(play);
        Ok(())
    }

    fn play(&mut self, column: usize, score: Score) -> Play {
        Play {
            run: score.run,
            column,
            outcome: score.outcome,
            ms: score.fresh_ms(),
            recorded_ms: (!score.untimed).then_some(score.ms),
            checks: score
                .checks
                .iter()
                .map(|(name, passed)| (self.name_of(name), *passed))
                .collect(),
            metrics: score
                .metrics
                .iter()
                .map(|(name, value)| (self.name_of(name), *value))
                .collect(),
            reason: score.reason.map(Into::into),
        }
    }

    /// Names repeat on every line, and are kept once.
    fn name_of(&mut self, name: &str) -> Arc<str> {
        if !self.names.contains(name) {
            self.names.insert(name.into());
        }
        self.names.get(name).expect("it was just put there").clone()
    }

    pub(crate) fn entry(&self, id: &str) -> Option<&Entry> {
        self.places.get(id).map(|&place| &self.items[place])
    }

    /// Why some run of it is incomplete or invalid.
    pub fn flaw(&self) -> Option<&str> {
        self.flaw.as_deref()
    }

    pub fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    pub fn summary(&self) -> Pooled {
        self.pooling.pooled()
    }

    /// Its figures, with the gates that need no baseline.
    pub fn side(&self) -> Side {
        let (pooled, aggregates) = (self.summary(), Aggregates::pooled(&self.aggregates).results());
        Side {
            name: self.name.clone(),
            label: self.label.clone(),
            seal: self.seals.first().filter(|_| self.seals.len() == 1).cloned(),
            seals: if self.seals.len() > 1 { self.seals.clone() } else { Vec::new() },
            counts: self.counts,
            reused_calls: self.reused_calls,
            flaw: self.flaw.clone(),
            mixes_subjects: self.subjects.len() > 1,
            score: pooled.score,
            metrics: self.pooling.metrics(),
            gates: gates::fixed(&self.gates, &self.pooling, pooled.score.mean, &aggregates),
            aggregates,
            pooled,
        }
    }
}

impl Play {
    pub fn has_result(&self) -> bool {
        self.outcome.score().is_some() || self.outcome == Outcome::Measured
    }

    pub fn check(&self, name: &str) -> Option<bool> {
        self.checks.iter().find(|(known, _)| **known == *name).map(|(_, passed)| *passed)
    }

    pub fn metric(&self, name: &str) -> Option<f64> {
        self.metrics.iter().find(|(known, _)| **known == *name).map(|(_, value)| *value)
    }
}
