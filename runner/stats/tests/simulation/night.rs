//! Made-up nights. An episode passes if a sum of normal effects lies above a cut.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use sealbench_stats::{Finding, Paired, decide};
use statrs::distribution::{ContinuousCDF, Normal};

pub type Random = Xoshiro256PlusPlus;

pub const NIGHTS: u64 = 2000;
const BASELINE_SCORE: f64 = 0.7;
/// The standard deviation of a run's effect that moves its score by about five points.
pub const DRIFT: f64 = 0.15;

#[derive(Clone, Copy)]
pub struct Setting {
    pub items: usize,
    pub cluster_size: usize,
    /// The replicates in each run of the baseline, and of the candidate.
    pub runs: [&'static [usize]; 2],
    /// The share of variance that stays with an item. At 0.6 two plays differ 1 time in 4.
    pub steadiness: f64,
    pub drift: f64,
    pub errored: f64,
    /// How much lower the candidate's true score is.
    pub drop: f64,
    /// Whether to give a skewed graded metric in place of pass or fail.
    pub is_graded: bool,
}

pub const PLAIN: Setting = Setting {
    items: 200,
    cluster_size: 1,
    runs: [&[1], &[1]],
    steadiness: 0.6,
    drift: 0.0,
    errored: 0.0,
    drop: 0.0,
    is_graded: false,
};

pub const EVERYTHING: Setting =
    Setting { cluster_size: 10, runs: [&[3, 2, 1], &[1, 1]], drift: DRIFT, errored: 0.02, ..PLAIN };

impl Setting {
    pub fn night(&self, random: &mut Random) -> Paired {
        let total = Normal::new(0.0, (1.0 + self.drift.powi(2)).sqrt()).unwrap();
        let (mut runs, mut levels) = (Vec::new(), Vec::new());
        for (side, score) in
            self.runs.iter().zip([BASELINE_SCORE, (BASELINE_SCORE - self.drop).max(0.0)])
        {
            for &replicates in *side {
                let level = total.inverse_cdf(score) + self.drift * normal(random);
                runs.extend(vec![runs.len() as u32; replicates]);
                levels.extend(vec![level; replicates]);
            }
        }
        // Half of an item's difficulty, and half of an episode's luck, is its cluster's.
        let [lasting, passing] = [self.steadiness, 1.0 - self.steadiness].map(|v| (v / 2.0).sqrt());
        let (mut clusters, mut values) = (Vec::new(), Vec::new());
        for cluster in 0..self.items / self.cluster_size {
            let difficulty = lasting * normal(random);
            let shared =
                Vec::from_iter(levels.iter().map(|level| level + passing * normal(random)));
            for _ in 0..self.cluster_size {
                let item = difficulty + lasting * normal(random);
                clusters.push(cluster as u32);
                for level in &shared {
                    let sum = level + item + passing * normal(random);
                    let value = if self.is_graded { sum.exp() } else { f64::from(sum > 0.0) };
                    values.push(if random.random_bool(self.errored) { f64::NAN } else { value });
                }
            }
        }
        let split = self.runs[0].iter().sum();
        Paired { runs, split, clusters, values, is_share: !self.is_graded }
    }

    pub fn finding(&self, random: &mut Random, margin: Option<f64>) -> Finding {
        let test = self.night(random).test().unwrap();
        decide(test.difference, test.p, margin)
    }
}

/// What each of the nights gives. A night's seed is its number.
pub fn nights<T>(night: impl Fn(&mut Random) -> T) -> Vec<T> {
    (0..NIGHTS).map(|seed| night(&mut Random::seed_from_u64(seed))).collect()
}

pub fn share<T>(nights: &[T], holds: impl Fn(&T) -> bool) -> f64 {
    nights.iter().filter(|night| holds(night)).count() as f64 / nights.len() as f64
}

fn normal(random: &mut Random) -> f64 {
    let radius = (-2.0 * (1.0 - random.random::<f64>()).ln()).sqrt();
    radius * (std::f64::consts::TAU * random.random::<f64>()).cos()
}
