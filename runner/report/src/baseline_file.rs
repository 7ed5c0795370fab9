//! A baseline as one small file of JSON lines, to be committed: results, and no transcript.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use sealbench_record::{Aggregated, Error, FORMAT, Outcome, Result, RunFolder, read_bounded};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::aggregates::Aggregates;
use crate::{Pool, Score, SealedRun, Shown, sealed};

/// A time that has moved less than this is kept as it was, so that a diff shows only real changes.
const TIME_NOISE: (f64, u64) = (0.25, 100);

pub struct BaselineFile {
    header: Header,
    scores: Vec<Score>,
    /// For each run.
    aggregates: Vec<Vec<Aggregated>>,
    /// Its runs played only some of the suite.
    is_slice: bool,
    /// A gate reads its times, so each must be the real one.
    is_timed: bool,
}

#[derive(Serialize, Deserialize)]
struct Header {
    baseline_format: u32,
    suite: String,
    hand_written: bool,
}

#[derive(Serialize, Deserialize)]
struct AggregatesLine {
    aggregates: Vec<Vec<Aggregated>>,
}

impl BaselineFile {
    pub const MAX_MB: u64 = 1024;

    /// Leaves out the holdout.
    pub fn of(runs: &[RunFolder]) -> Result<Self> {
        let pool = Pool::open("", runs, Shown::Open)?;
        if let Some((flaw, run)) = pool.flaw.as_ref().zip(runs.last()) {
            return Err(Error::malformed(run.path(), format!("it is {flaw}, and so no baseline")));
        }
        let (mut scores, mut aggregates, mut is_slice) = (Vec::new(), Vec::new(), false);
        for (run, folder) in (0..).zip(runs) {
            let (sealed, selection) = (SealedRun::open(folder.clone())?, folder.plan()?.selection);
            is_slice |= selection.limit.is_some() || !selection.only.is_empty();
            aggregates.push(Aggregates::of(&sealed)?.0);
            let rechecks = sealed.report.rechecks.into_iter();
            scores.extend(rechecks.map(|score| Score { run, recheck: true, ..score }));
            for score in sealed::scores(folder)? {
                scores.extend(Some(Score { run, ..score? }).filter(|score| !score.held_out));
            }
        }
        scores.sort_by_cached_key(key);
        let header =
            Header { baseline_format: FORMAT, suite: pool.suite, hand_written: pool.hand_written };
        let is_timed = pool.gates.latency.iter().any(|gate| gate.ms.of_baseline.is_some());
        Ok(Self { header, scores, aggregates, is_slice, is_timed })
    }

    pub fn read(path: &Path) -> Result<Self> {
        let bytes = read_bounded(path, Self::MAX_MB).map_err(Error::at(path))?;
        let text = str::from_utf8(&bytes).map_err(|why| Error::malformed(path, why))?;
        let lines = (1..).zip(text.trim_start_matches('\u{feff}').lines());
        let mut lines = lines.filter(|(_, line)| !line.trim().is_empty());
        if let Some((number, _)) = lines.clone().find(|(_, line)| line.starts_with("<<<<<<<")) {
            let why = "a merge conflict begins here; settle it, or delete the file and export anew";
            return Err(Error::malformed(path, format!("line {number}: {why}")));
        }
        let header = lines.next().and_then(|(_, line)| serde_json::from_str::<Header>(line).ok());
        let why = "it is no baseline that `export` wrote: its first line has no `baseline_format`";
        let header = header.ok_or_else(|| Error::malformed(path, why))?;
        if header.baseline_format != FORMAT {
            return Err(Error::Format { path: path.into(), found: header.baseline_format.into() });
        }
        let (scores, aggregates, is_slice, is_timed) = Default::default();
        let mut file = Self { header, scores, aggregates, is_slice, is_timed };
        for (number, line) in lines {
            let taken = match line.trim_start().starts_with(r#"{"aggregates""#) {
                true => serde_json::from_str(line)
                    .map(|it: AggregatesLine| file.aggregates = it.aggregates),
                false => serde_json::from_str(line).map(|score| file.scores.push(as_edited(score))),
            };
            taken.map_err(|why| Error::malformed(path, format!("line {number}: {why}")))?;
        }
        Ok(file)
    }

