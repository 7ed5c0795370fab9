//! A role's model, as the plan pins it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{Pin, Price, is_default};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Model {
    pub endpoint: Endpoint,
    /// What the suite says the model's version is.
    pub version: Option<String>,
    pub price: Option<Price>,
    pub max_output_tokens: Option<u32>,
    /// The smallest output cap that its server takes.
    pub least_cap: u32,
    pub sampling: Sampling,
    pub delivery: Delivery,
}

impl Model {
    /// Equal for models that, asked the same, answer alike. An app or a function has none, since
    /// its answers rest on a state that no request shows.
    pub fn identity(&self) -> Option<blake3::Hash> {
        let endpoint = match &self.endpoint {
            Endpoint::App { .. } | Endpoint::Program { .. } => return None,
            Endpoint::Stub(pin) => [&pin.blake3, "", "", ""],
            Endpoint::Live { model, base_url, api, routing, .. } => {
                [model.as_str(), base_url, api, routing]
            }
        };
        let identity = (endpoint, &self.version, &self.sampling);
        Some(blake3::hash(&serde_json::to_vec(&identity).expect("settings have only string keys")))
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Endpoint {
    Stub(Pin),
    Live {
        provider: Option<String>,
        api: String,
        model: String,
        /// Without credentials or query.
        base_url: String,
        api_key_env: Option<String>,
        /// The names of the extra headers. Their values may be secret.
        headers: Vec<String>,
        /// A hash of the headers and query that are no secret, since they may choose a model.
        routing: String,
    },
    /// One of the plan's apps.
    App {
        name: String,
        address: String,
        item_fields: Vec<String>,
    },
    /// The user's own code, which runs unconfined.
    Program {
        command: String,
        source: Option<Pin>,
        item_fields: Vec<String>,
    },
}

impl Endpoint {
    /// The fields of the item that an app or a program is sent. `None` for a model.
    pub fn item_fields(&self) -> Option<&[String]> {
        match self {
            Self::App { item_fields, .. } | Self::Program { item_fields, .. } => Some(item_fields),
            Self::Stub(_) | Self::Live { .. } => None,
        }
    }
}

/// A live model as a suite names it. It may hold secrets, so it cannot be written anywhere.
#[derive(Clone, Default)]
pub struct LiveModel {
    pub model: String,
    pub provider: Option<String>,
    pub api: Option<String>,
    pub base_url: Option<String>,
    pub api_key_env: Option<String>,
    pub headers: BTreeMap<String, String>,
    pub header_env: BTreeMap<String, String>,
}

/// Sent only where the suite gives them.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Sampling {
    #[serde(skip_serializing_if = "is_default")]
    pub temperature: Option<f64>,
    #[serde(skip_serializing_if = "is_default")]
    pub top_p: Option<f64>,
    #[serde(skip_serializing_if = "is_default")]
    pub seed: Option<i64>,
    #[serde(skip_serializing_if = "is_default")]
    pub stop: Option<Vec<String>>,
    #[serde(skip_serializing_if = "is_default")]
    pub reasoning_effort: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub reasoning_tokens: Option<u32>,
    #[serde(skip_serializing_if = "is_default")]
    pub extra_body: Map<String, Value>,
}

/// How requests are sent, which changes no answer.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Delivery {
    pub stream: bool,
    pub timeout_ms: u64,
    pub retries: u32,
    pub retry_for_ms: u64,
    pub requests_per_minute: Option<u64>,
    pub tokens_per_minute: Option<u64>,
    pub max_request_bytes: u64,
    /// The most tokens that one image counts as. In a suite, `None` is the provider's figure.
    pub image_tokens: Option<u64>,
}
