//! Values that come as themselves in JSON, and as text in a table.

use sealbench_suite::{MAX_DEPTH, is_shallow};
use serde_json::{Map, Value};

/// An empty cell is no value.
pub fn is_given(value: &Value) -> bool {
    !value.is_null() && value != ""
}

/// The value itself, or the one that a cell holds as JSON text.
pub fn unquoted(value: Value, name: &str) -> Result<Value, String> {
    let Value::String(text) = value else { return Ok(value) };
    match serde_json::from_str(&text) {
        Ok(value) if is_shallow(&value) => Ok(value),
        Ok(_) => Err(format!("`{name}` is nested more than {MAX_DEPTH} deep")),
        Err(_) if text.trim().is_empty() => Ok(Value::Null),
        Err(error) => Err(format!("`{name}` is text that is not JSON: {error}")),
    }
}

/// Makes a cell the JSON value that it spells. A number that would be respelled, as a long id or
/// the version `1.10` would, stays text.
pub fn restore(cell: &mut Value) {
    match unquoted(cell.clone(), "a cell") {
        Ok(Value::Number(number)) if *cell == *number.to_string() => *cell = number.into(),
        Ok(value @ (Value::Object(_) | Value::Array(_) | Value::Bool(_))) => *cell = value,
        _ => {}
    }
}

pub fn take_list(fields: &mut Map<String, Value>, name: &str) -> Result<Vec<Value>, String> {
    match unquoted(fields.shift_remove(name).unwrap_or_default(), name)? {
        Value::Array(values) => Ok(values),
        Value::Null => Ok(Vec::new()),
        _ => Err(format!("`{name}` is not a list")),
    }
}
