//! The ways in which a log says that a call failed.

use sealbench_record::speaker;
use serde_json::Value;

use crate::cell::{is_given, unquoted};
use crate::conversation::role_of;

/// What an `error` says, unless it says that there was none.
pub fn described(error: &Value) -> Option<String> {
    // A table has only text, and SQLite's false is 0.
    let error = unquoted(error.clone(), "error").unwrap_or_else(|_| error.clone());
    let said = error.get("message").filter(|message| is_given(message)).unwrap_or(&error);
    let said = said.as_str().map_or_else(|| said.to_string(), String::from);
    match &*said.trim().to_lowercase() {
        "" | "null" | "false" | "0" | "{}" | "[]" => None,
        "true" | "1" => Some("the log marks it as failed".into()),
        _ => Some(said),
    }
}

/// A batch wraps the `body` in an envelope with the HTTP status.
pub fn of_response(response: &Value, body: &Value) -> Option<String> {
    let status = response["status_code"].as_u64().filter(|status| *status >= 400);
    let holders = [body, response, &body["choices"][0]];
    let error = holders.into_iter().find_map(|holder| described(&holder["error"]));
    error.or(status.map(|status| format!("HTTP {status}")))
}

/// The conversation outlived an earlier message's error, and a tool's is not the model's.
pub fn of_last(messages: &[Value]) -> Option<String> {
    described(&messages.last().filter(|last| role_of(last) != Some(speaker::TOOL))?["error"])
}
