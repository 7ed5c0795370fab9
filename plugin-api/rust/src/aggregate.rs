use std::collections::BTreeMap;

use crate::{Aggregate, Direction, Result};

/// The metrics that a judge gave one episode.
pub type Row = BTreeMap<String, f64>;

/// Works out a run's figures from its rows. It is also called on resamples, in which a row may
/// come more than once. Templates among the settings are not rendered.
pub type AggregateFn<S> = fn(&S, &[&Row]) -> Result<Vec<Aggregate>>;

impl Aggregate {
    /// A figure of which more is better.
    pub fn higher(name: impl Into<String>, value: f64) -> Self {
        Self { name: name.into(), value, better: Direction::Up }
    }

    /// A figure of which less is better.
    pub fn lower(name: impl Into<String>, value: f64) -> Self {
        Self { name: name.into(), value, better: Direction::Down }
    }
}
