//! The checks that look past a reply: at what an app stored, and at what a role was sent.

use schemars::JsonSchema;
use sealbench_plugin::{Check, Finding, Result, Template};
use serde::Deserialize;

use crate::never_sent::NeverSent;
use crate::stored::Stored;
use crate::{Checklist, Expectation, list_problems};

#[derive(Deserialize, JsonSchema)]
pub struct Evidence {
    /// Checks on what an app has stored.
    stored: Option<Vec<Stored>>,
    /// Texts that a role must never have been sent.
    never_sent: Option<Vec<NeverSent>>,
}

impl Evidence {
    pub fn check(&self, list: &mut Checklist) -> Result<()> {
        for stored in self.stored.iter().flatten() {
            list.add(stored.expected.name.as_deref(), stored.check()?);
        }
        for secret in self.never_sent.iter().flatten() {
            list.add(secret.name.as_deref(), secret.check());
        }
        Ok(())
    }

    /// Adds the same checks as failed, without looking at anything.
    pub fn leave_unchecked(&self, list: &mut Checklist) {
        for stored in self.stored.iter().flatten() {
            list.add(stored.expected.name.as_deref(), Check::new(stored.key(), false, ""));
        }
        for secret in self.never_sent.iter().flatten() {
            list.add(secret.name.as_deref(), Check::new(secret.key(), false, ""));
        }
    }

    pub fn expectations(&self) -> impl Iterator<Item = &Expectation> {
        self.stored.iter().flatten().map(|stored| &stored.expected)
    }

    /// Every text that must not be sent, and the name of its setting.
    pub fn texts(&self) -> impl Iterator<Item = (&'static str, &Template)> {
        self.never_sent.iter().flatten().map(|secret| ("never_sent", &secret.text))
    }

    pub fn problems(&self) -> Vec<Finding> {
        let mut findings = list_problems("stored", self.stored.as_deref(), Stored::fault);
        findings.extend(list_problems("never_sent", self.never_sent.as_deref(), NeverSent::fault));
        findings
    }
}
