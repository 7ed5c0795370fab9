//! Holds a run or a group to its suite's bounds.

use std::collections::BTreeMap;

use sealbench_record::{Bound, Gates, Usd};
use serde::{Deserialize, Serialize};

use crate::pooling::Pooling;
use crate::{Aggregate, Exit};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct GateResult {
    pub name: String,
    /// `None` where a figure that it needs is not known.
    pub held: Option<bool>,
    pub value: Option<f64>,
    pub bound: Option<f64>,
    pub detail: String,
}

impl GateResult {
    /// A failure comes before a gate that could not be told.
    pub fn exit(gates: &[Self]) -> Exit {
        let any = |wanted| gates.iter().any(|gate| gate.held == wanted);
        match (any(Some(false)), any(None)) {
            (true, _) => Exit::Failed,
            (_, true) => Exit::NoAnswer,
            _ => Exit::Done,
        }
    }
}

#[derive(Clone, Copy)]
enum Limit {
    Least,
    Most,
}

/// Means and sums are off by this much through rounding alone.
const ROUNDING: f64 = 1e-9;

fn check(
    name: &str,
    value: Option<f64>,
    limit: Limit,
    bound: Option<f64>,
    show: fn(f64) -> String,
) -> GateResult {
    let (sign, within, beyond) = match limit {
        Limit::Least => (-1.0, "at least", "below"),
        Limit::Most => (1.0, "at most", "above"),
    };
    let held =
        value.zip(bound).map(|(value, bound)| (value - bound) * sign <= ROUNDING * bound.abs());
    let detail = match (value, bound) {
        (Some(value), Some(bound)) => {
            format!(
                "{} is {} {}",
                show(value),
                if held == Some(true) { within } else { beyond },
                show(bound)
            )
        }
        (None, _) => "it is not known".into(),
        (_, None) => "the baseline's is not known".into(),
    };
    GateResult { name: name.into(), held, value, bound, detail }
}

/// A figure that is bounded from above, both by itself and by a baseline's.
struct Expense {
    name: String,
    bound: Bound,
    show: fn(f64) -> String,
    of: Reading,
    /// What a fixed bound must cover besides.
    unseen: Option<f64>,
}

type Reading = Box<dyn Fn(&Pooling) -> Option<f64>>;

/// Both sides' costs are for as many plays as the candidate has.
fn expenses(gates: &Gates, candidate: &Pooling) -> Vec<Expense> {
    let plays = candidate.plays_in_a_replicate();
    let cost = gates.cost.map(|bound| Expense {
        name: "cost".into(),
        bound,
        show: |dollars| Usd::from_dollars(dollars).unwrap_or(Usd(u64::MAX)).to_string(),
        of: Box::new(move |side| Some(side.play_usd()? * plays)),
        unseen: candidate.held_out_usd(),
    });
    let latency = gates.latency.iter().copied().map(|gate| Expense {
        name: format!("latency p{}", gate.percentile),
        bound: gate.ms,
        show: |ms| format!("{ms:.0} ms"),
        of: Box::new(move |side| side.percentile_ms(gate.percentile)),
        unseen: Some(0.0),
    });
    cost.into_iter().chain(latency).collect()
}

/// The gates that need no baseline.
pub(crate) fn fixed(
    gates: &Gates,
    side: &Pooling,
    score: Option<f64>,
    aggregates: &BTreeMap<String, Aggregate>,
) -> Vec<GateResult> {
    let percent = |share: f64| format!("{:.2}%", share * 100.0);
    let mut results = Vec::from_iter(
        gates.min_score.map(|min| check("score", score, Limit::Least, Some(min), percent)),
    );
    let metrics = side.metrics();
    for gate in &gates.metrics {
        let value =
            aggregates.get(&gate.name).map(|it| it.value).or(metrics.get(&gate.name).copied());
        let bounds = [(Limit::Least, gate.min), (Limit::Most, gate.max)];
        // Without a bound it is only tested, and a slip in its name must still be noticed.
        let is_due = |(limit, bound): &(Limit, Option<f64>)| {
            bound.is_some()
                || (value.is_none()
                    && gate.min.or(gate.max).is_none()
                    && matches!(limit, Limit::Least))
        };
        let result =
            |(limit, bound)| check(&gate.name, value, limit, bound, |value| format!("{value:.4}"));
        results.extend(bounds.into_iter().filter(is_due).map(result));
    }
    for Expense { name, bound, show, of, unseen } in expenses(gates, side) {
        let value = of(side).zip(unseen).map(|(seen, unseen)| seen + unseen);
        results.extend(bound.max.map(|max| check(&name, value, Limit::Most, Some(max), show)));
    }
    results
}

/// Those of baseline × factor + slack.
pub(crate) fn relative(gates: &Gates, baseline: &Pooling, candidate: &Pooling) -> Vec<GateResult> {
    let result = |Expense { name, bound, show, of, .. }| {
        let (factor, slack) = bound.of_baseline?;
        let before = of(baseline);
        let most = before.map(|before| before * factor + slack).filter(|most| most.is_finite());
        let mut result = check(&name, of(candidate), Limit::Most, most, show);
        let how = before.map(|before| {
            format!(" (the baseline's {} × {factor} + {})", show(before), show(slack))
        });
        result.detail.extend(how.filter(|_| result.held.is_some()));
        Some(result)
    };
    expenses(gates, candidate).into_iter().filter_map(result).collect()
}
