//! The `ranking` judge: counts where the true entries land in each ranking that `rank` made.

mod labels;
mod standing;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::num::NonZeroUsize;

use schemars::JsonSchema;
use sealbench_checks::as_error;
use sealbench_checks::pool::{Pool, PoolFields, Rankings};
use sealbench_plugin::text::quoted;
use sealbench_plugin::{Check, Episode, Error, Finding, Item, Judge, Result, Verdict};
use serde::Deserialize;

use standing::Standing;

const DEFAULT_K: usize = 12;

#[derive(Deserialize, JsonSchema)]
struct Settings {
    /// How many places count as the top. Default: 12.
    k: Option<NonZeroUsize>,
    /// The least share of the true ones that each ranking must have in the top. Without it, the
    /// judge only measures.
    #[schemars(range(min = 0, max = 1))]
    min_recall: Option<f64>,
    #[serde(flatten)]
    fields: PoolFields,
}

/// A ranking that lacks some entries would lift the rest, so only whole ones are taken.
fn rankings(output: &str, pool: &Pool) -> Result<Rankings> {
    let all = BTreeSet::from_iter(pool.entries());
    let are_whole = |rankings: &Rankings| {
        !rankings.is_empty()
            && rankings.values().all(|ranking| {
                let ranked = BTreeSet::from_iter(ranking.iter().map(|(entry, _)| entry));
                ranking.len() == all.len() && ranked.into_iter().eq(&all)
            })
    };
    serde_json::from_str(output).ok().filter(are_whole).ok_or_else(|| {
        Error::Broken(format!(
            "the output is not a ranking of this item, as `rank` makes it: {}",
            quoted(output)
        ))
    })
}

struct Ranking;

impl Judge for Ranking {
    type Settings = Settings;

    fn judge(settings: &Settings, episode: &Episode) -> Result<Verdict> {
        let pool = settings.fields.read(&episode.item).map_err(as_error)?;
        let truth = labels::read(&episode.item, &pool).map_err(as_error)?;
        let rankings = match (rankings(&episode.output, &pool), episode.stopped_by) {
            (Err(_), Some(limit)) => {
                let why =
                    format!("the limit on {} ended the play before all was ranked", limit.name());
                return Ok(Verdict::abstain(why));
            }
            (rankings, _) => rankings?,
        };
        let (k, count) = (settings.k.map_or(DEFAULT_K, NonZeroUsize::get), truth.len());
        let (mut checks, mut reasons) = (Vec::new(), Vec::new());
        let mut metrics = vec![("true".to_owned(), count as f64)];
        for (method, ranking) in &rankings {
            let Standing { places, tied } = Standing::of(ranking, &truth);
            let hits = places.iter().filter(|place| **place <= k).count();
            let recall = hits as f64 / count as f64;
            let mut reason = format!(
                "{method}: {hits} of {count} in the top {k} of {}, the first at {}",
                ranking.len(),
                places[0]
            );
            if tied > 0 {
                reason += &format!(", with {tied} placed after false ones of the same score");
            }
            let figures = [
                ("hits", hits as f64),
                ("recall", recall),
                ("mrr", 1.0 / places[0] as f64),
                ("tied", tied as f64),
            ];
            metrics.extend(figures.map(|(name, value)| (format!("{method}_{name}"), value)));
            checks.extend(
                settings.min_recall.map(|least| Check::new(method, recall >= least, &reason)),
            );
            reasons.push(reason);
        }
        Ok(Verdict::all(checks).because(reasons.join("; ")).with_metrics(metrics))
    }

    fn check_item(settings: &Settings, item: &Item) -> Option<Finding> {
        settings.fields.read(item).and_then(|pool| labels::read(item, &pool)).err()
    }
}

sealbench_plugin::export_judge!(Ranking, name = "ranking");
