//! Places in a JSON value, written as a dotted path or as a JSON pointer.

pub const HINT: &str = "write it like `items.0.name` or `/items/0/name`";

/// JSONPath is not: it would be taken for keys, and lead nowhere.
pub fn is_valid(path: &str) -> bool {
    let is_query = ["$.", "$["].iter().any(|root| path.starts_with(root)) || path == "$";
    is_pointer(path) || !(is_query || path.contains('[') || path.split('.').any(str::is_empty))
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
