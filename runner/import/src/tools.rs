//! Tools, and calls paired with their results.

use sealbench_record::{Tool, ToolCall, as_text};
use serde_json::{Value, json};

/// A tool call with the id that its source gave it.
pub struct SourceCall {
    pub id: Option<String>,
    pub name: String,
    pub arguments: String,
}

/// OpenAI nests what Anthropic has at the top, and Inspect's `function` is only the name.
fn function_of(value: &Value) -> &Value {
    value.get("function").or(value.get("custom")).filter(|f| f.is_object()).unwrap_or(value)
}

pub fn read_call(call: &Value) -> Result<SourceCall, String> {
    let function = function_of(call);
    let name = function["name"].as_str().or(call["function"].as_str());
    let given = ["arguments", "input", "args"].into_iter().find_map(|key| function.get(key));
    let arguments = match given {
        Some(Value::String(text)) if !text.is_empty() => text.clone(),
        Some(Value::String(_) | Value::Null) | None => "{}".into(),
        Some(object) => object.to_string(),
    };
    Ok(SourceCall {
        id: as_text(&call["id"]).map(String::from),
        name: name.ok_or("a tool call has no `name`")?.into(),
        arguments,
    })
}

pub fn read_tool(tool: &Value) -> Result<Tool, String> {
    let function = function_of(tool);
    // A provider's own tool may have only a type.
    let name = function["name"].as_str().or(tool["type"].as_str()).or(tool.as_str());
    let parameters = function.get("parameters").or(function.get("input_schema"));
    Ok(Tool {
        name: name.ok_or("one of `tools` has no `name`")?.into(),
        description: function["description"].as_str().unwrap_or_default().into(),
        parameters: parameters.cloned().unwrap_or_else(|| json!({ "type": "object" })),
    })
}

/// Gives calls the host's ids, because a source's may be absent or used twice.
#[derive(Default)]
pub struct Pairing {
    made: usize,
    /// The calls without a result, as the source's id and the call. The next due is the last.
    waiting: Vec<(Option<String>, ToolCall)>,
}

impl Pairing {
    pub fn calls(&mut self, calls: Vec<SourceCall>) -> Vec<ToolCall> {
        let numbered =
            Vec::from_iter(calls.into_iter().map(|SourceCall { id, name, arguments }| {
                self.made += 1;
                (id, ToolCall { id: format!("call_{}", self.made), name, arguments })
            }));
        self.waiting.extend(numbered.iter().rev().cloned());
        numbered.into_iter().map(|(_, call)| call).collect()
    }

    /// The call that a result answers: by its id, or else by the tool's name, or else the next due.
    pub fn answered(&mut self, id: Option<&str>, name: Option<&str>) -> Option<String> {
        let fits = |(source_id, call): &(Option<String>, ToolCall)| match (id, source_id) {
            (Some(id), Some(source_id)) => id == source_id,
            _ => name.is_none_or(|name| name == call.name),
        };
        match self.waiting.iter().rposition(fits) {
            Some(at) => Some(self.waiting.remove(at).1.id),
            None => id.map(|id| format!("unpaired_{id}")),
        }
    }
}
