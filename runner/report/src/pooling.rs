//! One set of figures from the episodes of any number of replicates and runs.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use sealbench_stats::{ClusterSums, pass_all, pass_at, quantile, standard_deviation};
use serde::{Deserialize, Serialize};

use crate::{Interval, Score};

/// pass@k is given up to here.
const MOST_K: u32 = 16;
/// Past this many, a field such as an id was taken for tags.
const MOST_TAGS: usize = 1000;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Pooled {
    pub runs: u32,
    /// Over all of the runs.
    pub replicates: u32,
    /// Those that have a score, and the clusters that they fall into.
    pub items: u64,
    pub clusters: u64,
    pub score: Interval,
    pub standard_error: Option<f64>,
    /// Of the runs' scores, or of the replicates' where there is one run.
    pub between_sd: Option<f64>,
    /// Of the items that were scored more than once, the share that always came out the same.
    pub item_agreement: Option<f64>,
    /// For k from 1: the chance that any of k plays passes, and that all do.
    pub pass_at_k: Vec<f64>,
    pub pass_all_k: Vec<f64>,
    pub tags: BTreeMap<String, TagScore>,
    /// Means for one play, where every play's is known. Plays with a reused call are left out.
    pub play_usd: Option<f64>,
    pub play_tokens: Option<f64>,
    pub p50_ms: Option<f64>,
    pub p95_ms: Option<f64>,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct TagScore {
    pub passed: u64,
    pub scored: u64,
    pub score: Interval,
}

/// Passed, and scored.
type Count = (u64, u64);

#[derive(Default)]
pub(crate) struct Pooling {
    /// Where each episode is a cluster of its own, nothing is kept for it but its time.
    is_plain: bool,
    items: HashMap<String, usize>,
    item_counts: Vec<ItemCount>,
    plain: Sums,
    /// By run and replicate.
    draws: BTreeMap<(u32, u32), Count>,
    /// Each mean so far, and of how many.
    metrics: BTreeMap<String, (f64, f64)>,
    /// The plays that have a result, and those of them that this run paid for.
    plays: u64,
    fresh_plays: u64,
    usd: Total,
    tokens: Total,
    times: Vec<f64>,
    /// Only its cost is ever read.
    held_out: Option<Box<Self>>,
}

struct ItemCount {
    cluster: Option<Arc<str>>,
    tags: Vec<String>,
    count: Count,
}

#[derive(Clone, Default)]
struct Sums {
    all: ClusterSums,
    tags: BTreeMap<String, (Count, ClusterSums)>,
}

#[derive(Default)]
struct Total {
    sum: f64,
    has_gap: bool,
}

fn add_to(count: &mut Count, (passed, scored): Count) {
    *count = (count.0 + passed, count.1 + scored);
}

impl Pooling {
    pub fn new(is_plain: bool) -> Self {
        Self { is_plain, ..Self::default() }
    }

    pub fn add(&mut self, score: &Score) {
        let draw = self.draws.entry((score.run, score.replicate)).or_default();
        if let Some(count) = score.outcome.score().map(|passed| (u64::from(passed), 1)) {
            add_to(draw, count);
            self.add_scored(score, count);
        }
        for (name, value) in &score.metrics {
            if !self.metrics.contains_key(name) {
                self.metrics.insert(name.clone(), (0.0, 0.0));
            }
            // A sum could overflow where a mean cannot.
            let (mean, count) = self.metrics.get_mut(name).expect("it was just put there");
            *count += 1.0;
            *mean += value / *count - *mean / *count;
        }
        self.plays += u64::from(score.outcome.is_final());
        if score.outcome.is_final() && score.reused == 0 {
            self.fresh_plays += 1;
            for (total, part) in
                [(&mut self.usd, score.usd), (&mut self.tokens, score.tokens.map(|n| n as f64))]
            {
                (total.sum, total.has_gap) =
                    (total.sum + part.unwrap_or(0.0), total.has_gap || part.is_none());
            }
            self.times.extend(score.fresh_ms().map(|ms| ms as f64));
        }
    }

    pub fn add_held_out(&mut self, score: &Score) {
        self.held_out.get_or_insert_with(|| Box::new(Self::new(true))).add(score);
    }

    /// What the held-out items of one replicate cost.
    pub fn held_out_usd(&self) -> Option<f64> {
        let held_out = self.held_out.as_ref();
        held_out.map_or(Some(0.0), |it| Some(it.play_usd()? * it.plays_in_a_replicate()))
    }

    fn add_scored(&mut self, score: &Score, count: Count) {
        if self.is_plain {
            return self.plain.add_cluster([(&score.tags[..], count)]);
        }
        let place = *self.items.entry(score.id.clone()).or_insert(self.item_counts.len());
        if place == self.item_counts.len() {
            let (cluster, tags) = (score.cluster.as_deref().map(Arc::from), score.tags.clone());
            self.item_counts.push(ItemCount { cluster, tags, count: (0, 0) });
        }
        add_to(&mut self.item_counts[place].count, count);
    }

    pub fn metrics(&self) -> BTreeMap<String, f64> {
        self.metrics.iter().map(|(name, (mean, _))| (name.clone(), *mean)).collect()
    }

    pub fn percentile_ms(&self, percentile: f64) -> Option<f64> {
        quantile(&mut self.times.clone(), (percentile / 100.0).clamp(0.0, 1.0))
    }

    fn mean(&self, total: &Total) -> Option<f64> {
        (!total.has_gap && self.fresh_plays > 0).then(|| total.sum / self.fresh_plays as f64)
    }

    pub fn play_usd(&self) -> Option<f64> {
        self.mean(&self.usd)
    }

    pub fn plays_in_a_replicate(&self) -> f64 {
        self.plays as f64 / self.draws.len().max(1) as f64
    }

    fn sums(&self) -> Sums {
        let (mut sums, mut sorted) = (self.plain.clone(), Vec::from_iter(&self.item_counts));
        sorted.sort_by_key(|item| &item.cluster);
        for cluster in sorted.chunk_by(|a, b| a.cluster.is_some() && a.cluster == b.cluster) {
            sums.add_cluster(cluster.iter().map(|item| (&item.tags[..], item.count)));
        }
        sums
    }

    pub fn pooled(&self) -> Pooled {
        let Sums { all, tags } = self.sums();
        let mut runs = BTreeMap::<u32, Count>::new();
        self.draws
            .iter()
            .for_each(|((run, _), count)| add_to(runs.entry(*run).or_default(), *count));
        let draws = if runs.len() > 1 {
            Vec::from_iter(runs.values())
        } else {
            self.draws.values().collect()
        };
        let means =
            draws.iter().filter(|count| count.1 > 0).map(|count| count.0 as f64 / count.1 as f64);

        let counts =
            || self.item_counts.iter().map(|item| (item.count.0 as u32, item.count.1 as u32));
        let mean_over = |least: u32, figure: &dyn Fn(u32, u32) -> f64| {
            let enough = counts().filter(|(_, scored)| *scored >= least);
            let (sum, items) = enough
                .fold((0.0, 0), |(sum, n), (passed, scored)| (sum + figure(passed, scored), n + 1));
            (items > 0).then(|| sum / f64::from(items))
        };
        let most = counts().map(|(_, scored)| scored).max().filter(|most| *most > 1).unwrap_or(0);
        let by_k = |chance: fn(u32, u32, u32) -> f64| {
            (1..=most.min(MOST_K))
                .filter_map(|k| mean_over(k, &|passed, scored| chance(k, passed, scored)))
                .collect()
        };
        let tag = |(tag, ((passed, scored), sums)): (String, (Count, ClusterSums))| {
            (tag, TagScore { passed, scored, score: sums.estimate().into() })
        };
        Pooled {
            runs: runs.len() as u32,
            replicates: self.draws.len() as u32,
            items: if self.is_plain { all.clusters() } else { self.item_counts.len() as u64 },
            clusters: all.clusters(),
            score: all.estimate().into(),
            standard_error: all.standard_error(),
            between_sd: standard_deviation(&Vec::from_iter(means)),
            item_agreement: mean_over(2, &|passed, scored| {
                f64::from(passed == 0 || passed == scored)
            }),
            pass_at_k: by_k(pass_at),
            pass_all_k: by_k(pass_all),
            tags: tags.into_iter().map(tag).collect(),
            play_usd: self.play_usd(),
            play_tokens: self.mean(&self.tokens),
            p50_ms: self.percentile_ms(50.0),
            p95_ms: self.percentile_ms(95.0),
        }
    }
}

impl Sums {
    fn add_cluster<'a>(&mut self, items: impl IntoIterator<Item = (&'a [String], Count)>) {
        let (mut whole, mut by_tag) = ((0, 0), BTreeMap::<&String, Count>::new());
        for (tags, count) in items {
            add_to(&mut whole, count);
            let once = tags.iter().enumerate().filter(|(at, tag)| !tags[..*at].contains(tag));
            once.for_each(|(_, tag)| add_to(by_tag.entry(tag).or_default(), count));
        }
        self.all.add(whole.0, whole.1);
        for (tag, count) in by_tag {
            if self.tags.len() < MOST_TAGS || self.tags.contains_key(tag) {
                let (total, sums) = self.tags.entry(tag.clone()).or_default();
                add_to(total, count);
                sums.add(count.0, count.1);
            }
        }
    }
}
