//! Folds a journal's entries, in any order, into scores and a report in item order.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, BufWriter, Seek, Write};
use std::num::NonZeroU64;

use sealbench_record::{Episode, FORMAT, Limit, Plan, RunEvent, Stop};
use tempfile::SpooledTempFile;

use crate::{Comparison, Counts, Report, Score, Trouble, UsageTotals};

const KEPT_IN_MEMORY: usize = 64 << 10;
const TROUBLES_SHOWN: usize = 5;

pub struct Tally {
    /// Of the entries so far, for showing progress.
    pub counts: Counts,
    pub usage: UsageTotals,
    /// Score lines as they came, and for each episode one past where its latest begins.
    lines: BufWriter<SpooledTempFile>,
    offsets: Vec<Option<NonZeroU64>>,
    written: u64,
    stop: Option<Stop>,
    elapsed_ms: u64,
    baseline: Option<Comparison>,
}

impl Tally {
    pub fn new(plan: &Plan) -> Self {
        let (planned, skipped) = (plan.selection.planned, plan.selection.skipped.len() as u64);
        Self {
            counts: Counts { planned, skipped, ..Counts::default() },
            usage: UsageTotals::NONE,
            lines: BufWriter::new(SpooledTempFile::new(KEPT_IN_MEMORY)),
            offsets: vec![None; planned as usize],
            written: 0,
            stop: None,
            elapsed_ms: 0,
            baseline: None,
        }
    }

    pub fn add_event(&mut self, event: &RunEvent) -> io::Result<()> {
        match event {
            RunEvent::Opened { .. } => {}
            RunEvent::Stopped(stop) => self.stop = Some(stop.clone()),
            RunEvent::Closed { elapsed_ms, .. } => self.elapsed_ms = *elapsed_ms,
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
        let mut line = serde_json::to_vec(&score)?;
        line.push(b'\n');
        self.lines.write_all(&line)?;
        self.written += line.len() as u64;
        self.counts.add(score.outcome);
        let attempts =
            episode.stages().flat_map(|stage| &stage.calls).flat_map(|call| &call.attempts);
        attempts.for_each(|attempt| self.usage.add(attempt));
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
        let report = Report {
            format: FORMAT,
            name: plan.name.clone(),
            label: plan.label.clone(),
            status: counts.status(),
            exit_code: 0,
            hand_written: plan.is_hand_written(),
            counts,
            score: counts.score(),
            score_range: counts.score_range(),
            metrics: summary.metrics.into_iter().map(|(name, (mean, _))| (name, mean)).collect(),
            usage: self.usage,
            cut_off: summary.cut_off,
            stopped_by: summary.stopped_by,
            stop: self.stop.clone(),
            first_troubles: summary.troubles,
            elapsed_ms: self.elapsed_ms,
            digest: summary.digest.finalize().to_string(),
            baseline: None,
        };
        Ok(report.against(self.baseline.take()))
    }
}

impl Report {
    pub(crate) fn against(mut self, baseline: Option<Comparison>) -> Self {
        self.baseline = baseline;
        self.exit_code = self.exit() as u8;
        self
    }
}

#[derive(Default)]
struct Summary {
    counts: Counts,
    /// Each mean so far, and of how many.
    metrics: BTreeMap<String, (f64, f64)>,
    cut_off: u64,
    stopped_by: BTreeMap<Limit, u64>,
    troubles: Vec<Trouble>,
    digest: blake3::Hasher,
}

impl Summary {
    fn add(&mut self, score: Score) {
        self.counts.add(score.outcome);
        self.cut_off += score.cut_off;
        self.digest.update(score.digest.as_bytes());
        if let Some(limit) = score.stopped_by {
            *self.stopped_by.entry(limit).or_default() += 1;
        }
        for (name, value) in score.metrics {
            // A sum could overflow where a mean cannot.
            let (mean, count) = self.metrics.entry(name).or_default();
            *count += 1.0;
            *mean += value / *count - *mean / *count;
        }
        let is_first_of_its_kind =
            || self.troubles.iter().all(|seen| seen.outcome != score.outcome);
        if score.outcome.is_trouble()
            && (self.troubles.len() < TROUBLES_SHOWN || is_first_of_its_kind())
        {
            self.troubles.push(Trouble {
                id: score.id,
                outcome: score.outcome,
                reason: score.reason,
            });
        }
    }
}
