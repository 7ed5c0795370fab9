//! The values that the output must have at given paths.

use schemars::JsonSchema;
use sealbench_checks::equality::{Text, equal};
use sealbench_checks::path::{self, pointer};
use sealbench_checks::show;
use sealbench_plugin::text::quoted;
use sealbench_plugin::{Check, Finding, Item, Template, Value};
use serde::Deserialize;

#[derive(Deserialize, JsonSchema)]
pub struct Expectation {
    /// A dotted path such as `items.0.name`, or a JSON pointer. Default: the whole output.
    #[serde(default)]
    path: String,
    /// The value. Text is a template, and stays text.
    #[schemars(extend("format" = "template"))]
    equals: Option<Value>,
    /// A template that gives the value as JSON.
    equals_json: Option<Template>,
    /// Whether the value is the item's target.
    #[serde(default)]
    pub equals_target: bool,
}

/// An expectation for one item.
pub struct Expected<'a> {
    path: &'a str,
    value: Value,
    text: Text,
}

impl Expectation {
    pub fn resolve(&self, item: &Item) -> Result<Expected<'_>, Finding> {
        let value = match (&self.equals, &self.equals_json) {
            (Some(value), _) => value.clone(),
            (_, Some(json)) => parse(json)?,
            _ => item.require_target()?.clone(),
        };
        let text = if self.equals_target { Text::AlsoAsJson } else { Text::Itself };
        Ok(Expected { path: &self.path, value, text })
    }

    fn problem(&self) -> Option<Finding> {
        let given = [self.equals.is_some(), self.equals_json.is_some(), self.equals_target];
        let is_template = |text: &str| text.contains("{{") || text.contains("{%");
        let path = &self.path;

        let (fault, hint) = if given.iter().filter(|given| **given).count() != 1 {
            ("needs exactly one value", "give it `equals`, `equals_json` or `equals_target = true`")
        } else if !path::is_valid(path) {
            ("has no valid path", path::HINT)
        } else if self
            .equals
            .as_ref()
            .is_some_and(|v| !v.is_string() && is_template(&v.to_string()))
        {
            ("has a template inside a list or table", "write the whole value in `equals_json`")
        } else {
            return parse(self.equals_json.as_deref().filter(|json| !is_template(json))?).err();
        };
        Some(Finding::setting("values", format!("the entry for `{path}` {fault}")).hint(hint))
    }
}

impl Expected<'_> {
    pub fn name(&self) -> String {
        if self.path.is_empty() { "value".into() } else { format!("value at {}", self.path) }
    }

    pub fn check(&self, document: &Value) -> Check {
        let found = document.pointer(&pointer(self.path));
        let passed = found.is_some_and(|found| equal(found, &self.value, self.text));
        let place = if self.path.is_empty() { String::new() } else { format!(" at {}", self.path) };
        let reason = format!("expected {}{place}, got {}", show(Some(&self.value)), show(found));
        Check::new(self.name(), passed, reason)
    }
}

pub fn problems(all: &[Expectation]) -> Vec<Finding> {
    if all.is_empty() {
        let hint = "add an entry such as { path = \"name\", equals = \"Ada\" }, or leave it out";
        return vec![Finding::setting("values", "`values` is an empty list").hint(hint)];
    }
    let mut findings = Vec::from_iter(all.iter().filter_map(Expectation::problem));
    for (index, Expectation { path, .. }) in all.iter().enumerate() {
        if all[..index].iter().any(|earlier| pointer(&earlier.path) == pointer(path)) {
            let message = format!("`values` has two entries for `{path}`");
            findings.push(Finding::setting("values", message).hint("keep one"));
        }
    }
    findings
}

fn parse(json: &str) -> Result<Value, Finding> {
    serde_json::from_str(json).map_err(|error| {
        Finding::setting("values", format!("`equals_json` gives {}: {error}", quoted(json)))
            .hint("write JSON, or use `equals` for text")
    })
}
