//! Has judges work out their figures for the whole run, and again on bootstrap resamples.

use std::collections::BTreeMap;

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use sealbench_record::{Aggregated, Episode, Figure, Plan};
use sealbench_sandbox::Aggregates;

use crate::prepare::LoadedPlugin;
use crate::schedule::Run;

/// There are as many resamples as draw this many rows in all, within these bounds.
const ROWS_DRAWN: usize = 2_000_000;
const RESAMPLES: (usize, usize) = (200, 1000);
/// One instance gets no more than these, so that its CPU limit need not grow with the run.
const ROWS_AT_ONCE: usize = 100_000;
const SAMPLES_AT_ONCE: usize = 100;
const MAX_FIGURES: usize = 1000;

/// For each judge that has aggregates, its metrics as JSON by item id. In that order, two runs
/// over the same items draw the same resamples.
#[derive(Default)]
pub struct Rows(BTreeMap<String, BTreeMap<String, String>>);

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
            let (rows, id) =
                (self.0.entry(judge.name.clone()).or_default(), episode.item.id.clone());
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
        let (ids, rows): (Vec<_>, Vec<_>) = rows.into_iter().unzip();
        let (figures, error) = match figures(run, loaded, &rows).await {
            Ok(figures) => (figures, None),
            Err(why) => (BTreeMap::new(), Some(why)),
        };
        let items = blake3::hash(serde_json::json!(ids).to_string().as_bytes()).to_string();
        all.push(Aggregated { judge, rows: rows.len() as u64, items, figures, error });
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
    let ask = async |samples: &[Vec<u32>]| -> Result<Vec<Result<Aggregates, String>>, String> {
        if run.control.no_more_calls.is_cancelled() {
            return Err("the run was stopped first".into());
        }
        let answers = judge.plugin.aggregate(judge.settings.unrendered(), rows, samples).await;
        answers.map_err(|error| error.message)
    };
    let count = rows.len() as u32;
    let whole = ask(&[Vec::from_iter(0..count)]).await?.remove(0)?;
    if !(1..=MAX_FIGURES).contains(&whole.len()) {
        return Err(format!("it gave {} aggregates, and not 1 to {MAX_FIGURES}", whole.len()));
    }
    let figure = |(name, (value, better))| (name, Figure { value, better, resamples: Vec::new() });
    let mut figures = BTreeMap::from_iter(whole.into_iter().map(figure));

    let mut chance = ChaCha8Rng::seed_from_u64(0);
    let mut left = (ROWS_DRAWN / rows.len()).clamp(RESAMPLES.0, RESAMPLES.1);
    while left > 0 {
        let batch = left.min((ROWS_AT_ONCE / rows.len()).clamp(1, SAMPLES_AT_ONCE));
        let draw = |_| Vec::from_iter((0..count).map(|_| chance.random_range(0..count)));
        // A resample can lack what a figure needs, such as any row of one class.
        for answer in ask(&Vec::from_iter((0..batch).map(draw))).await? {
            for (name, figure) in &mut figures {
                figure
                    .resamples
                    .push(answer.as_ref().ok().and_then(|given| Some(given.get(name)?.0)));
            }
        }
        left -= batch;
        tokio::task::yield_now().await;
    }
    Ok(figures)
}
