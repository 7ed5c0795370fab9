//! Two raters who each say yes or no.

use crate::{Estimate, wilson_repeated};

/// Counts by the first rater's answer, then the second's.
#[derive(Debug, Clone, Copy, Default)]
pub struct Table([[u64; 2]; 2]);

impl Table {
    pub fn add(&mut self, first: bool, second: bool) {
        self.0[usize::from(first)][usize::from(second)] += 1;
    }

    pub fn total(&self) -> u64 {
        self.0.as_flattened().iter().sum()
    }

    pub fn agreed(&self) -> u64 {
        self.0[0][0] + self.0[1][1]
    }

    /// Cohen's kappa. Its interval is that of the observed agreement, rescaled, so it stays wide
    /// where the raters never differ. `None` if both only ever gave the same one answer.
    pub fn kappa(&self, repeats: f64) -> Option<Estimate> {
        let observed = wilson_repeated(self.agreed(), self.total(), repeats)?;
        let [[_, only_second], [only_first, both]] = self.0;
        let [a, b] =
            [only_first, only_second].map(|only| (only + both) as f64 / self.total() as f64);
        let chance = a * b + (1.0 - a) * (1.0 - b);
        let scale = |agreement: f64| ((agreement - chance) / (1.0 - chance)).max(-1.0);
        (chance < 1.0).then(|| Estimate {
            value: scale(observed.value),
            low: scale(observed.low),
            high: scale(observed.high),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn kappa_is_cohen_s_and_its_interval_stays_wide_at_full_agreement() {
        // Agreement 0.7, where chance gives 0.5.
        assert!((Table([[15, 10], [5, 20]]).kappa(1.0).unwrap().value - 0.4).abs() < 1e-12);
        let perfect = Table([[5, 0], [0, 5]]).kappa(1.0).unwrap();
        assert_eq!((perfect.value, perfect.high), (1.0, 1.0));
        assert!((perfect.low - 0.444_934).abs() < 1e-5, "{perfect:?}");
        assert_eq!(Table([[15, 0], [0, 15]]).kappa(3.0), Some(perfect));
        assert_eq!(Table([[0, 0], [0, 9]]).kappa(1.0), None);
        assert_eq!(Table::default().kappa(1.0), None);
    }
}
