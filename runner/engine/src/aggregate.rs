//! Has judges work out their figures for the whole run, and again on bootstrap resamples.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::{Duration, Instant};

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use sealbench_record::{Aggregated, Episode, Figure, Plan};
use sealbench_sandbox::{Aggregates, Plugin};

use crate::prepare::{Code, LoadedPlugin};
use crate::run::{Notice, Run};

/// There are as many resamples as draw this many rows in all, within these bounds.
const ROWS_DRAWN: usize = 2_000_000;
const RESAMPLES: (usize, usize) = (200, 1000);
/// One instance gets no more than these, which bounds its time, memory and output.
const ROWS_AT_ONCE: usize = 40_000;
const SAMPLES_AT_ONCE: usize = 20;
const PATIENCE: Duration = Duration::from_secs(60);
const MAX_FIGURES: usize = 1000;

/// For each judge that has aggregates, its metrics as JSON by cluster, item and replicate. In that
/// order, two runs over the same items draw the same resamples.
#[derive(Default)]
pub struct Rows(BTreeMap<String, BTreeMap<(String, String, u32), String>>);

impl Rows {
    /// A later attempt takes the place of an earlier one.
    pub fn add(&mut self, plan: &Plan, episode: &Episode) {
        let item = &episode.item;
        if item.held_out || plan.is_recheck(episode.index) {
            return;
        }
        let judges = plan.casts.get(episode.item.cast).into_iter().flat_map(|cast| &cast.judges);
        for judge in
            judges.filter_map(|index| plan.plugins.get(*index)).filter(|judge| judge.aggregates)
        {
            let stage =
                episode.judges.iter().find(|stage| episode.finished && stage.name == judge.name);
            let metrics = stage.and_then(|stage| Some(&stage.verdict()?.metrics));
            let (rows, id) = (
                self.0.entry(judge.name.clone()).or_default(),
                (
                    item.cluster.as_ref().unwrap_or(&item.id).clone(),
                    item.id.clone(),
                    episode.replicate,
                ),
            );
            match metrics.filter(|metrics| !metrics.is_empty()) {
                Some(metrics) => rows.insert(id, serde_json::json!(metrics).to_string()),
                None => rows.remove(&id),
            };
        }
    }
}

/// A replay gives `drawn`: by judge, how many resamples the run had time for.
pub async fn of_run(
    run: &Run,
    rows: Rows,
    drawn: Option<&BTreeMap<String, usize>>,
) -> Vec<Aggregated> {
    let mut all = Vec::new();
    for (judge, rows) in rows.0 {
        let is_it =
            |loaded: &&LoadedPlugin| loaded.pinned.aggregates && loaded.pinned.name == judge;
        let Some(loaded) = run.plugins.iter().find(is_it) else { continue };
        run.notify(Notice::Aggregating);
        let (ids, rows): (Vec<_>, Vec<_>) = rows.into_iter().unzip();
        let (mut names, mut clusters) = (Vec::new(), Vec::<Range<u32>>::new());
        for cluster in ids.chunk_by(|a, b| a.0 == b.0) {
            let start = clusters.last().map_or(0, |last| last.end);
            names.push(&cluster[0].0);
            clusters.push(start..start + cluster.len() as u32);
        }
        let (figures, error) = match figures(
            run,
            loaded,
            &rows,
            &clusters,
            drawn.map(|drawn| drawn.get(&judge).copied().unwrap_or(0)),
        )
        .await
        {
            Ok(figures) => (figures, None),
            Err(why) => (BTreeMap::new(), Some(why)),
        };
        let items = blake3::hash(serde_json::json!(names).to_string().as_bytes()).to_string();
        all.push(Aggregated {
            judge,
            advisory: loaded.pinned.counting.advisory,
            rows: rows.len() as u64,
            clusters: clusters.len() as u64,
            items,
            figures,
            error,
        });
    }
    all
}

async fn figures(
    run: &Run,
    judge: &LoadedPlugin,
    rows: &[String],
    clusters: &[Range<u32>],
    drawn: Option<usize>,
) -> Result<BTreeMap<String, Figure>, String> {
    if rows.is_empty() {
        return Err("the judge gave no episode any metrics".into());
    }
    let Code::Sandboxed(plugin) = &judge.code else { return Err("it is no plugin".into()) };
    let all = [Vec::from_iter(0..rows.len() as u32)];
    let answers = plugin.aggregate(judge.settings.unrendered(), rows, &all).await;
    let whole = answers.map_err(|error| error.message)?.remove(0)?;
    if !(1..=MAX_FIGURES).contains(&whole.len()) {
        return Err(format!("it gave {} aggregates, and not 1 to {MAX_FIGURES}", whole.len()));
    }
    let resamples = resamples(run, plugin, judge, rows, clusters, drawn).await;
    let figure = |(name, (value, better)): (String, _)| {
        let of = |given: &Option<Aggregates>| Some(given.as_ref()?.get(&name)?.0);
        (name.clone(), Figure { value, better, resamples: resamples.iter().map(of).collect() })
    };
    Ok(whole.into_iter().map(figure).collect())
}

/// A cluster's rows are drawn together. None at all if too few could be had. One that fails may only lack, say, any row of one class.
async fn resamples(
    run: &Run,
    plugin: &Plugin,
    judge: &LoadedPlugin,
    rows: &[String],
    clusters: &[Range<u32>],
    drawn: Option<usize>,
) -> Vec<Option<Aggregates>> {
    let (count, most) =
        (clusters.len() as u32, (ROWS_DRAWN / rows.len()).clamp(RESAMPLES.0, RESAMPLES.1));
    let (wanted, patience) =
        drawn.map_or((most, PATIENCE), |drawn| (drawn.min(most), Duration::MAX));
    let (mut chance, mut done, started) =
        (ChaCha8Rng::seed_from_u64(0), Vec::new(), Instant::now());
    // The samples of a batch share an instance and its randomness, so no clock may decide its size.
    let batch = (ROWS_AT_ONCE / rows.len()).clamp(1, SAMPLES_AT_ONCE);
    while done.len() < wanted && !run.control.no_more_calls.is_cancelled() {
        let draw = |_| {
            Vec::from_iter(
                (0..count).flat_map(|_| clusters[chance.random_range(0..count) as usize].clone()),
            )
        };
        let samples = Vec::from_iter((0..batch.min(wanted - done.len())).map(draw));
        let Ok(answers) = plugin.aggregate(judge.settings.unrendered(), rows, &samples).await
        else {
            break;
        };
        done.extend(answers.into_iter().map(Result::ok));
        // Either the time is up, or it would be before there are enough.
        if started.elapsed().mul_f64((RESAMPLES.0 as f64 / done.len() as f64).max(1.0)) > patience {
            break;
        }
        tokio::task::yield_now().await;
    }
    if done.len() < RESAMPLES.0 { Vec::new() } else { done }
}
