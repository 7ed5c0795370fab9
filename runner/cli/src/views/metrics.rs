//! Metrics and aggregates, of one run and of two.

use std::collections::BTreeMap;

use sealbench_record::Direction;
use sealbench_report::{Aggregate, AggregateChange, Report, Verdict};

use super::format::counted;
use crate::screen::{BAD, Text};

const METRICS_SHOWN: usize = 12;

pub fn of_run(text: &mut Text, report: &Report) {
    for (name, found) in &report.aggregates {
        let (interval, better) = (interval(found.low, found.high), better(found));
        text.row("aggregate", format!("{name}: {:.4} ({interval}; {better})", found.value));
    }
    for (judge, error) in &report.aggregate_errors {
        text.put(BAD, "  aggregate  ").explained(&format!("{judge} errored: {}", error.message));
    }
    // The metrics of a judge that has aggregates are only their parts.
    let is_part = |metric: &str| {
        let judge = metric.split_inclusive('/').next().filter(|judge| judge.ends_with('/'));
        judge.is_some_and(|judge| report.aggregates.keys().any(|name| name.starts_with(judge)))
    };
    let (combined, each): (Vec<_>, Vec<_>) =
        report.metrics.iter().partition(|(name, _)| !name.contains('/'));
    let shown = Vec::from_iter(
        combined.into_iter().chain(each).filter(|(name, _)| !is_part(name)).take(METRICS_SHOWN),
    );
    for (name, mean) in &shown {
        text.row("metric", format!("{name}: mean {mean:.4}"));
    }
    if shown.len() < report.metrics.len() {
        let rest = counted((report.metrics.len() - shown.len()) as u64, "other mean");
        text.row("metric", format!("{rest} in report.json"));
    }
    for (judge, episodes) in &report.advisory_errors {
        text.row("advisory", format!("{judge} errored on {}", counted(*episodes, "episode")));
    }
}

pub fn changes(text: &mut Text, changes: &BTreeMap<String, AggregateChange>) {
    for (name, change) in changes {
        let [before, now] = [change.baseline, change.candidate]
            .map(|side| side.map_or("none".into(), |side| format!("{:.4}", side.value)));
        let finding = match change.verdict {
            Verdict::Regressed => "worse",
            Verdict::Improved => "better",
            Verdict::Inconclusive => "no clear change",
            Verdict::Invalid => "not comparable",
        };
        let difference =
            change.difference.zip(change.candidate).map_or(String::new(), |(difference, side)| {
                let items = if change.paired { "" } else { "; not of the same items" };
                format!(
                    ", {difference:+.4} ({}; {}{items})",
                    interval(change.low, change.high),
                    better(&side)
                )
            });
        text.row("aggregate", format!("{name}: {before} to {now}{difference}: {finding}"));
    }
}

fn interval(low: Option<f64>, high: Option<f64>) -> String {
    low.zip(high)
        .map_or("no interval".into(), |(low, high)| format!("95% interval {low:.4} to {high:.4}"))
}

fn better(aggregate: &Aggregate) -> String {
    let way = if aggregate.better == Direction::Higher { "higher" } else { "lower" };
    format!("{way} is better{}", if aggregate.advisory { "; advisory" } else { "" })
}
