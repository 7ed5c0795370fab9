//! What a promotion records.

use serde::{Deserialize, Serialize};

use crate::{Configuration, hash_of};

/// The baseline that a bare `--baseline` finds.
pub const DEFAULT_BASELINE: &str = "default";

/// By how much a challenger must beat the incumbent on the holdout. Each look at the holdout is
/// another chance to be lucky, so the bar rises with their number.
pub fn bar(earlier_challengers: u64) -> f64 {
    0.02 + 0.01 * (1.0 + earlier_challengers as f64).log2()
}

/// Written before the holdout is read, so that a look counts even if no decision follows.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Challenge {
    pub suite: String,
    /// [`Configuration::data`].
    pub data: String,
    pub name: String,
    pub group: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Decision {
    pub suite: String,
    /// The baseline's.
    pub name: String,
    pub group: String,
    pub ruling: Ruling,
    pub reason: String,
    pub runs: Vec<Pinned>,
    /// `None` if it was refused before the runs were found to have one.
    pub configuration: Option<Configuration>,
    pub contest: Option<Contest>,
    pub signed: Option<Signed>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ruling {
    Promoted,
    Refreshed,
    /// By a rule, with no result read.
    Refused,
    Lost,
    /// The two sides could not be compared.
    Undecided,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pinned {
    pub run: String,
    pub seal: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Contest {
    /// Challenger minus incumbent.
    pub difference: Option<f64>,
    pub paired: u64,
    /// Both are `None` without a holdout.
    pub earlier_challengers: Option<u64>,
    pub bar: Option<f64>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Signed {
    pub fingerprint: String,
    /// The key's names, if it and the runs' signatures were checked against allowed signers.
    pub principals: Option<String>,
    /// Of [`Decision::statement`].
    pub signature: String,
}

impl Ruling {
    pub fn sets_baseline(self) -> bool {
        matches!(self, Self::Promoted | Self::Refreshed)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Promoted => "promoted",
            Self::Refreshed => "refreshed",
            Self::Refused => "refused",
            Self::Lost => "lost",
            Self::Undecided => "undecided",
        }
    }
}

impl Decision {
    /// What the promoter signs. With the head before its row, it also vouches for every earlier
    /// row and fits nowhere else. Its first line keeps it from passing for a run's `SEAL`.
    pub fn statement(&self, previous: Option<&str>) -> String {
        let unsigned = Self { signed: None, ..self.clone() };
        format!("sealbench promotion\n{}\n{}\n", previous.unwrap_or_default(), hash_of(&unsigned))
    }

    pub fn was_checked_against_signers(&self) -> bool {
        self.signed.as_ref().is_some_and(|signed| signed.principals.is_some())
    }
}
