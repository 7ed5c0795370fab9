//! Checks on tool calls: which, with what arguments, in what order and how often.

use schemars::JsonSchema;
use sealbench_plugin::model::ToolCall;
use sealbench_plugin::text::shortened;
use sealbench_plugin::{Check, Finding};
use serde::Deserialize;

use crate::call_pattern::{OrName, Pattern};
use crate::count::Count;
use crate::order::Order;
use crate::{Checklist, Fault, list_problems};

const CALLS_SHOWN: usize = 8;

#[derive(Deserialize, JsonSchema)]
pub struct Calls {
    /// Calls that must be made: a tool's name, or a table with `tool` and `arguments`.
    calls: Option<Vec<OrName<Pattern>>>,
    /// How `calls` must be made: `any` order, `in_order`, or `exact` with no others.
    pub order: Option<Order>,
    /// How often calls must be made.
    call_counts: Option<Vec<Counted>>,
    /// Calls that must not be made: a tool's name, or a table with `tool` and `arguments`.
    never_calls: Option<Vec<OrName<Named>>>,
}

#[derive(Deserialize, JsonSchema)]
struct Named {
    /// The name by which baselines track this check.
    name: Option<String>,
    #[serde(flatten)]
    pattern: Pattern,
}

#[derive(Deserialize, JsonSchema)]
struct Counted {
    #[serde(flatten)]
    named: Named,
    #[serde(flatten)]
    count: Count,
}

impl Calls {
    pub fn check(&self, made: &[&ToolCall], list: &mut Checklist) {
        if let Some(expected) = &self.calls {
            let expected = Vec::from_iter(expected.iter().map(|entry| &entry.0));
            list.add(None, sequence(&expected, self.order.unwrap_or_default(), made));
        }
        for Counted { named, count } in self.call_counts.iter().flatten() {
            let wanted = &named.pattern;
            let found = made.iter().filter(|call| wanted.fits(call)).count();
            let bounds = count.wanted().unwrap_or_default();
            let reason = format!("expected calls of {wanted} to number {bounds}, got {found}");
            let check =
                Check::new(format!("count of {}", wanted.tool), count.allows(found), reason);
            list.add(named.name.as_deref(), check);
        }
        for OrName(Named { name, pattern: wanted }) in self.never_calls.iter().flatten() {
            let found = Vec::from_iter(made.iter().copied().filter(|call| wanted.fits(call)));
            let reason = format!("expected no call of {wanted}, got {}", listed(&found));
            list.add(
                name.as_deref(),
                Check::new(format!("never calls {}", wanted.tool), found.is_empty(), reason),
            );
        }
    }

    pub fn lists_calls(&self) -> bool {
        self.calls.is_some()
    }

    pub fn idle_order(&self) -> Option<Finding> {
        (self.order.is_some() && !self.lists_calls()).then(|| {
            Finding::setting("order", "`order` has no `calls` to put in order")
                .hint("list them, or leave it out")
        })
    }

    pub fn problems(&self) -> Vec<Finding> {
        let forbids_all = |calls: &[_]| calls.is_empty() && self.order == Some(Order::Exact);
        let calls = self.calls.as_deref().filter(|calls| !forbids_all(calls));
        let mut findings = list_problems("calls", calls, |entry| entry.0.fault());
        findings.extend(list_problems("call_counts", self.call_counts.as_deref(), Counted::fault));
        let never = self.never_calls.as_deref();
        findings.extend(list_problems("never_calls", never, |entry| entry.0.pattern.fault()));
        findings
    }
}

fn sequence(expected: &[&Pattern], order: Order, made: &[&ToolCall]) -> Check {
    let row = |wanted: &&Pattern| Vec::from_iter(made.iter().map(|call| wanted.fits(call)));
    let unmet = order.first_unmet(&Vec::from_iter(expected.iter().map(row)));
    let has_extra = order == Order::Exact && made.len() > expected.len();
    let wanted = match (unmet, order) {
        (Some(at), Order::Exact) => format!("{} as call {}", expected[at], at + 1),
        (Some(at @ 1..), Order::InSequence) => {
            format!("{} after {}", expected[at], expected[at - 1])
        }
        (Some(at), _) => format!("a call of its own for entry {}, {}", at + 1, expected[at]),
        (None, _) if expected.is_empty() => "no call".into(),
        (None, _) => {
            let all = Vec::from_iter(expected.iter().map(ToString::to_string)).join(", ");
            if order == Order::Exact { format!("only {all}") } else { all }
        }
    };
    let reason = format!("expected {wanted}, got {}", listed(made));
    Check::new("calls", unmet.is_none() && !has_extra, reason)
}

fn listed(calls: &[&ToolCall]) -> String {
    let shown = calls.iter().take(CALLS_SHOWN);
    let shown =
        shown.map(|call| format!("{}({})", shortened(&call.name), shortened(&call.arguments)));
    let shown = Vec::from_iter(shown).join(", ");
    match calls.len() {
        0 => "no call".into(),
        1..=CALLS_SHOWN => shown,
        all => format!("{shown} and {} more", all - CALLS_SHOWN),
    }
}

impl Counted {
    fn fault(&self) -> Option<Fault> {
        if self.count.wanted().is_none() {
            return Some(("has no count".into(), "give it `count`, `min_count` or `max_count`"));
        }
        self.count.fault().or_else(|| self.named.pattern.fault())
    }
}
