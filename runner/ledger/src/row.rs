//! What a row can say.

use std::path::PathBuf;

use sealbench_record::{Amount, RunLimits, Status, StopReason};
use serde::{Deserialize, Serialize};

use crate::{Challenge, Cohort, Decision};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Row {
    pub format: u32,
    /// The head before this row. `None` in the first.
    pub previous: Option<String>,
    /// RFC 3339, in UTC.
    pub at: String,
    pub author: String,
    /// What a killed writer had left of its row, in the place where this one now begins.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub torn: Option<String>,
    pub event: Event,
}

/// A run is named by the hash of its plan, which stays when it is resumed or moved.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    /// Also each resume, which changes neither the run's group nor its cohort.
    Started(Box<Started>),
    Ended(Ended),
    Regrouped {
        run: String,
        group: Option<String>,
        reason: String,
    },
    Invalidated {
        run: String,
        reason: String,
    },
    Declared(Box<Cohort>),
    Challenged(Challenge),
    Decided(Box<Decision>),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Started {
    pub run: String,
    /// As [`Ledger::relative`](crate::Ledger::relative) gives it.
    pub path: PathBuf,
    pub suite: String,
    pub label: Option<String>,
    /// In words.
    pub subject: String,
    pub group: Option<String>,
    /// Whether it is an attempt of the cohort that has the group's name.
    pub in_cohort: bool,
    /// The runs and logs that its plays were copied from, nearest first.
    pub sources: Vec<String>,
    pub cap: RunLimits,
}

/// It holds no result of a held-out item.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Ended {
    pub run: String,
    pub seal: String,
    pub status: Status,
    pub exit_code: u8,
    pub score: Option<f64>,
    pub reused_calls: u64,
    /// What counted against its limits, over all its resumes.
    pub charged: Amount,
    pub stop: Option<StopReason>,
}
