//! Where a run's plays came from, and what rescoring them changed.

use std::collections::BTreeMap;

use sealbench_record::{Ending, Import, Result, RunFolder};
use sealbench_report::{Report, Turn};

use super::format::{counted, grouped, style_of};
use crate::screen::{BOLD, PLAIN, Text, excerpt};

const TURNS_SHOWN: usize = 20;
const AUDITS_SHOWN: usize = 20;

pub fn imported(import: &Import) -> String {
    let model = import.model.iter().map(|model| format!(", of {model}"));
    let query = import.query.iter().map(|query| format!(", by {}", excerpt(query)));
    String::from_iter([import.format.clone()].into_iter().chain(model).chain(query))
}

pub fn rows(text: &mut Text, report: &Report) {
    report.imported.iter().for_each(|import| _ = text.row("imported", imported(import)));
    report.rescored.iter().for_each(|of| _ = text.row("source", &of.seal));
    if report.rescored.is_some() && !report.copied.is_empty() {
        text.row(
            "copied",
            format!("the verdicts of `{}` were not recomputed", report.copied.join("`, `")),
        );
    }
    if report.stuck > 0 {
        text.row("no result", format!("{} came without one", counted(report.stuck, "episode")));
    }
}

pub fn changes(text: &mut Text, report: &Report) {
    let Some(changed) = report.rescored.as_ref().map(|rescored| &rescored.changed) else { return };
    if changed.count == 0 {
        text.row("changed", "no verdict");
        return;
    }
    text.line("").put(BOLD, format!("  changed ({})", grouped(changed.count))).line("");
    for Turn { id, was, now, judges } in changed.items.iter().take(TURNS_SHOWN) {
        let outcome = if was == now {
            format!("still {}", now.name())
        } else {
            format!("{} to {}", was.name(), now.name())
        };
        let others = judges.iter().filter(|(_, turn)| **turn != (*was, *now) || judges.len() > 1);
        let judges = others
            .map(|(judge, (was, now))| format!("; {judge}: {} to {}", was.name(), now.name()));
        text.line(format!("    - {}  {outcome}{}", excerpt(id), String::from_iter(judges)));
    }
    if let Some(more @ 1..) = changed.count.checked_sub(TURNS_SHOWN as u64) {
        text.line(format!(
            "    and {} more: their lines of scores.jsonl have `was`",
            grouped(more)
        ));
    }
}

/// What the judge said of the first episodes, those with errors before the others.
pub fn audit(folder: &RunFolder) -> Result<Text> {
    let (mut shown, mut count) = (BTreeMap::new(), 0);
    for episode in folder.last_attempts(folder.attempts()?)? {
        let episode = episode?;
        let Some(judge) = episode.judges.first().filter(|_| !episode.item.held_out) else {
            continue;
        };
        let said = match &judge.ending {
            Some(Ending::Judged(verdict)) => verdict.reason.clone(),
            Some(Ending::Broke(breakage)) => breakage.message.clone(),
            _ => continue,
        };
        count += 1;
        shown.insert(
            (!judge.outcome().is_trouble(), episode.index),
            (episode.item.id.clone(), judge.outcome(), said),
        );
        if shown.len() > AUDITS_SHOWN {
            shown.pop_last();
        }
    }
    let mut text = Text::default();
    for (id, outcome, said) in shown.values() {
        text.put(style_of(*outcome), format!("{}: ", outcome.name()))
            .put(BOLD, excerpt(id))
            .line("");
        text.quote(PLAIN, said);
    }
    if count > shown.len() {
        text.line(format!(
            "and {} more, which `show` prints",
            grouped((count - shown.len()) as u64)
        ));
    }
    text.line("");
    Ok(text)
}
