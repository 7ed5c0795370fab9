//! Anthropic's Messages.

use sealbench_record::{FaultKind, Finish, Record, Usage, speaker};
use serde_json::{Map, Value, json};

use super::{CallIds, Chat, Completion, Fixed, append, echoed, list, put, take};
use crate::Failure;

const THINKING_BLOCKS: &str = "thinking_blocks";
const LEAST_THINKING_TOKENS: u32 = 1024;

pub fn request(chat: &Chat, fixed: &Fixed) -> (&'static str, Value) {
    let (mut ids, mut system, mut messages) = (CallIds::default(), Vec::new(), Vec::<Value>::new());
    for record in &chat.messages {
        let role = match &*record.message.speaker {
            speaker::SYSTEM => {
                system.push(&*record.message.text);
                continue;
            }
            speaker::ASSISTANT => speaker::ASSISTANT,
            _ => speaker::USER,
        };
        // The results of parallel calls must share one message, and none may be empty.
        let content = blocks(chat, record, &mut ids);
        match messages.last_mut().filter(|last| last["role"] == role) {
            Some(last) => _ = append(&mut last["content"], content.into()),
            None if content.is_empty() => {}
            None => messages.push(json!({ "role": role, "content": content })),
        }
    }
    let (sampling, mut body) = (&fixed.sampling, json!({ "messages": messages }));
    put(&mut body, "system", (!system.is_empty()).then(|| system.join("\n\n")));
    put(&mut body, "max_tokens", chat.max_output_tokens);
    put(&mut body, "stop_sequences", sampling.stop.clone());
    let tools = chat.tools.iter();
    let tools = tools.map(|tool| json!({ "name": tool.name, "description": tool.description, "input_schema": tool.parameters }));
    put(&mut body, "tools", (!chat.tools.is_empty()).then(|| Value::from_iter(tools)));
    // The budget must stay below the output cap, which an episode's limit may have shrunk.
    let budget = sampling
        .reasoning_tokens
        .zip(chat.max_output_tokens)
        .map(|(budget, cap)| budget.min(cap - 1));
    if let Some(budget) = budget.filter(|budget| *budget >= LEAST_THINKING_TOKENS) {
        body["thinking"] = json!({ "type": "enabled", "budget_tokens": budget });
    }
    if let Some(effort) = &sampling.reasoning_effort {
        body["output_config"]["effort"] = json!(effort);
        put(&mut body, "thinking", budget.is_none().then(|| json!({ "type": "adaptive" })));
    }
    if let Some(schema) = &chat.options.schema {
        body["output_config"]["format"] = json!({ "type": "json_schema", "schema": schema });
    }
    ("/messages", body)
}

fn blocks<'a>(chat: &Chat, record: &'a Record, ids: &mut CallIds<'a>) -> Vec<Value> {
    let text = &record.message.text;
    if let Some(id) = ids.answered_by(record) {
        return vec![json!({ "type": "tool_result", "tool_use_id": id, "content": text })];
    }
    let mut blocks = echoed(record, THINKING_BLOCKS).to_vec();
    blocks.extend(chat.images_of(record).map(|(media_type, data)| {
        json!({ "type": "image", "source": { "type": "base64", "media_type": media_type, "data": data } })
    }));
    blocks.extend((!text.is_empty()).then(|| json!({ "type": "text", "text": text })));
    blocks.extend(ids.calls(record).into_iter().map(|call| {
        let input: Value = serde_json::from_str(call.arguments).unwrap_or_default();
        json!({ "type": "tool_use", "id": call.id, "name": call.name, "input": input })
    }));
    blocks
}

pub fn fold(reply: &mut Value, mut event: Value) -> bool {
    if reply.is_null() {
        *reply = json!({ "content": [], "usage": {} });
    }
    let counts = match event["type"].as_str() {
        Some("message_start") => {
            reply["model"] = take(&mut event, "/message/model");
            // The output is counted only at the end, and a stream without that has no usage.
            take(&mut event, "/message/usage/output_tokens");
            take(&mut event, "/message/usage")
        }
        Some("message_delta") => {
            put(reply, "stop_reason", event["delta"]["stop_reason"].as_str());
            take(&mut event, "/usage")
        }
        Some("content_block_start") if event["content_block"].is_object() => {
            append(&mut reply["content"], json!([event["content_block"]]));
            return false;
        }
        Some("content_block_delta") => {
            let at =
                event["index"].as_u64().and_then(|index| reply["content"].get_mut(index as usize));
            let (Some(block), Value::Object(delta)) = (at, take(&mut event, "/delta")) else {
                return false;
            };
            let pieces = delta.into_iter().filter(|(field, _)| field != "type");
            return pieces.fold(false, |has_output, (field, piece)| {
                append(&mut block[field], piece) | has_output
            });
        }
        _ => return false,
    };
    // The counts are running totals, not increments.
    for (name, count) in
        counts.as_object().into_iter().flatten().filter(|(_, count)| !count.is_null())
    {
        reply["usage"][name] = count.clone();
    }
    false
}

pub fn parse(reply: &Value) -> Result<Completion, Failure> {
    let finish = match reply["stop_reason"].as_str() {
        _ if !reply["content"].is_array() => return Err(Failure::malformed(reply)),
        Some("max_tokens" | "model_context_window_exceeded") => Finish::Length,
        Some("refusal") => Finish::Filtered,
        Some(reason @ "pause_turn") => return Err(Failure::ended(FaultKind::Rejected, reason)),
        Some(reason @ "schema_enforcement_failed") => {
            return Err(Failure::ended(FaultKind::Server, reason));
        }
        _ => Finish::Stop,
    };
    let mut completion = Completion::new(finish);
    for block in list(&reply["content"]) {
        match block["type"].as_str() {
            Some("text") => {
                completion.record.message.text += block["text"].as_str().unwrap_or_default()
            }
            Some("tool_use") => {
                // A stream gives the input as text, which is spelt as it would have come at once.
                let streamed = block["partial_json"]
                    .as_str()
                    .map(|text| serde_json::from_str(text).unwrap_or(json!(text)));
                let kept = Map::from_iter(block.get("id").map(|id| ("id".into(), id.clone())));
                completion.add_tool_call(
                    &block["name"],
                    streamed.as_ref().unwrap_or(&block["input"]),
                    kept,
                );
            }
            Some("thinking" | "redacted_thinking") => {
                completion.add_reasoning(&block["thinking"]);
                append(
                    completion.echo().message.entry(THINKING_BLOCKS).or_insert(Value::Null),
                    json!([block]),
                );
            }
            _ => {}
        }
    }
    Ok(completion)
}

pub fn usage(usage: &Value) -> Option<Usage> {
    let cached = usage["cache_read_input_tokens"].as_u64();
    let cache_written = usage["cache_creation_input_tokens"].as_u64();
    let fresh = usage["input_tokens"].as_u64()?;
    let input = [cached, cache_written].into_iter().flatten().fold(fresh, u64::saturating_add);
    Some(Usage {
        input,
        output: usage["output_tokens"].as_u64()?,
        cached,
        cache_written,
        reasoning: None,
    })
}
