//! What lies outside the sandbox and is no model: apps and tool servers.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Tool, ToolCall, is_default};

/// An app as the plan pins it.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct AppUse {
    /// Without secrets.
    pub address: String,
    /// Which evidence may be read.
    pub database: bool,
    pub log: bool,
    pub get: bool,
    /// Whether its episodes were played one at a time.
    pub exclusive: bool,
}

/// An MCP server as the plan pins it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ServerUse {
    /// A URL without secrets, or a command.
    pub address: String,
    /// Whether it is a program that ran unconfined.
    pub is_program: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Probe {
    Sql(String),
    Log(String),
    Get(String),
}

impl Probe {
    /// The query, pattern or path.
    pub fn text(&self) -> &str {
        let (Self::Sql(text) | Self::Log(text) | Self::Get(text)) = self;
        text
    }
}

/// What was asked of the outside other than a chat, and what came back.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Consultation {
    /// The tools of the granted servers.
    Offered(Vec<Tool>),
    Tool {
        server: String,
        call: ToolCall,
        text: String,
        is_error: bool,
        /// It came after the episode's time was up, and the plugin never saw it.
        #[serde(default, skip_serializing_if = "is_default")]
        is_late: bool,
    },
    /// What was found is in the record of this number.
    Probe { app: String, probe: Probe, record: u32 },
    /// What a judge outside the sandbox returned.
    Program(Value),
}
