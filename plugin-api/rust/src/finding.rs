use std::fmt;

use crate::bindings::types::{self, FindingSubject};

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

    /// Makes it a problem of the item, in the part of it that `place` names.
    pub fn within(mut self, place: &str) -> Self {
        self.0.subject = FindingSubject::Item(0);
        self.0.message = format!("{place}: {}", self.0.message);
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

impl fmt::Display for Finding {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.0.message)
    }
}

/// So that one function can serve both `check_item` and, through `?`, the episode itself.
impl std::error::Error for Finding {}
