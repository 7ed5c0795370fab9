//! Has judges work out their figures for the whole run, and again on bootstrap resamples.

use std::collections::BTreeMap;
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
/// One instance gets no more than these, which bounds its memory and output.
const ROWS_AT_ONCE: usize = 100_000;
const SAMPLES_AT_ONCE: usize = 100;
const PATIENCE: Duration = Duration::from_secs(60);
const MAX_FIGURES: usize = 1000;

/// For each judge that has aggregates, its metrics as JSON by item and replicate. In that order, two runs
/// over the same items draw the same resamples.
#[derive(Default)]
pub struct Rows(BTreeMap<String, BTreeMap<(String, u32), String>>);

impl Rows {
    /// A later attempt takes the place of an earlier one.
    pub fn add(&mut self, plan: &Plan, episode: &Episode) {
        let judges = plan.casts.get(episode.item.cast).into_iter().flat_map(|cast| &cast.judges);
        for judge in
            judges.filter_map(|index| plan.plugins.get(*index)).filter(|judge| judge.aggregates)
        {
            let stage =
                episode.judges.iter().find(|stage| episode.finished && stage.name == judge.name);
            let metrics = stage.and_then(|stage| Some(&stage.verdict()?.metrics));
            let (rows, id) = (
                self.0.entry(judge.name.clone()).or_default(),
                (episode.item.id.clone(), episode.replicate),
            );
            match metrics.filter(|metrics| !metrics.is_empty()) {
                Some(metrics) => rows.insert(id, serde_json::json!(metrics).to_string()),
                None => rows.remove(&id),
            };
        }
    }
}

pub async fn of_run(run: &Run, rows: Rows) -> Vec<Aggregated> {
    let mut all = Vec::new();
    for (judge, rows) in rows.0 {
        let is_it =
            |loaded: &&LoadedPlugin| loaded.pinned.aggregates && loaded.pinned.name == judge;
        let Some(loaded) = run.plugins.iter().find(is_it) else { continue };
        run.notify(Notice::Aggregating);
        let (ids, rows): (Vec<_>, Vec<_>) = rows.into_iter().unzip();
        let (figures, error) = match figures(run, loaded, &rows).await {
            Ok(figures) => (figures, None),
            Err(why) => (BTreeMap::new(), Some(why)),
        };
        let items = blake3::hash(serde_json::json!(ids).to_string().as_bytes()).to_string();
        all.push(Aggregated {
            judge,
            advisory: loaded.pinned.counting.advisory,
            rows: rows.len() as u64,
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
    let resamples = resamples(run, plugin, judge, rows).await;
    let figure = |(name, (value, better)): (String, _)| {
        let of = |given: &Option<Aggregates>| Some(given.as_ref()?.get(&name)?.0);
        (name.clone(), Figure { value, better, resamples: resamples.iter().map(of).collect() })
    };
    Ok(whole.into_iter().map(figure).collect())
}

/// None at all if too few could be had. One that fails may only lack, say, any row of one class.
async fn resamples(
    run: &Run,
    plugin: &Plugin,
    judge: &LoadedPlugin,
    rows: &[String],
) -> Vec<Option<Aggregates>> {
    let (count, wanted) =
        (rows.len() as u32, (ROWS_DRAWN / rows.len()).clamp(RESAMPLES.0, RESAMPLES.1));
    let (mut chance, mut done, mut batch) = (ChaCha8Rng::seed_from_u64(0), Vec::new(), 1);
    // Well within an instance's CPU limit.
    let (started, slice) =
        (Instant::now(), Duration::from_millis(run.plan.limits.plugin.cpu_ms) / 20);
    while done.len() < wanted
        && started.elapsed() < PATIENCE
        && !run.control.no_more_calls.is_cancelled()
    {
        let draw = |_| Vec::from_iter((0..count).map(|_| chance.random_range(0..count)));
        let (samples, asked) =
            (Vec::from_iter((0..batch.min(wanted - done.len())).map(draw)), Instant::now());
        let Ok(answers) = plugin.aggregate(judge.settings.unrendered(), rows, &samples).await
        else {
            break;
        };
        done.extend(answers.into_iter().map(Result::ok));
        let each = asked.elapsed() / samples.len() as u32;
        if done.len() > 1 && each * RESAMPLES.0.saturating_sub(done.len()) as u32 > PATIENCE {
            break;
        }
        batch = (slice.div_duration_f64(each) as usize)
            .min(ROWS_AT_ONCE / rows.len())
            .clamp(1, SAMPLES_AT_ONCE);
        tokio::task::yield_now().await;
    }
    if done.len() < RESAMPLES.0 { Vec::new() } else { done }
}
