//! Holds a run's items against the auditor's own copy of them.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::Path;

use sealbench_record::{Attempts, Error, Plan, RunFolder};
use sealbench_suite::{Problems, Suite};

use crate::args::cache_folder;
use crate::failure::Failure;
use crate::views::counted;

const NAMED: usize = 3;

pub struct DatasetCheck {
    pub path: String,
    pub items: u64,
    /// Whether it is byte for byte the file that the plan pins. `None` for cases.
    pub is_same_file: Option<bool>,
}

struct Expected {
    line: u64,
    fingerprint: blake3::Hash,
    cast: usize,
    /// The replicates of it that the run has.
    played: Vec<u32>,
}

/// Ids, each with its place, by what is wrong with them.
#[derive(Default)]
struct Faults(BTreeMap<&'static str, BTreeSet<(u64, String)>>);

impl Faults {
    fn add(&mut self, what: &'static str, place: u64, id: &str) {
        self.0.entry(what).or_default().insert((place, id.into()));
    }

    fn into_failures(self) -> impl Iterator<Item = String> {
        self.0.into_iter().map(|(what, ids)| {
            let names = Vec::from_iter(ids.iter().take(NAMED).map(|(_, id)| format!("`{id}`")));
            let more = if ids.len() > NAMED { ", …" } else { "" };
            format!("{} {what}: {}{more}", counted(ids.len() as u64, "item"), names.join(", "))
        })
    }
}

pub async fn check(
    folder: &RunFolder,
    plan: &Plan,
    path: &Path,
    failures: &mut Vec<String>,
) -> Result<DatasetCheck, Failure> {
    if !plan.has_own_items() {
        let hint = "import or calibrate your own copy of them, and compare the two digests";
        return Err(Failure::input(
            "this run's items came with their conversations, not from a dataset",
            hint,
        ));
    }
    let mut problems = Problems::default();
    let read = Suite::for_checking(plan, path, &mut problems).filter(|_| problems.is_empty());
    let (suite, items) = read.ok_or(problems)?;
    // A rescoring may take any part of its source, and has judges of its own.
    let is_own = plan.origin.is_none();
    let said_skipped =
        HashSet::<&String>::from_iter(plan.selection.skipped.iter().map(|it| &it.id));
    let (mut expected, mut skipped) = (HashMap::new(), Vec::new());
    for row in items {
        let (line, item) = row.map_err(Error::temporary)?;
        let row =
            Expected { line, fingerprint: item.fingerprint(), cast: item.cast, played: Vec::new() };
        expected.insert(item.id.clone(), row);
        skipped.extend((is_own && said_skipped.contains(&item.id)).then_some(item));
    }

    let (mut faults, mut attempts) = (Faults::default(), Attempts::default());
    for episode in folder.episodes()? {
        let episode = episode?;
        let (is_first, item) =
            (attempts.add(&episode) && !plan.is_recheck(episode.index), &episode.item);
        let Some(row) = expected.get_mut(&item.id) else {
            faults.add("not among those that its selection takes from your copy", 0, &item.id);
            continue;
        };
        // Every attempt is held to the row, since only the last is scored.
        if row.fingerprint != item.fingerprint() {
            faults.add("not as your copy has them", row.line, &item.id);
        }
        if is_own && !suite.agrees_on_plugins(row.cast, plan, item.cast) {
            faults.add("with other plugins or settings than in your copy", row.line, &item.id);
        }
        if is_first
            && (row.played.contains(&episode.replicate)
                || row.played.len() == plan.replicates as usize)
        {
            faults.add("in the run more than once", row.line, &item.id);
        }
        row.played.extend(is_first.then_some(episode.replicate));
    }

    let cache = cache_folder();
    let skipped = sealbench_engine::skipped_among(folder, plan, &skipped, cache.as_deref()).await?;
    for (id, row) in expected.iter().filter(|(id, _)| is_own && !skipped.contains(*id)) {
        if row.played.len() < plan.replicates as usize {
            faults.add("in your copy, and left out of the run", row.line, id);
        }
    }
    failures.extend(faults.into_failures());
    Ok(DatasetCheck {
        path: path.to_string_lossy().into(),
        items: expected.values().filter(|row| !row.played.is_empty()).count() as u64,
        is_same_file: suite
            .dataset
            .zip(plan.dataset.as_ref())
            .map(|(own, pinned)| own.blake3 == pinned.blake3),
    })
}
