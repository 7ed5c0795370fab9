//! What a source says about a reply beside its content.

use sealbench_record::{Answer, Finish, Usage};
use serde_json::{Map, Value};

/// Takes `usage`, `model` and the reason why it ended out of an assistant's message.
pub fn take_answer(message: &mut Map<String, Value>) -> Answer {
    let mut take = |key| message.shift_remove(key).unwrap_or_default();
    let reasons = [take("finish_reason"), take("stop_reason")];
    let finish = match reasons.iter().find_map(Value::as_str) {
        Some("length" | "max_tokens" | "model_length" | "model_context_window_exceeded") => {
            Finish::Length
        }
        Some("content_filter" | "refusal") => Finish::Filtered,
        _ => Finish::Stop,
    };
    Answer {
        usage: read_usage(&take("usage")),
        served_by: take("model").as_str().map(String::from),
        untimed: true,
        ..Answer::new(finish, 0)
    }
}

/// As OpenAI, Anthropic or Inspect counts.
pub fn read_usage(usage: &Value) -> Option<Usage> {
    let count = |places: &[&str]| places.iter().find_map(|place| usage.pointer(place)?.as_u64());
    // Anthropic and Inspect leave these two out of the input, and OpenAI counts them in.
    let read = count(&["/cache_read_input_tokens", "/input_tokens_cache_read"]);
    let written = count(&["/cache_creation_input_tokens", "/input_tokens_cache_write"]);
    let input = count(&["/prompt_tokens", "/input_tokens"])?;
    let apart = [read, written].into_iter().flatten().filter(|_| usage["prompt_tokens"].is_null());
    Some(Usage {
        input: apart.fold(input, u64::saturating_add),
        output: count(&["/completion_tokens", "/output_tokens"])?,
        cached: read.or(count(&["/prompt_tokens_details/cached_tokens"])),
        cache_written: written,
        reasoning: count(&["/completion_tokens_details/reasoning_tokens", "/reasoning_tokens"]),
    })
}
