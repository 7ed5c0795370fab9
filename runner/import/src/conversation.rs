//! Finds a row's messages, and puts a reply that was logged apart at their end.

use sealbench_record::{as_text, speaker};
use serde_json::{Map, Value, json};

use crate::cell::{is_given, take_list};
use crate::message::{gist, known_role};

/// `messages` or `input`, and then `output`.
pub fn take_messages(fields: &mut Map<String, Value>) -> Result<Vec<Value>, String> {
    let has_messages = has_messages(fields);
    let mut messages = take_prompt(fields)?;
    let is_whole = has_messages && ends_on_reply(&messages);
    let output = fields.get("output").unwrap_or(&Value::Null);
    match as_text(output) {
        // A table has the cell even in rows that do not use it.
        Some(text) if text.is_empty() && is_whole => {}
        Some(text) => add_reply(&mut messages, reply_saying(&text)),
        None if output.is_null() && has_messages => {}
        None if output.is_null() => {
            return Err("there is no conversation: it needs `messages`, or an `output`".into());
        }
        // Data about a whole conversation is a field like any other.
        None if is_whole => return Ok(messages),
        None => return Err("`output` is not text".into()),
    }
    fields.shift_remove("output");
    Ok(messages)
}

pub fn has_messages(fields: &Map<String, Value>) -> bool {
    fields.get("messages").is_some_and(is_given)
}

/// `messages`, or else what `input` says. An `input` stays among the fields.
pub fn take_prompt(fields: &mut Map<String, Value>) -> Result<Vec<Value>, String> {
    let has_messages = has_messages(fields);
    let messages = take_list(fields, "messages")?;
    if has_messages {
        return if messages.is_empty() { Err("`messages` is empty".into()) } else { Ok(messages) };
    }
    Ok(match fields.get("input").filter(|input| is_given(input)) {
        Some(Value::Array(messages)) if messages.iter().all(|m| m.get("role").is_some()) => {
            messages.clone()
        }
        input => {
            Vec::from_iter(input.map(|input| json!({ "role": speaker::USER, "content": input })))
        }
    })
}

pub fn reply_saying(text: &str) -> Value {
    json!({ "role": speaker::ASSISTANT, "content": text })
}

/// A character's line counts as one.
pub fn ends_on_reply(messages: &[Value]) -> bool {
    messages.last().is_some_and(|last| role_of(last).is_none_or(|r| r == speaker::ASSISTANT))
}

pub fn role_of(message: &Value) -> Option<&'static str> {
    known_role(message["role"].as_str()?.trim()).ok()
}

/// A last message that says the same is the reply, logged twice. One that differs is a prefill,
/// which the model did not write, so the two are not merged.
pub fn add_reply(messages: &mut Vec<Value>, reply: Value) {
    let last = messages.last().filter(|_| ends_on_reply(messages)).and_then(gist);
    let is_repeated = last.zip(gist(&reply)).is_some_and(|(last, reply)| {
        last.text.trim() == reply.text.trim() && last.calls.len() >= reply.calls.len()
    });
    match (messages.last_mut(), reply) {
        (Some(Value::Object(last)), Value::Object(reply)) if is_repeated => {
            for (key, value) in reply.into_iter().filter(|(key, _)| key != "tool_calls") {
                last.entry(key).or_insert(value);
            }
        }
        (_, reply) => messages.push(reply),
    }
}
