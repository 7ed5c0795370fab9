//! Reads a chat completion, as leniently as real servers need.

use sealbench_record::{Echo, FaultKind, Finish, ToolCall, Usage};
use serde_json::{Map, Value};

use crate::Failure;

const THINK_OPEN: &str = "<think>";
const THINK_CLOSE: &str = "</think>";

#[derive(Debug)]
pub struct Completion {
    pub text: String,
    pub reasoning: Option<String>,
    /// Their ids are empty, for the host to make.
    pub tool_calls: Vec<ToolCall>,
    pub echo: Option<Box<Echo>>,
    pub finish: Finish,
    pub usage: Option<Usage>,
}

pub fn parse(body: &str) -> Result<Completion, Failure> {
    let reply: Value = serde_json::from_str(body).map_err(|_| Failure::malformed(body))?;
    let choice = &reply["choices"][0];
    if let Some(error) = [&reply["error"], &choice["error"]].into_iter().find(|e| !e.is_null()) {
        return Err(Failure::inside_reply(error));
    }
    let finish = match choice["finish_reason"].as_str() {
        Some("length") => Finish::Length,
        Some("content_filter") => Finish::Filtered,
        Some(reason @ ("error" | "aborted" | "insufficient_system_resource")) => {
            return Err(Failure::new(
                FaultKind::Server,
                format!("the server ended the reply: {reason}"),
            ));
        }
        _ => Finish::Stop,
    };
    let message = &choice["message"];
    if !message.is_object() && finish == Finish::Stop {
        return Err(Failure::malformed(body));
    }

    let content = text_of(&message["content"]).or_else(|| text_of(&message["refusal"]));
    let (thinking, text) = split_thinking(content.as_deref().unwrap_or_default());
    let apart = ["reasoning_content", "reasoning"].map(|field| message[field].as_str());
    let reasoning = Vec::from_iter(apart.into_iter().flatten().take(1).chain(thinking)).join("\n");
    let calls = message["tool_calls"].as_array().map_or(&[][..], Vec::as_slice);
    Ok(Completion {
        text: text.into(),
        reasoning: (!reasoning.trim().is_empty()).then_some(reasoning),
        tool_calls: calls.iter().map(tool_call).collect(),
        echo: echo(message, calls),
        finish,
        usage: usage(&reply["usage"]),
    })
}

/// Content is a string, or a list of parts.
pub fn text_of(content: &Value) -> Option<String> {
    match content {
        Value::String(text) => Some(text.clone()),
        Value::Array(parts) => {
            Some(parts.iter().filter_map(|part| part["text"].as_str()).collect())
        }
        _ => None,
    }
}

/// A server without a reasoning parser leaves the tags in, and its template may hold the first.
fn split_thinking(content: &str) -> (Option<&str>, &str) {
    let opened = content.trim_start().strip_prefix(THINK_OPEN);
    match opened.unwrap_or(content).split_once(THINK_CLOSE) {
        Some((thinking, answer)) if opened.is_some() || !thinking.contains(THINK_OPEN) => {
            (Some(thinking.trim()), answer.trim_start())
        }
        _ => opened.map_or((None, content), |unfinished| (Some(unfinished.trim()), "")),
    }
}

fn tool_call(call: &Value) -> ToolCall {
    let function = &call["function"];
    ToolCall {
        id: String::new(),
        name: function["name"].as_str().unwrap_or_default().into(),
        arguments: match &function["arguments"] {
            Value::String(text) => text.clone(),
            Value::Null => "{}".into(),
            object => object.to_string(),
        },
    }
}

fn echo(message: &Value, calls: &[Value]) -> Option<Box<Echo>> {
    let keep = |from: &Value, fields: &[&str]| -> Map<String, Value> {
        let given = fields.iter().filter(|field| !from[field].is_null() && from[field] != "");
        given.map(|field| ((*field).into(), from[field].clone())).collect()
    };
    // DeepSeek needs its reasoning back after tool calls, and only then.
    let fields = ["reasoning_details", "reasoning_content"];
    let echo = Echo {
        message: keep(message, &fields[..if calls.is_empty() { 1 } else { 2 }]),
        tool_calls: calls.iter().map(|call| keep(call, &["id", "extra_content"])).collect(),
    };
    (echo != Echo::default()).then(|| Box::new(echo))
}

fn usage(usage: &Value) -> Option<Usage> {
    let count = |pointer| usage.pointer(pointer).and_then(Value::as_u64);
    let (input, completion) = (count("/prompt_tokens")?, count("/completion_tokens"));
    let beyond_input = count("/total_tokens").map(|total| total.saturating_sub(input));
    let reasoning = count("/completion_tokens_details/reasoning_tokens").unwrap_or(0);
    // Some servers leave reasoning out of `completion_tokens`.
    let output = match completion {
        Some(visible) if reasoning > visible => Some(visible.saturating_add(reasoning)),
        _ => completion,
    }
    .max(beyond_input)?;
    let usage = Usage {
        input,
        output,
        cached: count("/prompt_tokens_details/cached_tokens")
            .or_else(|| count("/prompt_cache_hit_tokens"))
            .unwrap_or(0),
        reasoning: reasoning.max(output - completion.unwrap_or(output)),
    };
    // No request is free, so all zeros stand for a count that the server does not have.
    (usage.total() > 0).then_some(usage)
}

#[cfg(test)]
mod tests {
    use super::split_thinking;

    #[test]
    fn thinking_is_set_apart_however_it_is_tagged() {
        assert_eq!(split_thinking("\n<think>5?</think>\n7"), (Some("5?"), "7"));
        assert_eq!(split_thinking("5?</think>7"), (Some("5?"), "7"));
        assert_eq!(split_thinking("<think>maybe 5"), (Some("maybe 5"), ""));
        let about_tags = "Wrap it in <think> and </think>.";
        assert_eq!(split_thinking(about_tags), (None, about_tags));
    }
}
