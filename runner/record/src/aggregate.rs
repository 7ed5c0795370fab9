//! A judge's figures for the run as a whole.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Aggregated {
    pub judge: String,
    pub advisory: bool,
    pub rows: u64,
    /// The rows of one item, or of one cluster of them, are drawn together.
    pub clusters: u64,
    /// A hash of the clusters' names. Runs that agree in it drew the same resamples.
    pub items: String,
    pub figures: BTreeMap<String, Figure>,
    /// Why there are none.
    pub error: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Figure {
    pub value: f64,
    pub better: Direction,
    /// Its value on each bootstrap resample of the rows, where the judge could give one.
    pub resamples: Vec<Option<f64>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    Higher,
    Lower,
}
