//! Calls to the models that the suite grants, by role.

use serde_json::Value;

use crate::Limit;
use crate::bindings::model as host;
pub use crate::bindings::model::{Message, Reply, Request, Speaker, Tool};
pub use crate::bindings::types::{TokenLogprob, ToolCall};

/// The role of the model under test.
pub const SUBJECT: &str = "subject";

/// Sends a conversation to the model of this role and waits for its reply.
pub fn chat(role: &str, messages: impl Into<Vec<Message>>) -> Result<Reply, Limit> {
    Request::new(role, messages).send()
}

/// Has the model of this role continue a text, with no chat template around it.
pub fn complete(role: &str, prompt: &str) -> Result<Reply, Limit> {
    Request { raw: true, ..Request::new(role, [Message::user(prompt)]) }.send()
}

impl Request {
    pub fn new(role: &str, messages: impl Into<Vec<Message>>) -> Self {
        Self {
            model: role.into(),
            messages: messages.into(),
            tools: Vec::new(),
            max_output_tokens: None,
            raw: false,
            schema: None,
            logprobs: None,
        }
    }

    /// Offers a tool, with the JSON Schema of its arguments.
    pub fn tool(mut self, name: &str, description: &str, parameters: &Value) -> Self {
        self.tools.push(Tool {
            name: name.into(),
            description: description.into(),
            parameters: parameters.to_string(),
        });
        self
    }

    pub fn send(&self) -> Result<Reply, Limit> {
        host::chat(self)
    }
}

impl Message {
    pub fn system(text: &str) -> Self {
        Self::new(Speaker::System, text)
    }

    pub fn user(text: &str) -> Self {
        Self::new(Speaker::User, text)
    }

    pub fn assistant(text: &str) -> Self {
        Self::new(Speaker::Assistant, text)
    }

    pub fn tool_result(call: &ToolCall, text: &str) -> Self {
        Self { tool_call_id: Some(call.id.clone()), ..Self::new(Speaker::Tool, text) }
    }

    fn new(speaker: Speaker, text: &str) -> Self {
        Self {
            speaker,
            text: text.into(),
            tool_calls: Vec::new(),
            tool_call_id: None,
            images: Vec::new(),
        }
    }
}

impl From<&Reply> for Message {
    fn from(reply: &Reply) -> Self {
        Self { tool_calls: reply.tool_calls.clone(), ..Self::assistant(&reply.text) }
    }
}
