//! Makes the values that only the host makes in a run.

use crate::model::{Reply, SUBJECT, ToolCall};
use crate::transcript::Remaining;
use crate::{Episode, Item, Limit, Record, Usage, Value};

/// For tests.
impl Item {
    pub fn new(id: &str) -> Self {
        Self { id: id.into(), fields: Default::default(), target: None }
    }

    pub fn with_field(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.fields.insert(name.into(), value.into());
        self
    }

    pub fn with_target(self, target: impl Into<Value>) -> Self {
        Self { target: Some(target.into()), ..self }
    }
}

/// For tests.
impl Episode {
    /// A play whose one record is the subject's reply, which is also its output.
    pub fn new(item: Item, reply: &str) -> Self {
        let record = Record { model: Some(SUBJECT.into()), ..Record::new("assistant", reply) };
        Self {
            item,
            output: reply.into(),
            transcript: vec![record],
            stopped_by: None,
            usage: Usage { calls: 1, ..Usage::default() },
            state: None,
            ending: None,
        }
    }

    /// Adds a record to the end of the transcript, and numbers it.
    pub fn with_record(mut self, record: Record) -> Self {
        self.transcript.push(Record { number: self.transcript.len() as u32 + 1, ..record });
        self
    }

    pub fn with_usage(self, usage: Usage) -> Self {
        Self { usage, ..self }
    }

    pub fn with_state(self, state: Value) -> Self {
        Self { state: Some(state), ..self }
    }

    pub fn stopped_by(self, limit: Limit) -> Self {
        Self { stopped_by: Some(limit), ..self }
    }
}

/// For tests.
impl Record {
    pub fn new(speaker: &str, text: &str) -> Self {
        Self {
            number: 1,
            turn: 1,
            speaker: speaker.into(),
            model: None,
            text: text.into(),
            tool_calls: Vec::new(),
            tool_call_id: None,
            logprobs: Vec::new(),
            perceived_by: Vec::new(),
            fields: None,
        }
    }
}

/// For tests.
impl Reply {
    /// A reply that calls a tool and says nothing. The fake host gives the call its id.
    pub fn calling(tool: &str, arguments: Value) -> Self {
        Self::from("").and_calling(tool, arguments)
    }

    pub fn and_calling(mut self, tool: &str, arguments: Value) -> Self {
        let (name, arguments) = (tool.into(), arguments.to_string());
        self.tool_calls.push(ToolCall { id: String::new(), name, arguments });
        self
    }

    /// Adds what an app or function would return beside its text.
    pub fn with_fields(self, fields: Value) -> Self {
        Self { fields: Some(fields.to_string()), ..self }
    }
}

impl From<&str> for Reply {
    fn from(text: &str) -> Self {
        let (tool_calls, logprobs) = Default::default();
        Self {
            number: 0,
            text: text.into(),
            tool_calls,
            cut_off: false,
            logprobs,
            fields: None,
            tokens: 0,
        }
    }
}

/// No calls, and nothing reported.
#[allow(clippy::derivable_impls, reason = "the type is generated")]
impl Default for Usage {
    fn default() -> Self {
        Self { calls: 0, input_tokens: None, output_tokens: None, usd: None, milliseconds: None }
    }
}

/// As good as no limits.
impl Default for Remaining {
    fn default() -> Self {
        Self { turns: u32::MAX, calls: u32::MAX, tokens: None, usd: None, milliseconds: u64::MAX }
    }
}
