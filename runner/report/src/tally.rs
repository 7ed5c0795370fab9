//! Folds a journal's entries, in any order, into scores and a report in item order.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, BufRead, BufReader, BufWriter, Seek, Write};
use std::num::NonZeroU64;

use sealbench_record::{
    Entry, Episode, Error, FORMAT, JOURNAL, Outcome, Plan, Result, RunEvent, RunFolder, Stop,
};
use tempfile::SpooledTempFile;

use crate::aggregates::Aggregates;
use crate::pooling::Pooling;
use crate::summary::Summary;
use crate::usage::{Meter, RoleMeter};
use crate::{Comparison, Counts, Report, Rescored, Score, UsageTotals, gates};

const KEPT_IN_MEMORY: usize = 64 << 10;

pub struct Tally {
    /// Of the entries so far, for showing progress.
    pub counts: Counts,
    meter: Meter,
    roles: BTreeMap<String, RoleMeter>,
    refused_calls: u64,
    resumes: u64,
    /// For each episode, whether its outcome stands for good.
    is_final: Vec<bool>,
    /// Score lines as they came, and for each episode one past where its latest begins.
    lines: BufWriter<SpooledTempFile>,
    offsets: Vec<Option<NonZeroU64>>,
    written: u64,
    /// The identity of each cast's judges.
    judges: Vec<String>,
    /// By index, with how many indexes the plan leaves for them.
    rechecks: BTreeMap<u64, Score>,
    most_rechecks: u64,
    stop: Option<Stop>,
    elapsed_ms: u64,
    baseline: Option<Comparison>,
    pub(crate) aggregates: Aggregates,
}

impl Tally {
    pub fn new(plan: &Plan) -> Self {
        let (planned, skipped) = (plan.selection.planned, plan.selection.skipped.len() as u64);
        Self {
            counts: Counts { planned, skipped, ..Counts::default() },
            meter: Meter::default(),
            roles: plan.models.keys().map(|role| (role.clone(), RoleMeter::default())).collect(),
            refused_calls: 0,
            resumes: 0,
            is_final: vec![false; planned as usize],
            lines: BufWriter::new(SpooledTempFile::new(KEPT_IN_MEMORY)),
            offsets: vec![None; planned as usize],
            written: 0,
            judges: plan.casts.iter().map(|cast| plan.judges_of(cast)).collect(),
            rechecks: BTreeMap::new(),
            most_rechecks: if plan.baseline.is_some() {
                planned.saturating_mul(plan.gates.rechecks.into())
            } else {
                0
            },
            stop: None,
            elapsed_ms: 0,
            baseline: None,
            aggregates: Aggregates::default(),
        }
    }

    pub fn add_event(&mut self, event: &RunEvent) -> io::Result<()> {
        self.aggregates.add(event);
        match event {
            RunEvent::Opened { .. } | RunEvent::Aggregated(_) => {}
            RunEvent::Resumed { .. } => {
                (self.stop, self.baseline, self.resumes) = (None, None, self.resumes + 1);
                (self.counts.not_run, self.counts.errored) = (0, 0);
            }
            RunEvent::Stopped(stop) => self.stop = Some(stop.clone()),
            RunEvent::Closed { elapsed_ms, .. } => {
                self.elapsed_ms = self.elapsed_ms.saturating_add(*elapsed_ms)
            }
            RunEvent::Compared(found) => self.baseline = serde_json::from_value(found.clone())?,
        }
        Ok(())
    }

    pub fn add_episode(&mut self, episode: &Episode) -> io::Result<()> {
        let refuse = |why| Err(io::Error::other(format!("episode {} {why}", episode.index)));
        let Some(judges) = self.judges.get(episode.item.cast) else {
            return refuse("has plugins that are not in the plan");
        };
        let (score, index) = (Score::of(episode, judges), episode.index as usize);
        let stood = if index < self.offsets.len() {
            let mut line = serde_json::to_vec(&score)?;
            line.push(b'\n');
            self.offsets[index] = NonZeroU64::new(self.written + 1);
            self.lines.write_all(&line)?;
            self.written += line.len() as u64;
            self.counts.add_score(&score);
            std::mem::replace(&mut self.is_final[index], score.outcome.is_final())
        } else if episode.index - self.counts.planned < self.most_rechecks {
            self.rechecks.insert(episode.index, score).is_some_and(|was| was.outcome.is_final())
        } else {
            return refuse("is not in the plan");
        };
        // Otherwise a result could be overruled by appending to the journal.
        if stood {
            return refuse("was played again after its result");
        }

        for stage in episode.stages().filter(|stage| !stage.is_adopted) {
            self.refused_calls += stage.refused;
            for call in &stage.calls {
                let unknown = || {
                    io::Error::other(format!(
                        "episode {} calls a model that is not in the plan",
                        episode.index
                    ))
                };
                self.roles.get_mut(&call.request.model).ok_or_else(unknown)?.add(stage, call);
                call.attempts.iter().for_each(|attempt| self.meter.add(attempt));
            }
        }
        Ok(())
    }

