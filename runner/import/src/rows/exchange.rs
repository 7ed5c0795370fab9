//! A request and its response, as a proxy or a batch logs them, joined into one conversation.

use sealbench_suite::Row;
use serde_json::{Value, json};

use crate::cell::{is_given, take_list, unquoted};

/// Leaves `messages` in the row, with the reply at their end. Returns why the request failed, if so.
pub fn join(row: &mut Row) -> Result<Option<String>, String> {
    if !row.contains_key("messages") {
        lift_request(row);
    }
    if !row.get("messages").is_some_and(is_given) {
        return Ok(None);
    }
    let mut messages = take_list(row, "messages")?;
    let awaits_reply = messages.last().is_some_and(|last| last["role"] != "assistant");
    let mut failure = None;
    if let Some(response) = row.get("response").filter(|_| awaits_reply) {
        let response = unquoted(response.clone(), "response")
            .ok()
            .filter(Value::is_object)
            .unwrap_or_else(|| response.clone());
        let body = response.get("body").filter(|body| body.is_object()).unwrap_or(&response);
        let error =
            [body.get("error"), row.get("error")].into_iter().flatten().find(|e| is_given(e));
        match (reply_in(body), error) {
            (Some(reply), _) => messages.push(reply),
            (None, Some(error)) => {
                let said = error["message"].as_str().or(error.as_str());
                failure = Some(said.map_or_else(|| error.to_string(), String::from));
            }
            (None, None) if !is_given(body) => failure = Some("the log has no response".into()),
            (None, None) => return Err("`response` is no chat completion, message or text".into()),
        }
        row.shift_remove("response");
    }
    row.insert("messages".into(), messages.into());
    Ok(failure)
}

/// The request's other settings stay where they are, as a field.
fn lift_request(row: &mut Row) {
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
            return;
        }
    }
}

fn reply_in(body: &Value) -> Option<Value> {
    let choice = &body["choices"][0];
    let mut reply = match body {
        Value::String(text) if !text.is_empty() => {
            return Some(json!({"role": "assistant", "content": text}));
        }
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
