//! The fields that the program's checks read, in whatever type a table's column gave them.

use sealbench_plugin::Value;

pub const FACTS: &str = "facts";
pub const SECRETS: &str = "secrets";
pub const STORY_TIME: &str = "story_time";
const FLASHBACK: &str = "flashback";

/// With the JSON that those fields hold as text read, such as the `story_time` `"100"`.
pub fn typed(mut fields: Value) -> Value {
    for key in [FACTS, SECRETS, STORY_TIME] {
        let parsed = fields[key].as_str().and_then(|text| serde_json::from_str(text).ok());
        if let Some(value) = parsed {
            fields[key] = value;
        }
    }
    fields
}

pub fn is_flashback(fields: &Value) -> bool {
    let mark = &fields[FLASHBACK];
    let text = mark.as_str().map_or_else(|| mark.to_string(), |text| text.trim().to_lowercase());
    ["true", "t", "yes", "y"].contains(&&*text) || text.parse() == Ok(1.0)
}
