//! Places in a JSON value, written as a dotted path or as a JSON pointer.

pub const HINT: &str = "write it like `items.0.name` or `/items/0/name`";

/// JSONPath, `*` and `-1` are not: they would be taken for keys, and lead nowhere.
pub fn is_valid(path: &str) -> bool {
    let is_query = ["$.", "$["].iter().any(|root| path.starts_with(root)) || path == "$";
    let is_no_key =
        |key: &str| key.is_empty() || key == "*" || key.parse::<i64>().is_ok_and(|index| index < 0);
    is_pointer(path) || !(is_query || path.contains('[') || path.split('.').any(is_no_key))
}

pub fn pointer(path: &str) -> String {
    if is_pointer(path) {
        return path.into();
    }
    path.split('.').map(|key| format!("/{}", key.replace('~', "~0").replace('/', "~1"))).collect()
}

fn is_pointer(path: &str) -> bool {
    path.is_empty() || path.starts_with('/')
}
