//! Metrics and aggregates, of one run and of two.

use std::collections::BTreeMap;

use sealbench_record::Direction;
use sealbench_report::{Aggregate, MetricChange, Report, Verdict};

use super::format::counted;
use crate::screen::{BAD, Text};

const METRICS_SHOWN: usize = 12;

pub fn of_run(text: &mut Text, report: &Report) {
    means(text, &report.metrics, &report.aggregates);
    for (judge, error) in &report.aggregate_errors {
        text.put(BAD, "  aggregate  ").explained(&format!("{judge} errored: {}", error.message));
    }
    for (judge, episodes) in &report.advisory_errors {
        text.row("advisory", format!("{judge} errored on {}", counted(*episodes, "episode")));
    }
}

pub fn means(
    text: &mut Text,
    metrics: &BTreeMap<String, f64>,
    aggregates: &BTreeMap<String, Aggregate>,
) {
    for (name, found) in aggregates {
        let (interval, advisory) =
            (interval(found.low, found.high), if found.advisory { "; advisory" } else { "" });
        text.row(
            "aggregate",
            format!("{name}: {:.4} ({interval}; {}{advisory})", found.value, better(found.better)),
        );
    }
    // The metrics of a judge that has aggregates are only their parts.
    let is_part = |metric: &str| {
        let judge = metric.split_inclusive('/').next().filter(|judge| judge.ends_with('/'));
        judge.is_some_and(|judge| aggregates.keys().any(|name| name.starts_with(judge)))
    };
    let (combined, each): (Vec<_>, Vec<_>) =
        metrics.iter().partition(|(name, _)| !name.contains('/'));
    let shown = Vec::from_iter(
        combined.into_iter().chain(each).filter(|(name, _)| !is_part(name)).take(METRICS_SHOWN),
    );
    for (name, mean) in &shown {
        text.row("metric", format!("{name}: mean {mean:.4}"));
    }
    if shown.len() < metrics.len() {
        let rest = counted((metrics.len() - shown.len()) as u64, "other mean");
        text.row("metric", format!("{rest} in report.json"));
    }
}

pub fn changes(text: &mut Text, kind: &str, changes: &BTreeMap<String, MetricChange>) {
    for (name, change) in changes {
        let [before, now] = [change.baseline, change.candidate]
            .map(|side| side.map_or("none".into(), |value| format!("{value:.4}")));
        let finding = match change.verdict {
            Verdict::Regressed => "worse",
            Verdict::Improved => "better",
            Verdict::WithinMargin => "within its margin",
            Verdict::Inconclusive => "no clear change",
            Verdict::Invalid => "not comparable",
        };
        let difference = change.difference.map_or(String::new(), |difference| {
            let items = if change.paired { "" } else { "; not of the same items" };
            format!(
                ", {difference:+.4} ({}; {}{items})",
                interval(change.low, change.high),
                better(change.better)
            )
        });
        let role = if change.decides { "" } else { " (not gated)" };
        text.row(kind, format!("{name}: {before} to {now}{difference}: {finding}{role}"));
    }
}

fn interval(low: Option<f64>, high: Option<f64>) -> String {
    low.zip(high)
        .map_or("no interval".into(), |(low, high)| format!("95% interval {low:.4} to {high:.4}"))
}

fn better(way: Direction) -> &'static str {
    if way == Direction::Higher { "higher is better" } else { "lower is better" }
}
