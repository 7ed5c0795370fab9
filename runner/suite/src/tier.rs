//! A tier: fixed slices of several suites, under one cap. Its doc comments are users' hints.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use sealbench_record::RunLimits;
use serde::Deserialize;

use crate::document::Document;
use crate::{Overrides, Problems, file, limits};

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct TierFile {
    /// Each [[sets]] table names a `suite`.
    sets: Vec<SetTable>,
    /// [limits.run] covers all of the sets together.
    limits: TierLimits,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct TierLimits {
    run: file::RunLimits,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct SetTable {
    /// A suite or its folder, relative to this file.
    suite: String,
    /// What results call the set. Default: the suite's name.
    name: Option<String>,
    /// The size of its seeded slice. Default: every item.
    #[schemars(range(min = 1))]
    limit: Option<u64>,
    /// Decides the slice. Default: the suite's.
    seed: Option<u64>,
    /// Only the items with one of these ids or tags.
    only: Vec<String>,
    /// How often each item is played. Default: the suite's.
    #[schemars(range(min = 1, max = sealbench_record::MAX_REPLICATES))]
    replicates: Option<u32>,
    /// One of the suite's variants. Default: its first.
    variant: Option<String>,
}

pub struct Tier {
    pub sets: Vec<Set>,
    pub limits: RunLimits,
}

pub struct Set {
    pub suite: PathBuf,
    pub name: Option<String>,
    /// Its slice.
    pub overrides: Overrides,
}

impl Tier {
    pub fn load(path: &Path) -> Result<Self, Problems> {
        let mut problems = Problems::default();
        Self::read(path, &mut problems).filter(|_| problems.is_empty()).ok_or(problems)
    }

    fn read(path: &Path, problems: &mut Problems) -> Option<Self> {
        let (mut document, value, _) = Document::read_as("tier", path, problems)?;
        let file: TierFile = file::read_checked(value, &mut document, problems)?;
        let hint = "give each [[sets]] table the path of a `suite`";
        if file.sets.is_empty() && problems.is_empty() {
            problems.add(document.place(""), "the tier has no sets", hint);
        }
        let set = |(at, table): (usize, SetTable)| {
            let SetTable { suite, name, limit, seed, only, replicates, variant } = table;
            if suite.is_empty() {
                problems.add(document.place(&format!("/sets/{at}")), "`suite` is missing", hint);
            }
            let overrides =
                Overrides { only, limit, seed, replicates, variant, ..Overrides::default() };
            Set { suite: document.resolve(&suite), name, overrides }
        };
        let sets = file.sets.into_iter().enumerate().map(set).collect();
        let limits = file::Limits { run: file.limits.run, ..Default::default() };
        Some(Self {
            sets,
            limits: limits::resolve(&limits, &Overrides::default(), &document, problems).run,
        })
    }
}
