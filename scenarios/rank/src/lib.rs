//! The `rank` scenario: orders an item's candidates, or every pair of its texts, by embeddings and
//! by a reranker. The `ranking` judge counts where the true ones land.

mod scores;
#[cfg(test)]
mod tests;

use std::num::NonZeroUsize;

use schemars::JsonSchema;
use sealbench_checks::as_error;
use sealbench_checks::pool::{Pool, PoolFields, Rankings};
use sealbench_plugin::{Error, Finding, Item, Result, Scenario, Template};
use serde::Deserialize;

use scores::Work;

/// What hosted and local servers commonly take in one request.
const DEFAULT_BATCH: usize = 32;

#[derive(Deserialize, JsonSchema)]
struct Settings {
    /// The role that ranks by the cosine similarity of embeddings.
    #[schemars(extend("format" = "role"))]
    embedder: Option<String>,
    /// The role that ranks by its scores as a reranker.
    #[schemars(extend("format" = "role"))]
    reranker: Option<String>,
    /// What candidates are ranked against. Default: the item's `query` field.
    query: Option<Template>,
    #[serde(flatten)]
    fields: PoolFields,
    /// The most texts or documents in one call. Default: 32.
    batch: Option<NonZeroUsize>,
}

impl Settings {
    /// None for pairs.
    fn query<'a>(&'a self, item: &'a Item, pool: &Pool) -> Result<Option<&'a str>, Finding> {
        match self.query.as_deref().or_else(|| item.text("query")) {
            _ if pool.is_paired => Ok(None),
            Some(query) if !query.trim().is_empty() => Ok(Some(query)),
            _ => Err(Finding::problem("there is no query to rank the candidates against")
                .hint("give the item a `query`, or set query = \"{{ FIELD }}\" under [scenario]")),
        }
    }
}

struct Rank;

impl Scenario for Rank {
    type Settings = Settings;

    /// The settings name them.
    const MODELS: &[&str] = &[];

    fn play(settings: &Settings, item: &Item) -> Result<String> {
        let pool = settings.fields.read(item).map_err(as_error)?;
        let batch = settings.batch.map_or(DEFAULT_BATCH, NonZeroUsize::get);
        let query = settings.query(item, &pool).map_err(as_error)?;
        let work = Work { query, texts: &pool.texts, batch };
        let workload = work.load(settings.embedder.is_some(), settings.reranker.is_some());
        if let Some(excess) = workload.excess("limits.episode") {
            return Err(Error::Broken(format!("nothing was sent, since the ranking {excess}")));
        }
        let embedded =
            settings.embedder.as_ref().map(|role| work.by_embeddings(role)).transpose()?;
        let reranked = settings.reranker.as_ref().map(|role| work.by_reranker(role)).transpose()?;

        let mut rankings = Rankings::new();
        for (method, scores) in [("embedder", embedded), ("reranker", reranked)] {
            let Some(scores) = scores else { continue };
            let mut ranking = Vec::from_iter(pool.entries().into_iter().zip(scores));
            ranking.sort_by(|a, b| b.1.total_cmp(&a.1).then_with(|| a.0.cmp(&b.0)));
            rankings.insert(method.into(), ranking);
        }
        Ok(serde_json::to_string(&rankings)?)
    }

    fn check_settings(settings: &Settings) -> Vec<Finding> {
        let finding = || {
            Finding::setting("use", "`rank` has no model to rank with")
                .hint("name a role in `embedder`, in `reranker` or in both, such as embedder = \"subject\"")
        };
        Vec::from_iter((settings.embedder.is_none() && settings.reranker.is_none()).then(finding))
    }

    fn check_item(settings: &Settings, item: &Item) -> Option<Finding> {
        settings.fields.read(item).and_then(|pool| settings.query(item, &pool)).err()
    }
}

sealbench_plugin::export_scenario!(Rank, name = "rank");
