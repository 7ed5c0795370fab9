//! OpenAI's chat completions, and its raw completions.

use sealbench_record::{FaultKind, Finish, Record, TokenLogprob, Usage};
use serde_json::{Map, Value, json};

use super::{CallIds, Chat, Completion, Fixed, append, list, put, take};
use crate::Failure;

const STREAMED_FIELDS: [&str; 5] =
    ["content", "refusal", "reasoning", "reasoning_content", "reasoning_details"];

pub fn request(chat: &Chat, fixed: &Fixed) -> (&'static str, Value) {
    let (sampling, options, mut body) = (&fixed.sampling, chat.options, json!({}));
    put(&mut body, "seed", sampling.seed);
    put(&mut body, "stop", sampling.stop.clone());
    put(&mut body, "reasoning_effort", sampling.reasoning_effort.clone());
    put(&mut body, "stream_options", fixed.stream.then(|| json!({ "include_usage": true })));
    if options.raw {
        body["prompt"] =
            String::from_iter(chat.messages.iter().map(|record| &*record.message.text)).into();
        put(&mut body, "max_tokens", chat.max_output_tokens);
        put(&mut body, "logprobs", options.logprobs.map(|top| top.max(1)));
        return ("/completions", body);
    }
    let mut ids = CallIds::default();
    body["messages"] = chat.messages.iter().map(|record| message(chat, record, &mut ids)).collect();
    put(&mut body, fixed.cap_field, chat.max_output_tokens);
    let tools = chat.tools.iter().map(|tool| json!({ "type": "function", "function": tool }));
    put(&mut body, "tools", (!chat.tools.is_empty()).then(|| Value::from_iter(tools)));
    put(&mut body, "logprobs", options.logprobs.map(|_| true));
    put(&mut body, "top_logprobs", options.logprobs.filter(|top| *top > 0));
    if let Some(schema) = &options.schema {
        let format = json!({ "name": "reply", "strict": true, "schema": schema });
        body["response_format"] = json!({ "type": "json_schema", "json_schema": format });
    }
    ("/chat/completions", body)
}

fn message<'a>(chat: &Chat, record: &'a Record, ids: &mut CallIds<'a>) -> Value {
    let said = &record.message;
    let mut message = json!({ "role": said.speaker, "content": said.text });
    if !said.images.is_empty() {
        let images = chat
            .image_urls(record)
            .map(|url| json!({ "type": "image_url", "image_url": { "url": url } }));
        message["content"] = images.chain([json!({ "type": "text", "text": said.text })]).collect();
    }
    if !said.tool_calls.is_empty() {
        put(&mut message, "content", said.text.is_empty().then_some(Value::Null));
        message["tool_calls"] = Value::from_iter(ids.calls(record).into_iter().map(|call| {
            let function = json!({ "name": call.name, "arguments": call.arguments });
            let mut wire = json!({ "id": call.id, "type": "function", "function": function });
            put(&mut wire, "extra_content", call.kept.get("extra_content").cloned());
            wire
        }));
    }
    put(&mut message, "tool_call_id", ids.answered_by(record));
    for (field, value) in record.echo.iter().flat_map(|echo| &echo.message) {
        message[field] = value.clone();
    }
    message
}

pub fn fold(reply: &mut Value, mut event: Value) -> bool {
    if reply.is_null() {
        *reply = json!({ "choices": [{ "message": {}, "logprobs": {} }] });
    }
    for field in ["model", "usage"] {
        put(
            reply,
            field,
            event.get(field).filter(|value| !value.is_null() && **value != "").cloned(),
        );
    }
    let (choice, mut part) = (&mut reply["choices"][0], take(&mut event, "/choices/0"));
    put(
        choice,
        "finish_reason",
        part["finish_reason"].as_str().filter(|reason| !reason.is_empty()),
    );
    for field in ["content", "tokens", "token_logprobs", "top_logprobs"] {
        append(&mut choice["logprobs"][field], take(&mut part, &format!("/logprobs/{field}")));
    }
    let message = &mut choice["message"];
    let mut has_output = append(&mut message["content"], take(&mut part, "/text"));
    for field in STREAMED_FIELDS {
        has_output |= append(&mut message[field], take(&mut part, &format!("/delta/{field}")));
    }
    for piece in list(&part["delta"]["tool_calls"]) {
        has_output = true;
        fold_tool_call(&mut message["tool_calls"], piece);
    }
    has_output
}

