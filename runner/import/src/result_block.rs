//! Tells content blocks from a tool's own data, which may have a `type` too.

use serde_json::Value;

const OF_TEXT: [&str; 8] =
    ["type", "text", "cache_control", "citations", "annotations", "refusal", "internal", "_meta"];

/// A block has its provider's payload, and reading it as one loses nothing else.
pub fn is_result_block(value: &Value) -> bool {
    let Some(object) = value.as_object() else { return false };
    let has = |key: &str| value[key].is_string();
    let has_source = value["source"].is_object();
    match value["type"].as_str() {
        None => object.len() == 1 && has("text"),
        Some("text" | "input_text" | "output_text") => {
            has("text") && object.keys().all(|key| OF_TEXT.contains(&key.as_str()))
        }
        Some(kind @ ("image" | "audio")) => has_source || has(kind) || has("data"),
        Some(kind @ ("video" | "document")) => value["source"]["type"].is_string() || has(kind),
        Some("file") => ["file_data", "file_id"].iter().any(|key| value["file"][key].is_string()),
        Some("image_url" | "input_image" | "input_audio" | "input_file") => true,
        Some(kind) => kind.ends_with("tool_result") && has("tool_use_id"),
    }
}
