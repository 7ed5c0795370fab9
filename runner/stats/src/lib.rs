//! Intervals and tests, as pure functions. Intervals are two-sided, at 95%.
//!
//! [`Paired`] holds two sides' results on the same items. Its [`Test`] goes through [`holm`] to
//! [`decide`]. [`ClusterSums`] gives one side's score, and [`case_finding`] judges hand-written
//! cases. `docs/statistics.md` has the methods and their measured error rates.

mod agreement;
mod bootstrap;
mod clustered;
mod drift;
mod interval;
mod layout;
mod moments;
mod paired;
mod permutation;
mod plays;
mod resolution;
mod sample;

use statrs::distribution::{Binomial, DiscreteCDF};
use statrs::statistics::{Data, OrderStatistics};

pub use agreement::Table;
pub use bootstrap::bootstrap_p;
pub use clustered::ClusterSums;
pub use moments::Moments;
pub use paired::{Finding, Paired, ReplicatePair, Test, decide};
pub use plays::{CaseFinding, case_finding, pass_all, pass_at};
pub use resolution::Resolution;
pub use sample::{holm, quantile, standard_deviation, t_test};

/// The significance level of every test.
pub const ALPHA: f64 = 0.05;

/// The share of a distribution that lies below an interval's upper end.
const UPPER: f64 = 1.0 - ALPHA / 2.0;

/// The normal quantile at [`UPPER`].
const Z: f64 = 1.959_963_984_540_054;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Estimate {
    pub value: f64,
    pub low: f64,
    pub high: f64,
}

/// A proportion with its Wilson score interval. `None` without trials.
pub fn wilson(successes: u64, trials: u64) -> Option<Estimate> {
    wilson_repeated(successes, trials, 1.0)
}

/// The same, where each `repeats` trials are of one case and count as one.
pub fn wilson_repeated(successes: u64, trials: u64, repeats: f64) -> Option<Estimate> {
    let (k, n) = (successes as f64 / repeats, trials as f64 / repeats);
    let centre = (k + Z * Z / 2.0) / (n + Z * Z);
    let half = Z * (k * (n - k) / n + Z * Z / 4.0).sqrt() / (n + Z * Z);
    (trials > 0).then(|| Estimate {
        value: successes as f64 / trials as f64,
        low: if successes == 0 { 0.0 } else { centre - half },
        high: if successes == trials { 1.0 } else { centre + half },
    })
}

/// The two-sided p of the exact McNemar test, from the pairs that differ each way.
pub fn mcnemar(lost: u64, gained: u64) -> f64 {
    let coin = Binomial::new(0.5, lost + gained).expect("0.5 is a probability");
    (2.0 * coin.cdf(lost.min(gained))).min(1.0)
}

/// The difference of two paired proportions, with the adjusted Wald interval of Bonett and
/// Price, which stays wide when few pairs differ. `None` without pairs.
pub fn paired_difference(lost: u64, gained: u64, pairs: u64) -> Option<Estimate> {
    let n = pairs as f64 + 2.0;
    let (down, up) = ((lost as f64 + 1.0) / n, (gained as f64 + 1.0) / n);
    let half = Z * ((up + down - (up - down).powi(2)) / n).sqrt();
    (pairs > 0).then(|| Estimate {
        value: (gained as f64 - lost as f64) / pairs as f64,
        low: (up - down - half).max(-1.0),
        high: (up - down + half).min(1.0),
    })
}

/// The percentile interval of bootstrap values, at level `alpha`. `None` if more than one
/// resample in ten has no value, since the rest are then no fair draw.
pub fn percentile_interval(resamples: &[Option<f64>], alpha: f64) -> Option<(f64, f64)> {
    let values = Vec::from_iter(resamples.iter().flatten().copied());
    let is_enough = !values.is_empty() && values.len() * 10 >= resamples.len() * 9;
    let mut values = Data::new(values);
    let (low, high) =
        is_enough.then(|| (values.quantile(alpha / 2.0), values.quantile(1.0 - alpha / 2.0)))?;
    (low.is_finite() && high.is_finite()).then_some((low, high))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn assert_close(found: f64, expected: f64) {
        assert!((found - expected).abs() <= 1e-8 * expected, "{found} is not {expected}");
    }

    /// The expected values in these tests are from `scipy.stats.binomtest` in SciPy 1.17.1.
    #[test]
    fn wilson_agrees_with_scipy() {
        for (successes, trials, low, high) in [
            (0, 1, 0.0, 0.7934506856227626),
            (1, 1, 0.20654931437723745, 1.0),
            (0, 10, 0.0, 0.27753279986288926),
            (7, 10, 0.39677814746114526, 0.892208732593699),
            (99990, 100000, 0.999815915304549, 0.9999456792654903),
        ] {
            let interval = wilson(successes, trials).unwrap();
            assert_close(interval.low, low);
            assert_close(interval.high, high);
        }
        assert_eq!(wilson(0, 0), None);
    }

    #[test]
    fn mcnemar_agrees_with_scipy() {
        for (lost, gained, p) in [
            (1, 0, 1.0),
            (5, 0, 0.0625),
            (6, 0, 0.03125),
            (9, 10, 1.0),
            (209, 152, 0.003150656880360618),
            (50600, 49400, 0.00014967191091437408),
        ] {
            assert_close(mcnemar(lost, gained), p);
        }
        assert_eq!(mcnemar(0, 0), 1.0);
    }

    #[test]
    fn a_percentile_interval_needs_nine_values_in_ten() {
        let values =
            |missing| Vec::from_iter((0..1000).map(|n| (n >= missing).then_some(f64::from(n))));
        let (low, high) = percentile_interval(&values(0), ALPHA).unwrap();
        assert!((24.0..25.0).contains(&low) && (974.0..975.0).contains(&high), "{low} {high}");
        assert!(percentile_interval(&values(100), ALPHA).is_some());
        assert_eq!(percentile_interval(&values(101), ALPHA), None);
        assert_eq!(percentile_interval(&[], ALPHA), None);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_difference_lies_in_its_interval_and_mirrors(lost in 0..40u64, gained in 0..40u64, same in 1..40u64) {
            let pairs = lost + gained + same;
            let forward = paired_difference(lost, gained, pairs).unwrap();
            let backward = paired_difference(gained, lost, pairs).unwrap();
            prop_assert!(forward.low <= forward.value && forward.value <= forward.high);
            prop_assert!(forward.low < forward.high);
            prop_assert!((forward.low + backward.high).abs() < 1e-12);
        }
    }
}