    pub fn usage(&self) -> UsageTotals {
        self.meter.totals()
    }

    /// Takes in a folder's journal, and shows `visit` each entry that it has accepted.
    pub fn read(
        &mut self,
        folder: &RunFolder,
        mut visit: impl FnMut(&Entry) -> Result<()>,
    ) -> Result<()> {
        for entry in folder.entries()? {
            let entry = entry?;
            let added = match &entry {
                Entry::Run(event) => self.add_event(event),
                Entry::Episode(episode) => self.add_episode(episode),
            };
            added.map_err(|error| blame(folder, error)).and_then(|()| visit(&entry))?;
        }
        Ok(())
    }

    /// Writes `scores.jsonl` to `out`. Only an episode's last attempt is scored; all are charged.
    pub fn report(&mut self, plan: &Plan, out: &mut dyn Write) -> io::Result<Report> {
        self.lines.flush()?;
        self.lines.get_mut().rewind()?;
        let mut lines = BufReader::with_capacity(1 << 16, self.lines.get_mut());
        let (mut line, mut position) = (Vec::new(), 0);
        let pooling = Pooling::new(plan.replicates == 1 && plan.cluster.is_none());
        let mut summary = Summary { pooling, ..Summary::default() };
        for (index, offset) in self.offsets.iter().enumerate() {
            let offset = offset
                .ok_or_else(|| io::Error::other(format!("episode {index} is missing")))?
                .get()
                - 1;
            lines.seek_relative(offset as i64 - position as i64)?;
            line.clear();
            position = offset + lines.read_until(b'\n', &mut line)? as u64;
            out.write_all(&line)?;
            summary.add(serde_json::from_slice(&line)?);
        }

        let counts =
            Counts { planned: self.counts.planned, skipped: self.counts.skipped, ..summary.counts };
        let copied =
            plan.plugins.iter().filter(|judge| judge.copied).map(|judge| judge.name.clone());
        let (pooled, aggregates) = (summary.pooling.pooled(), self.aggregates.results());
        let is_cut = counts.not_run > 0
            || self.rechecks.values().any(|score| score.outcome == Outcome::NotRun);
        let report = Report {
            format: FORMAT,
            name: plan.name.clone(),
            label: plan.label.clone(),
            status: counts.status(),
            exit_code: 0,
            hand_written: plan.is_hand_written(),
            imported: plan.import().cloned(),
            rescored: plan
                .rescoring()
                .map(|of| Rescored { seal: of.source.seal.clone(), changed: summary.changed }),
            copied: BTreeSet::from_iter(copied).into_iter().collect(),
            agreement: summary.marking.agreement(),
            stuck: summary.stuck,
            counts,
            score: pooled.score,
            gates: gates::fixed(&plan.gates, &summary.pooling, pooled.score.mean, &aggregates),
            pooled,
            rechecks: self.rechecks.values().cloned().collect(),
            score_range: counts.score_range(),
            metrics: summary.pooling.metrics(),
            aggregates,
            aggregate_errors: self.aggregates.errors(),
            advisory_errors: summary.advisory_errors,
            usage: self.usage(),
            models: self.roles.iter().map(|(role, meter)| (role.clone(), meter.usage())).collect(),
            refused_calls: self.refused_calls,
            reused_calls: summary.reused,
            resumes: self.resumes,
            filtered: summary.filtered,
            cut_off: summary.cut_off,
            stopped_by: summary.stopped_by,
            endings: summary.endings,
            uncapped: plan.uncapped(),
            stop: self.stop.clone().filter(|_| is_cut),
            first_troubles: summary.troubles,
            elapsed_ms: self.elapsed_ms,
            digest: summary.digest.finalize().to_string(),
            baseline: None,
        };
        Ok(report.against(self.baseline.take()))
    }
}

/// A tally fails either in its temporary file, or on a journal that does not add up.
pub(crate) fn blame(folder: &RunFolder, error: io::Error) -> Error {
    match error.raw_os_error() {
        Some(_) => Error::temporary(error),
        None => Error::malformed(&folder.file(JOURNAL), error),
    }
}

impl Report {
    pub(crate) fn against(mut self, baseline: Option<Comparison>) -> Self {
        self.baseline = baseline;
        self.exit_code = self.exit() as u8;
        self
    }
}