    /// Takes the place of `earlier`, whose other items stay if this is a slice. With `only`, just
    /// those ids and tags do, and an id that the suite no longer has is removed.
    pub fn update(mut self, earlier: Self, only: &[String]) -> std::result::Result<Self, String> {
        if earlier.header.suite != self.header.suite {
            return Err(format!(
                "it is a baseline of `{}`, not of `{}`",
                earlier.header.suite, self.header.suite
            ));
        }
        let times =
            HashMap::<_, _>::from_iter(earlier.scores.iter().map(|score| (key(score), score.ms)));
        for score in self.scores.iter_mut().filter(|_| !self.is_timed) {
            let is_near = |then: &&u64| {
                score.ms.abs_diff(**then) <= TIME_NOISE.1.max((**then as f64 * TIME_NOISE.0) as u64)
            };
            score.ms = times.get(&key(score)).filter(is_near).copied().unwrap_or(score.ms);
        }
        if only.is_empty() && !self.is_slice {
            return Ok(self);
        }
        let names = |score: &Score, name: &String| score.id == *name || score.tags.contains(name);
        let is_in = |file: &Self, name| file.scores.iter().any(|score| names(score, name));
        for name in only.iter().filter(|name| !is_in(&self, name)) {
            if self.is_slice || !is_in(&earlier, name) {
                return Err(format!("no item that was played has the id or tag `{name}`"));
            }
        }
        self.scores.retain(|score| only.is_empty() || only.iter().any(|name| names(score, name)));
        let (mut taken, own) = (self.ids(), self.scores.len());
        taken.extend(only.iter().cloned());
        self.scores.extend(earlier.scores.into_iter().filter(|score| !taken.contains(&score.id)));
        // They are figures of all the items together, so neither side's would still be true.
        if !only.is_empty() || self.scores.len() > own {
            self.aggregates.clear();
        }
        self.scores.sort_by_cached_key(key);
        Ok(self)
    }

    pub fn episodes(&self) -> u64 {
        self.scores.iter().filter(|score| !score.recheck).count() as u64
    }

    pub fn ids(&self) -> BTreeSet<String> {
        self.scores.iter().map(|score| score.id.clone()).collect()
    }

    pub fn text(&self) -> String {
        let line = |score: &Score| {
            let mut line = serde_json::json!(score);
            let is_kept = |key: &String| {
                !["reason", "digest", "cut_off", "filtered", "was", "turned", "label"]
                    .contains(&&**key)
            };
            line.as_object_mut().into_iter().for_each(|keys| keys.retain(|key, _| is_kept(key)));
            line
        };
        let aggregates = self.aggregates.iter().any(|run| !run.is_empty());
        let aggregates = aggregates
            .then(|| serde_json::json!(AggregatesLine { aggregates: self.aggregates.clone() }));
        let lines = [serde_json::json!(self.header)]
            .into_iter()
            .chain(self.scores.iter().map(line))
            .chain(aggregates);
        lines.map(|line: Value| format!("{line}\n")).collect()
    }

    pub fn into_pool(self, path: &Path) -> Result<Pool> {
        let mut pool = Pool::default();
        (pool.name, pool.suite) = (path.to_string_lossy().into(), self.header.suite);
        pool.hand_written = self.header.hand_written;
        pool.aggregates = self.aggregates.into_iter().map(Aggregates).collect();
        self.scores
            .into_iter()
            .try_for_each(|score| pool.add(score))
            .map_err(|why| Error::malformed(path, why))?;
        Ok(pool)
    }
}

/// To accept a failure, people change its outcome alone.
fn as_edited(mut score: Score) -> Score {
    if score.outcome == Outcome::Failed && score.checks.values().all(|passed| *passed) {
        score.checks.clear();
    }
    score
}

fn key(score: &Score) -> (String, u32, bool, u32) {
    (score.id.clone(), score.run, score.recheck, score.replicate)
}
