//! Runs that play nothing themselves, and what their episodes bring along.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::{Episode, Model, Outcome, Pin, RunReference, Selection, is_default};

/// Where a run's plays come from.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    /// The file that the plan pins as its dataset.
    Imported(Import),
    Rescored(Box<Rescoring>),
    /// The suite's own labelled cases.
    Labelled,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Import {
    /// The kind of file, in words.
    pub format: String,
    /// The model that the file says it recorded.
    pub model: Option<String>,
    /// What selected the rows of a database.
    pub query: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Rescoring {
    pub source: RunReference,
    /// Set if the plays were first imported, however many rescorings ago.
    pub import: Option<Import>,
    /// The roles of the run that made the plays. Nothing is ever sent to them.
    pub played_by: BTreeMap<String, Model>,
    /// That of the run which made the plays, and of each rescoring since.
    pub earlier_selections: Vec<Selection>,
    /// Whether its items have labels: the sheet's, or the source's own.
    pub is_labelled: bool,
    /// A filled sheet, which is in `blobs/`.
    pub labels: Option<Pin>,
    pub audit: Option<AuditFlags>,
}

/// What `sealbench audit` was told.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct AuditFlags {
    pub scope: Option<String>,
    pub mode: Option<String>,
    pub criteria: Option<PathBuf>,
}

/// What a judge ought to say of an episode. No plugin ever sees it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Label {
    pub passed: bool,
    /// The checks that must fail, and no others. `None` for a plain pass or fail.
    #[serde(default, skip_serializing_if = "is_default")]
    pub findings: Option<Vec<String>>,
    /// For one from a sheet, the index of the episode that it names there.
    #[serde(default, skip_serializing_if = "is_default")]
    pub row: Option<u64>,
}

impl Label {
    /// What a word that a person typed as a label means.
    pub fn is_pass(word: &str) -> Option<bool> {
        match &*word.trim().to_lowercase() {
            "pass" | "passed" | "yes" | "true" | "1" => Some(true),
            "fail" | "failed" | "no" | "false" | "0" => Some(false),
            _ => None,
        }
    }
}

/// How an episode came out in the run that is rescored.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Results {
    pub outcome: Outcome,
    pub judges: BTreeMap<String, Outcome>,
}

impl Results {
    pub fn of(episode: &Episode) -> Self {
        let judges = episode.judges.iter().map(|judge| (judge.name.clone(), judge.outcome()));
        Self { outcome: episode.outcome(), judges: judges.collect() }
    }
}
