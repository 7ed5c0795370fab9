//! What runs must share to be pooled, to contest a baseline, or to renew one.

use std::collections::{BTreeMap, BTreeSet};

use sealbench_record::{Model, Plan, PluginUse, SUBJECT};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::hash_of;

/// Hashes of what runs must share to be draws of one thing.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Configuration {
    /// The dataset, or else the suite with its cases.
    pub data: String,
    /// How a dataset's rows became items and clusters. `None` for hand-written cases.
    pub rows: Option<String>,
    /// The scenario with its settings, the roles beside the subject, and the episode's limits.
    pub scenario: String,
    pub subject: String,
    pub slice: String,
    pub judges: String,
    pub has_holdout: bool,
}

impl Configuration {
    /// `played` is the plan of the run that made the plays, which for a rescoring is another.
    pub fn of(plan: &Plan, played: &Plan) -> Self {
        let hash = |value: Value| hash_of(&value).to_string();
        let scenarios = played.casts.iter().filter_map(|cast| played.plugins.get(cast.scenario?));
        let models = played.played_by().into_iter().flatten();
        let helpers = models.clone().filter(|(role, _)| {
            *role != SUBJECT && scenarios.clone().any(|plugin| plugin.models.contains(role))
        });
        let helpers = BTreeMap::from_iter(helpers.map(|(role, model)| (role, answers_like(model))));
        let scenarios = BTreeSet::from_iter(scenarios.map(|plugin| hash(plays_like(plugin))));
        let subject = models.filter(|(role, _)| *role == SUBJECT).map(|(_, it)| answers_like(it));
        let imported = played.import().map(|import| &import.model);
        // A rescoring may take a slice of a slice.
        let slices = BTreeSet::from_iter([plan, played].into_iter().filter_map(slice_of));
        let judges = BTreeSet::from_iter(plan.casts.iter().map(|cast| plan.judges_of(cast)));
        Self {
            data: played.dataset.as_ref().unwrap_or(&played.suite).blake3.clone(),
            rows: played
                .dataset
                .as_ref()
                .map(|_| hash(json!([played.columns, played.images, played.cluster]))),
            scenario: hash(json!([scenarios, helpers, played.limits.episode])),
            subject: hash(json!([Vec::from_iter(subject), imported])),
            slice: hash(json!(slices)),
            judges: hash(json!(judges)),
            has_holdout: plan.has_holdout,
        }
    }

    /// What keeps two runs from being replicates.
    pub fn mixes_with(&self, other: &Self) -> Vec<&'static str> {
        let suite = |it: &Self| json!([it.data, it.rows, it.scenario, it.has_holdout]);
        named([
            ("suite", suite(self) != suite(other)),
            ("subject", self.subject != other.subject),
            ("slice", self.slice != other.slice),
            ("judges", self.judges != other.judges),
        ])
    }

    /// What keeps a challenger from being measured as this incumbent was. Hand-written cases share
    /// a file with what is under test, so only pairing tells whether they changed.
    pub fn measured_unlike(&self, challenger: &Self) -> Vec<&'static str> {
        let items = |it: &Self| it.rows.clone().map(|rows| (rows, it.data.clone()));
        named([
            ("items", items(self) != items(challenger)),
            ("holdout", self.has_holdout != challenger.has_holdout),
            ("slice", self.slice != challenger.slice),
            ("judges", self.judges != challenger.judges),
        ])
    }

    /// What a refresh may not change. Items and judges may, since no contest is possible then.
    pub fn renewed_unlike(&self, fresh: &Self) -> Vec<&'static str> {
        named([
            ("subject", self.subject != fresh.subject),
            ("scenario", self.scenario != fresh.scenario),
            ("slice", self.slice != fresh.slice),
            ("holdout", self.has_holdout && !fresh.has_holdout),
        ])
    }
}

fn slice_of(plan: &Plan) -> Option<String> {
    let (only, limit) = (BTreeSet::from_iter(&plan.selection.only), plan.selection.limit);
    let slice = json!([only, limit, limit.map(|_| plan.seed)]);
    (limit.is_some() || !only.is_empty()).then(|| slice.to_string())
}

fn named(parts: [(&'static str, bool); 4]) -> Vec<&'static str> {
    parts.into_iter().filter_map(|(name, differs)| differs.then_some(name)).collect()
}

/// Its server may move, as one that a CI job starts does.
pub(crate) fn answers_like(model: &Model) -> Value {
    json!([model.identity_anywhere().to_string(), model.max_output_tokens])
}

/// A new build of a built-in at the same version plays alike. Any other has a path or a URL.
fn plays_like(scenario: &PluginUse) -> Value {
    let is_built_in = !scenario.source.contains(['.', '/']);
    let code = match is_built_in {
        true => json!([scenario.source, scenario.version]),
        false => json!(scenario.blake3),
    };
    let files = Vec::from_iter(scenario.files.iter().map(|file| &file.blake3));
    json!([code, files, scenario.settings, scenario.servers])
}
