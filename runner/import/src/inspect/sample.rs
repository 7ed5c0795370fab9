//! One of Inspect's samples, as an item, a play and its scores.

use std::collections::HashMap;
use std::io;

use sealbench_record::{Breakage, Cause, Ending, Item, Limit, Stage, as_text};
use sealbench_suite::{MAX_DEPTH, is_shallow};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::files::Room;
use super::lenient::MAX_PART_MB;
use crate::cell::is_given;
use crate::content::split_leading_thinking;
use crate::play_of;

const ATTACHMENT: &str = "attachment://";

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Sample {
    pub id: Value,
    pub epoch: u32,
    input: Value,
    choices: Value,
    target: Value,
    metadata: Value,
    store: Value,
    messages: Value,
    output: Value,
    pub scores: Value,
    events: Vec<Event>,
    error: Value,
    invalidation: Value,
    limit: Value,
    working_time: Value,
    attachments: HashMap<String, String>,
}

/// Only a model's event has these together. The rest of an event, most of a log, is passed over.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Event {
    output: Value,
    tools: Value,
}

impl Sample {
    /// Puts each attachment in the place of its reference, and checks that a journal can hold all.
    pub fn resolve(&mut self, room: &Room) -> io::Result<()> {
        let Self { input, choices, target, metadata, store, messages, output, scores, .. } = self;
        let tools = self.events.iter_mut().map(|event| &mut event.tools);
        let mut pending = vec![input, choices, target, metadata, store, messages, output, scores];
        pending.extend(tools);
        if !pending.iter().all(|value| is_shallow(value)) {
            return Err(io::Error::other(format!("a sample is nested more than {MAX_DEPTH} deep")));
        }
        let mut added = 0;
        while let Some(value) = pending.pop() {
            match value {
                Value::Array(values) => pending.extend(values),
                // An image's data is never kept.
                Value::Object(fields) if fields.get("type").is_some_and(|t| t == "image") => {}
                Value::Object(fields) => pending.extend(fields.values_mut()),
                Value::String(text) => {
                    let name = text.strip_prefix(ATTACHMENT);
                    let Some(content) = name.and_then(|name| self.attachments.get(name)) else {
                        continue;
                    };
                    added += content.len() as u64;
                    if added > MAX_PART_MB << 20 {
                        let why =
                            format!("a sample's attachments come to more than {MAX_PART_MB} MB");
                        return Err(io::Error::other(why));
                    }
                    room.take(content.len() as u64)?;
                    text.clone_from(content);
                }
                _ => {}
            }
        }
        Ok(())
    }

    pub fn item(&self, id: String) -> Item {
        let mut input = self.input.clone();
        input.as_array_mut().into_iter().flatten().for_each(drop_bookkeeping);
        let fields = [
            ("input", input),
            ("choices", self.choices.clone()),
            ("metadata", self.metadata.clone()),
        ];
        let fields = fields.into_iter().filter(|(_, value)| has_something(value));
        Item {
            id,
            fields: fields.map(|(name, value)| (name.into(), value)).collect(),
            target: Some(self.target.clone()).filter(has_something),
            ..Item::default()
        }
    }

    /// It has no ending if the sample was cancelled.
    pub fn play(&self) -> Result<Stage, String> {
        let asked = match &self.input {
            Value::Array(messages) => messages.clone(),
            text => vec![json!({"role": "user", "content": text})],
        };
        let mut messages =
            self.messages.as_array().filter(|m| !m.is_empty()).cloned().unwrap_or(asked);
        let replies = messages.iter().filter(|message| message["role"] == "assistant");
        let mut is_example =
            Vec::from_iter(replies.map(|reply| reply["source"] == "input")).into_iter();
        let tools = self.annotate(&mut messages);
        let state = Some(&self.store).filter(|store| has_something(store));
        let row = [("messages", messages.into()), ("tools", tools.into()), ("state", json!(state))];
        let mut play = play_of(&mut Map::from_iter(row.map(|(name, value)| (name.into(), value))))?;
        // A worked example in the prompt was no call.
        play.calls.retain(|_| is_example.next() != Some(true));

        play.ms = (self.working_time.as_f64().unwrap_or(0.0) * 1000.0) as u64;
        play.reached = match self.limit["type"].as_str() {
            Some("message" | "turn") => Some(Limit::Turns),
            Some("token") => Some(Limit::Tokens),
            Some("cost") => Some(Limit::Usd),
            Some("time" | "working") => Some(Limit::Time),
            _ => None,
        };
        play.why_ended = self.limit["type"].as_str().map(|kind| format!("{kind:.40} limit"));
        let broke = |message| Some(Ending::Broke(Breakage { cause: Cause::Plugin, message }));
        // A solver may set the answer without a message.
        let completion = (self.output["completion"].as_str())
            .map(|text| split_leading_thinking(text).1)
            .filter(|text| !text.is_empty() && *text != play.last_reply());
        play.ending = match self.error["message"].as_str() {
            Some(message) if message.starts_with("CancelledError") => None,
            Some(message) => broke(message.into()),
            None if !self.error.is_null() => broke(self.error.to_string()),
            None if !self.invalidation.is_null() => broke("the log marks it as invalid".into()),
            None => Some(Ending::Played(completion.map(String::from))),
        };
        Ok(play)
    }

    /// Gives each reply what its call's event knows, and returns the tools of those calls.
    fn annotate(&self, messages: &mut [Value]) -> Vec<Value> {
        let last = Event { output: self.output.clone(), tools: Value::Null };
        let mut calls: HashMap<&str, &Event> = ([&last].into_iter().chain(&self.events))
            .filter_map(|event| {
                Some((event.output["choices"][0]["message"]["id"].as_str()?, event))
            })
            .collect();
        let mut tools = Map::new();
        for message in messages.iter_mut().filter(|message| message.is_object()) {
            if let Some(Event { output, tools: offered }) =
                message["id"].as_str().and_then(|id| calls.remove(id))
            {
                message["usage"] = output["usage"].clone();
                message["stop_reason"] = output["choices"][0]["stop_reason"].clone();
                message["ms"] = output["time"].as_f64().map(|seconds| seconds * 1000.0).into();
                for tool in offered.as_array().into_iter().flatten() {
                    tools.entry(tool["name"].to_string()).or_insert_with(|| tool.clone());
                }
            }
            if let Some(error) =
                message["error"]["message"].as_str().filter(|_| !has_something(&message["content"]))
            {
                message["content"] = format!("[error] {error}").into();
            }
            drop_bookkeeping(message);
        }
        tools.into_values().collect()
    }

    pub fn name(&self) -> Option<String> {
        as_text(&self.id).map(String::from).filter(|id| !id.is_empty())
    }
}

/// Leaves out what differs between two plays that went the same way.
fn drop_bookkeeping(message: &mut Value) {
    let Some(fields) = message.as_object_mut() else { return };
    let is_result = fields.get("role").is_some_and(|role| role == "tool");
    fields.retain(|key, _| match &**key {
        "id" | "source" | "execution_id" | "function" | "internal" => false,
        "tool_call_id" => is_result,
        _ => true,
    });
}

fn has_something(value: &Value) -> bool {
    is_given(value) && *value != json!({}) && *value != json!([])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_solvers_answer_loses_only_its_leading_thinking() {
        for (completion, answer) in
            [("Use </think>.", "Use </think>."), ("<think>5?</think>7", "7")]
        {
            let sample = json!({"input": "Hi", "output": {"completion": completion}});
            let play = serde_json::from_value::<Sample>(sample).unwrap().play().unwrap();
            assert_eq!(play.output(), Some(answer));
        }
    }
}
