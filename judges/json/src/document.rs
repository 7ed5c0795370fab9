//! Reads the output as JSON.

use sealbench_plugin::Value;
use sealbench_plugin::text::quoted;

pub const CHECK: &str = "valid";

/// The error is the reason for failing the output.
pub fn parse(output: &str, allow_fence: bool) -> Result<Value, String> {
    let output = output.trim();
    let text = match fenced(output) {
        Some(inside) if allow_fence => inside,
        Some(_) => {
            return Err("expected JSON, got a Markdown code fence (see `allow_fence`)".into());
        }
        None => output,
    };
    serde_json::from_str(text)
        .map_err(|error| format!("expected JSON, got {}: {error}", quoted(text)))
}

/// What the fence holds, if the output is nothing else and it is marked `json` or not at all.
fn fenced(output: &str) -> Option<&str> {
    let (opening, rest) = output.split_once('\n')?;
    let language = opening.trim_start_matches('`');
    let fence = &opening[..opening.len() - language.len()];
    let is_json = ["", "json"].iter().any(|known| language.trim().eq_ignore_ascii_case(known));
    rest.strip_suffix(fence).filter(|_| fence.len() >= 3 && is_json)
}
