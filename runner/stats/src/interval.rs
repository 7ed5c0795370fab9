//! The interval of a paired difference: Bonett and Price's, extended to replicates, clusters and
//! graded values.

use crate::layout::{Layout, results, total_difference};
use crate::sample::{ROUNDING, t_quantile};
use crate::{Estimate, UPPER, Z, paired_difference};

/// How the difference varies from item to item.
pub(crate) struct ItemSpread {
    /// The cluster-robust variance of the mean difference.
    pub variance: f64,
    /// The variance from two imagined items, one lost and one gained, which keep the interval
    /// wide when few pairs differ.
    pub padding: f64,
    pub clusters: f64,
    value: f64,
    /// The centre and half width of the interval, before any drift.
    centre: f64,
    half: f64,
    /// No difference can be larger than this.
    bound: f64,
    /// The answer for one pass-or-fail replicate of unclustered items.
    plain: Option<Estimate>,
}

impl ItemSpread {
    pub fn of(layout: &Layout) -> Self {
        let (items, value) = (layout.items(), layout.difference());
        let clusters = layout.clusters().count() as f64;
        let count = |keep: &dyn Fn(f64) -> bool| {
            layout.rows.iter().filter(|row| keep(row.difference())).count() as u64
        };
        let by_item = |centre: f64| -> f64 {
            layout.rows.iter().map(|row| (row.difference() - centre).powi(2)).sum()
        };
        let by_cluster: f64 = (layout.clusters())
            .map(|rows| (total_difference(rows) - value * rows.len() as f64).powi(2))
            .sum();
        let unbiased = |squares: f64, count: f64| squares * count / (count - 1.0).max(1.0);
        let variance = unbiased(by_cluster, clusters) / items.powi(2);
        let span = if layout.is_share { 1.0 } else { span(layout) };
        let is_unclustered_share = layout.is_share && clusters == items;

        let (centre, padding, item_variance) = if layout.is_share {
            let centre = value * items / (items + 2.0);
            let scale = (items + 2.0).powi(2);
            (centre, 2.0 * (1.0 + centre * centre) / scale, by_item(centre) / scale)
        } else {
            // Where every pair differs the spread is in plain sight, and needs no padding.
            let step = span * count(&|d| d.abs() <= ROUNDING * span) as f64 / items;
            (value, 2.0 * (step / items).powi(2), unbiased(by_item(value), items) / items.powi(2))
        };
        let half = if is_unclustered_share {
            Z * (item_variance + padding).sqrt()
        } else if clusters > 1.0 {
            // A few clusters can agree by luck, so they never narrow the interval.
            let t = t_quantile(UPPER, clusters - 1.0);
            (t * (variance + padding).sqrt()).max(Z * (item_variance + padding).sqrt())
        } else {
            t_quantile(UPPER, 1.0) * span
        };
        let is_plain = is_unclustered_share && layout.sides[1].columns.end == 2;
        let plain = || {
            paired_difference(count(&|d| d < 0.0), count(&|d| d > 0.0), layout.rows.len() as u64)
        };
        let bound = if layout.is_share { 1.0 } else { f64::MAX };
        let plain = is_plain.then(plain).flatten();
        Self { variance, padding, clusters, value, centre, half, bound, plain }
    }

    /// `widening` is the half width that drift alone would give.
    pub fn estimate(&self, widening: f64) -> Estimate {
        let half = (self.half.powi(2) + widening.powi(2)).sqrt();
        self.plain.unwrap_or(Estimate {
            value: self.value,
            low: (self.centre - half).max(-self.bound).min(self.value),
            high: (self.centre + half).min(self.bound).max(self.value),
        })
    }
}

/// The range of a graded metric. If it never varies, its size stands in, or else 1.
fn span(layout: &Layout) -> f64 {
    let values = layout.rows.iter().flat_map(|row| results(row.values));
    let (low, high) = values.fold((f64::MAX, f64::MIN), |(low, high), v| (low.min(v), high.max(v)));
    [high - low, high.abs()].into_iter().find(|span| *span > 0.0).unwrap_or(1.0)
}
