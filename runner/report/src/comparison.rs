//! What `compare --json` prints, and a report holds of its baseline.

use std::collections::BTreeMap;
use std::path::PathBuf;

use sealbench_record::Direction;
use serde::{Deserialize, Serialize};

use crate::{Aggregate, Counts, GateResult, Interval, Pooled};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Comparison {
    pub verdict: Verdict,
    /// The ground for the verdict, in words.
    pub reason: String,
    pub hand_written: bool,
    /// Items that are scored on both sides.
    pub paired: u64,
    /// Of those, how many pass less often than in the baseline, and more often.
    pub lost: u64,
    pub gained: u64,
    /// The candidate's share of passes minus the baseline's, and its 95% interval.
    pub difference: Option<f64>,
    pub low: Option<f64>,
    pub high: Option<f64>,
    /// Two-sided: the larger of the next two.
    pub p: Option<f64>,
    pub permutation_p: Option<f64>,
    /// Where whole runs may have drifted.
    pub runs_p: Option<f64>,
    /// With the other figures that are tested. `None` for cases, whose score decides nothing.
    pub adjusted_p: Option<f64>,
    pub margin: Option<f64>,
    /// These three are only shown.
    pub bootstrap: Option<(f64, f64)>,
    pub two_stage_bootstrap: Option<(f64, f64)>,
    pub replicate_pairs: Vec<ReplicatePair>,
    pub resolution: Option<Resolution>,
    pub baseline: Side,
    pub candidate: Side,
    /// By `JUDGE/NAME`.
    pub metrics: BTreeMap<String, MetricChange>,
    pub aggregates: BTreeMap<String, MetricChange>,
    /// Those of baseline × factor + slack.
    pub gates: Vec<GateResult>,
    pub mend: Option<Mend>,
    /// How many cases were played again.
    pub rechecked: u64,
    pub newly_failed: Listed<Change>,
    /// Items that always passed, and now fail some of the time.
    pub flaky: Listed<Change>,
    /// Cases that got worse, and gave no result when they were played again.
    pub unconfirmed: Listed<String>,
    pub fixed: Listed<Change>,
    pub slower: Listed<Slowdown>,
    /// Items that had a result in the baseline and have none now.
    pub newly_unscored: Listed<String>,
    pub added: Listed<String>,
    pub removed: Listed<String>,
    pub changed: Listed<String>,
    /// Items that had other judges, and so are not paired.
    pub rejudged: Listed<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Regressed,
    Improved,
    WithinMargin,
    Inconclusive,
    Invalid,
}

/// A run, or several that are pooled.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Side {
    pub name: String,
    pub label: Option<String>,
    /// `None` for several runs, a baseline file, and a run that holds this and was not sealed yet.
    pub seal: Option<String>,
    /// Those of several runs.
    pub seals: Vec<String>,
    pub counts: Counts,
    pub reused_calls: u64,
    /// Why one of its runs is incomplete or invalid.
    pub flaw: Option<String>,
    pub mixes_subjects: bool,
    pub score: Interval,
    pub pooled: Pooled,
    pub metrics: BTreeMap<String, f64>,
    pub aggregates: BTreeMap<String, Aggregate>,
    /// Those that need no baseline.
    pub gates: Vec<GateResult>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct MetricChange {
    /// `None` for a side that does not have it.
    pub baseline: Option<f64>,
    pub candidate: Option<f64>,
    pub better: Direction,
    /// Candidate minus baseline, and its 95% interval.
    pub difference: Option<f64>,
    pub low: Option<f64>,
    pub high: Option<f64>,
    /// Whether both are of the same items, which makes the interval narrower.
    pub paired: bool,
    pub p: Option<f64>,
    pub adjusted_p: Option<f64>,
    pub margin: Option<f64>,
    /// Whether it has a part in the comparison's verdict.
    pub decides: bool,
    pub verdict: Verdict,
}

impl MetricChange {
    pub(crate) fn between([baseline, candidate]: [Option<f64>; 2], better: Direction) -> Self {
        let (difference, low, high, paired, p, adjusted_p, margin, decides) = Default::default();
        let verdict = if baseline.and(candidate).is_some() {
            Verdict::Inconclusive
        } else {
            Verdict::Invalid
        };
        Self {
            baseline,
            candidate,
            better,
            difference,
            low,
            high,
            paired,
            p,
            adjusted_p,
            margin,
            decides,
            verdict,
        }
    }
}

/// One replicate of each side, counting from 1, by the exact McNemar test.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct ReplicatePair {
    pub baseline: usize,
    pub candidate: usize,
    pub lost: u64,
    pub gained: u64,
    pub p: f64,
}

impl From<sealbench_stats::ReplicatePair> for ReplicatePair {
    fn from(pair: sealbench_stats::ReplicatePair) -> Self {
        Self {
            baseline: pair.baseline + 1,
            candidate: pair.candidate + 1,
            lost: pair.lost,
            gained: pair.gained,
            p: pair.p,
        }
    }
}

/// What an inconclusive comparison could have shown, and what would settle it.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Resolution {
    /// The smallest drop that it finds four times in five. `None` if it could find none.
    pub detectable: Option<f64>,
    /// The change that either of the next two would settle.
    pub target: f64,
    pub items: Option<u64>,
    pub replicates: Option<u64>,
    pub needs_separate_runs: bool,
}

impl From<sealbench_stats::Resolution> for Resolution {
    fn from(it: sealbench_stats::Resolution) -> Self {
        let sealbench_stats::Resolution {
            detectable,
            target,
            items,
            replicates,
            needs_separate_runs,
        } = it;
        Self { detectable, target, items, replicates, needs_separate_runs }
    }
}

/// Rescoring these runs with the judges of this file gives both sides the same.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Mend {
    pub runs: Vec<PathBuf>,
    pub judges: PathBuf,
}

/// How many there are, and the first of them in item order.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Listed<T> {
    pub count: u64,
    pub items: Vec<T>,
}

impl<T> Default for Listed<T> {
    fn default() -> Self {
        Self { count: 0, items: Vec::new() }
    }
}

impl<T> Listed<T> {
    pub(crate) fn push(&mut self, item: T, most: usize) {
        self.count += 1;
        self.items.extend((self.items.len() < most).then_some(item));
    }

    pub(crate) fn first(mut items: Vec<T>, most: usize) -> Self {
        let count = items.len() as u64;
        items.truncate(most);
        Self { count, items }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Change {
    pub id: String,
    /// The checks that went this way.
    pub checks: Vec<String>,
    /// Why the item fails now, if it does.
    pub reason: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Slowdown {
    pub id: String,
    pub baseline_ms: u64,
    pub candidate_ms: u64,
}
