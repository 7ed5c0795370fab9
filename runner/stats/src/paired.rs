//! Two sides' results on the same items, and the verdict on their difference.

use crate::drift::Drift;
use crate::interval::ItemSpread;
use crate::layout::Layout;
use crate::{ALPHA, Estimate, Resolution, bootstrap, mcnemar, permutation, resolution};

/// A row for each item, and a column for each replicate of each run.
#[derive(Debug, Clone, Default)]
pub struct Paired {
    /// Each column's run. No run is on both sides.
    pub runs: Vec<u32>,
    /// Columns from this one on are the candidate's.
    pub split: usize,
    /// Each row's cluster.
    pub clusters: Vec<u32>,
    /// Row by row, with NaN for no result. A row without a result on each side is left out.
    pub values: Vec<f64>,
    /// Whether the values are 0 or 1, and not a graded metric.
    pub is_share: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Test {
    /// Candidate minus baseline, as a mean over items.
    pub difference: Estimate,
    pub permutation_p: f64,
    /// Whether drift between runs explains the difference. `None` for one run against one.
    pub runs_p: Option<f64>,
    /// The larger of the two, since both must agree.
    pub p: f64,
}

/// McNemar's test of one replicate against another, each counted from 0 on its side.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct ReplicatePair {
    pub baseline: usize,
    pub candidate: usize,
    pub lost: u64,
    pub gained: u64,
    pub p: f64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Finding {
    Lower,
    Higher,
    WithinMargin,
    Inconclusive,
}

impl Paired {
    /// `None` if no item is paired.
    pub fn test(&self) -> Option<Test> {
        let layout = Layout::of(self)?;
        let drift = Drift::of(&layout);
        let widening = drift.as_ref().map_or(0.0, Drift::widening);
        let difference = ItemSpread::of(&layout).estimate(widening);
        let permutation_p = permutation::p(&layout);
        let runs_p = drift.map(|drift| drift.p(difference.value));
        let p = permutation_p.max(runs_p.unwrap_or(0.0));
        Some(Test { difference, permutation_p, runs_p, p })
    }

    /// The percentile interval of the difference, resampling clusters.
    pub fn bootstrap(&self) -> Option<(f64, f64)> {
        bootstrap::interval(&Layout::of(self)?, false)
    }

    /// The same, resampling runs and then clusters. `None` for one run against one.
    pub fn two_stage_bootstrap(&self) -> Option<(f64, f64)> {
        bootstrap::interval(&Layout::of(self).filter(Layout::has_separate_runs)?, true)
    }

    /// Every baseline replicate against every candidate replicate, ignoring clusters. For a
    /// graded metric this is the sign test.
    pub fn mcnemar_pairs(&self) -> Vec<ReplicatePair> {
        let Some(layout) = Layout::of(self) else { return Vec::new() };
        let pair = |baseline: usize, candidate: usize| {
            let (mut lost, mut gained) = (0, 0);
            for row in &layout.rows {
                let (before, now) = (row.values[baseline], row.values[self.split + candidate]);
                lost += u64::from(now < before);
                gained += u64::from(now > before);
            }
            ReplicatePair { baseline, candidate, lost, gained, p: mcnemar(lost, gained) }
        };
        let [before, now] = layout.sides.each_ref().map(|side| side.columns.len());
        (0..before * now).map(|index| pair(index / now, index % now)).collect()
    }

    /// What this comparison can tell apart, and what a sharper one would take.
    pub fn resolution(&self, margin: Option<f64>) -> Option<Resolution> {
        Some(resolution::of(&Layout::of(self)?, margin))
    }
}

/// An interval inside ±`margin` is within it even if significant: the change is real but small.
pub fn decide(difference: Estimate, adjusted_p: f64, margin: Option<f64>) -> Finding {
    let is_significant = adjusted_p < ALPHA;
    if margin.is_some_and(|margin| -margin <= difference.low && difference.high <= margin) {
        Finding::WithinMargin
    } else if is_significant && difference.value < 0.0 {
        Finding::Lower
    } else if is_significant && difference.value > 0.0 {
        Finding::Higher
    } else {
        Finding::Inconclusive
    }
}
