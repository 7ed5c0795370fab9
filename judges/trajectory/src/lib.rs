//! The `trajectory` judge: the subject's tool calls, and the state that the scenario recorded.

mod expected;
#[cfg(test)]
mod tests;

use schemars::JsonSchema;
use sealbench_checks::{Checklist, Reader, fields, naming_problem};
use sealbench_plugin::model::ToolCall;
use sealbench_plugin::{Check, Episode, Finding, Item, Judge, Result, Value, Verdict, json};
use serde::Deserialize;

use expected::Expected;

#[derive(Deserialize, JsonSchema)]
struct Settings {
    #[serde(flatten)]
    expected: Expected,
    /// The item's field that holds more expectations: a table of these keys, or a list of calls.
    from: Option<String>,
}

impl Settings {
    /// What the item expects beyond the settings.
    fn expected_by(&self, item: &Item) -> Result<Option<Expected>, Finding> {
        let Some(field) = &self.from else { return Ok(None) };
        let written = fields::lookup(field, item).ok_or_else(|| {
            Finding::problem(format!("`from` names `{field}`, which this item does not have"))
                .hint("add the field, or correct `from`")
        })?;
        self.read(written).map(Some).map_err(|finding| finding.within(&format!("`{field}`")))
    }

    fn read(&self, written: Value) -> Result<Expected, Finding> {
        // A CSV cell is text.
        let spelled = written.as_str().and_then(|text| serde_json::from_str(text).ok());
        let mut expected: Expected = match spelled.unwrap_or(written) {
            calls @ Value::Array(_) => Reader::default().read(&json!({ "calls": calls })),
            table @ Value::Object(_) => Reader::default().read(&table),
            _ => Err(Finding::problem("it is neither a table nor a list of calls")
                .hint("write it like { calls = [\"search\"] }")),
        }?;
        let idle_order = expected.calls.idle_order();
        expected.calls.order = expected.calls.order.or(self.expected.calls.order);
        idle_order.or_else(|| expected.problems().into_iter().next()).map_or(Ok(expected), Err)
    }

    fn checks(
        &self,
        of_item: Option<&Expected>,
        made: &[&ToolCall],
        state: Option<&Value>,
    ) -> Vec<Check> {
        let mut list = Checklist::default();
        for expected in [&self.expected].into_iter().chain(of_item) {
            expected.check(made, state, &mut list);
        }
        list.checks
    }

    /// Whether there are checks, and whether their names can be told apart.
    fn plan_problem(
        &self,
        of_item: Option<&Expected>,
        finding: fn(String) -> Finding,
    ) -> Option<Finding> {
        let planned = self.checks(of_item, &[], None);
        if planned.is_empty() {
            let hint = "give it `calls`, `call_counts`, `never_calls` or `state`";
            return Some(finding("`trajectory` has nothing to check".into()).hint(hint));
        }
        naming_problem(&planned, finding)
    }
}

struct Trajectory;

impl Judge for Trajectory {
    type Settings = Settings;

    fn judge(settings: &Settings, episode: &Episode) -> Result<Verdict> {
        // A template may have come out empty.
        if let Some(problem) = settings.expected.problems().into_iter().next() {
            return Err(problem.into());
        }
        let of_item = settings.expected_by(&episode.item)?;
        let calling = || episode.replies().filter(|reply| !reply.tool_calls.is_empty());
        let made = Vec::from_iter(calling().flat_map(|reply| &reply.tool_calls));
        let verdict =
            Verdict::all(settings.checks(of_item.as_ref(), &made, episode.state.as_ref()));
        Ok(calling().fold(verdict, |verdict, reply| verdict.citing(reply.number)))
    }

    fn check_settings(settings: &Settings) -> Vec<Finding> {
        let mut findings = settings.expected.problems();
        if findings.is_empty() && settings.from.is_none() {
            let of_plan =
                || settings.plan_problem(None, |message| Finding::setting("use", message));
            findings.extend(settings.expected.calls.idle_order().or_else(of_plan));
        }
        findings
    }

    fn check_item(settings: &Settings, item: &Item) -> Option<Finding> {
        match settings.expected_by(item) {
            Ok(of_item) => settings.plan_problem(Some(&of_item?), Finding::problem),
            Err(finding) => Some(finding),
        }
    }
}

sealbench_plugin::export_judge!(Trajectory, name = "trajectory");
