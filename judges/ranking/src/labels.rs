//! Reads from the target which entries are the true ones.

use std::collections::BTreeSet;

use sealbench_checks::pool::{self, Entry, Pool, pairs};
use sealbench_checks::show;
use sealbench_plugin::{Finding, Item, Value};

const CANDIDATES_HINT: &str =
    "list the ids of the true candidates; a plain text's id is its position, from 0";
const PAIRS_HINT: &str =
    "list the pairs or groups of ids that belong together, such as [[0, 3], [1, 4, 5]]";

/// There is at least one.
pub fn read(item: &Item, pool: &Pool) -> Result<BTreeSet<Entry>, Finding> {
    let hint = if pool.is_paired { PAIRS_HINT } else { CANDIDATES_HINT };
    let refuse = |fault| Finding::problem(format!("the target {fault}")).hint(hint);
    let target = item.require_target()?;
    let mut truth = BTreeSet::new();
    for label in target.as_array().map_or(std::slice::from_ref(target), Vec::as_slice) {
        for entry in entries(label, pool).map_err(refuse)? {
            if !truth.insert(entry) {
                return Err(refuse(format!("repeats itself in {}", show(Some(label)))));
            }
        }
    }
    if truth.is_empty() { Err(refuse("names no true one".into())) } else { Ok(truth) }
}

fn entries(label: &Value, pool: &Pool) -> Result<Vec<Entry>, String> {
    let known = |value: &Value| {
        let id = pool::id(value).filter(|id| pool.ids.contains(id));
        id.ok_or_else(|| format!("names {}, which is the id of no text", show(Some(value))))
    };
    if !pool.is_paired {
        return Ok(vec![Entry::Candidate(known(label)?)]);
    }
    let group: Vec<_> =
        label.as_array().into_iter().flatten().map(known).collect::<Result<_, _>>()?;
    if group.len() < 2 || BTreeSet::from_iter(&group).len() < group.len() {
        return Err(format!(
            "has {}, which is not a list of two or more different ids",
            show(Some(label))
        ));
    }
    Ok(pairs(group.len()).map(|(a, b)| Entry::pair(&group[a], &group[b])).collect())
}
