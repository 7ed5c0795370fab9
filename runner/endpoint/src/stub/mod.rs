//! A model that answers from a file.
//!
//! Which reply comes next depends only on the conversation that is sent, so episodes get the same
//! replies in any order and at any concurrency.

mod script;
mod server;
mod vectors;

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use http::header::RETRY_AFTER;
use http::{HeaderMap, HeaderValue};
use sealbench_record::{Usage, speaker};
use serde_json::{Value, json};

use crate::provider::Api;
use crate::wire::chat::text_of;
use crate::wire::list;
use crate::{Failure, Request, estimate_tokens};
use script::{Script, Step};
pub use server::serve;
use vectors::Vectors;

/// Where a completion has the fields of a stub that stands in for an app.
pub(crate) const FIELDS: &str = "fields";
const QUOTED_BYTES: usize = 120;

#[derive(Default)]
pub struct Stub {
    by_prompt: HashMap<String, Script>,
    /// For conversations that no prompt matches.
    fallback: Script,
    vectors: Vectors,
    largest_usage: Usage,
    /// How often each request has met a scripted failure.
    failures_met: Mutex<HashMap<blake3::Hash, usize>>,
}

struct Response {
    status: u16,
    headers: HeaderMap,
    body: Value,
}

impl Stub {
    pub(crate) fn largest_usage(&self) -> Usage {
        self.largest_usage
    }

    pub(crate) async fn post(&self, request: &Request) -> Result<Value, Failure> {
        let body = serde_json::from_str(request.body.get()).map_err(Failure::malformed)?;
        match self.answer(request.api, &body).await {
            Response { status: 200, body, .. } => Ok(body),
            Response { status, headers, body } => {
                Err(Failure::from_status(status, &headers, &body.to_string()))
            }
        }
    }

    async fn answer(&self, api: Api, request: &Value) -> Response {
        let found = match api {
            Api::Embeddings => self.vectors.embed(request),
            Api::Rerank => self.vectors.rerank(request),
            Api::Chat | Api::Responses | Api::Messages => return self.chat(request).await,
        };
        found.map_or_else(|lack| Response::error(400, &lack, None), Response::ok)
    }

    async fn chat(&self, request: &Value) -> Response {
        // A raw prompt is answered like a conversation of one message.
        let raw = request
            .get("prompt")
            .map(|prompt| json!([{ "role": speaker::USER, "content": prompt }]));
        let messages = list(raw.as_ref().unwrap_or(&request["messages"]));
        let Some(steps) = self.turn_for(messages) else {
            let last = messages.iter().rev().find_map(prompt_of).unwrap_or_default();
            let lack = format!("the stub has no answer for {}", quoted(&last));
            return Response::error(400, &lack, None);
        };
        let step = match steps {
            [only] => only,
            _ => {
                let mut met = self.failures_met.lock().unwrap_or_else(PoisonError::into_inner);
                let tries = met.entry(blake3::hash(request.to_string().as_bytes())).or_default();
                *tries += 1;
                &steps[steps.len().min(*tries) - 1]
            }
        };
        if !step.delay.is_zero() {
            tokio::time::sleep(step.delay).await;
        }
        match step.status {
            Some(status) => {
                let message = step.error.as_deref().unwrap_or("a scripted failure");
                Response::error(status, message, step.retry_after)
            }
            None => Response::ok(completion(step, request, messages)),
        }
    }

    /// The latest user message whose script has a turn this far into the conversation decides.
    fn turn_for(&self, messages: &[Value]) -> Option<&[Step]> {
        let mut replies = 0;
        for message in messages.iter().rev() {
            let script = prompt_of(message).and_then(|prompt| self.by_prompt.get(&prompt));
            if let Some(turn) = script.and_then(|script| script.turn(replies)) {
                return Some(turn);
            }
            replies += usize::from(message["role"] == speaker::ASSISTANT);
        }
        self.fallback.turn(replies)
    }
}

impl Response {
    fn ok(body: Value) -> Self {
        Self { status: 200, headers: HeaderMap::new(), body }
    }

    fn error(status: u16, message: &str, retry_after: Option<Duration>) -> Self {
        let seconds =
            retry_after.and_then(|wait| HeaderValue::try_from(wait.as_secs_f64().to_string()).ok());
        let headers = seconds.map(|seconds| (RETRY_AFTER, seconds)).into_iter().collect();
        Self { status, headers, body: json!({ "error": { "message": message } }) }
    }
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", &text[..text.floor_char_boundary(QUOTED_BYTES)])
}

fn prompt_of(message: &Value) -> Option<String> {
    let text = (message["role"] == speaker::USER).then(|| text_of(&message["content"]))??;
    Some(script::prompt_key(&text))
}

fn completion(step: &Step, request: &Value, messages: &[Value]) -> Value {
    let sent = messages.iter().filter_map(|message| text_of(&message["content"]));
    let input =
        step.usage.map_or_else(|| sent.map(|t| estimate_tokens(t.len())).sum(), |u| u.input);

    let whole = step.output_tokens();
    let cap = request["max_completion_tokens"].as_u64().or(request["max_tokens"].as_u64());
    let output = cap.map_or(whole, |cap| cap.min(whole));
    let mut message = json!({ "role": speaker::ASSISTANT, "content": step.reply });
    let mut finish = "stop";
    if output < whole {
        let reply = step.reply.as_deref().unwrap_or_default();
        let kept = (reply.len() as f64 * output as f64 / whole as f64) as usize;
        message["content"] = json!(reply[..reply.floor_char_boundary(kept)]);
        finish = "length";
    } else if !step.tool_calls.is_empty() {
        let calls = step.tool_calls.iter().enumerate().map(|(index, call)| {
            let function = json!({ "name": call.name, "arguments": call.arguments_text() });
            let id = format!("stub_{}_{index}", messages.len());
            json!({ "id": id, "type": "function", "function": function })
        });
        message["tool_calls"] = calls.collect();
        finish = "tool_calls";
    }
    if let Some(reasoning) = &step.reasoning {
        message["reasoning_content"] = json!(reasoning);
    }
    let finish = step.finish_reason.as_deref().unwrap_or(finish);
    let total = input.saturating_add(output);
    json!({
        "id": "chatcmpl-stub",
        "object": "chat.completion",
        "created": 0,
        FIELDS: step.fields,
        "model": request["model"],
        "choices": [{ "index": 0, "text": request.get("prompt").and(message.get("content")), "message": message, "finish_reason": finish }],
        "usage": { "prompt_tokens": input, "completion_tokens": output, "total_tokens": total },
    })
}
