//! Tests the score, the gated metrics and the aggregates together, under Holm's correction.

use std::collections::BTreeMap;

use sealbench_record::{Direction, MetricGate};
use sealbench_stats::{Estimate, Finding, decide, holm};

use crate::aggregates::Aggregates;
use crate::pairing::Pairing;
use crate::pool::Pool;
use crate::{MetricChange, Verdict};

pub(crate) struct Figures {
    /// Where the score is among what is tested.
    pub score_adjusted_p: Option<f64>,
    pub metrics: BTreeMap<String, MetricChange>,
    pub aggregates: BTreeMap<String, MetricChange>,
}

pub(crate) fn verdict(
    difference: Estimate,
    p: f64,
    margin: Option<f64>,
    better: Direction,
) -> Verdict {
    match (decide(difference, p, margin), better) {
        (Finding::WithinMargin, _) => Verdict::WithinMargin,
        (Finding::Inconclusive, _) => Verdict::Inconclusive,
        (Finding::Higher, Direction::Higher) | (Finding::Lower, Direction::Lower) => {
            Verdict::Improved
        }
        _ => Verdict::Regressed,
    }
}

/// `family` is how many such comparisons share one chance of a false alarm.
pub(crate) fn test(
    baseline: &Pool,
    candidate: &Pool,
    pairing: &Pairing,
    score_p: Option<f64>,
    family: u32,
) -> Figures {
    let gates = Vec::from_iter(candidate.gates.metrics.iter().filter(|gate| gate.better.is_some()));
    let mut aggregates = Aggregates::changes(&baseline.aggregates, &candidate.aggregates);
    // Where nothing is scored and no gate says what matters, every aggregate does.
    let is_all = candidate.counts.scored() == 0 && gates.is_empty();
    aggregates.values_mut().for_each(|change| change.decides &= is_all);
    let mut metrics = BTreeMap::new();
    for MetricGate { name, better, margin, .. } in gates {
        let change = match aggregates.get_mut(name) {
            Some(change) => change,
            None => metrics.entry(name.clone()).or_insert_with(|| of_metric(pairing, name)),
        };
        (change.decides, change.margin, change.better) =
            (true, *margin, better.unwrap_or(change.better));
    }

    let deciding = metrics.values().chain(aggregates.values()).filter(|change| change.decides);
    let raw = Vec::from_iter(score_p.into_iter().chain(deciding.filter_map(|change| change.p)));
    let mut adjusted = holm(&raw).into_iter().map(|p| (p * f64::from(family)).min(1.0));
    let score_adjusted_p = score_p.and_then(|_| adjusted.next());
    let only_shown = aggregates.values().filter(|change| !change.decides).count() as f64;
    for change in metrics.values_mut().chain(aggregates.values_mut()) {
        change.adjusted_p = change.p.and_then(|p| {
            if change.decides { adjusted.next() } else { Some((p * only_shown).min(1.0)) }
        });
        if let MetricChange {
            difference: Some(value),
            low: Some(low),
            high: Some(high),
            adjusted_p: Some(p),
            ..
        } = *change
        {
            change.verdict =
                verdict(Estimate { value, low, high }, p, change.margin, change.better);
        }
    }
    Figures { score_adjusted_p, metrics, aggregates }
}

fn of_metric(pairing: &Pairing, name: &str) -> MetricChange {
    let matrix = pairing.matrix(false, |play| play.metric(name));
    let mean = |columns: &dyn Fn(&[f64]) -> &[f64]| {
        let rows = matrix.values.chunks(matrix.runs.len().max(1)).map(|row| {
            let known = Vec::from_iter(columns(row).iter().filter(|value| !value.is_nan()));
            known.iter().map(|value| **value / known.len() as f64).sum::<f64>()
        });
        let items = matrix.clusters.len();
        (items > 0).then(|| rows.map(|mean| mean / items as f64).sum())
    };
    let sides = [mean(&|row| &row[..matrix.split]), mean(&|row| &row[matrix.split..])];
    let mut change = MetricChange::between(sides, Direction::Higher);
    if let Some(test) = matrix.test() {
        let Estimate { value, low, high } = test.difference;
        (change.difference, change.low, change.high, change.p) =
            (Some(value), Some(low), Some(high), Some(test.p));
    }
    MetricChange { paired: true, ..change }
}
