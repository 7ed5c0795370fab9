//! What `compare --json` prints, and a report holds of its baseline.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{AggregateChange, Counts, Interval, Report};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Comparison {
    pub verdict: Verdict,
    /// The ground for the verdict, in words.
    pub reason: String,
    pub hand_written: bool,
    /// Items that are scored on both sides.
    pub paired: u64,
    /// Of those, how many passed only in the baseline, and only in the candidate.
    pub lost: u64,
    pub gained: u64,
    /// The candidate's share of passes minus the baseline's, and its 95% interval.
    pub difference: Option<f64>,
    pub low: Option<f64>,
    pub high: Option<f64>,
    /// Two-sided, from the exact McNemar test.
    pub p: Option<f64>,
    pub baseline: Side,
    pub candidate: Side,
    /// By `JUDGE/NAME`.
    pub aggregates: BTreeMap<String, AggregateChange>,
    pub newly_failed: Listed<Change>,
    pub fixed: Listed<Change>,
    pub slower: Listed<Slowdown>,
    /// Items that had a result in the baseline and have none now.
    pub newly_unscored: Listed<String>,
    pub added: Listed<String>,
    pub removed: Listed<String>,
    pub changed: Listed<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Regressed,
    Improved,
    Inconclusive,
    Invalid,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Side {
    pub name: String,
    pub label: Option<String>,
    /// `None` for a run that holds this comparison, and so was not sealed yet.
    pub seal: Option<String>,
    pub counts: Counts,
    pub reused_calls: u64,
    pub score: Interval,
}

impl Side {
    pub(crate) fn new(report: &Report, seal: Option<blake3::Hash>) -> Self {
        let (name, label, seal) =
            (report.name.clone(), report.label.clone(), seal.map(|seal| seal.to_string()));
        Self {
            name,
            label,
            seal,
            counts: report.counts,
            reused_calls: report.reused_calls,
            score: report.score,
        }
    }
}

/// How many there are, and the first of them in item order.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Listed<T> {
    pub count: u64,
    pub items: Vec<T>,
}

impl<T> Default for Listed<T> {
    fn default() -> Self {
        Self { count: 0, items: Vec::new() }
    }
}

impl<T> Listed<T> {
    pub(crate) fn push(&mut self, item: T, most: usize) {
        self.count += 1;
        self.items.extend((self.items.len() < most).then_some(item));
    }

    pub(crate) fn first(mut items: Vec<T>, most: usize) -> Self {
        let count = items.len() as u64;
        items.truncate(most);
        Self { count, items }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Change {
    pub id: String,
    /// The checks that went this way.
    pub checks: Vec<String>,
    /// Why the item fails now, if it does.
    pub reason: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Slowdown {
    pub id: String,
    pub baseline_ms: u64,
    pub candidate_ms: u64,
}
