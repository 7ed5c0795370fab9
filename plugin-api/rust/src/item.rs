use serde_json::{Map, Value};

use crate::Finding;
use crate::bindings::types;

/// A dataset row or a hand-written case.
#[derive(Debug, Clone)]
pub struct Item {
    pub id: String,
    /// Hidden fields are here only for judges.
    pub fields: Map<String, Value>,
    /// Always `None` for a scenario.
    pub target: Option<Value>,
}

impl Item {
    pub(crate) fn parse(item: types::Item) -> serde_json::Result<Self> {
        Ok(Self {
            id: item.id,
            fields: serde_json::from_str(&item.fields)?,
            target: item.target.as_deref().map(serde_json::from_str).transpose()?,
        })
    }

    /// The field of this name, if it holds text.
    pub fn text(&self, field: &str) -> Option<&str> {
        self.fields.get(field)?.as_str()
    }

    /// The images in the field of this name, which holds one, a list of them or none.
    pub fn images(&self, field: &str) -> impl Iterator<Item = &str> {
        let images = self.fields.get(field).into_iter().flat_map(one_or_many);
        images.filter_map(Value::as_str).filter(|image| !image.is_empty())
    }

    /// Every acceptable answer as text, since a target may be a list of them. The error is fit
    /// to return from `check_item`, or with `?` from `judge`.
    pub fn targets(&self) -> Result<Vec<String>, Finding> {
        let unreadable = || {
            Finding::problem("the target is not text, a number or a list of them")
                .hint("correct the target, or name a part of it under [dataset]")
        };
        let as_text = |target: &Value| match target {
            Value::String(text) => Ok(text.clone()),
            Value::Number(_) | Value::Bool(_) => Ok(target.to_string()),
            _ => Err(unreadable()),
        };
        match one_or_many(self.require_target()?) {
            [] => Err(unreadable()),
            targets => targets.iter().map(as_text).collect(),
        }
    }

    /// The target, or a finding that says how to give the item one.
    pub fn require_target(&self) -> Result<&Value, Finding> {
        self.target.as_ref().ok_or_else(|| {
            let fields = Vec::from_iter(self.fields.keys().map(String::as_str)).join(", ");
            Finding::problem("there is no target to match")
                .hint(format!("give it a `target`, or name one under [dataset]; it has: {fields}"))
        })
    }
}

fn one_or_many(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}
