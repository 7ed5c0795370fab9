//! OpenAI's Responses.

use sealbench_record::{FaultKind, Finish, Record, Usage, speaker};
use serde_json::{Map, Value, json};

use super::{CallIds, Chat, Completion, Fixed, append, echoed, list, put, take};
use crate::Failure;

const REASONING_ITEMS: &str = "reasoning_items";

pub fn request(chat: &Chat, fixed: &Fixed) -> (&'static str, Value) {
    let mut ids = CallIds::default();
    let input =
        Value::from_iter(chat.messages.iter().flat_map(|record| items(chat, record, &mut ids)));
    // The conversation is kept in the journal, not by the provider.
    let mut body = json!({ "input": input, "store": false });
    put(&mut body, "max_output_tokens", chat.max_output_tokens);
    let tools = chat.tools.iter().map(|tool| {
        json!({ "type": "function", "name": tool.name, "description": tool.description, "parameters": tool.parameters, "strict": false })
    });
    put(&mut body, "tools", (!chat.tools.is_empty()).then(|| Value::from_iter(tools)));
    if let Some(schema) = &chat.options.schema {
        body["text"] = json!({ "format": { "type": "json_schema", "name": "reply", "strict": true, "schema": schema } });
    }
    if let Some(effort) = &fixed.sampling.reasoning_effort {
        body["reasoning"] = json!({ "effort": effort });
        append(&mut body["include"], json!(["reasoning.encrypted_content"]));
    }
    if let Some(top) = chat.options.logprobs {
        body["top_logprobs"] = json!(top);
        append(&mut body["include"], json!(["message.output_text.logprobs"]));
    }
    ("/responses", body)
}

fn items<'a>(chat: &Chat, record: &'a Record, ids: &mut CallIds<'a>) -> Vec<Value> {
    let said = &record.message;
    if let Some(id) = ids.answered_by(record) {
        return vec![json!({ "type": "function_call_output", "call_id": id, "output": said.text })];
    }
    let mut items = echoed(record, REASONING_ITEMS).to_vec();
    if !said.text.is_empty() || said.tool_calls.is_empty() {
        let kind = if said.speaker == speaker::ASSISTANT { "output_text" } else { "input_text" };
        let images =
            chat.image_urls(record).map(|url| json!({ "type": "input_image", "image_url": url }));
        let content = Value::from_iter(images.chain([json!({ "type": kind, "text": said.text })]));
        items.push(json!({ "type": "message", "role": said.speaker, "content": content }));
    }
    items.extend(ids.calls(record).into_iter().map(|call| {
        json!({ "type": "function_call", "call_id": call.id, "name": call.name, "arguments": call.arguments })
    }));
    items
}

/// The last event repeats the whole reply.
pub fn fold(reply: &mut Value, mut event: Value) -> bool {
    let kind = event["type"].as_str().unwrap_or_default();
    let has_output = kind.ends_with(".delta");
    if ["response.completed", "response.incomplete", "response.failed"].contains(&kind) {
        *reply = take(&mut event, "/response");
    }
    has_output
}

pub fn parse(reply: &Value) -> Result<Completion, Failure> {
    let finish = match (reply["status"].as_str(), reply["incomplete_details"]["reason"].as_str()) {
        (Some("incomplete"), Some("content_filter")) => Finish::Filtered,
        (Some("incomplete"), _) => Finish::Length,
        (Some("completed") | None, _) if reply["output"].is_array() => Finish::Stop,
        (Some("completed") | None, _) => return Err(Failure::malformed(reply)),
        (Some(other), _) => return Err(Failure::ended(FaultKind::Server, other)),
    };
    let mut completion = Completion::new(finish);
    for item in list(&reply["output"]) {
        let parts = list(&item["content"]);
        match item["type"].as_str() {
            Some("message") => {
                for part in parts {
                    completion.record.message.text +=
                        part["text"].as_str().or(part["refusal"].as_str()).unwrap_or_default();
                    completion.add_logprobs(&part["logprobs"]);
                }
            }
            Some("function_call") => {
                let kept = Map::from_iter(item.get("call_id").map(|id| ("id".into(), id.clone())));
                completion.add_tool_call(&item["name"], &item["arguments"], kept);
            }
            Some("reasoning") => {
                parts
                    .iter()
                    .chain(list(&item["summary"]))
                    .for_each(|part| completion.add_reasoning(&part["text"]));
                // Without its content the item is only an id, which the provider has not kept.
                if item["encrypted_content"].as_str().is_some_and(|content| !content.is_empty()) {
                    append(
                        completion.echo().message.entry(REASONING_ITEMS).or_insert(Value::Null),
                        json!([item]),
                    );
                }
            }
            _ => {}
        }
    }
    Ok(completion)
}

pub fn usage(usage: &Value) -> Option<Usage> {
    let details = &usage["input_tokens_details"];
    Some(Usage {
        input: usage["input_tokens"].as_u64()?,
        output: usage["output_tokens"].as_u64()?,
        cached: details["cached_tokens"].as_u64(),
        cache_written: details["cache_write_tokens"].as_u64(),
        reasoning: usage["output_tokens_details"]["reasoning_tokens"].as_u64(),
    })
}
