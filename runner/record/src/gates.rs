//! What a suite requires of a run, by itself and beside a baseline.

use serde::{Deserialize, Serialize};

use crate::Direction;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Gates {
    pub min_score: Option<f64>,
    /// A change of the score that is too small to matter.
    pub margin: Option<f64>,
    /// How often a case that newly fails, or is much slower, is played again.
    pub rechecks: u32,
    pub metrics: Vec<MetricGate>,
    /// In dollars, for one replicate's plays.
    pub cost: Option<Bound>,
    pub latency: Vec<LatencyGate>,
}

impl Default for Gates {
    fn default() -> Self {
        let (min_score, margin, metrics, cost, latency) = Default::default();
        Self { min_score, margin, rechecks: 2, metrics, cost, latency }
    }
}

/// On a metric's mean, or on an aggregate.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct MetricGate {
    pub name: String,
    pub min: Option<f64>,
    pub max: Option<f64>,
    /// With this, it is tested against a baseline.
    pub better: Option<Direction>,
    pub margin: Option<f64>,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct LatencyGate {
    pub percentile: f64,
    pub ms: Bound,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Bound {
    pub max: Option<f64>,
    /// The factor and the slack of: at most baseline × factor + slack.
    pub of_baseline: Option<(f64, f64)>,
}

impl MetricGate {
    pub fn judge(&self) -> Option<&str> {
        Some(self.name.split_once('/')?.0)
    }
}
