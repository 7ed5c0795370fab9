//! Logs of Inspect AI.

mod files;
mod lenient;
mod sample;
mod scores;

use std::collections::HashSet;
use std::io;

use sealbench_record::{Item, Stage, as_text};
use sealbench_suite::{Place, Problems};
use serde_json::Value;

use self::files::Room;
pub use self::lenient::Lenient;
use self::sample::Sample;
use self::scores::MAX_SCORES;
use crate::kind::Kind;
use crate::log::{About, Reading};

/// A header of a few bytes could otherwise ask for any number of empty episodes.
const MAX_PLANNED: u64 = 1_000_000;
/// Stands for the samples of an unfinished log, where that does not say which are missing.
const THE_REST: &str = "(the rest)";
const DAMAGED: &str = "check that Inspect itself can read the log, with `inspect log dump`";

/// The id and epoch of each sample.
type Seen = HashSet<(String, u32)>;

pub fn read(kind: Kind, reading: &mut Reading, problems: &mut Problems) -> io::Result<About> {
    let (path, mut seen) = (reading.path, Seen::new());
    let room = Room::of(path)?;
    let mut on_sample = |mut sample: Sample| {
        sample.resolve(&room)?;
        add(&sample, &mut seen, reading, problems)
    };
    let header = match kind {
        Kind::InspectArchive => files::read_archive(path, &room, &mut on_sample)?,
        _ => files::read_document(path, &mut on_sample)?,
    };
    if !header["eval"].is_object() {
        return Err(io::Error::other("its header is not Inspect's"));
    }
    let status = header["status"].as_str().unwrap_or("started");
    if seen.is_empty() && problems.is_empty() {
        return Err(io::Error::other(format!(
            "it holds no samples, and its status is `{status:.20}`"
        )));
    }
    add_missing(&header, status, seen, &room, reading)?;
    scores::choose(&header, reading, problems);
    reading.notes.extend(scores::own_results(&header));

    let text = |key| header["eval"][key].as_str().map(|text| format!("{text:.200}"));
    let format = match status {
        "success" => "Inspect AI log".into(),
        _ => format!("Inspect AI log with the status `{status:.20}`"),
    };
    Ok(About { format, name: text("task"), model: text("model") })
}

fn add(
    sample: &Sample,
    seen: &mut Seen,
    reading: &mut Reading,
    problems: &mut Problems,
) -> io::Result<()> {
    let mut problem = |message| {
        problems.add_for_row(Place::new(reading.path, None), message, DAMAGED);
        Ok(())
    };
    let Some(id) = sample.name() else { return problem("a sample has no id".into()) };
    let who = format!("sample {id:.60}, epoch {}", sample.epoch);
    if !seen.insert((id.clone(), sample.epoch)) {
        return problem(format!("{who} is there twice"));
    }
    let (play, mut judges) = match (sample.play(), scores::judges(&sample.scores)) {
        (Ok(play), Ok(judges)) => (play, judges),
        (Err(why), _) | (_, Err(why)) => return problem(format!("{who}: {why}")),
    };
    // Inspect can score a sample that broke, and here an error is never a wrong answer.
    judges.retain(|_| play.output().is_some());
    let spool = &mut reading.spool;
    spool.add(sample.item(id), sample.epoch, play, judges).map_err(io::Error::other)?;
    if spool.is_graded.len() > MAX_SCORES {
        return Err(io::Error::other(format!("it has more than {MAX_SCORES} kinds of score")));
    }
    Ok(())
}

/// Samples that were planned and are not in the log were not run, which makes the run incomplete.
fn add_missing(
    header: &Value,
    status: &str,
    mut seen: Seen,
    room: &Room,
    reading: &mut Reading,
) -> io::Result<()> {
    let (eval, results, spool) = (&header["eval"], &header["results"], &mut reading.spool);
    let ids = list(&eval["dataset"]["sample_ids"]);
    let epochs = eval["config"]["epochs"].as_u64().unwrap_or(1);
    if epochs.saturating_mul(ids.len().max(1) as u64) > MAX_PLANNED {
        return Err(io::Error::other(format!("it plans more than {MAX_PLANNED} samples")));
    }
    let stopped_on_purpose = list(&results["early_stopping"]["early_stops"]).iter();
    seen.extend(stopped_on_purpose.filter_map(|stop| {
        Some((as_text(&stop["id"])?.into(), stop["epoch"].as_u64()?.try_into().ok()?))
    }));
    let mut missing = Vec::new();
    for epoch in 1..=epochs as u32 {
        for id in ids.iter().filter_map(as_text) {
            room.take(id.len() as u64)?;
            missing.extend(Some((id.into_owned(), epoch)).filter(|key| !seen.contains(key)));
        }
    }
    let ran_to_the_end = status == "success" || (status == "error" && !ids.is_empty());
    let has_all = results["total_samples"].as_u64().is_none_or(|total| total <= seen.len() as u64);
    if missing.is_empty() && spool.not_run == 0 && !(ran_to_the_end && has_all) {
        missing.push((THE_REST.into(), 1));
    }
    for (id, epoch) in missing {
        let item = Item { id, ..Item::default() };
        spool.add(item, epoch, Stage::default(), Vec::new()).map_err(io::Error::other)?;
    }
    if status != "success" || spool.not_run > 0 {
        let why = header["error"]["message"].as_str().map(|why| format!(" ({why:.200})"));
        let why = why.unwrap_or_default();
        reading.notes.push(format!(
            "the log's status is `{status:.20}`{why}; samples that it lacks count as not run"
        ));
    }
    Ok(())
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
