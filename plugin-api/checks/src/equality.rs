//! Equality of JSON values, in which 1 is 1.0 and the order of keys does not count.

use serde_json::{Number, Value};

/// What an expected text stands for.
#[derive(Clone, Copy, PartialEq)]
pub enum Text {
    Itself,
    /// Or the value that it spells as JSON. A CSV cell is text, and so is a target typed as `1.50`.
    AlsoAsJson,
}

pub fn equal(found: &Value, expected: &Value, text: Text) -> bool {
    match (found, expected) {
        (_, Value::String(json)) if text == Text::AlsoAsJson && found != expected => {
            serde_json::from_str(json).is_ok_and(|spelled| equal(found, &spelled, Text::Itself))
        }
        (Value::Number(a), Value::Number(b)) => match (whole(a), whole(b)) {
            (None, None) => a == b,
            (a, b) => a == b,
        },
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| equal(a, b, text))
        }
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len()
                && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| equal(a, b, text)))
        }
        _ => found == expected,
    }
}

/// Equal, except that a table of `found` may have more keys, at any depth.
pub fn has_subset(found: &Value, expected: &Value, text: Text) -> bool {
    match (found, expected) {
        (Value::Object(a), Value::Object(b)) => {
            b.iter().all(|(key, b)| a.get(key).is_some_and(|a| has_subset(a, b, text)))
        }
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| has_subset(a, b, text))
        }
        _ => equal(found, expected, text),
    }
}

/// Comparing as floats would make neighbouring integers past 2^53 equal.
fn whole(number: &Number) -> Option<i128> {
    let is_whole = |float: &f64| float.fract() == 0.0 && float.abs() < i128::MAX as f64;
    number.as_i128().or_else(|| Some(number.as_f64().filter(is_whole)? as i128))
}