fn fold_tool_call(calls: &mut Value, piece: &Value) {
    // Gemini gives no index, or the same for all; there a new id begins a new call.
    let id = piece["id"].as_str().filter(|id| !id.is_empty());
    let is_unmarked_start =
        id.is_none() && piece["index"].is_null() && piece["function"]["name"].is_string();
    let is_same =
        |call: &Value| call["index"] == piece["index"] && id.is_none_or(|id| call["id"] == id);
    let at =
        list(calls).iter().rposition(is_same).filter(|_| !is_unmarked_start).unwrap_or_else(|| {
            append(calls, json!([{ "index": piece["index"], "id": id, "function": {} }]));
            list(calls).len() - 1
        });
    let call = &mut calls[at];
    put(call, "extra_content", piece.get("extra_content").cloned());
    put(
        &mut call["function"],
        "name",
        piece["function"]["name"].as_str().filter(|name| !name.is_empty()),
    );
    append(&mut call["function"]["arguments"], piece["function"]["arguments"].clone());
}

pub fn parse(reply: &Value) -> Result<Completion, Failure> {
    let choice = &reply["choices"][0];
    let finish = match choice["finish_reason"].as_str() {
        Some("length" | "model_length" | "model_context_window_exceeded") => Finish::Length,
        Some("content_filter") => Finish::Filtered,
        Some(reason @ ("error" | "abort" | "aborted" | "insufficient_system_resource")) => {
            return Err(Failure::ended(FaultKind::Server, reason));
        }
        None if choice.get("finish_reason").is_some() && reply["usage"].is_null() => {
            return Err(Failure::malformed(reply));
        }
        _ => Finish::Stop,
    };
    let message = &choice["message"];
    let content = [&message["content"], &message["refusal"], &choice["text"]]
        .into_iter()
        .find(|c| !c.is_null());
    let text = match content {
        None if message.is_object() || finish != Finish::Stop => Some(String::new()),
        content => content.and_then(text_of),
    };
    let mut completion = Completion::new(finish);
    completion.record.message.text = text.ok_or_else(|| Failure::malformed(reply))?;
    if let Some(reasoning) =
        ["reasoning_content", "reasoning"].map(|f| &message[f]).into_iter().find(|r| r.is_string())
    {
        completion.add_reasoning(reasoning);
    }

    let keep = |from: &Value, fields: &[&str]| -> Map<String, Value> {
        let given = fields.iter().filter(|field| !from[field].is_null() && from[field] != "");
        given.map(|field| ((*field).into(), from[field].clone())).collect()
    };
    let calls = list(&message["tool_calls"]);
    for call in calls {
        let function = &call["function"];
        completion.add_tool_call(
            &function["name"],
            &function["arguments"],
            keep(call, &["id", "extra_content"]),
        );
    }
    // DeepSeek needs its reasoning back after tool calls, and only then.
    let echoed =
        &["reasoning_details", "reasoning_content"][..if calls.is_empty() { 1 } else { 2 }];
    completion.echo().message = keep(message, echoed);
    completion.add_logprobs(&choice["logprobs"]["content"]);
    completion.record.logprobs.extend(raw_logprobs(&choice["logprobs"]));
    Ok(completion)
}

/// Content is a string, or a list of parts.
pub fn text_of(content: &Value) -> Option<String> {
    match content {
        Value::String(text) => Some(text.clone()),
        Value::Array(parts) => {
            Some(parts.iter().filter_map(|part| part["text"].as_str()).collect())
        }
        _ => None,
    }
}

/// Raw completions give three lists side by side.
fn raw_logprobs(logprobs: &Value) -> impl Iterator<Item = TokenLogprob> {
    list(&logprobs["tokens"]).iter().enumerate().filter_map(|(at, token)| {
        let top = logprobs["top_logprobs"][at].as_object().into_iter().flatten();
        let top =
            top.filter_map(|(token, logprob)| Some((token.clone(), logprob.as_f64()?))).collect();
        Some(TokenLogprob {
            token: token.as_str()?.into(),
            logprob: logprobs["token_logprobs"][at].as_f64()?,
            top,
        })
    })
}

pub fn usage(usage: &Value) -> Option<Usage> {
    let (details, completion) =
        (&usage["prompt_tokens_details"], usage["completion_tokens"].as_u64());
    let hits = usage["prompt_cache_hit_tokens"].as_u64();
    let input = usage["prompt_tokens"]
        .as_u64()
        .or_else(|| hits?.checked_add(usage["prompt_cache_miss_tokens"].as_u64()?))?;
    let reasoning = usage["completion_tokens_details"]["reasoning_tokens"].as_u64();
    // Some servers leave reasoning out of `completion_tokens`.
    let with_reasoning = match completion.zip(reasoning) {
        Some((visible, reasoning)) if reasoning > visible => {
            Some(visible.saturating_add(reasoning))
        }
        _ => completion,
    };
    let output = with_reasoning
        .max(usage["total_tokens"].as_u64().map(|total| total.saturating_sub(input)))?;
    Some(Usage {
        input,
        output,
        cached: details["cached_tokens"].as_u64().or(hits),
        cache_written: details["cache_write_tokens"].as_u64(),
        reasoning: reasoning
            .max(completion.map(|visible| output - visible).filter(|apart| *apart > 0)),
    })
}
