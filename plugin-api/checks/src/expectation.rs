//! What a value must be like at a path.

use schemars::JsonSchema;
use sealbench_plugin::text::comparable;
use sealbench_plugin::{Check, Value, json};
use serde::Deserialize;

use crate::count::Count;
use crate::equality::{Text, equal, has_subset};
use crate::{Fault, Templated, path, show};

#[derive(Deserialize, JsonSchema)]
pub struct Expectation {
    /// The name by which baselines track this check.
    pub name: Option<String>,
    /// A dotted path such as `items.0.name`, or a JSON pointer. Default: the whole value.
    #[serde(default)]
    path: String,
    /// The value.
    equals: Option<Templated>,
    /// A text within the value, or a subset of the value or of one of its entries.
    contains: Option<Templated>,
    /// The opposite of `contains`.
    lacks: Option<Templated>,
    #[serde(flatten)]
    count: Count,
    /// Whether there must be nothing, null or an empty list.
    absent: Option<bool>,
}

impl Expectation {
    /// `what` is the name of the whole value.
    pub fn check(&self, what: &str, whole: &Value) -> Check {
        let found = whole.pointer(&path::pointer(&self.path));
        let conditions = self.conditions(found);
        let passed = conditions.iter().all(|(holds, _)| *holds);
        let deciding = conditions.iter().filter(|(holds, _)| *holds == passed);
        let wanted = Vec::from_iter(deciding.map(|(_, wanted)| wanted.as_str())).join(" and ");
        let got = match found.and_then(length).filter(|_| self.count.wanted().is_some()) {
            Some(length) => format!("{length}: {}", show(found)),
            None => show(found),
        };
        let name =
            if self.path.is_empty() { what.into() } else { format!("{what} at {}", self.path) };
        let reason = format!("expected {name} to {wanted}, got {got}");
        Check::new(name, passed, reason)
    }

    pub fn expects_nothing(&self) -> bool {
        self.conditions(None).is_empty()
    }

    /// The values that it compares with, as JSON.
    pub fn written(&self) -> String {
        [&self.equals, &self.contains, &self.lacks]
            .into_iter()
            .flatten()
            .map(|given| given.0.to_string())
            .collect()
    }

    pub(crate) fn has_path(&self) -> bool {
        !self.path.is_empty()
    }

    pub fn fault(&self) -> Option<Fault> {
        let mut parts = [&self.contains, &self.lacks].into_iter().flatten();
        let (fault, hint) = if self.expects_nothing() {
            ("expects nothing", "give it `equals`, `contains`, `lacks`, a count or `absent`")
        } else if !path::is_valid(&self.path) {
            ("has no valid path", path::HINT)
        } else if parts.any(|part| part.0 == "" || part.0 == json!({})) {
            ("looks for an empty value, which is in everything", "fill it in")
        } else if self.absent == Some(true) && self.conditions(None).len() > 1 {
            ("expects both nothing and something", "keep either `absent` or the rest")
        } else {
            return self.count.fault();
        };
        Some((fault.into(), hint))
    }

    /// For each one that is given: whether it holds, and what it wants in words.
    fn conditions(&self, found: Option<&Value>) -> Vec<(bool, String)> {
        let against = |verb, given: &Option<Templated>, holds: fn(&Value, &Value) -> bool| {
            let Templated(given) = given.as_ref()?;
            let wanted = format!("{verb} {}", show(Some(given)));
            Some((found.is_some_and(|found| holds(found, given)), wanted))
        };
        let is_counted = found.and_then(length).is_some_and(|length| self.count.allows(length));
        let is_absent = found.is_none_or(|found| found.is_null() || *found == json!([]));
        let presence = |absent| if absent { "be absent" } else { "be present" }.into();
        let all = [
            against("equal", &self.equals, |found, given| equal(found, given, Text::Itself)),
            against("contain", &self.contains, contains),
            against("lack", &self.lacks, |found, given| {
                !found.is_null() && !contains(found, given)
            }),
            self.count.wanted().map(|wanted| (is_counted, format!("have a count of {wanted}"))),
            self.absent.map(|absent| (absent == is_absent, presence(absent))),
        ];
        all.into_iter().flatten().collect()
    }
}

fn length(value: &Value) -> Option<usize> {
    value.as_array().map(Vec::len).or_else(|| Some(value.as_object()?.len()))
}

fn contains(found: &Value, part: &Value) -> bool {
    match (found, part) {
        (_, Value::String(part)) => {
            let part = comparable(part, false);
            any_leaf(found, &|leaf| {
                let number = || leaf.as_number().map(ToString::to_string);
                leaf.as_str()
                    .map(|text| comparable(text, false))
                    .or_else(number)
                    .is_some_and(|text| text.contains(&part))
            })
        }
        (_, Value::Number(_)) => any_leaf(found, &|leaf| equal(leaf, part, Text::Itself)),
        (Value::Array(entries), _)
            if entries.iter().any(|entry| has_subset(entry, part, Text::Itself)) =>
        {
            true
        }
        _ => has_subset(found, part, Text::Itself),
    }
}

/// Whether the test holds for anything within the value that is no list or table.
pub(crate) fn any_leaf(value: &Value, test: &dyn Fn(&Value) -> bool) -> bool {
    match value {
        Value::Array(entries) => entries.iter().any(|entry| any_leaf(entry, test)),
        Value::Object(entries) => entries.values().any(|entry| any_leaf(entry, test)),
        leaf => test(leaf),
    }
}
