//! What a source says about a reply beside its content.

use sealbench_record::{Answer, Finish, Usage, Usd, as_text};
use serde_json::{Map, Value};

use crate::cell::unquoted;

/// Takes `usage`, `model`, `ms` and the reason why it ended out of an assistant's message.
pub fn take_answer(message: &mut Map<String, Value>) -> Answer {
    let finish = |reason: &Value| {
        Some(match reason.as_str()? {
            "length" | "max_tokens" | "model_length" | "model_context_window_exceeded" => {
                Finish::Length
            }
            "content_filter" | "refusal" => Finish::Filtered,
            _ => Finish::Stop,
        })
    };
    let finish = take(message, "finish_reason", finish).or(take(message, "stop_reason", finish));
    let ms = take(message, "ms", |ms| as_text(ms)?.parse::<f64>().ok().filter(|ms| *ms >= 0.0));
    let usage = take(message, "usage", |usage| {
        let usage = unquoted(usage.clone(), "usage").ok()?;
        let dollars = usage["total_cost"].as_f64().or(usage["cost"].as_f64());
        Some((read_usage(&usage)?, dollars.and_then(Usd::from_dollars)))
    });
    Answer {
        usage: usage.map(|(usage, _)| usage),
        usd: usage.and_then(|(_, usd)| usd),
        served_by: take(message, "model", |name| name.as_str().map(String::from)),
        untimed: ms.is_none(),
        ..Answer::new(finish.unwrap_or(Finish::Stop), ms.unwrap_or(0.0).round() as u64)
    }
}

/// What is not understood stays, and ends up among the record's fields.
fn take<T>(
    message: &mut Map<String, Value>,
    key: &str,
    read: impl Fn(&Value) -> Option<T>,
) -> Option<T> {
    read(message.get(key)?).inspect(|_| _ = message.shift_remove(key))
}

/// As OpenAI, Anthropic or Inspect counts.
fn read_usage(usage: &Value) -> Option<Usage> {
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
