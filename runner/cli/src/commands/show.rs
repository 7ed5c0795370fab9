//! `sealbench show`.

use std::collections::BTreeMap;
use std::path::Path;

use sealbench_record::seal::SEAL;
use sealbench_record::{Attempts, Entry, Episode, Plan, REPORT, RunFolder};
use sealbench_report::{Exit, Report};

use super::Done;
use super::init::write_new;
use crate::args::ShowArgs;
use crate::failure::{Failure, printed};
use crate::screen::{DOUBT, Text};
use crate::views::shell_word;
use crate::{case_file, runs, views};

pub fn show(args: &ShowArgs) -> Done {
    let folder = runs::find(&args.run)?;
    // Reading it refuses a format that this version does not know.
    let plan = folder.plan()?;
    if let Some((dir, id)) = args.as_case.as_ref().zip(args.item.as_ref()) {
        return as_case(&folder, &plan, id, dir, args.holdout);
    }
    if !folder.file(SEAL).exists() {
        let note = "this run is not sealed: it is still going, or it was killed";
        Text::default().put(DOUBT, "note: ").line(note).print_to_stderr();
    }
    let is_resumed = !folder.read_json::<Report>(REPORT).is_ok_and(|report| report.resumes == 0);
    let attempts = if is_resumed { folder.attempts()? } else { Attempts::default() };
    let (mut has_item, mut shown, mut hidden) = (false, 0, 0);
    let mut render = |episode: &Episode| {
        let is_named = args.item.as_ref().is_none_or(|id| *id == episode.item.id);
        has_item |= is_named;
        let is_hidden = episode.item.held_out && !args.holdout;
        hidden += u64::from(is_named && is_hidden);
        let is_shown = is_named && !is_hidden && (!args.failed || episode.outcome().is_trouble());
        shown += u64::from(is_shown);
        is_shown.then(|| views::episode(episode, &plan))
    };

    // Episodes end out of order, so each waits here until those before it have been printed.
    let (mut waiting, mut next) = (BTreeMap::new(), 0);
    for episode in folder.last_attempts(attempts)? {
        let episode = episode?;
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
        return Err(no_item(id));
    }
    if hidden > 0 {
        Text::default()
            .line(format!(
                "held out, and shown only with --holdout: {}",
                views::counted(hidden, "episode")
            ))
            .print_to_stderr();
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

fn no_item(id: &str) -> Failure {
    Failure::input(format!("this run has no item `{id}`"), "its ids are in scores.jsonl")
}

fn as_case(folder: &RunFolder, plan: &Plan, id: &str, dir: &Path, holdout: bool) -> Done {
    let mut last = None;
    for entry in folder.entries()? {
        if let Entry::Episode(episode) = entry?
            && episode.item.id == id
        {
            last = Some(episode);
        }
    }
    let episode = last.ok_or_else(|| no_item(id))?;
    if episode.item.held_out && !holdout {
        return Err(Failure::input(
            format!("`{id}` is held out"),
            "pass --holdout to use it all the same",
        ));
    }
    // The case that it came from may be in the suite that this one goes to.
    let id = &if plan.is_hand_written() { format!("{id}-recorded") } else { id.into() };
    let files = case_file::of(&episode, plan, id).map_err(|why| {
        Failure::input(
            format!("`{}` cannot be made a case: {why}", episode.item.id),
            "write one by hand from what `show` prints",
        )
    })?;
    let [case, stub] = ["toml", "jsonl"].map(|ending| format!("{}.{ending}", runs::file_name(id)));
    let mut said = write_new(dir, vec![(case, files.case), (stub.clone(), files.stub)])?;
    let (only, stub) = (shell_word(Path::new(id)), shell_word(&dir.join(stub)));
    said.line("name that folder as `case_folder` in a suite, and reproduce the episode with:");
    printed(said.line(format!("  sealbench run SUITE --only={only} --stub {stub}")).print())
        .map(|()| Exit::Done)
}
