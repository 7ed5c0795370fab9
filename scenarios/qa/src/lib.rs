//! The `qa` scenario: one question, one reply.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use sealbench_conversation::PROMPT;
use sealbench_plugin::model::{Message, Request, SUBJECT};
use sealbench_plugin::{Finding, Item, Result, Scenario, Template, Value, json};
use serde::Deserialize;

#[derive(Deserialize, JsonSchema)]
struct Settings {
    /// The question. Default: the item's `input` field.
    prompt: Option<Template>,
    /// A system message.
    system: Option<Template>,
    /// Few-shot examples, sent as earlier turns.
    #[serde(default)]
    examples: Vec<Example>,
    /// The item's image fields to send with the question.
    #[serde(default)]
    images: Vec<String>,
    /// A JSON Schema that the reply must follow.
    schema: Option<BTreeMap<String, Value>>,
    /// Records each token's log probability, with this many alternatives.
    #[schemars(range(max = 20))]
    logprobs: Option<u8>,
    /// Sends the prompt alone, to be completed with no chat template.
    #[serde(default)]
    raw: bool,
}

#[derive(Deserialize, JsonSchema)]
struct Example {
    prompt: String,
    reply: String,
}

struct Qa;

impl Scenario for Qa {
    type Settings = Settings;
    const CALLS_ONCE: bool = true;

    fn play(settings: &Settings, item: &Item) -> Result<String> {
        let question = PROMPT.text(settings.prompt.as_deref(), item)?;
        let system = settings.system.as_deref().filter(|text| !text.is_empty());
        let mut messages = Vec::from_iter(system.map(Message::system));
        for example in &settings.examples {
            messages.extend([Message::user(&example.prompt), Message::assistant(&example.reply)]);
        }
        let images = settings.images.iter().flat_map(|field| item.images(field));
        messages.push(Message::user(&question).images(images));
        let request = Request {
            raw: settings.raw,
            schema: settings.schema.as_ref().map(|schema| json!(schema).to_string()),
            logprobs: settings.logprobs,
            ..Request::new(SUBJECT, messages)
        };
        Ok(request.send()?.text)
    }

    fn check_settings(settings: &Settings) -> Vec<Finding> {
        let is_chat = settings.system.is_some()
            || !settings.examples.is_empty()
            || !settings.images.is_empty()
            || settings.schema.is_some();
        let message = "a raw prompt cannot have `system`, `examples`, `images` or `schema`";
        let finding = || Finding::setting("raw", message).hint("write all of the text in `prompt`");
        Vec::from_iter((settings.raw && is_chat).then(finding))
    }

    fn check_item(settings: &Settings, item: &Item) -> Option<Finding> {
        if let Some(field) = settings.images.iter().find(|field| !item.fields.contains_key(*field))
        {
            let hint = "name a field that is listed in `images` under [dataset] or the case";
            return Some(Finding::problem(format!("there is no image field `{field}`")).hint(hint));
        }
        PROMPT.text(settings.prompt.as_deref(), item).err()
    }
}

sealbench_plugin::export_scenario!(Qa, name = "qa");
