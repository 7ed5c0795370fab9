//! A running mean and variance.

use statrs::distribution::{ContinuousCDF, StudentsT};

use crate::{ALPHA, Estimate};

#[derive(Debug, Clone, Copy, Default)]
pub struct Moments {
    count: f64,
    mean: f64,
    squares: f64,
}

impl Moments {
    pub fn add(&mut self, value: f64) {
        let step = value - self.mean;
        self.count += 1.0;
        self.mean += step / self.count;
        self.squares += step * (value - self.mean);
    }

    /// With its t interval, where each `repeats` values count as one. `None` for under two.
    pub fn mean(&self, repeats: f64) -> Option<Estimate> {
        let draws = Some(self.count / repeats).filter(|draws| *draws >= 2.0)?;
        let t = StudentsT::new(0.0, 1.0, draws - 1.0).ok()?.inverse_cdf(1.0 - ALPHA / 2.0);
        let half = t * (self.squares / (self.count - 1.0) / draws).sqrt();
        Some(Estimate { value: self.mean, low: self.mean - half, high: self.mean + half })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mean_has_student_s_interval() {
        let mut moments = Moments::default();
        [2.0, 4.0, 6.0, 8.0, 10.0].into_iter().for_each(|value| moments.add(value));
        // t(4) = 2.776445, and the standard error is the root of 2.
        let Estimate { value, high, .. } = moments.mean(1.0).unwrap();
        assert!(value == 6.0 && (high - 9.926_486).abs() < 1e-5, "{high}");
        assert_eq!(moments.mean(5.0), None);
    }
}
