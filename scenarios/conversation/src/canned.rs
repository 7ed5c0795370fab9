//! Tools whose results are written in the suite.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use sealbench_checks::equality::{Text, has_subset};
use sealbench_checks::{Fault, Templated};
use sealbench_plugin::tools::Toolbox;
use sealbench_plugin::{Template, Value, json};
use serde::Deserialize;

#[derive(Deserialize, JsonSchema)]
pub struct CannedTool {
    /// The name that the model calls it by.
    #[schemars(length(min = 1))]
    name: String,
    /// What the model is told that it does.
    #[serde(default)]
    description: String,
    /// The JSON Schema of the arguments. Default: any object.
    #[schemars(with = "Option<BTreeMap<String, Value>>")]
    parameters: Option<Value>,
    /// Answers by arguments. The first that fits is given.
    #[serde(default)]
    results: Vec<Case>,
    #[serde(flatten)]
    otherwise: Answer,
}

#[derive(Deserialize, JsonSchema)]
struct Case {
    /// A table of the arguments that the call must have.
    when: Templated,
    #[serde(flatten)]
    answer: Answer,
}

#[derive(Deserialize, JsonSchema)]
struct Answer {
    /// What the tool returns: a text, or any other value as JSON.
    result: Option<Templated>,
    /// The message with which the tool fails instead.
    error: Option<Template>,
}

impl Answer {
    fn given(&self) -> usize {
        usize::from(self.result.is_some()) + usize::from(self.error.is_some())
    }
}

impl CannedTool {
    pub fn add_to<'a>(&'a self, toolbox: Toolbox<'a, ()>) -> Toolbox<'a, ()> {
        let answer = |_: &mut (), arguments: &Value| self.answer(arguments);
        let any_object = || json!({ "type": "object", "properties": {} });
        let parameters = self.parameters.clone().unwrap_or_else(any_object);
        toolbox.function(&self.name, &self.description, &parameters, answer)
    }

    fn answer(&self, arguments: &Value) -> Result<Value, String> {
        let case =
            self.results.iter().find(|case| has_subset(arguments, &case.when.0, Text::AlsoAsJson));
        let Answer { result, error } = case.map_or(&self.otherwise, |case| &case.answer);
        let message =
            || error.as_deref().unwrap_or("there is no result for these arguments").into();
        result.as_ref().map(|result| result.0.clone()).ok_or_else(message)
    }

    pub fn fault(&self, all: &[Self]) -> Option<Fault> {
        let (fault, hint) = if all.iter().filter(|tool| tool.name == self.name).count() > 1 {
            ("shares its name with another", "rename one")
        } else if self.otherwise.given() > 1 {
            ("has both `result` and `error`", "keep one")
        } else if self.otherwise.given() == 0 && self.results.is_empty() {
            ("has no answer", "give it `result`, `results` or `error`")
        } else if self.results.iter().any(|case| case.answer.given() != 1) {
            ("has `results` without exactly one answer each", "give each `result` or `error`")
        } else if self.results.iter().any(|case| !case.when.0.is_object()) {
            ("has a `when` that is not a table", "write it like { id = 7 }")
        } else {
            return None;
        };
        Some((format!("(`{}`) {fault}", self.name), hint))
    }
}
