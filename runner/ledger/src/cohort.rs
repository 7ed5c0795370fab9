//! A series of runs that was declared before its first call.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use sealbench_record::{Endpoint, Plan, RunLimits, SubjectFlags};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::configuration::answers_like;
use crate::{hash_of, subject_of};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Cohort {
    pub declared: Declaration,
    /// A keyed hash of the declaration, which only its writer can make.
    pub owner: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Declaration {
    pub name: String,
    pub repetitions: u32,
    /// Over all attempts.
    pub total: RunLimits,
    /// The hash of the executable.
    pub runtime: String,
    /// As a plan holds them, so without secrets. A stub's path is relative to the ledger.
    pub flags: SubjectFlags,
    /// What the command line said of each attempt.
    pub caps: RunLimits,
    pub only: Vec<String>,
    pub limit: Option<u64>,
    pub replicates: Option<u32>,
    pub concurrency: u32,
    pub suites: Vec<CohortSuite>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct CohortSuite {
    pub name: String,
    /// Relative to the ledger.
    pub path: PathBuf,
    /// The hash of that file alone, which can be checked without acting on what it says.
    pub blake3: String,
    /// In words.
    pub subject: String,
    pub pins: Pins,
}

/// The hash of each thing that must not change, by what a person calls it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Pins(BTreeMap<String, String>);

impl Declaration {
    pub fn hash(&self) -> blake3::Hash {
        hash_of(self)
    }
}

impl CohortSuite {
    pub fn new(plan: &Plan, path: PathBuf, blake3: String) -> Self {
        Self {
            name: plan.name.clone(),
            path,
            blake3,
            subject: subject_of(plan),
            pins: Pins::of(plan),
        }
    }
}

impl Pins {
    /// The run's own caps are left out, since each attempt has what the others left.
    pub fn of(plan: &Plan) -> Self {
        let (selection, limits) = (&plan.selection, &plan.limits);
        let mut pins = BTreeMap::from([("the suite".to_owned(), plan.suite.blake3.clone())]);
        pins.extend(plan.dataset.iter().map(|pin| ("the dataset".into(), pin.blake3.clone())));
        pins.extend(plan.images.iter().map(|hash| ("an image".into(), hash.clone())));
        let mut pin = |what: String, value| _ = pins.insert(what, hash_of(&value).to_string());
        let slice = json!([selection.only, selection.limit, selection.planned]);
        pin("the choice of items or replicates".into(), slice);
        pin("a limit".into(), json!([limits.episode, limits.judge, limits.plugin]));
        for (role, model) in &plan.models {
            let server = match &model.endpoint {
                Endpoint::App { address, .. } => Some(address.clone()),
                _ => model.identity().map(|hash| hash.to_string()),
            };
            pin(format!("model `{role}`"), json!([answers_like(model), server, model.price]));
        }
        for (name, server) in &plan.servers {
            pin(format!("server `{name}`"), json!(server.address));
        }
        let mut code = BTreeMap::<_, BTreeSet<_>>::new();
        for plugin in &plan.plugins {
            code.entry(&plugin.source).or_default().extend(plugin.pins().map(String::as_str));
        }
        for (source, hashes) in code {
            pins.insert(format!("plugin `{source}`"), Vec::from_iter(hashes).join(" "));
        }
        Self(pins)
    }

    /// What is not as it is here.
    pub fn changes(&self, now: &Self) -> Vec<String> {
        let names = BTreeSet::from_iter(self.0.keys().chain(now.0.keys()));
        names.into_iter().filter(|name| self.0.get(*name) != now.0.get(*name)).cloned().collect()
    }
}
