//! The dimensions that are scored, and the errors that cost them points.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use sealbench_plugin::Finding;
use serde::Deserialize;

use crate::program::Check;
use crate::report::OWN_METRICS;
use crate::wording::fold;

pub const BUILT_IN: &str = include_str!("../criteria.toml");
pub const FULL_SCORE: f64 = 100.0;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    dimensions: Vec<Dimension>,
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Dimension {
    /// Also the name of its metric.
    pub name: String,
    #[serde(default)]
    pub description: String,
    /// With fewer replies and characters' lines, it is not scored.
    #[serde(default)]
    pub min_replies: usize,
    pub errors: Vec<ErrorKind>,
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ErrorKind {
    pub name: String,
    /// What the model looks for.
    pub description: String,
    /// The points that each such error costs: 0 to 100.
    pub penalty: f64,
    /// The check that finds it with no model.
    pub program: Option<Check>,
}

impl Dimension {
    pub fn error(&self, name: &str) -> Option<&ErrorKind> {
        let name = fold(name);
        self.errors.iter().find(|kind| fold(&kind.name) == name)
    }
}

/// `source` names the text in an error.
pub fn parse(source: &str, text: &str) -> Result<Vec<Dimension>, Finding> {
    let unreadable = |error: toml::de::Error| {
        let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
        let line = before.matches('\n').count() + 1;
        Finding::setting("files", format!("{source}, line {line}: {}", error.message()))
            .hint("start from what `sealbench audit --print-criteria` prints")
    };
    toml::from_str::<File>(text).map(|file| file.dimensions).map_err(unreadable)
}

/// `key` is the setting that the criteria came by.
pub fn problems(dimensions: &[Dimension], key: &str) -> Vec<Finding> {
    let mut findings = Vec::new();
    let mut add = |message: String, hint| findings.push(Finding::setting(key, message).hint(hint));
    if dimensions.is_empty() {
        add("the criteria have no dimension".into(), "add a [[dimensions]] table");
    }
    // A check is named by its error alone, so no two dimensions can share an error's name.
    let mut taken = BTreeSet::new();
    let mut name_fault = |noun: &'static str, name: &str| match fold(name) {
        folded if folded.is_empty() => Some(format!("the criteria have a nameless {noun}")),
        folded => (!taken.insert((noun, folded)))
            .then(|| format!("the criteria have the {noun} `{name}` twice")),
    };
    for Dimension { name, errors, .. } in dimensions {
        if let Some(fault) = name_fault("dimension", name) {
            add(fault, "give each dimension a name of its own");
        }
        if OWN_METRICS.contains(&name.as_str()) {
            add(format!("`{name}` is a metric of the audit itself"), "rename the dimension");
        }
        if errors.is_empty() {
            add(format!("dimension `{name}` lists no error"), "add a [[dimensions.errors]] table");
        }
        for ErrorKind { name, description, penalty, .. } in errors {
            if let Some(fault) = name_fault("error", name) {
                add(fault, "give each error a name of its own");
            }
            if description.trim().is_empty() {
                add(format!("error `{name}` has no description"), "say what to look for");
            }
            if !(0.0..=FULL_SCORE).contains(penalty) {
                let message = format!("error `{name}` has the penalty {penalty}");
                add(message, "write the points that it costs, from 0 to 100");
            }
        }
    }
    findings
}
