//! The judge's keys, and the criteria that they come to.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use sealbench_checks::path;
use sealbench_plugin::{Finding, Template};
use serde::Deserialize;

pub const DEFAULT_ROLE: &str = "judge";

const CORRECT: (&str, &str) =
    ("correct", "The answer says what the reference says, in any words, and nothing against it.");
const BETTER: (&str, &str) =
    ("better", "The answer does precisely what was asked, and is correct and helpful.");

#[derive(Deserialize, JsonSchema)]
pub struct Settings {
    /// What must hold, each under the name of its check.
    #[serde(default)]
    criteria: BTreeMap<String, Template>,
    /// A ready criterion, alone or beside `criteria`.
    rubric: Option<Ready>,
    /// A right answer to show the model. Default: the target, where one is needed.
    pub reference: Option<Template>,
    /// What was asked. Default: the last user message with those before it, or else the item's `input`.
    pub question: Option<Template>,
    /// The retrieved passages.
    pub passages: Option<Template>,
    /// Where the last reply's fields hold them instead. Default: "passages".
    pub passages_field: Option<String>,
    /// What is judged: "output" (default) or "conversation".
    #[serde(default)]
    pub scope: Scope,
    /// The roles that vote. Default: ["judge"].
    #[schemars(extend("format" = "role"))]
    panel: Option<Vec<String>>,
    /// How often a model is asked again for a valid verdict. Default: 2.
    #[schemars(range(max = 10))]
    pub max_retries: Option<u32>,
    /// Another answer, to compare the output with.
    pub against: Option<Template>,
    /// In which orders to show the two: "both" (default), "output_first" or "output_second".
    pub order: Option<Order>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Ready {
    Factuality,
    Faithfulness,
    ContextRecall,
}

#[derive(Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    #[default]
    Output,
    Conversation,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Order {
    Both,
    OutputFirst,
    OutputSecond,
}

impl Ready {
    fn criterion(self) -> (&'static str, &'static str) {
        match self {
            Self::Factuality => (
                "factuality",
                "The answer states the facts that the question asks for, and none of its claims \
                 contradicts the reference. More or less detail than the reference is no fault.",
            ),
            Self::Faithfulness => (
                "faithfulness",
                "Every claim of the answer is stated in the passages or follows from them. A claim \
                 that is true but not in them fails. Saying that they do not tell is no claim.",
            ),
            Self::ContextRecall => (
                "context_recall",
                "Every fact of the reference is stated in the passages or follows from them.",
            ),
        }
    }
}

impl Settings {
    /// Each with its name. There is always one.
    pub fn criteria(&self) -> Vec<(&str, &str)> {
        let own = self.criteria.iter().map(|(name, text)| (name.as_str(), &**text));
        let all = Vec::from_iter(own.chain(self.rubric.map(|ready| ready.criterion())));
        let default = if self.against.is_some() { BETTER } else { CORRECT };
        if all.is_empty() { vec![default] } else { all }
    }

    pub fn panel(&self) -> Vec<&str> {
        let given = self.panel.as_ref().map(|roles| roles.iter().map(String::as_str).collect());
        given.unwrap_or(vec![DEFAULT_ROLE])
    }

    /// Elsewhere the target stays unseen, since it may be the label that the judge is measured by.
    pub fn needs_reference(&self) -> bool {
        matches!(self.rubric, Some(Ready::Factuality | Ready::ContextRecall))
            || (self.rubric.is_none() && self.criteria.is_empty() && self.against.is_none())
    }

    pub fn needs_passages(&self) -> bool {
        matches!(self.rubric, Some(Ready::Faithfulness | Ready::ContextRecall))
            || self.passages_field.is_some()
    }

    /// An answer that has the fact could hide that the passages lack it.
    pub fn shows_answer(&self) -> bool {
        self.rubric != Some(Ready::ContextRecall) || !self.criteria.is_empty()
    }

    pub fn problems(&self) -> Vec<Finding> {
        let is_blank = |text: &str| text.trim().is_empty();
        let repeats = |names: &[&str]| BTreeSet::from_iter(names).len() < names.len();
        let (names, texts): (Vec<_>, Vec<_>) = self.criteria().into_iter().unzip();
        let (panel, compares) = (self.panel(), self.against.is_some());
        let faults = [
            (
                names.iter().chain(&texts).any(|text| is_blank(text)),
                (
                    "criteria",
                    "has an empty name or text",
                    "write each as NAME = \"what must hold\"",
                ),
            ),
            (
                repeats(&names),
                ("criteria", "has the name of the `rubric`", "rename that criterion"),
            ),
            (
                panel.is_empty() || repeats(&panel),
                ("panel", "is empty, or has a role twice", "list each role once"),
            ),
            (
                self.reference.as_deref().is_some_and(is_blank),
                ("reference", "is empty", "give a right answer, or leave it out"),
            ),
            (
                self.passages.is_some() && self.passages_field.is_some(),
                ("passages_field", "cannot go with `passages`", "keep one of the two"),
            ),
            (
                self.passages_field.as_deref().is_some_and(|field| !path::is_valid(field)),
                ("passages_field", "is not a path", path::HINT),
            ),
            (
                self.order.is_some() && !compares,
                ("order", "needs `against`", "give the answer to compare with, or leave it out"),
            ),
            (
                compares && self.scope == Scope::Conversation,
                ("against", "compares two answers, not conversations", "leave `scope` out"),
            ),
            (
                compares && self.rubric == Some(Ready::ContextRecall),
                (
                    "against",
                    "compares two answers, and context recall reads none",
                    "keep one of the two",
                ),
            ),
        ];
        let finding =
            |(key, fault, hint)| Finding::setting(key, format!("`{key}` {fault}")).hint(hint);
        faults.into_iter().filter(|(is_so, _)| *is_so).map(|(_, fault)| finding(fault)).collect()
    }
}
