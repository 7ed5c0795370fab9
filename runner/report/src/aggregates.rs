//! Judges' figures for a whole run, and how those of two runs differ.

use std::collections::{BTreeMap, BTreeSet};

use sealbench_record::{Aggregated, Direction, Entry, Figure, Result, RunEvent};
use sealbench_stats::{ALPHA, percentile_interval};
use serde::{Deserialize, Serialize};

use crate::{SealedRun, Verdict};

/// With fewer, a bootstrap interval is far too narrow.
const LEAST_ROWS: u64 = 10;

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

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct AggregateChange {
    /// `None` for a side that does not have it.
    pub baseline: Option<Aggregate>,
    pub candidate: Option<Aggregate>,
    /// Candidate minus baseline, and its 95% bootstrap interval.
    pub difference: Option<f64>,
    pub low: Option<f64>,
    pub high: Option<f64>,
    /// Whether both are of the same items, which makes the interval narrower.
    pub paired: bool,
    /// From an interval that allows for how many aggregates are compared.
    pub verdict: Verdict,
}

/// What a run's journal says of them since it was last resumed.
#[derive(Default)]
pub struct Aggregates(Vec<Aggregated>);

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

    /// How many resamples were drawn is a matter of time, so those that both have are compared.
    pub(crate) fn first_difference(&self, replayed: &[Aggregated]) -> Option<String> {
        let is_same = |then: &Aggregated, now: &Aggregated| {
            let is_same_figure = |((a, then), (b, now)): ((_, &Figure), (_, &Figure))| {
                (a, then.value, then.better) == (b, now.value, now.better)
                    && then.resamples.iter().zip(&now.resamples).all(|(a, b)| a == b)
            };
            let shape =
                |of: &Aggregated| (of.advisory, of.rows, of.items.clone(), of.figures.len());
            // An error claims no figure.
            then.error.is_some() && then.figures.is_empty() && then.advisory == now.advisory
                || shape(then) == shape(now)
                    && then.figures.iter().zip(&now.figures).all(is_same_figure)
        };
        (0..self.0.len().max(replayed.len())).find_map(|at| {
            match (self.0.get(at), replayed.get(at)) {
                (Some(then), Some(now)) if then.judge == now.judge && is_same(then, now) => None,
                (then, now) => Some(format!(
                    "the aggregates of judge `{}` are not what it gives",
                    then.or(now)?.judge
                )),
            }
        })
    }

    pub fn changes_to(&self, candidate: &Self) -> BTreeMap<String, AggregateChange> {
        let (before, now) = (self.all(), candidate.all());
        let counts =
            |(name, now): &(&String, &Found)| before.contains_key(*name) && !now.0.advisory;
        let compared = now.iter().filter(counts).count().max(1);
        let change = |name: &String| {
            (name.clone(), change(before.get(name).copied(), now.get(name).copied(), compared))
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
        if self.0.rows < LEAST_ROWS { &[] } else { &self.1.resamples }
    }
}

fn change(before: Option<Found>, now: Option<Found>, compared: usize) -> AggregateChange {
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
    let is_higher_better = now.is_some_and(|now| now.1.better == Direction::Higher);
    let verdict = match percentile_interval(&differences, ALPHA / compared as f64) {
        _ if both.is_none() => Verdict::Invalid,
        Some((low, high)) if low > 0.0 || high < 0.0 => {
            if (low > 0.0) == is_higher_better {
                Verdict::Improved
            } else {
                Verdict::Regressed
            }
        }
        _ => Verdict::Inconclusive,
    };
    let (low, high) = percentile_interval(&differences, ALPHA).unzip();
    let difference =
        both.map(|(before, now)| now.1.value - before.1.value).filter(|d| d.is_finite());
    let (baseline, candidate) = (before.map(Found::result), now.map(Found::result));
    AggregateChange { baseline, candidate, difference, low, high, paired, verdict }
}
