//! `sealbench show`.

use std::collections::BTreeMap;

use sealbench_record::seal::SEAL;
use sealbench_record::{Entry, Episode};
use sealbench_report::Exit;

use super::Done;
use crate::args::ShowArgs;
use crate::failure::{Failure, printed};
use crate::screen::{DOUBT, Text};
use crate::{runs, views};

pub fn show(args: &ShowArgs) -> Done {
    let folder = runs::find(&args.run)?;
    // Reading it refuses a format that this version does not know.
    folder.plan()?;
    if !folder.file(SEAL).exists() {
        let note = "this run is not sealed: it is still going, or it was killed";
        Text::default().put(DOUBT, "note: ").line(note).print_to_stderr();
    }
    let (mut has_item, mut shown) = (false, 0);
    let mut render = |episode: &Episode| {
        let is_named = args.item.as_ref().is_none_or(|id| *id == episode.item.id);
        has_item |= is_named;
        let is_shown = is_named && (!args.failed || episode.outcome().is_trouble());
        shown += u64::from(is_shown);
        is_shown.then(|| views::episode(episode))
    };

    // Episodes end out of order, so each waits here until those before it have been printed.
    let (mut waiting, mut next) = (BTreeMap::new(), 0);
    for entry in folder.entries()? {
        let Entry::Episode(episode) = entry? else { continue };
        waiting.insert(episode.index, render(&episode));
        while let Some(text) = waiting.remove(&next) {
            next += 1;
            if let Some(Err(error)) = text.map(|text: Text| text.print()) {
                return printed(Err(error)).map(|()| Exit::Done);
            }
        }
    }
    printed(waiting.values().flatten().try_for_each(Text::print))?;

    if let Some(id) = args.item.as_ref().filter(|_| !has_item) {
        return Err(Failure::input(
            format!("this run has no item `{id}`"),
            "its ids are in scores.jsonl",
        ));
    }
    if shown == 0 {
        printed(
            Text::default()
                .line(if args.failed { "nothing failed" } else { "no episodes" })
                .print(),
        )?;
    }
    Ok(Exit::Done)
}
