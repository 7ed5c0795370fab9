//! Folds a journal's entries, in any order, into scores and a report in item order.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, BufRead, BufReader, BufWriter, Seek, Write};
use std::num::NonZeroU64;

use sealbench_record::{
    Entry, Episode, Error, FORMAT, JOURNAL, Plan, Result, RunEvent, RunFolder, Stop,
};
use tempfile::SpooledTempFile;

use crate::aggregates::Aggregates;
use crate::summary::Summary;
use crate::usage::{Meter, RoleMeter};
use crate::{Comparison, Counts, Report, Rescored, Score, Status, UsageTotals};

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
        let unplanned =
            || io::Error::other(format!("episode {} is not in the plan", episode.index));
        *self.offsets.get_mut(episode.index as usize).ok_or_else(unplanned)? =
            NonZeroU64::new(self.written + 1);
        let score = Score::of(episode);
        // Otherwise a result could be overruled by appending to the journal.
        if std::mem::replace(&mut self.is_final[episode.index as usize], score.outcome.is_final()) {
            return Err(io::Error::other(format!(
                "episode {} was played again after its result",
                episode.index
            )));
        }
        let mut line = serde_json::to_vec(&score)?;
        line.push(b'\n');
        self.lines.write_all(&line)?;
        self.written += line.len() as u64;
        self.counts.add(score.outcome);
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
        let mut summary = Summary::default();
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
            score: counts.score(),
            score_range: counts.score_range(),
            metrics: summary.metrics.into_iter().map(|(name, (mean, _))| (name, mean)).collect(),
            aggregates: self.aggregates.results(),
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
            stop: self.stop.clone().filter(|_| counts.status() == Status::Incomplete),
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
