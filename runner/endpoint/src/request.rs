//! A conversation as a chat completions request.

use std::collections::{BTreeMap, HashMap};

use sealbench_record::{Record, Sampling, Tool};
use serde::Serialize;
use serde::de::IgnoredAny;
use serde_json::{Map, Value, json};

pub struct Chat<'a> {
    pub messages: Vec<&'a Record>,
    pub tools: &'a [Tool],
    pub max_output_tokens: Option<u32>,
}

#[derive(Serialize)]
pub struct Body<'a> {
    model: &'a str,
    messages: Vec<WireMessage<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<WireTool<'a>>,
    #[serde(flatten)]
    cap: BTreeMap<&'static str, u32>,
    #[serde(flatten)]
    sampling: &'a Sampling,
}

#[derive(Serialize)]
struct WireMessage<'a> {
    role: &'a str,
    content: Option<&'a str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tool_calls: Vec<Map<String, Value>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_call_id: Option<Value>,
    #[serde(flatten)]
    echo: Option<&'a Map<String, Value>>,
}

#[derive(Serialize)]
struct WireTool<'a> {
    r#type: &'static str,
    function: &'a Tool,
}

impl<'a> Body<'a> {
    pub fn new(
        chat: &Chat<'a>,
        model: &'a str,
        cap_field: &'static str,
        sampling: &'a Sampling,
    ) -> Self {
        let mut provider_ids = HashMap::new();
        Self {
            model,
            messages: chat
                .messages
                .iter()
                .map(|record| message(record, &mut provider_ids))
                .collect(),
            tools: chat
                .tools
                .iter()
                .map(|function| WireTool { r#type: "function", function })
                .collect(),
            cap: chat.max_output_tokens.map(|cap| (cap_field, cap)).into_iter().collect(),
            sampling,
        }
    }
}

fn message<'a>(record: &'a Record, provider_ids: &mut HashMap<&'a str, Value>) -> WireMessage<'a> {
    let (message, echo) = (&record.message, record.echo.as_deref());
    let mut tool_calls = Vec::new();
    for (index, call) in message.tool_calls.iter().enumerate() {
        let mut wire =
            echo.and_then(|echo| echo.tool_calls.get(index)).cloned().unwrap_or_default();
        provider_ids.insert(&call.id, wire.entry("id").or_insert(json!(call.id)).clone());
        // Servers fail a turn that echoes arguments which the output cap cut short.
        let is_json = serde_json::from_str::<IgnoredAny>(&call.arguments).is_ok();
        let arguments = if is_json { &call.arguments } else { "{}" };
        wire.insert("type".into(), json!("function"));
        wire.insert("function".into(), json!({ "name": call.name, "arguments": arguments }));
        tool_calls.push(wire);
    }
    let provider_id = |id: &str| provider_ids.get(id).cloned().unwrap_or_else(|| json!(id));
    WireMessage {
        role: &message.speaker,
        content: (tool_calls.is_empty() || !message.text.is_empty()).then_some(&message.text),
        tool_calls,
        tool_call_id: message.tool_call_id.as_deref().map(provider_id),
        echo: echo.map(|echo| &echo.message),
    }
}
