use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    AppUse, Gates, Import, Limits, Model, Origin, Rescoring, SUBJECT, ServerUse, is_default,
};

/// The resolved suite and every pin. It holds no key, and no item: those are in the journal.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Plan {
    pub format: u32,
    pub sealbench: String,
    /// RFC 3339, in UTC, of fixed width so that it sorts.
    pub created: String,
    pub name: String,
    pub label: Option<String>,
    pub seed: u64,
    /// Its path is absolute.
    pub suite: Pin,
    pub git: Option<GitState>,
    /// `None` when the items are hand-written cases.
    pub dataset: Option<Pin>,
    pub columns: Columns,
    /// `None` for a run that plays its own episodes.
    pub origin: Option<Origin>,
    /// A hash of the selected items' images, which are in `blobs/`.
    pub images: Option<String>,
    pub selection: Selection,
    /// How often each item is played. `selection.planned` counts every time.
    pub replicates: u32,
    pub variant: Option<String>,
    /// The field by which items are clustered.
    pub cluster: Option<String>,
    pub has_holdout: bool,
    /// How many of the selected items are in the holdout.
    pub held_out: u64,
    pub gates: Gates,
    pub flags: SubjectFlags,
    pub baseline: Option<BaselineUse>,
    pub reuse: Option<RunReference>,
    pub plugins: Vec<PluginUse>,
    pub casts: Vec<Cast>,
    pub models: BTreeMap<String, Model>,
    pub apps: BTreeMap<String, AppUse>,
    pub servers: BTreeMap<String, ServerUse>,
    pub limits: Limits,
    /// Later runs of its series may have spent what it left of its run limits.
    pub shares_cap: bool,
    pub concurrency: u32,
}

impl Plan {
    /// Whether its items are tests that must pass. A labelled one may be meant to fail.
    pub fn is_hand_written(&self) -> bool {
        self.dataset.is_none() && !self.is_labelled()
    }

    pub fn is_labelled(&self) -> bool {
        matches!(self.origin, Some(Origin::Labelled))
            || self.rescoring().is_some_and(|rescoring| rescoring.is_labelled)
    }

    /// Whether its items are a dataset's or a suite's, and did not come with their conversations.
    pub fn has_own_items(&self) -> bool {
        self.import().is_none() && !matches!(self.origin, Some(Origin::Labelled))
    }

    pub fn rescoring(&self) -> Option<&Rescoring> {
        if let Some(Origin::Rescored(rescoring)) = &self.origin { Some(rescoring) } else { None }
    }

    /// Set if its plays were recorded by another program.
    pub fn import(&self) -> Option<&Import> {
        match self.origin.as_ref()? {
            Origin::Imported(import) => Some(import),
            _ => self.rescoring()?.import.as_ref(),
        }
    }

    /// The roles that its plays called, as far as they are known.
    pub fn played_by(&self) -> Option<&BTreeMap<String, Model>> {
        match self.origin {
            None => Some(&self.models),
            Some(_) => self.rescoring().map(|rescoring| &rescoring.played_by),
        }
    }

    /// The fields of the item that a role of the play was sent. `None` if there is no such role.
    pub fn fields_sent_to(&self, role: &str) -> Option<&[String]> {
        match self.played_by().and_then(|models| models.get(role)) {
            Some(model) => Some(model.endpoint.item_fields().unwrap_or_default()),
            None => (self.origin.is_some() && role == SUBJECT).then_some(&[]),
        }
    }

    /// Whether the episode of this index is a case that was played again, outside the score.
    pub fn is_recheck(&self, episode: u64) -> bool {
        episode >= self.selection.planned
    }

    pub fn is_scenario(&self, plugin: usize) -> bool {
        self.casts.iter().any(|cast| cast.scenario == Some(plugin))
    }

    /// Whether every index and name in it leads somewhere, and its limits are a suite's.
    pub(crate) fn is_consistent(&self) -> bool {
        let mut indexes = self.casts.iter().flat_map(Cast::plugins);
        let is_granted_well = |plugin: &PluginUse| {
            (!plugin.copied || self.origin.is_some())
                && plugin.models.iter().all(|role| self.models.contains_key(role))
                && plugin.apps.iter().all(|app| self.apps.contains_key(app))
        };
        self.limits.plugin.is_allowed()
            && self.replicates > 0
            && indexes.all(|index| index < self.plugins.len())
            && self.plugins.iter().all(is_granted_well)
            && self.casts.iter().all(|cast| cast.scenario.is_some() == self.origin.is_none())
            && self.casts.iter().all(|cast| self.has_its_kinds(cast))
    }

    fn has_its_kinds(&self, cast: &Cast) -> bool {
        let is_judge =
            |&index: &usize| !self.plugins[index].name.is_empty() && !self.is_scenario(index);
        let can_play =
            |index: usize| !self.plugins[index].copied && !self.plugins[index].unconfined;
        cast.judges.iter().all(is_judge) && cast.scenario.is_none_or(can_play)
    }

