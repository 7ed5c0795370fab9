//! The subject's side of a conversation, which the built-in scenarios share. It is no plugin.
//!
//! A [`Setup`] among a scenario's settings begins a [`Conversation`], each turn of which is an
//! [`Exchange`]. A [`Source`] is a text that comes from a setting or else from the item.

mod canned;
mod source;

use schemars::JsonSchema;
use sealbench_checks::list_problems;
use sealbench_plugin::model::{Message, SUBJECT, ToolCall};
use sealbench_plugin::tools::Toolbox;
use sealbench_plugin::{Finding, Result, Template, Value};
use serde::Deserialize;

use canned::CannedTool;
pub use source::{PROMPT, Source};

#[derive(Deserialize, JsonSchema)]
pub struct Setup {
    /// The subject's system message.
    system: Option<Template>,
    /// Tools with canned results.
    tools: Option<Vec<CannedTool>>,
}

impl Setup {
    pub fn begin(&self) -> Conversation<'_> {
        let toolbox =
            self.tools.iter().flatten().fold(Toolbox::new(()), |all, tool| tool.add_to(all));
        let system = self.system.as_deref().filter(|text| !text.is_empty());
        Conversation {
            toolbox: toolbox.with_servers(),
            messages: Vec::from_iter(system.map(Message::system)),
        }
    }

    pub fn problems(&self) -> Vec<Finding> {
        let tools = self.tools.as_deref().unwrap_or_default();
        // Unlike a list of checks, this one may be empty.
        list_problems("tools", (!tools.is_empty()).then_some(tools), |tool| tool.fault(tools))
    }
}

pub struct Conversation<'a> {
    toolbox: Toolbox<'a, ()>,
    messages: Vec<Message>,
}

/// What the subject did in one turn.
#[derive(Default)]
pub struct Exchange<'a> {
    /// The text and the fields of its last reply.
    pub text: String,
    pub fields: Value,
    pub calls: Vec<&'a ToolCall>,
}

impl Conversation<'_> {
    /// Plays one turn, in which every tool call is answered.
    pub fn say(&mut self, text: &str) -> Result<Exchange<'_>> {
        let start = self.messages.len();
        self.messages.push(Message::user(text));
        let reply = self.toolbox.run(SUBJECT, &mut self.messages)?;
        let calls = self.messages[start..].iter().flat_map(|message| &message.tool_calls).collect();
        Ok(Exchange { fields: reply.fields(), text: reply.text, calls })
    }
}
