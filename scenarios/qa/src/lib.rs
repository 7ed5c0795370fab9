//! The `qa` scenario: one question, one reply.

use schemars::JsonSchema;
use sealbench_plugin::model::{self, Message, SUBJECT};
use sealbench_plugin::{Error, Finding, Item, Result, Scenario, Template};
use serde::Deserialize;

const DEFAULT_FIELD: &str = "input";

#[derive(Deserialize, JsonSchema)]
struct Settings {
    /// The question. Default: the item's `input` field.
    prompt: Option<Template>,
    /// A system message.
    system: Option<Template>,
    /// Few-shot examples, sent as earlier turns.
    #[serde(default)]
    examples: Vec<Example>,
}

#[derive(Deserialize, JsonSchema)]
struct Example {
    prompt: String,
    reply: String,
}

impl Settings {
    fn question(&self, item: &Item) -> Option<String> {
        let number = || Some(item.fields.get(DEFAULT_FIELD)?.as_number()?.to_string());
        let text = self.prompt.as_deref().or_else(|| item.text(DEFAULT_FIELD));
        text.map(String::from).or_else(number).filter(|text| !text.trim().is_empty())
    }
}

struct Qa;

impl Scenario for Qa {
    type Settings = Settings;

    fn play(settings: &Settings, item: &Item) -> Result<String> {
        let question = settings.question(item).ok_or_else(|| Error::new("the prompt is empty"))?;
        let system = settings.system.as_deref().filter(|text| !text.is_empty());
        let mut messages = Vec::from_iter(system.map(Message::system));
        for example in &settings.examples {
            messages.extend([Message::user(&example.prompt), Message::assistant(&example.reply)]);
        }
        messages.push(Message::user(&question));
        Ok(model::chat(SUBJECT, messages)?.text)
    }

    fn check_item(settings: &Settings, item: &Item) -> Option<Finding> {
        if settings.question(item).is_some() {
            return None;
        }
        let fields = Vec::from_iter(item.fields.keys().map(String::as_str)).join(", ");
        let message = format!("there is no `prompt`, and no text in a field `{DEFAULT_FIELD}`");
        Some(Finding::problem(message).hint(format!(
            "set prompt = \"{{{{ FIELD }}}}\" under [scenario]; the item's fields are: {fields}"
        )))
    }
}

sealbench_plugin::export_scenario!(Qa, name = "qa");
