//! Holds a run's items against the auditor's own copy of them.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use sealbench_record::{Attempts, Error, Origin, Plan, RunFolder};
use sealbench_suite::{Problems, Suite};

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
    is_in_run: bool,
}

pub fn check(
    folder: &RunFolder,
    plan: &Plan,
    path: &Path,
    failures: &mut Vec<String>,
) -> Result<DatasetCheck, Failure> {
    if plan.import().is_some() || matches!(plan.origin, Some(Origin::Labelled { .. })) {
        let hint = "import or calibrate your own copy of them, and compare the two digests";
        return Err(Failure::input(
            "this run's items came with their conversations, not from a dataset",
            hint,
        ));
    }
    let mut problems = Problems::default();
    let read = Suite::items_for(plan, path, &mut problems).filter(|_| problems.is_empty());
    let (items, pin) = read.ok_or(problems)?;
    let mut expected = HashMap::new();
    for row in items {
        let (line, item) = row.map_err(Error::temporary)?;
        let fingerprint = item.fingerprint();
        expected.insert(item.id, Expected { line, fingerprint, is_in_run: false });
    }

    let (mut foreign, mut changed, mut repeated) = (Vec::new(), Vec::new(), Vec::new());
    let (mut attempts, mut count) = (Attempts::default(), 0);
    for episode in folder.episodes()? {
        let episode = episode?;
        let (is_first, item) = (attempts.add(&episode), &episode.item);
        count += u64::from(is_first);
        // Every attempt is held to the row, since only the last is scored.
        let list = match expected.get_mut(&item.id) {
            None => &mut foreign,
            Some(row) if row.fingerprint != item.fingerprint() => &mut changed,
            Some(row) if row.is_in_run && is_first => &mut repeated,
            Some(row) => {
                row.is_in_run = true;
                continue;
            }
        };
        list.push((episode.index, episode.item.id));
    }

    let skipped = plan.selection.skipped.iter().map(|item| &item.id);
    let accounted = HashSet::<&String>::from_iter(skipped.chain(changed.iter().map(|(_, id)| id)));
    // A rescoring may take any part of its source.
    let left = expected
        .into_iter()
        .filter(|(id, row)| !row.is_in_run && !accounted.contains(id) && plan.origin.is_none());
    let missing = Vec::from_iter(left.map(|(id, row)| (row.line, id)));
    for (mut ids, what) in [
        (changed, "not as your copy has them"),
        (foreign, "not among those that its selection takes from your copy"),
        (repeated, "in the run more than once"),
        (missing, "in your copy, and left out of the run"),
    ] {
        ids.sort_unstable();
        ids.dedup();
        let names =
            Vec::from_iter(ids.iter().take(NAMED).map(|(_, id)| format!("`{id}`"))).join(", ");
        let more = if ids.len() > NAMED { ", …" } else { "" };
        failures.extend(
            (!ids.is_empty())
                .then(|| format!("{} {what}: {names}{more}", counted(ids.len() as u64, "item"))),
        );
    }
    let is_same_file =
        pin.zip(plan.dataset.as_ref()).map(|(own, pinned)| own.blake3 == pinned.blake3);
    Ok(DatasetCheck { path: path.to_string_lossy().into(), items: count, is_same_file })
}
