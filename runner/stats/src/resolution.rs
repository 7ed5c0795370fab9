//! The smallest drop that a comparison can detect, and the size of one that would detect less.

use statrs::function::factorial::ln_binomial;

use crate::drift::{Components, Drift};
use crate::interval::ItemSpread;
use crate::layout::Layout;
use crate::sample::{ROUNDING, t_quantile};
use crate::{ALPHA, UPPER, Z};

const POWER: f64 = 0.8;
/// The target without a margin or a difference: this much of a share, or of a metric's mean.
const DEFAULT_TARGET: f64 = 0.05;
const MOST_ITEMS: u64 = 100_000_000;
const MOST_REPLICATES: u64 = 1000;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Resolution {
    /// The smallest drop that is found four times in five. `None` if no drop could be.
    pub detectable: Option<f64>,
    /// The margin, else the size of the observed difference, else a default.
    pub target: f64,
    /// How many items in all would settle `target`. `None` if no number would.
    pub items: Option<u64>,
    /// Or how many replicates a side, of the present items.
    pub replicates: Option<u64>,
    /// Runs drift, so each of those replicates must be a run of its own.
    pub needs_separate_runs: bool,
}

/// The size of a comparison.
#[derive(Clone, Copy)]
struct Design {
    items: f64,
    replicates: [f64; 2],
    runs: [f64; 2],
}

/// The comparison at hand, from which others are extrapolated.
struct Observed {
    design: Design,
    spread: ItemSpread,
    drift: Option<Components>,
    baseline: f64,
    is_share: bool,
}

pub(crate) fn of(layout: &Layout, margin: Option<f64>) -> Resolution {
    let design = Design {
        items: layout.items(),
        replicates: layout.sides.each_ref().map(|side| side.replicates()),
        runs: layout.sides.each_ref().map(|side| side.runs.len() as f64),
    };
    let observed = Observed {
        design,
        spread: ItemSpread::of(layout),
        drift: Drift::of(layout).map(|drift| drift.components),
        baseline: layout.rows.iter().map(|row| row.means[0]).sum::<f64>() / design.items,
        is_share: layout.is_share,
    };
    let margin = margin.filter(|margin| margin.is_finite() && *margin > 0.0);
    let is_unit = layout.is_share || observed.baseline == 0.0;
    let scale = if is_unit { 1.0 } else { observed.baseline.abs() };
    let difference = Some(layout.difference().abs()).filter(|size| *size > ROUNDING * scale);
    let target = margin.or(difference).unwrap_or(DEFAULT_TARGET * scale);

    let settles = |design: Design| {
        // However many replicates there are, the interval keeps its padding.
        let padding = Z * observed.spread.padding.sqrt() * observed.design.items / design.items;
        margin.is_none_or(|margin| padding < margin)
            && observed.detectable(design).is_some_and(|drop| drop <= target)
    };
    let needs_separate_runs = observed.drift.is_some_and(|components| components.drift > 0.0);
    let with_replicates = |replicates: f64| {
        let runs = design.runs.map(|r| if needs_separate_runs { replicates } else { r });
        Design { replicates: [replicates; 2], runs, ..design }
    };
    let fewest_replicates = design.runs[0].max(design.runs[1]) as u64;
    Resolution {
        detectable: (observed.detectable(design))
            .filter(|drop| !layout.is_share || *drop <= observed.baseline),
        target,
        items: least(design.items as u64, MOST_ITEMS, |items| settles(Design { items, ..design })),
        replicates: least(fewest_replicates, MOST_REPLICATES, |n| settles(with_replicates(n))),
        needs_separate_runs,
    }
}

impl Design {
    /// The variance of the difference is in proportion to this.
    fn noisiness(&self) -> f64 {
        (self.replicates[0].recip() + self.replicates[1].recip()) / self.items
    }

    fn exposure(&self) -> f64 {
        self.runs[0].recip() + self.runs[1].recip()
    }
}

impl Observed {
    /// The drop that both the permutation test and the test on runs find.
    fn detectable(&self, design: Design) -> Option<f64> {
        let clusters = self.spread.clusters * design.items / self.design.items;
        let [before, now] = design.replicates.map(|count| count as u64);
        let ln_arrangements = clusters * ln_binomial(before + now, now);
        if ln_arrangements <= (2.0 / ALPHA).ln() {
            return None;
        }
        let on_runs = self.drift.map_or(0.0, |components| self.on_runs(components, design));
        Some(self.on_items(design, clusters).max(on_runs))
    }

    fn on_items(&self, design: Design, clusters: f64) -> f64 {
        let scale = design.noisiness() / self.design.noisiness();
        let freedom = clusters * (design.replicates[0] + design.replicates[1] - 1.0) - 1.0;
        let errors = standard_errors(freedom);
        if !self.is_share {
            return errors * ((self.spread.variance + self.spread.padding) * scale).sqrt();
        }
        // A drop turns passes into failures, which adds variance where items were steady.
        let unsteady = 2.0 * self.spread.variance / self.design.noisiness();
        let steady = if unsteady < self.baseline { 1.0 - unsteady / self.baseline } else { 0.0 };
        let added = steady / (design.replicates[1] * design.items);
        let continuity = design.noisiness() / 4.0;
        // Solves drop = errors × √(variance + added × drop).
        let half = errors * errors * added / 2.0;
        half + (half * half + errors * errors * self.spread.variance * scale).sqrt() + continuity
    }

    fn on_runs(&self, seen: Components, design: Design) -> f64 {
        let per_run = |design: Design| {
            (design.runs[0] + design.runs[1])
                / (design.items * (design.replicates[0] + design.replicates[1]))
        };
        let components = Components {
            noise: seen.noise * design.noisiness() / self.design.noisiness(),
            run_noise: seen.run_noise * per_run(design) / per_run(self.design),
            drift: seen.drift,
            exposure: seen.exposure * design.exposure() / self.design.exposure(),
            freedom: design.runs[0] + design.runs[1] - 2.0,
        };
        let error = components.variance().sqrt();
        if design.runs.contains(&1.0) {
            components.threshold() + t_quantile(POWER, components.freedom) * error
        } else {
            standard_errors(components.freedom) * error
        }
    }
}

/// How many standard errors a drop must be for a t-test to find it with [`POWER`].
fn standard_errors(freedom: f64) -> f64 {
    t_quantile(UPPER, freedom) + t_quantile(POWER, freedom)
}

/// The least whole number from `low` to `high` that is enough, by bisection.
fn least(mut low: u64, mut high: u64, is_enough: impl Fn(f64) -> bool) -> Option<u64> {
    if low > high || !is_enough(high as f64) {
        return None;
    }
    while low < high {
        let middle = low.midpoint(high);
        if is_enough(middle as f64) { high = middle } else { low = middle + 1 }
    }
    Some(high)
}
