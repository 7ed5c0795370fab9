//! The `agent` scenario: one task, and the tool calls that the subject makes for it.

#[cfg(test)]
mod tests;

use schemars::JsonSchema;
use sealbench_conversation::{PROMPT, Setup};
use sealbench_plugin::{Finding, Item, Result, Scenario, Template};
use serde::Deserialize;

#[derive(Deserialize, JsonSchema)]
struct Settings {
    /// The task. Default: the item's `input` field.
    prompt: Option<Template>,
    #[serde(flatten)]
    setup: Setup,
}

struct Agent;

impl Scenario for Agent {
    type Settings = Settings;

    fn play(settings: &Settings, item: &Item) -> Result<String> {
        let task = PROMPT.text(settings.prompt.as_deref(), item)?;
        Ok(settings.setup.begin().say(&task)?.text)
    }

    fn check_settings(settings: &Settings) -> Vec<Finding> {
        settings.setup.problems()
    }

    fn check_item(settings: &Settings, item: &Item) -> Option<Finding> {
        PROMPT.text(settings.prompt.as_deref(), item).err()
    }
}

sealbench_plugin::export_scenario!(Agent, name = "agent");