    /// The roles and judges inside which spend is neither seen nor capped.
    pub fn uncapped(&self) -> Vec<String> {
        let roles = self.models.iter().filter(|(_, model)| model.endpoint.item_fields().is_some());
        let judges = self
            .plugins
            .iter()
            .filter(|plugin| plugin.unconfined && !plugin.copied)
            .map(|plugin| &plugin.name);
        BTreeSet::from_iter(roles.map(|(role, _)| role).chain(judges).cloned())
            .into_iter()
            .collect()
    }
}

/// How a dataset's rows became items. The keys are those of `[dataset]`.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Columns {
    pub target: Option<String>,
    pub id: Option<String>,
    pub tags: Option<String>,
    pub hidden: Vec<String>,
    pub images: Vec<String>,
}

/// An input file as it was read.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Pin {
    pub path: String,
    pub blake3: String,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Selection {
    /// Items in the suite.
    pub available: u64,
    pub only: Vec<String>,
    pub limit: Option<u64>,
    pub skipped: Vec<Skipped>,
    /// Episodes to play.
    pub planned: u64,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Skipped {
    pub id: String,
    pub reason: String,
}

/// A plugin with the settings and grants of one place in the suite.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct PluginUse {
    /// What results call it.
    pub name: String,
    /// A built-in's name, a path or a URL, as the suite wrote it.
    #[serde(rename = "use")]
    pub source: String,
    /// The name and version that the plugin gives itself.
    pub plugin: String,
    pub version: String,
    /// The hash of its component or script. This and the next two are in `blobs/`.
    pub blake3: String,
    /// The hash of a script's interpreter.
    pub runtime: Option<String>,
    /// The data files that it may read.
    pub files: Vec<Pin>,
    pub settings: Value,
    /// JSON pointers to the settings that are templates.
    pub templates: Vec<String>,
    /// The model roles that it is granted.
    pub models: Vec<String>,
    /// The apps whose evidence it may read, and the servers whose tools it may call.
    pub apps: Vec<String>,
    pub servers: Vec<String>,
    /// A judge that is the user's own program, `use`. It ran unconfined, so it cannot be run again
    /// from this run, and `blake3` pins only its first file.
    pub unconfined: bool,
    /// A judge whose verdicts were given elsewhere, and are only copied. It has no blobs.
    pub copied: bool,
    pub negated: bool,
    #[serde(flatten)]
    pub counting: Counting,
    /// Whether it is a judge that has aggregates.
    pub aggregates: bool,
}

impl PluginUse {
    /// The hashes of its blobs.
    pub fn pins(&self) -> impl Iterator<Item = &String> {
        [&self.blake3]
            .into_iter()
            .chain(&self.runtime)
            .chain(self.files.iter().map(|file| &file.blake3))
            .filter(|_| !self.copied)
    }
}

/// How a judge's verdict counts.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Counting {
    /// It has no part in the outcome.
    #[serde(skip_serializing_if = "is_default")]
    pub advisory: bool,
    /// Its share in the metric `weighted`.
    #[serde(skip_serializing_if = "is_default")]
    pub weight: Option<f64>,
}

/// The plugins that an item gets, as indexes into [`Plan::plugins`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cast {
    /// `None` where the plays come from elsewhere.
    pub scenario: Option<usize>,
    pub judges: Vec<usize>,
}

impl Cast {
    pub fn plugins(&self) -> impl Iterator<Item = usize> {
        self.scenario.into_iter().chain(self.judges.iter().copied())
    }
}

/// What the command line said in place of the suite, about the subject. In a run that only
/// judges, it is about the role `judge`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct SubjectFlags {
    pub model: Option<String>,
    pub provider: Option<String>,
    pub api: Option<String>,
    /// Empty in a plan if it held a secret.
    pub base_url: Option<String>,
    pub api_key_env: Option<String>,
    pub stub: Option<PathBuf>,
    pub max_output_tokens: Option<u32>,
}

/// The state of the Git repository that the suite is in.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct GitState {
    pub commit: String,
    pub dirty: bool,
}

/// What a run is compared with: some runs, or a file.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct BaselineUse {
    /// That of a group or of a promoted baseline.
    pub name: String,
    pub runs: Vec<RunReference>,
    pub file: Option<Pin>,
    /// How many comparisons were made together, and share one chance of a false alarm.
    pub family: u32,
}

impl BaselineUse {
    pub fn hashes(&self) -> impl Iterator<Item = &String> {
        self.runs.iter().map(|run| &run.seal).chain(self.file.iter().map(|file| &file.blake3))
    }
}

/// Another run that this one draws on.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RunReference {
    pub path: PathBuf,
    /// For a run that has none, `unsealed:` and the hash of its journal.
    pub seal: String,
    /// The hash of its plan, which stays when it is resumed.
    pub plan: String,
}
