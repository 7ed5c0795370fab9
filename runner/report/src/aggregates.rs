//! Judges' figures for a whole run, and how those of two runs differ.

use std::collections::{BTreeMap, BTreeSet};

use sealbench_record::{Aggregated, Direction, Entry, Figure, Result, RunEvent};
use sealbench_stats::{ALPHA, bootstrap_p, percentile_interval, t_test};
use serde::{Deserialize, Serialize};

use crate::{MetricChange, SealedRun, Verdict};

/// With fewer, a bootstrap interval is far too narrow.
const LEAST_CLUSTERS: u64 = 10;

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Aggregate {
    pub value: f64,
    /// The 95% bootstrap interval.
    pub low: Option<f64>,
    pub high: Option<f64>,
    pub better: Direction,
    /// The episodes that it is of.
    pub rows: u64,
    pub advisory: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct AggregateError {
    pub message: String,
    pub advisory: bool,
}

/// What a run's journal says of them since it was last resumed.
#[derive(Clone, Default)]
pub struct Aggregates(pub(crate) Vec<Aggregated>);

#[derive(Clone, Copy)]
struct Found<'a>(&'a Aggregated, &'a Figure);

impl Aggregates {
    /// The resamples are only in the journal, so it is read where there are any.
    pub fn of(run: &SealedRun) -> Result<Self> {
        let mut aggregates = Self::default();
        if !run.report.aggregates.is_empty() {
            for entry in run.folder.entries()? {
                if let Entry::Run(event) = entry? {
                    aggregates.add(&event);
                }
            }
        }
        Ok(aggregates)
    }

    pub fn add(&mut self, event: &RunEvent) {
        match event {
            RunEvent::Aggregated(aggregated) => self.0.push(aggregated.clone()),
            RunEvent::Resumed { .. } => self.0.clear(),
            _ => {}
        }
    }

    /// By `JUDGE/NAME`.
    fn all(&self) -> BTreeMap<String, Found<'_>> {
        let figures =
            self.0.iter().flat_map(|of| of.figures.iter().map(move |figure| (of, figure)));
        figures
            .map(|(of, (name, figure))| (format!("{}/{name}", of.judge), Found(of, figure)))
            .collect()
    }

    pub fn results(&self) -> BTreeMap<String, Aggregate> {
        self.all().into_iter().map(|(name, found)| (name, found.result())).collect()
    }

    /// By judge.
    pub fn errors(&self) -> BTreeMap<String, AggregateError> {
        let error = |of: &Aggregated| {
            Some(AggregateError { message: of.error.clone()?, advisory: of.advisory })
        };
        self.0.iter().filter_map(|of| Some((of.judge.clone(), error(of)?))).collect()
    }

    /// How many resamples were drawn is a matter of time, so a replay draws as many.
    pub fn resample_counts(&self) -> BTreeMap<String, usize> {
        let most =
            |of: &Aggregated| of.figures.values().map(|it| it.resamples.len()).max().unwrap_or(0);
        self.0.iter().map(|of| (of.judge.clone(), most(of))).collect()
    }

    pub(crate) fn first_difference(&self, replayed: &[Aggregated]) -> Option<String> {
        // The words of an error are no result.
        let essence = |of: &Aggregated| {
            serde_json::json!(Aggregated {
                error: of.error.as_ref().map(|_| String::new()),
                ..of.clone()
            })
        };
        (0..self.0.len().max(replayed.len())).find_map(|at| {
            let [then, now] = [self.0.get(at), replayed.get(at)];
            let what = format!("the aggregates of judge `{}`", then.or(now)?.judge);
            crate::difference::differ(&what, &then.map(essence), &now.map(essence))
        })
    }

    /// The mean over runs of each figure that all of them have, and of its resamples.
    pub(crate) fn pooled(runs: &[Self]) -> Self {
        let (mut pooled, count) = (runs.first().cloned().unwrap_or_default(), runs.len() as f64);
        for of in &mut pooled.0 {
            let alike = Vec::from_iter(
                runs.iter().filter_map(|run| run.0.iter().find(|it| it.judge == of.judge)),
            );
            let is_paired = alike.iter().all(|it| it.items == of.items);
            of.figures.retain(|name, figure| {
                let all = Vec::from_iter(alike.iter().filter_map(|it| it.figures.get(name)));
                figure.value = all.iter().map(|it| it.value / count).sum();
                let drawn = all
                    .iter()
                    .map(|it| it.resamples.len())
                    .min()
                    .filter(|_| is_paired)
                    .unwrap_or(0);
                let mean = |at: usize| all.iter().map(|it| Some(it.resamples[at]? / count)).sum();
                figure.resamples = (0..drawn).map(mean).collect();
                all.len() == runs.len()
            });
        }
        pooled
    }

    /// Untested so far. Each decides unless its judge is advisory.
    pub(crate) fn changes(baseline: &[Self], candidate: &[Self]) -> BTreeMap<String, MetricChange> {
        let pooled = [baseline, candidate].map(Self::pooled);
        let [before, now] = pooled.each_ref().map(Self::all);
        let change = |name: &String| {
            let mut change = change(before.get(name).copied(), now.get(name).copied());
            let values = |runs: &[Self]| {
                Vec::from_iter(runs.iter().filter_map(|run| Some(run.all().get(name)?.1.value)))
            };
            let between_runs = t_test(&values(baseline), &values(candidate));
            change.p = change.p.map(|p| p.max(between_runs.unwrap_or(0.0)));
            (name.clone(), change)
        };
        BTreeSet::from_iter(before.keys().chain(now.keys())).into_iter().map(change).collect()
    }
}

impl Found<'_> {
    fn result(self) -> Aggregate {
        let Self(Aggregated { rows, advisory, .. }, Figure { value, better, .. }) = self;
        let (low, high) = percentile_interval(self.resamples(), ALPHA).unzip();
        Aggregate { value: *value, low, high, better: *better, rows: *rows, advisory: *advisory }
    }

    fn resamples(&self) -> &[Option<f64>] {
        if self.0.clusters < LEAST_CLUSTERS { &[] } else { &self.1.resamples }
    }
}

fn change(before: Option<Found>, now: Option<Found>) -> MetricChange {
    let both = before.zip(now).filter(|(before, now)| before.1.better == now.1.better);
    let paired = both.is_some_and(|(before, now)| before.0.items == now.0.items);
    let differences = both.map_or(Vec::new(), |(before, now)| {
        let mut earlier = before.resamples().to_vec();
        // Of other items, draws in the same place are alike only by accident.
        if !paired {
            earlier.reverse();
        }
        now.resamples().iter().zip(earlier).map(|(now, before)| Some((*now)? - before?)).collect()
    });
    let better = now.or(before).map_or(Direction::Higher, |found| found.1.better);
    let (low, high) = percentile_interval(&differences, ALPHA).unzip();
    MetricChange {
        difference: both
            .map(|(before, now)| now.1.value - before.1.value)
            .filter(|d| d.is_finite()),
        low,
        high,
        p: bootstrap_p(&differences),
        paired,
        decides: both.is_some_and(|(_, now)| !now.0.advisory),
        verdict: if both.is_some() { Verdict::Inconclusive } else { Verdict::Invalid },
        ..MetricChange::between([before, now].map(|found| Some(found?.1.value)), better)
    }
}
