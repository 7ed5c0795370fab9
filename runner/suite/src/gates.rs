//! The keys of `[gates]`. Their doc comments are the hints that users see.

use schemars::JsonSchema;
use sealbench_record::{Bound, Direction, Gates, LatencyGate, MetricGate};
use serde::Deserialize;

use crate::document::Document;
use crate::limits::milliseconds;
use crate::{Problems, UseSpec, suggest};

/// The one metric that is no judge's.
const WEIGHTED: &str = "weighted";

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct GatesTable {
    /// The lowest score that passes, from 0 to 1, such as 0.8.
    #[schemars(range(min = 0, max = 1))]
    min_score: Option<f64>,
    /// A change of the score that is too small to matter, from 0 to 1, such as 0.02.
    #[schemars(range(min = 0, max = 1))]
    margin: Option<f64>,
    /// How often a case that newly fails or is much slower is played again. Default: 2.
    #[schemars(range(max = 10))]
    rechecks: Option<u32>,
    /// Each [[gates.metrics]] table has the `name` of a metric or an aggregate.
    metrics: Vec<MetricTable>,
    /// Dollars for one replicate, such as { max = 2.00, factor = 1.5, slack = 0.10 }.
    cost: Option<CostTable>,
    /// Each [[gates.latency]] table has a `percentile` of the plays' times.
    latency: Vec<LatencyTable>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct MetricTable {
    /// As the report has it, such as "audit/overall".
    name: String,
    /// The lowest value that passes.
    min: Option<f64>,
    /// The highest value that passes.
    max: Option<f64>,
    /// "higher" or "lower", to have it tested against a baseline.
    better: Option<Better>,
    /// A change that is too small to matter.
    #[schemars(range(min = 0))]
    margin: Option<f64>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Better {
    Higher,
    Lower,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct CostTable {
    /// The most dollars that pass.
    #[schemars(range(min = 0))]
    max: Option<f64>,
    /// What the baseline's cost is multiplied by, such as 1.5.
    #[schemars(range(min = 0))]
    factor: Option<f64>,
    /// The dollars that are added to that.
    #[schemars(range(min = 0))]
    slack: Option<f64>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct LatencyTable {
    /// From 1 to 100. Default: 95.
    #[schemars(range(min = 1, max = 100))]
    percentile: Option<f64>,
    /// The longest time that passes, such as "3s".
    max: Option<String>,
    /// What the baseline's time is multiplied by, such as 1.5.
    #[schemars(range(min = 0))]
    factor: Option<f64>,
    /// The time that is added to that, such as "200ms".
    slack: Option<String>,
}

impl GatesTable {
    pub fn resolve(self, uses: &[UseSpec], document: &Document, problems: &mut Problems) -> Gates {
        let mut reader = Reader { document, problems };
        let metrics = self.metrics.into_iter().enumerate();
        let metrics = Vec::from_iter(metrics.map(|(at, table)| reader.metric(table, at, uses)));
        let cost = self.cost.map(|it| reader.bound(it.max, it.factor, it.slack, "/gates/cost"));
        let latency =
            self.latency.into_iter().enumerate().map(|(at, table)| reader.latency(table, at));
        Gates {
            min_score: self.min_score,
            margin: self.margin,
            rechecks: self.rechecks.unwrap_or(Gates::default().rechecks),
            metrics,
            cost,
            latency: latency.collect(),
        }
    }
}

struct Reader<'a> {
    document: &'a Document,
    problems: &'a mut Problems,
}

impl Reader<'_> {
    /// What is missing may be a key that has been reported as wrong.
    fn report(&mut self, pointer: &str, message: impl Into<String>, hint: impl Into<String>) {
        if !self.document.dropped.iter().any(|dropped| dropped.starts_with(pointer)) {
            self.problems.add(self.document.place(pointer), message, hint);
        }
    }

    fn metric(&mut self, table: MetricTable, at: usize, uses: &[UseSpec]) -> MetricGate {
        let MetricTable { name, min, max, better, margin } = table;
        let better = better
            .map(|way| if let Better::Higher = way { Direction::Higher } else { Direction::Lower });
        let (gate, pointer) =
            (MetricGate { name, min, max, better, margin }, format!("/gates/metrics/{at}"));
        let judges = || uses.iter().filter(|spec| spec.is_judge).map(|spec| &*spec.name);
        match gate.judge() {
            None if gate.name != WEIGHTED => self.report(
                &pointer,
                "this gate names no metric",
                "set `name` to JUDGE/METRIC, as a run's summary shows it",
            ),
            Some(judge) if !judges().any(|known| known == judge) => self.report(
                &pointer,
                format!("there is no judge `{judge}`"),
                suggest(judge, judges(), "judges"),
            ),
            _ if better.is_none() && (margin.is_some() || min.or(max).is_none()) => {
                let hint =
                    "give it `min` or `max`, or `better` to have it tested against a baseline";
                self.report(&pointer, "this gate does not say which way is better", hint)
            }
            _ => {}
        }
        gate
    }

    fn latency(&mut self, table: LatencyTable, at: usize) -> LatencyGate {
        let (pointer, problems_before) = (format!("/gates/latency/{at}"), self.problems.count());
        let [max, slack] = [(table.max, "max"), (table.slack, "slack")].map(|(text, key)| {
            let ms = milliseconds(
                text.as_deref(),
                &format!("{pointer}/{key}"),
                self.document,
                self.problems,
            );
            ms.map(|ms| ms as f64)
        });
        let max = max.or((self.problems.count() > problems_before).then_some(0.0));
        LatencyGate {
            percentile: table.percentile.unwrap_or(95.0),
            ms: self.bound(max, table.factor, slack, &pointer),
        }
    }

    fn bound(
        &mut self,
        max: Option<f64>,
        factor: Option<f64>,
        slack: Option<f64>,
        pointer: &str,
    ) -> Bound {
        let of_baseline = factor.or(slack).map(|_| (factor.unwrap_or(1.0), slack.unwrap_or(0.0)));
        if max.is_none() && of_baseline.is_none() {
            self.report(
                pointer,
                "this gate has no bound",
                "give it `max`, or `factor` and `slack`",
            );
        }
        Bound { max, of_baseline }
    }
}
