use std::time::Duration;

use schemars::JsonSchema;
use sealbench_conversation::{Setup, Source};
use sealbench_plugin::{Finding, Item, Template};
use serde::Deserialize;

use crate::ending::Ending;

const GOAL: Source = Source { setting: "goal", field: "goal" };
const MAX_TIME: Duration = Duration::from_mins(120);

#[derive(Deserialize, JsonSchema)]
pub struct Settings {
    /// What the player is after. Default: the item's `goal` field.
    goal: Option<Template>,
    /// Who the player is. Default: the player of a text game.
    pub persona: Option<Template>,
    /// The first action, which the player then does not write.
    pub opening: Option<Template>,
    /// The most turns to play: at most 30.
    #[serde(default = "number::<6>")]
    #[schemars(range(min = 1, max = 30))]
    pub turns: u32,
    /// The most tokens that the player may use, input and output together: at most 200,000.
    #[serde(default = "number::<30_000>")]
    #[schemars(range(min = 1, max = 200_000))]
    pub tokens: u32,
    /// The longest that the play may take: at most "120m".
    #[serde(default = "default_time")]
    time: String,
    /// The output cap of each of the player's calls.
    #[serde(default = "number::<160>")]
    #[schemars(range(min = 1))]
    pub reply_tokens: u32,
    /// The length to which a longer action is cut.
    #[serde(default = "number::<300>")]
    #[schemars(range(min = 1))]
    pub action_chars: u32,
    /// What the player is sent: the `latest` reply and its recent actions, or the `conversation`.
    #[serde(default)]
    pub sees: Sees,
    /// How many of its actions the player is reminded of, and may not repeat.
    #[serde(default = "number::<5>")]
    pub recent_actions: u32,
    /// What the player writes to stop.
    #[serde(default = "default_stop_mark")]
    pub stop_mark: String,
    /// The endings that pass. Default: any but `failed`.
    #[schemars(length(min = 1))]
    pub passing_endings: Option<Vec<Ending>>,
    #[serde(flatten)]
    pub subject: Setup,
}

#[derive(Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Sees {
    #[default]
    Latest,
    Conversation,
}

fn number<const N: u32>() -> u32 {
    N
}

fn default_time() -> String {
    "40m".into()
}

fn default_stop_mark() -> String {
    "[DONE]".into()
}

impl Settings {
    pub fn goal(&self, item: &Item) -> Result<String, Finding> {
        GOAL.text(self.goal.as_deref(), item)
    }

    pub fn time(&self) -> Result<Duration, Finding> {
        let message = match humantime::parse_duration(&self.time) {
            Ok(time) if !time.is_zero() && time <= MAX_TIME => return Ok(time),
            Ok(_) => "`time` must be above 0, and at most 120 minutes".into(),
            Err(error) => format!("`time` is not a length of time: {error}"),
        };
        Err(Finding::setting("time", message).hint("write it like \"90s\" or \"40m\""))
    }

    pub fn problems(&self) -> Vec<Finding> {
        let mut findings = self.subject.problems();
        findings.extend(self.time().err());
        if self.stop_mark.trim().is_empty() {
            let finding = Finding::setting("stop_mark", "`stop_mark` is empty");
            findings.push(finding.hint("write one, or leave it out"));
        }
        if self.passing_endings.iter().flatten().any(|ending| *ending == Ending::Failed) {
            let finding = Finding::setting("passing_endings", "the ending `failed` cannot pass");
            findings.push(finding.hint("take it off the list"));
        }
        findings
    }
}
