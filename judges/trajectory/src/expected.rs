use schemars::JsonSchema;
use sealbench_checks::{Calls, Checklist, Expectation, list_problems};
use sealbench_plugin::model::ToolCall;
use sealbench_plugin::{Check, Finding, Value};
use serde::Deserialize;

/// What the settings, or an item, expect of an episode.
#[derive(Deserialize, JsonSchema)]
pub struct Expected {
    #[serde(flatten)]
    pub calls: Calls,
    /// A list of expectations of the state that the scenario recorded.
    state: Option<Vec<Expectation>>,
}

impl Expected {
    pub fn check(&self, made: &[&ToolCall], state: Option<&Value>, list: &mut Checklist) {
        self.calls.check(made, list);
        for expected in self.state.iter().flatten() {
            let check = expected.check("state", state.unwrap_or(&Value::Null));
            let check = match state {
                Some(_) => check,
                None => Check::new(check.name, false, "the scenario recorded no state"),
            };
            list.add(expected.name.as_deref(), check);
        }
    }

    pub fn problems(&self) -> Vec<Finding> {
        let mut findings = self.calls.problems();
        findings.extend(list_problems("state", self.state.as_deref(), Expectation::fault));
        findings
    }
}
