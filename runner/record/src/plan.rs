use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Limits;

/// The resolved suite and every pin. It holds no key, and no item: those are in the journal.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Plan {
    pub format: u32,
    pub sealbench: String,
    /// RFC 3339, in UTC, of fixed width so that it sorts.
    pub created: String,
    pub name: String,
    pub label: Option<String>,
    pub seed: u64,
    pub suite: Pin,
    /// `None` when the items are hand-written cases.
    pub dataset: Option<Pin>,
    pub selection: Selection,
    pub plugins: Vec<PluginUse>,
    pub casts: Vec<Cast>,
    pub models: BTreeMap<String, Model>,
    pub limits: Limits,
    pub concurrency: u32,
}

impl Plan {
    pub fn is_hand_written(&self) -> bool {
        self.dataset.is_none()
    }
}

/// An input file as it was read.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Pin {
    pub path: String,
    pub blake3: String,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Selection {
    /// Items in the suite.
    pub available: u64,
    pub only: Vec<String>,
    pub limit: Option<u64>,
    pub skipped: Vec<Skipped>,
    /// Episodes to play.
    pub planned: u64,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Skipped {
    pub id: String,
    pub reason: String,
}

/// A plugin with the settings and grants of one place in the suite.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PluginUse {
    /// What results call it.
    pub name: String,
    /// A built-in's name or a path, as the suite wrote it.
    #[serde(rename = "use")]
    pub source: String,
    /// The name and version that the plugin gives itself.
    pub plugin: String,
    pub version: String,
    /// The hash of its component, which is in `blobs/`.
    pub blake3: String,
    pub settings: Value,
    /// JSON pointers to the settings that are templates.
    pub templates: Vec<String>,
    /// The model roles that it is granted.
    pub models: Vec<String>,
}

/// The plugins that an item gets, as indexes into [`Plan::plugins`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cast {
    pub scenario: usize,
    pub judges: Vec<usize>,
}

impl Cast {
    pub fn plugins(&self) -> impl Iterator<Item = usize> {
        std::iter::once(self.scenario).chain(self.judges.iter().copied())
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Model {
    pub endpoint: Endpoint,
    pub max_output_tokens: Option<u32>,
    pub sampling: Sampling,
    pub timeout_ms: u64,
    pub retries: u32,
    pub retry_for_ms: u64,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Endpoint {
    Stub(Pin),
    Live {
        model: String,
        /// Without credentials or query.
        base_url: String,
        api_key_env: Option<String>,
    },
}

/// Sent only where the suite gives them.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Sampling {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub temperature: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub top_p: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seed: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stop: Option<Vec<String>>,
}
