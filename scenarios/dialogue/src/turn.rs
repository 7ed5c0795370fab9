//! One turn: what to say, and what to check once it is answered.

use schemars::JsonSchema;
use sealbench_checks::{Calls, Checklist, Evidence, Expectation, Wording, fields, list_problems};
use sealbench_conversation::Exchange;
use sealbench_plugin::{Check, Finding, Item, Result};
use serde::Deserialize;

#[derive(Deserialize, JsonSchema)]
pub struct Turn {
    /// The user's message.
    #[serde(default)]
    say: String,
    /// What the names of its checks start with. Default: `turn N`.
    #[serde(default)]
    name: String,
    #[serde(flatten)]
    wording: Wording,
    /// A list of tables of conditions on the reply's text, each of them one check.
    checks: Option<Vec<Group>>,
    /// A list of expectations of what an app or function returned beside its text.
    fields: Option<Vec<Expectation>>,
    #[serde(flatten)]
    calls: Calls,
    #[serde(flatten)]
    evidence: Evidence,
}

/// Conditions on the reply's text that make one check together.
#[derive(Deserialize, JsonSchema)]
struct Group {
    name: Option<String>,
    #[serde(default)]
    negate: bool,
    #[serde(flatten)]
    wording: Wording,
}

impl Group {
    fn check(&self, item: &Item, text: &str) -> Result<Check> {
        let verdict = self.wording.verdict(item, text)?;
        let keys =
            Vec::from_iter(verdict.checks().iter().map(|check| check.name.as_str())).join(" and ");
        Ok(match self.negate {
            true => Check::new(
                format!("not {keys}"),
                !verdict.passed(),
                format!("negated: {}", verdict.reason()),
            ),
            false => Check::new(keys, verdict.passed(), verdict.reason()),
        })
    }
}

impl Turn {
    pub fn or_named(self, name: String) -> Self {
        if self.name.is_empty() { Self { name, ..self } } else { self }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn say(&self) -> &str {
        &self.say
    }

    pub fn checks(&self, item: &Item, exchange: &Exchange) -> Result<Vec<Check>> {
        let mut list = self.checks_of_reply(item, exchange)?;
        self.evidence.check(&mut list)?;
        Ok(list.checks)
    }

    /// The same checks by name, with no reply and no look at any app.
    pub fn planned_checks(&self, item: &Item) -> Result<Vec<Check>> {
        let mut list = self.checks_of_reply(item, &Exchange::default())?;
        self.evidence.leave_unchecked(&mut list);
        Ok(list.checks)
    }

    fn checks_of_reply(&self, item: &Item, exchange: &Exchange) -> Result<Checklist> {
        let mut list = Checklist::at(&self.name);
        for check in self.wording.verdict(item, &exchange.text)?.checks() {
            list.add(None, check.clone());
        }
        for group in self.checks.iter().flatten() {
            list.add(group.name.as_deref(), group.check(item, &exchange.text)?);
        }
        for expected in self.fields.iter().flatten() {
            list.add(expected.name.as_deref(), expected.check("fields", &exchange.fields));
        }
        self.calls.check(&exchange.calls, &mut list);
        Ok(list)
    }

    pub fn problem(&self, item: &Item) -> Option<Finding> {
        if self.say.trim().is_empty() {
            return Some(
                Finding::problem("there is nothing to `say`").hint("write the user's message"),
            );
        }
        let idle = |group: &Group| {
            let fault = ("has no condition".into(), "give it one, such as `regex`");
            (!group.wording.has_condition()).then_some(fault)
        };
        let lists = [
            list_problems("checks", self.checks.as_deref(), idle),
            list_problems("fields", self.fields.as_deref(), Expectation::fault),
            self.calls.problems(),
            self.evidence.problems(),
        ];
        (self.unrendered_text(item))
            .or_else(|| self.wordings().find_map(|wording| wording_problem(wording, item)))
            .or_else(|| lists.into_iter().flatten().next())
            .or_else(|| self.calls.idle_order())
    }

    fn wordings(&self) -> impl Iterator<Item = &Wording> {
        let groups = self.checks.iter().flatten().map(|group| &group.wording);
        [&self.wording].into_iter().chain(groups)
    }

    /// Looked for as typed, `{{ secret }}` would never be found, and its check would always pass.
    fn unrendered_text(&self, item: &Item) -> Option<Finding> {
        let stored = self.evidence.expectations().map(|expected| ("stored", expected.written()));
        let values = stored
            .chain(self.fields.iter().flatten().map(|expected| ("fields", expected.written())));
        let texts = self.wordings().flat_map(Wording::texts).chain(self.evidence.texts());
        let mut texts = texts.map(|(key, text)| (key, text.to_string())).chain(values);
        let (key, field) =
            texts.find_map(|(key, text)| Some((key, fields::named_in(&text, item)?.to_owned())))?;
        let message = format!("`{key}` names the field `{field}`, but a turn is not a template");
        Some(Finding::problem(message).hint("write the text itself, or use `regex`"))
    }
}

fn wording_problem(wording: &Wording, item: &Item) -> Option<Finding> {
    if wording.measure.is_some() {
        let hint = "set `max_distance` or `min_f1`, or use the `text` judge";
        return Some(Finding::problem("a turn cannot `measure`").hint(hint));
    }
    if wording.compares() && wording.reference.is_none() {
        let hint = "set `reference`, since a scenario does not see the target";
        return Some(Finding::problem("there is nothing to compare the reply with").hint(hint));
    }
    wording.problems().into_iter().next().or_else(|| wording.problem_with(item))
}
