//! A check that a text never reached a role.

use schemars::JsonSchema;
use sealbench_plugin::model::SUBJECT;
use sealbench_plugin::text::{comparable, quoted};
use sealbench_plugin::{Check, Template, Value, transcript};
use serde::Deserialize;

use crate::Fault;
use crate::expectation::any_leaf;

#[derive(Deserialize, JsonSchema)]
pub struct NeverSent {
    /// The name by which baselines track this check.
    pub name: Option<String>,
    /// What no request may contain.
    pub text: Template,
    /// Whose requests to read. Default: the subject's.
    role: Option<String>,
    /// Whether upper and lower case count as the same text.
    #[serde(default)]
    ignore_case: bool,
}

impl NeverSent {
    /// The default name of the check.
    pub fn key(&self) -> String {
        format!("never sent to {}", self.role())
    }

    pub fn check(&self) -> Check {
        let (role, shown) = (self.role(), quoted(&self.text));
        let requests = transcript::requests(role);
        let secret = comparable(&self.text, self.ignore_case);
        let (passed, got) = match requests.iter().position(|sent| self.holds(sent, &secret)) {
            Some(at) => (false, format!("it in request {}", at + 1)),
            // A misspelt role must not pass for a kept secret.
            None if requests.is_empty() => (false, "no request to read".into()),
            None => (true, format!("it in none of {}", requests.len())),
        };
        Check::new(
            self.key(),
            passed,
            format!("expected no request to `{role}` with {shown}, got {got}"),
        )
    }

    pub fn fault(&self) -> Option<Fault> {
        self.text.trim().is_empty().then(|| ("has an empty `text`".into(), "fill it in"))
    }

    fn role(&self) -> &str {
        self.role.as_deref().unwrap_or(SUBJECT)
    }

    /// Arguments and results of tools are JSON within a text, whose escapes could hide the secret.
    fn holds(&self, value: &Value, secret: &str) -> bool {
        any_leaf(value, &|leaf| match leaf {
            Value::String(text) => {
                comparable(text, self.ignore_case).contains(secret)
                    || serde_json::from_str(text).is_ok_and(|inner| self.holds(&inner, secret))
            }
            Value::Number(number) => number.to_string().contains(secret),
            _ => false,
        })
    }
}
