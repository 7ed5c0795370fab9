//! The lines of a stub file.

use std::time::Duration;

use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};

use super::{Stub, Vectors};
use crate::{SetupProblem, estimate_tokens};

const KEYS: [&str; 12] = [
    "prompt",
    "reply",
    "reasoning",
    "tool_calls",
    "fields",
    "finish_reason",
    "usage",
    "delay",
    "status",
    "error",
    "retry_after",
    "repeat",
];

#[derive(Deserialize)]
pub struct Step {
    pub reply: Option<String>,
    pub reasoning: Option<String>,
    #[serde(default)]
    pub tool_calls: Vec<ScriptedCall>,
    pub fields: Option<Map<String, Value>>,
    pub finish_reason: Option<String>,
    pub usage: Option<ScriptedUsage>,
    #[serde(default, deserialize_with = "duration")]
    pub delay: Duration,
    pub status: Option<u16>,
    pub error: Option<String>,
    #[serde(default, deserialize_with = "duration")]
    pub retry_after: Option<Duration>,
    #[serde(default)]
    repeat: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ScriptedCall {
    pub name: String,
    #[serde(default)]
    arguments: Value,
}

#[derive(Deserialize, Clone, Copy)]
#[serde(deny_unknown_fields)]
pub struct ScriptedUsage {
    pub input: u64,
    pub output: u64,
}

fn duration<'de, D: Deserializer<'de>, T: From<Duration>>(from: D) -> Result<T, D::Error> {
    let text = String::deserialize(from)?;
    humantime::parse_duration(&text).map(T::from).map_err(D::Error::custom)
}

impl ScriptedCall {
    /// A string is sent as it is, so that a script can play a model that writes broken JSON.
    pub fn arguments_text(&self) -> String {
        match &self.arguments {
            Value::String(text) => text.clone(),
            Value::Null => "{}".into(),
            other => other.to_string(),
        }
    }
}

impl Step {
    pub fn output_tokens(&self) -> u64 {
        let texts = [&self.reply, &self.reasoning].into_iter().flatten().map(String::len);
        let calls =
            self.tool_calls.iter().map(|call| call.name.len() + call.arguments_text().len());
        self.usage.map_or_else(|| estimate_tokens(texts.chain(calls).sum()), |usage| usage.output)
    }
}

/// The steps of one prompt, in the file's order.
#[derive(Default)]
pub struct Script(Vec<Step>);

impl Script {
    /// The steps for the turn after `replies` replies: any failures, then the reply.
    pub fn turn(&self, replies: usize) -> Option<&[Step]> {
        let turns = self.0.split_inclusive(|step| step.status.is_none()).enumerate();
        let mut due =
            turns.filter(|(index, turn)| *index == replies || turn.iter().any(|s| s.repeat));
        due.next().filter(|(index, _)| *index <= replies).map(|(_, turn)| turn)
    }
}

/// Prompts match whatever their line ends and outer white space.
pub fn prompt_key(prompt: &str) -> String {
    prompt.trim().replace("\r\n", "\n")
}

impl Stub {
    /// Adds one line of a stub file.
    pub fn add(&mut self, mut line: Map<String, Value>) -> Result<(), SetupProblem> {
        if Vectors::is_meant_by(&line) {
            return self.vectors.add(line);
        }
        let problem = |message: String, hint: &str| Err(SetupProblem::new(message, hint));
        let all_keys = || format!("a line's keys are: {}", KEYS.join(", "));
        // Recorded replies bring columns of their own, so only a likely slip is refused there.
        for key in line.keys().filter(|key| !KEYS.contains(&key.as_str())) {
            let meant =
                KEYS.iter().find(|known| strsim::osa_distance(&key.to_lowercase(), known) <= 1);
            if meant.is_some() || !line.contains_key("prompt") {
                let hint = meant.map_or_else(all_keys, |meant| format!("did you mean `{meant}`?"));
                return problem(format!("unknown key `{key}`"), &hint);
            }
        }
        if !["reply", "tool_calls", "status"].iter().any(|key| line.contains_key(*key)) {
            return problem(
                "this line has no `reply`, `tool_calls` or `status`".into(),
                &all_keys(),
            );
        }
        let prompt = match line.remove("prompt") {
            None => None,
            Some(Value::String(prompt)) => Some(prompt_key(&prompt)),
            Some(_) => return problem("`prompt` is not text".into(), "put it in double quotes"),
        };
        let step: Step = match serde_path_to_error::deserialize(Value::Object(line)) {
            Ok(step) => step,
            Err(error) => {
                let message = format!("`{}`: {}", error.path(), error.inner());
                return problem(message, "texts and times go in double quotes, such as \"2s\"");
            }
        };
        if step.status.is_some_and(|status| !(400..600).contains(&status)) {
            return problem(
                "`status` is not an HTTP error".into(),
                "use 400 to 599, or leave it out",
            );
        }
        let largest = &mut self.largest_usage;
        largest.input = largest.input.max(step.usage.map_or(0, |usage| usage.input));
        largest.output = largest.output.max(step.output_tokens());
        let script =
            prompt.map_or(&mut self.fallback, |key| self.by_prompt.entry(key).or_default());
        // Most scripts are one recorded reply, and a vector would leave room for four.
        script.0.reserve_exact(usize::from(script.0.is_empty()));
        script.0.push(step);
        Ok(())
    }
}
