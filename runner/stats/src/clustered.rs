//! A score whose episodes come in clusters, such as the replicates of one item.

use crate::sample::t_quantile;
use crate::{Estimate, UPPER, wilson_repeated};

/// Running sums over clusters. They are whole numbers, so the order of clusters changes nothing.
#[derive(Debug, Default, Clone)]
pub struct ClusterSums {
    clusters: u64,
    passed: u64,
    scored: u64,
    passed_squares: u128,
    scored_squares: u128,
    products: u128,
}

impl ClusterSums {
    /// Adds one cluster. One with nothing scored is left out.
    pub fn add(&mut self, passed: u64, scored: u64) {
        let passed = passed.min(scored);
        self.clusters += u64::from(scored > 0);
        self.passed += passed;
        self.scored += scored;
        self.passed_squares += u128::from(passed).pow(2);
        self.scored_squares += u128::from(scored).pow(2);
        self.products += u128::from(passed) * u128::from(scored);
    }

    pub fn clusters(&self) -> u64 {
        self.clusters
    }

    /// The cluster-robust error of passed ÷ scored. `None` for under two clusters.
    pub fn standard_error(&self) -> Option<f64> {
        let (clusters, share) = (self.clusters as f64, self.share());
        let squares = self.passed_squares as f64 - 2.0 * share * self.products as f64
            + share * share * self.scored_squares as f64;
        let variance = squares.max(0.0) * clusters / (clusters - 1.0);
        (self.clusters > 1).then(|| variance.sqrt() / self.scored as f64)
    }

    /// Wilson's interval at the effective sample size of Korn and Graubard.
    pub fn estimate(&self) -> Option<Estimate> {
        let (scored, share) = (self.scored as f64, self.share());
        // The design effect if a cluster's episodes always agree. At 0 and 1 they all did.
        let worst = (self.scored_squares as f64 / scored).max(1.0);
        let is_mixed = 0 < self.passed && self.passed < self.scored;
        let effect = self.standard_error().filter(|_| is_mixed).map_or(worst, |error| {
            let t = |count: u64| t_quantile(UPPER, count as f64 - 1.0);
            let widened = error * t(self.clusters) / t(self.scored);
            (widened.powi(2) * scored / (share * (1.0 - share))).clamp(1.0, worst)
        });
        wilson_repeated(self.passed, self.scored, effect)
    }

    fn share(&self) -> f64 {
        self.passed as f64 / self.scored as f64
    }
}
