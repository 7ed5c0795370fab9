//! A request and its response, as a proxy or a batch logs them, joined into one conversation.

use sealbench_record::as_text;
use sealbench_suite::Row;
use serde_json::{Value, json};

use super::failure;
use crate::cell::{is_given, unquoted};
use crate::conversation::{add_reply, ends_on_reply, has_messages, reply_saying, take_prompt};

/// Leaves `messages` in the row, with the reply at their end. Returns why the request failed, if so.
///
/// `error` leaves the fields, so that a run with an outage has the same items as one without.
pub fn join(row: &mut Row) -> Result<Option<String>, String> {
    let is_request = !has_messages(row) && lift_request(row);
    let mut failure = row.shift_remove("error").as_ref().and_then(failure::described);
    let had_messages = has_messages(row);
    let has_place_for_reply = row.contains_key("response") || row.contains_key("output");
    if !had_messages && !has_place_for_reply && failure.is_none() {
        return Ok(None);
    }
    let mut messages = take_prompt(row)?;
    // An assistant's message at the end of a request is a prefill, and no answer.
    let is_prompt = !had_messages || is_request;
    let is_whole = !is_prompt && ends_on_reply(&messages);
    let mut is_answered = is_whole;

    // Beside `input` and `output` it is a field, such as a reference answer.
    if let Some(response) =
        row.get("response").filter(|_| had_messages || !row.contains_key("output"))
    {
        let response = unquoted(response.clone(), "response")
            .ok()
            .filter(Value::is_object)
            .unwrap_or_else(|| response.clone());
        let body = response.get("body").filter(|body| body.is_object()).unwrap_or(&response);
        failure = failure.or_else(|| failure::of_response(&response, body));
        let reply = reply_in(body);
        if reply.is_some() || failure.is_some() || !is_given(body) {
            row.shift_remove("response");
        } else if !is_whole {
            return Err("`response` is no chat completion, message or text".into());
        }
        if let Some(reply) = reply {
            add_reply(&mut messages, reply);
            is_answered = true;
        }
    }
    let output = row.get("output").unwrap_or(&Value::Null);
    if !is_given(output) {
        failure = failure.or_else(|| failure::of_last(&messages));
    }
    if output.is_null() && !is_answered && (is_request || has_place_for_reply) {
        failure.get_or_insert_with(|| "the log has no response".into());
    }
    if failure.is_some() && (output == "" || as_text(output).is_none()) {
        row.shift_remove("output");
    } else if output == "" && !is_answered {
        // An empty reply, which must not be taken for an unused cell after a prefill.
        add_reply(&mut messages, reply_saying(""));
    }
    if !messages.is_empty() {
        row.insert("messages".into(), messages.into());
    }
    Ok(failure)
}

/// The request's other settings stay where they are, as a field.
fn lift_request(row: &mut Row) -> bool {
    for name in ["request", "body", "params"] {
        let Some(Ok(Value::Object(mut request))) = row.get(name).map(|r| unquoted(r.clone(), name))
        else {
            continue;
        };
        if request.contains_key("messages") {
            for part in ["messages", "system", "tools", "functions"] {
                row.extend(request.shift_remove_entry(part));
            }
            // Runs of two models must have the same items to be compared.
            request.shift_remove("model");
            row[name] = request.into();
            return true;
        }
    }
    false
}

fn reply_in(body: &Value) -> Option<Value> {
    let choice = &body["choices"][0];
    let mut reply = match body {
        Value::String(text) if !text.is_empty() => return Some(reply_saying(text)),
        _ if choice["message"].is_object() => choice["message"].clone(),
        _ if body["message"].is_object() => body["message"].clone(),
        _ if body["role"] == "assistant" => {
            json!({"content": body["content"], "tool_calls": body["tool_calls"]})
        }
        _ => return None,
    };
    reply["role"] = "assistant".into();
    for (from, key) in
        [(choice, "finish_reason"), (body, "stop_reason"), (body, "usage"), (body, "model")]
    {
        if let Some(value) = from.get(key) {
            reply[key] = value.clone();
        }
    }
    let others = body["choices"].as_array().and_then(|choices| choices.get(1..));
    if let Some(others @ [_, ..]) = others {
        reply["other_choices"] = others.into();
    }
    Some(reply)
}
