//! Drift: what moves all the items of a run together, such as a provider's bad night.

use crate::layout::{Layout, Row};
use crate::sample::{mean, squares, t_p, t_quantile, t_test};
use crate::{UPPER, Z};

/// Few runs can agree by luck. So drift is taken to be what they show, plus this many times the
/// noise of a run's mean, over the square of the degrees of freedom.
/// Set by simulation, so that one run against two stays under 5% false alarms at any drift.
const HIDDEN: f64 = 3.0;

/// What the sides with several runs show of how runs vary.
pub(crate) struct Drift {
    run_means: [Vec<f64>; 2],
    pub components: Components,
}

/// The parts of the variance of the difference.
#[derive(Clone, Copy)]
pub(crate) struct Components {
    /// From chance in single episodes.
    pub noise: f64,
    /// From chance in single episodes, in the mean of one run.
    pub run_noise: f64,
    /// The variance of a run's mean beyond that.
    pub drift: f64,
    /// How much of `drift` reaches the difference: 1 / runs for each side, if they are alike.
    pub exposure: f64,
    pub freedom: f64,
}

impl Drift {
    /// `None` for one run against one, where drift cannot be told from change.
    pub fn of(layout: &Layout) -> Option<Self> {
        if !layout.has_separate_runs() {
            return None;
        }
        let run_means =
            [0, 1].map(|side| run_means(layout, side, &layout.rows).collect::<Vec<_>>());
        let (mut freedom, mut between, mut within) = (0.0, 0.0, 0.0);
        let (mut per_replicate, mut exposure, mut inverse_replicates) = (0.0, 0.0, 0.0);
        for (index, (side, means)) in layout.sides.iter().zip(&run_means).enumerate() {
            let (runs, replicates) = (means.len() as f64, side.replicates());
            let sizes = || side.runs.iter().map(|run| run.len() as f64);
            freedom += runs - 1.0;
            between += squares(means);
            within += interaction(layout, index, means);
            per_replicate += (runs - 1.0) / runs * sizes().map(f64::recip).sum::<f64>();
            exposure += sizes().map(|size| (size / replicates).powi(2)).sum::<f64>();
            inverse_replicates += replicates.recip();
        }
        let components = Components {
            noise: within / per_replicate * inverse_replicates,
            run_noise: within / freedom,
            drift: ((between - within) / freedom).max(0.0),
            exposure,
            freedom,
        };
        Some(Self { run_means, components })
    }

    /// The t-test on run means, or for one run against several, the variance-component guard.
    pub fn p(&self, difference: f64) -> f64 {
        let [before, now] = &self.run_means;
        let Some(p) = t_test(before, now) else { return self.components.guard_p(difference) };
        // Runs of unequal size can point the other way, which is no agreement.
        let is_higher = mean(now.iter().copied()) > mean(before.iter().copied());
        if is_higher == (difference > 0.0) { p } else { 1.0 }
    }

    /// The half width that drift adds to the interval, in quadrature.
    pub fn widening(&self) -> f64 {
        (self.components.threshold().powi(2) - Z * Z * self.components.noise).max(0.0).sqrt()
    }
}

impl Components {
    /// The variance of the difference, as far as it can be seen.
    pub fn variance(&self) -> f64 {
        self.noise + self.drift * self.exposure
    }

    /// The smallest difference that the guard calls significant.
    pub fn threshold(&self) -> f64 {
        self.threshold_at(Z, t_quantile(UPPER, self.freedom))
    }

    /// Each part of the variance has its own critical value. The noise is known from many items
    /// and takes the normal's; only the drift rests on few runs and takes Student's.
    fn threshold_at(&self, z: f64, t: f64) -> f64 {
        let hidden = HIDDEN * self.run_noise / self.freedom.powi(2);
        let known = self.noise + hidden * self.exposure;
        (z * z * known + t * t * self.drift * self.exposure).sqrt()
    }

    /// The level at which `difference` just reaches the threshold, by bisection on Student's t.
    fn guard_p(&self, difference: f64) -> f64 {
        if self.variance() == 0.0 || difference == 0.0 {
            return f64::from(difference == 0.0);
        }
        let (mut low, mut high) = (1e-20_f64, 1e20);
        for _ in 0..48 {
            let t = (low * high).sqrt();
            let tail = (t_p(t, 1.0, self.freedom) / 2.0).max(f64::MIN_POSITIVE);
            let z = t_quantile(tail, f64::INFINITY);
            if self.threshold_at(z, t) < difference.abs() { low = t } else { high = t }
        }
        t_p(low, 1.0, self.freedom)
    }
}

fn run_means(layout: &Layout, side: usize, rows: &[Row]) -> impl Iterator<Item = f64> {
    let run_mean = move |run: &Vec<usize>| mean(rows.iter().map(|row| row.run_mean(side, run)));
    layout.sides[side].runs.iter().filter_map(run_mean)
}

/// The sum of squares that noise alone would put between a side's run means, going by how
/// differently its runs rank from cluster to cluster.
fn interaction(layout: &Layout, side: usize, means: &[f64]) -> f64 {
    let (mut total, mut clusters, mut offsets) = (0.0, 0.0_f64, Vec::new());
    for rows in layout.clusters() {
        offsets.clear();
        offsets.extend(run_means(layout, side, rows).zip(means).map(|(here, all)| here - all));
        total += squares(&offsets) * (rows.len() as f64 / layout.items()).powi(2);
        clusters += 1.0;
    }
    total * clusters / (clusters - 1.0).max(1.0)
}
