//! Finds a value in JSON.

use serde_json::Value;

/// `path` is a JSON pointer, or keys and indices between dots. In the latter, `*` stands for each
/// entry of a list that has the rest of the path, and a negative index counts from the end.
pub fn lookup(value: &Value, path: &str) -> Option<Value> {
    if path.is_empty() || path.starts_with('/') {
        return value.pointer(path).cloned();
    }
    let (step, rest) = path.split_once('.').unwrap_or((path, ""));
    let next = match value {
        Value::Array(entries) if step == "*" => {
            let found = Vec::from_iter(entries.iter().filter_map(|entry| lookup(entry, rest)));
            return (entries.is_empty() || !found.is_empty()).then_some(found.into());
        }
        Value::Array(entries) => {
            let index: isize = step.parse().ok()?;
            entries.get(if index < 0 { entries.len() } else { 0 }.checked_add_signed(index)?)
        }
        other => other.get(step),
    };
    lookup(next?, rest)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::lookup;

    #[test]
    fn paths_reach_keys_indices_and_every_entry() {
        let reply = json!({"a.b": 1, "says": [{"text": "x"}, {"image": "y"}, {"text": "z"}]});
        for (path, found) in [
            ("/a.b", Some(json!(1))),
            ("says.0.text", Some(json!("x"))),
            ("says.-1.text", Some(json!("z"))),
            ("says.*.text", Some(json!(["x", "z"]))),
            ("says.*.txt", None),
            ("says.-4", None),
            ("says.1.text", None),
        ] {
            assert_eq!(lookup(&reply, path), found, "{path}");
        }
    }
}
