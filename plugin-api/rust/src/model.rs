//! Calls to the models that the suite grants, by role.

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::Limit;
use crate::bindings::host;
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
    Request::completion(role, prompt).send()
}

/// The embedding of each text, in one call. No texts make no call.
pub fn embed(role: &str, texts: &[impl AsRef<str>]) -> Result<Vec<Vec<f32>>, Limit> {
    host::embed(role, &owned(texts))
}

/// How well each document fits the query, in the documents' order. Higher is better.
pub fn rerank(role: &str, query: &str, documents: &[impl AsRef<str>]) -> Result<Vec<f32>, Limit> {
    host::rerank(role, query, &owned(documents))
}

/// The cosine of the angle between two embeddings. There is none if their lengths differ, or if
/// one is all zeros.
pub fn cosine(a: &[f32], b: &[f32]) -> Option<f64> {
    let dot = |a: &[f32], b: &[f32]| -> f64 {
        a.iter().zip(b).map(|(x, y)| f64::from(*x) * f64::from(*y)).sum()
    };
    let scale = (dot(a, a) * dot(b, b)).sqrt();
    (a.len() == b.len() && scale > 0.0).then(|| (dot(a, b) / scale).clamp(-1.0, 1.0))
}

fn owned(texts: &[impl AsRef<str>]) -> Vec<String> {
    texts.iter().map(|text| text.as_ref().into()).collect()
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

    /// A text to continue, with no chat template around it.
    pub fn completion(role: &str, prompt: &str) -> Self {
        Self { raw: true, ..Self::new(role, [Message::user(prompt)]) }
    }

    /// Asks for a reply that follows this JSON Schema.
    pub fn schema(self, schema: &Value) -> Self {
        Self { schema: Some(schema.to_string()), ..self }
    }

    /// Asks for each token's log probability, and for this many alternatives.
    pub fn logprobs(self, alternatives: u8) -> Self {
        Self { logprobs: Some(alternatives), ..self }
    }

    /// Lowers the suite's output cap for this call. It cannot raise it.
    pub fn max_output_tokens(self, tokens: u32) -> Self {
        Self { max_output_tokens: Some(tokens), ..self }
    }

    /// Offers a tool, with the JSON Schema of its arguments.
    pub fn tool(mut self, name: &str, description: &str, parameters: &Value) -> Self {
        self.tools.push(Tool::new(name, description, parameters));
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

    /// Attaches the value of one of the item's image fields, as [`Item::images`] gives it.
    ///
    /// [`Item::images`]: crate::Item::images
    pub fn image(self, image: &str) -> Self {
        self.images([image])
    }

    pub fn images<'a>(mut self, images: impl IntoIterator<Item = &'a str>) -> Self {
        self.images.extend(images.into_iter().map(String::from));
        self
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

impl Tool {
    /// `parameters` is the JSON Schema of the arguments.
    pub fn new(name: &str, description: &str, parameters: &Value) -> Self {
        Self {
            name: name.into(),
            description: description.into(),
            parameters: parameters.to_string(),
        }
    }
}

impl ToolCall {
    /// A model may write arguments that are not valid, so expect an error.
    pub fn parse_arguments<T: DeserializeOwned>(&self) -> serde_json::Result<T> {
        serde_json::from_str(&self.arguments)
    }
}

impl From<&Reply> for Message {
    fn from(reply: &Reply) -> Self {
        Self { tool_calls: reply.tool_calls.clone(), ..Self::assistant(&reply.text) }
    }
}
