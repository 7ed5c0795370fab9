//! What an app or a program is told in one turn, and what it says.

use std::time::Duration;

use sealbench_endpoint::Secrets;
use sealbench_record::{Message, Tool, ToolCall, speaker};
use serde_json::{Map, Value, json};

pub struct Turn<'a> {
    pub messages: &'a [&'a Message],
    pub tools: &'a [Tool],
    /// All that the scenario sees. Only the fields that the suite asks for are passed on.
    pub item: &'a Map<String, Value>,
}

#[derive(Debug)]
pub struct Said {
    pub text: String,
    pub tool_calls: Vec<ToolCall>,
    pub fields: Map<String, Value>,
    /// Whether a secret had to be masked in it.
    pub had_secret: bool,
    /// With settling, and without any start-up or waiting for a worker.
    pub took: Duration,
}

impl Turn<'_> {
    pub(crate) fn last_text(&self) -> &str {
        self.messages.last().map_or("", |message| &message.text)
    }

    pub(crate) fn system_text(&self) -> String {
        let system = self.messages.iter().filter(|message| message.speaker == speaker::SYSTEM);
        Vec::from_iter(system.map(|message| message.text.as_str())).join("\n\n")
    }

    pub(crate) fn history(&self) -> Value {
        let entry = |message: &&Message| {
            let mut entry = json!({ "role": message.speaker, "content": message.text });
            if !message.tool_calls.is_empty() {
                entry["tool_calls"] = json!(message.tool_calls);
            }
            if let Some(id) = &message.tool_call_id {
                entry["tool_call_id"] = json!(id);
            }
            entry
        };
        self.messages.iter().map(entry).collect()
    }
}

/// A version 4 UUID, since many apps take nothing else as an id.
pub fn new_conversation_id() -> String {
    let [a, b, c, d, e]: [u64; 5] = rand::random();
    let (time, node) = (a >> 32, e >> 16);
    format!("{time:08x}-{:04x}-4{:03x}-a{:03x}-{node:012x}", b >> 48, c >> 52, d >> 52)
}

/// Returns whether there was anything to mask.
pub fn mask(value: &mut Value, secrets: &Secrets) -> bool {
    let before = value.clone();
    secrets.mask_reply(value);
    *value != before
}

pub fn masked_text(text: String, secrets: &Secrets) -> String {
    let mut value = Value::String(text);
    secrets.mask_reply(&mut value);
    into_text(value)
}

/// Text as it is, nothing as no text, and anything else as JSON.
pub fn into_text(value: Value) -> String {
    match value {
        Value::String(text) => text,
        Value::Null => String::new(),
        other => other.to_string(),
    }
}
