use serde_json::{Map, Value};

use crate::Result;
use crate::bindings::types::{self, FindingSubject};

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
    pub(crate) fn parse(item: types::Item) -> Result<Self> {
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
}

/// Something that a plugin noticed before the run.
#[derive(Debug, Clone)]
pub struct Finding(types::Finding);

impl Finding {
    /// The setting `name` is wrong.
    pub fn setting(name: &str, message: impl Into<String>) -> Self {
        Self::about(FindingSubject::Setting(name.into()), message.into())
    }

    /// The item cannot be played or judged.
    pub fn problem(message: impl Into<String>) -> Self {
        Self::about(FindingSubject::Item(0), message.into())
    }

    /// The item is to be left out of the plan.
    pub fn skip(reason: impl Into<String>) -> Self {
        Self::about(FindingSubject::Skip(0), reason.into())
    }

    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.0.hint = Some(hint.into());
        self
    }

    fn about(subject: FindingSubject, message: String) -> Self {
        Self(types::Finding { subject, message, hint: None })
    }

    pub(crate) fn at(mut self, index: u32) -> types::Finding {
        if let FindingSubject::Item(slot) | FindingSubject::Skip(slot) = &mut self.0.subject {
            *slot = index;
        }
        self.0
    }
}
