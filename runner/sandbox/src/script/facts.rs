//! What a script is told, with keys in its language's habit.

use sealbench_package::Language;
use serde_json::{Value, json};

use crate::bindings::{Episode, model, types};

/// For JSON that the host itself wrote.
pub fn parse(json: &str) -> Value {
    serde_json::from_str(json).expect("the host writes valid JSON")
}

pub fn item(item: &types::Item) -> Value {
    let mut facts = json!({ "id": item.id });
    facts["item"] = parse(&item.fields);
    if let Some(target) = &item.target {
        facts["target"] = parse(target);
    }
    facts
}

pub fn played(of: &types::Item, settings: &str, seed: [u8; 32], language: Language) -> Value {
    let mut facts = item(of);
    facts["settings"] = parse(settings);
    // JavaScript draws each number from the host. Python has a generator of its own.
    if let (Language::Python, Some(seed)) = (language, seed.first_chunk()) {
        facts["seed"] = u64::from_le_bytes(*seed).into();
    }
    facts
}

pub fn judged(episode: &Episode, settings: &str, seed: [u8; 32], language: Language) -> Value {
    let mut facts = played(&episode.item, settings, seed, language);
    let record = |entry: &types::Entry| {
        let mut record =
            said(entry.number, &entry.text, &entry.tool_calls, &entry.logprobs, language);
        record["fields"] = fields(&entry.fields);
        record["turn"] = entry.turn.into();
        record["speaker"] = json!(entry.speaker);
        record["model"] = json!(entry.model);
        record[language.pick("toolCallId", "tool_call_id")] = json!(entry.tool_call_id);
        record[language.pick("perceivedBy", "perceived_by")] = json!(entry.perceived_by);
        record
    };
    let usage = &episode.usage;
    facts["target"] = facts["target"].take();
    facts["output"] = json!(episode.output);
    facts["transcript"] = episode.transcript.iter().map(record).collect();
    facts[language.pick("stoppedBy", "stopped_by")] = episode.stopped_by.map(limit).into();
    facts["state"] = episode.state.as_deref().map(parse).into();
    facts["ending"] = json!(episode.ending);
    facts["usage"] = json!({
        "calls": usage.calls,
        language.pick("inputTokens", "input_tokens"): usage.input_tokens,
        language.pick("outputTokens", "output_tokens"): usage.output_tokens,
        "usd": usage.usd,
        "milliseconds": usage.milliseconds,
    });
    facts
}

pub fn reply(reply: &model::Reply, language: Language) -> Value {
    let mut facts = said(reply.number, &reply.text, &reply.tool_calls, &reply.logprobs, language);
    facts[language.pick("cutOff", "cut_off")] = reply.cut_off.into();
    facts["fields"] = fields(&reply.fields);
    facts["tokens"] = reply.tokens.into();
    facts
}

fn fields(json: &Option<String>) -> Value {
    json.as_deref().map_or(json!({}), parse)
}

fn said(
    number: u32,
    text: &str,
    calls: &[types::ToolCall],
    logprobs: &[types::TokenLogprob],
    language: Language,
) -> Value {
    let call = |call: &types::ToolCall| json!({ "id": call.id, "name": call.name, "arguments": call.arguments });
    let logprob = |of: &types::TokenLogprob| json!({ "token": of.token, "logprob": of.logprob, "top": of.top });
    json!({
        "number": number,
        "text": text,
        language.pick("toolCalls", "tool_calls"): Value::from_iter(calls.iter().map(call)),
        "logprobs": Value::from_iter(logprobs.iter().map(logprob)),
    })
}

pub fn limit(limit: types::Limit) -> &'static str {
    match limit {
        types::Limit::Turns => "turns",
        types::Limit::Calls => "calls",
        types::Limit::Tokens => "tokens",
        types::Limit::Usd => "usd",
        types::Limit::Time => "time",
    }
}
