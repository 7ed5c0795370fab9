//! The sheet on which an auditor gives verdicts of their own, as CSV.
//!
//! Every cell that holds a run's text begins with words of ours, so a spreadsheet takes none for
//! a formula, a number or a date.

use std::collections::BTreeMap;
use std::path::Path;

use sealbench_engine::Sheet;
use sealbench_record::{
    Blob, Episode, Error, Label, Pin, Plan, Record, Rescoring, RunFolder, as_text, read_bounded,
};
use sealbench_suite::{Place, Problems, Row, read_rows};

use crate::failure::Failure;
use crate::screen::printable;

const EPISODE: &str = "episode";
const VERDICT: &str = "verdict";
/// Spreadsheets cut a cell at 32,767 UTF-16 units, and a character can be two.
const CELL_CHARS: usize = 16_000;
const SEAL_DIGITS: usize = 8;
const MAX_MB: u64 = 128;

pub struct Line {
    key: String,
    item: String,
    conversation: Vec<String>,
}

/// Ties a row to one run. Unlike an id, it comes out of any spreadsheet as it went in.
fn key(seal: &str, index: u64) -> String {
    format!("run-{}-{}", seal.get(..SEAL_DIGITS).unwrap_or(seal), index + 1)
}

impl Line {
    /// Holds nothing that a judge or a check said.
    pub fn of(episode: &Episode, seal: &str) -> Self {
        let (play, item) = (&episode.play, &episode.item);
        let mut parts = Vec::from_iter((1..).zip(&play.records).map(record));
        let output = play.output().filter(|output| *output != play.last_reply());
        parts.extend(output.map(|output| labelled("output", output)));
        parts.extend(play.state.iter().map(|state| labelled("final state", &state.to_string())));
        let text = Vec::from_iter(parts.join("\n").chars());
        let cell = |(nth, part): (usize, &[char])| {
            String::from_iter(
                if nth == 0 { "" } else { "(continued) " }.chars().chain(part.iter().copied()),
            )
        };
        let target = item
            .target
            .iter()
            .map(|it| labelled("target", &as_text(it).unwrap_or(it.to_string().into())));
        Self {
            key: key(seal, episode.index),
            item: Vec::from_iter([labelled("id", &item.id)].into_iter().chain(target)).join("\n"),
            conversation: text.chunks(CELL_CHARS).enumerate().map(cell).collect(),
        }
    }
}

fn record((number, record): (u32, &Record)) -> String {
    let (message, mut who) = (&record.message, format!("[{number}] {}", record.message.speaker));
    who.extend(record.model.iter().map(|role| format!(" ({role})")));
    if !record.perceived_by.is_empty() {
        who += &format!(", perceived by {}", record.perceived_by.join(", "));
    }
    let calls =
        message.tool_calls.iter().map(|call| format!("\ncalls {}: {}", call.name, call.arguments));
    let fields =
        record.fields.iter().map(|fields| format!("\nfields: {}", serde_json::json!(fields)));
    let images = message.images.iter().map(|image| format!("\n{image}"));
    labelled(
        &who,
        &String::from_iter(
            [message.text.clone()].into_iter().chain(calls).chain(fields).chain(images),
        ),
    )
}

/// Further lines are indented, so that none can pass for a record.
fn labelled(label: &str, text: &str) -> String {
    format!("{}: {}", printable(label), Vec::from_iter(text.lines().map(printable)).join("\n    "))
}

/// With the byte-order mark by which spreadsheets know UTF-8.
pub fn write(lines: Vec<Line>) -> csv::Result<Vec<u8>> {
    let width = lines.iter().map(|line| line.conversation.len()).max().unwrap_or(1);
    let mut sheet = csv::Writer::from_writer(Vec::from("\u{feff}"));
    let own = [EPISODE, VERDICT, "note", "item", "conversation"].map(String::from);
    sheet.write_record(
        own.into_iter().chain((2..=width).map(|nth| format!("conversation {nth}"))),
    )?;
    for Line { key, item, mut conversation } in lines {
        conversation.resize(width.max(1), String::new());
        sheet.write_record(
            [key, String::new(), String::new(), item].into_iter().chain(conversation),
        )?;
    }
    sheet.into_inner().map_err(|error| error.into_error().into())
}

/// A filled sheet of the run with this seal, and how many of its rows have no verdict.
pub fn read(path: &Path, seal: &str, planned: u64) -> Result<(Sheet, u64), Problems> {
    let (mut problems, mut labels, mut blank) = (Problems::default(), BTreeMap::new(), 0);
    let absolute = std::path::absolute(path).unwrap_or_else(|_| path.into());
    let name = absolute.to_string_lossy();
    let read = read_bounded(path, MAX_MB).and_then(|bytes| {
        let pin = read_rows(path, &name, &[], &mut problems, &mut |line, row, problems| {
            let mut report =
                |why: String, hint| problems.add_for_row(Place::new(path, line), why, hint);
            match verdict(&row, seal, planned) {
                Ok((_, None)) => blank += 1,
                Ok((index, Some(passed))) => {
                    if labels
                        .insert(index, Label { passed, findings: None, row: Some(index) })
                        .is_some()
                    {
                        report("this episode has a verdict already".into(), "keep one row for it");
                    }
                }
                Err((why, hint)) => report(why, hint),
            }
            Ok(())
        })?;
        Ok((pin, Blob::new(bytes)))
    });
    let place = Place::new(path, None);
    match read {
        Err(why) => problems.add(place, format!("cannot read the sheet: {why}"), "save it as CSV"),
        Ok(_) if !problems.is_empty() => {}
        Ok(_) if labels.is_empty() => {
            problems.add(place, "the sheet has no verdicts", "write pass or fail under `verdict`")
        }
        Ok((Pin { blake3, .. }, file)) if blake3 != file.hash().to_string() => {
            problems.add(place, "the sheet changed while it was being read", "try again")
        }
        Ok((pin, file)) => return Ok((Sheet { pin, file, labels }, blank)),
    }
    Err(problems)
}

/// The sheet that a run has sealed, if it has one.
pub fn sealed(folder: &RunFolder, rescoring: &Rescoring) -> Result<Option<Sheet>, Failure> {
    let Some(pin) = &rescoring.labels else { return Ok(None) };
    // Its name says how it is read.
    let ending = Path::new(&pin.path).extension().unwrap_or_default();
    let scratch = tempfile::tempdir().map_err(Error::temporary)?;
    let copy = scratch.path().join("sheet").with_extension(ending);
    std::fs::write(&copy, folder.blob(&pin.blake3)?.bytes()).map_err(Error::temporary)?;
    let (sheet, _) = read(&copy, &rescoring.source.seal, u64::MAX)?;
    Ok(Some(Sheet { pin: pin.clone(), ..sheet }))
}

/// Whether a run's labels are those of its sealed sheet, and all of them unless it chose among them.
pub fn check(folder: &RunFolder, plan: &Plan, failures: &mut Vec<String>) -> Result<(), Failure> {
    let Some(sheet) = plan.rescoring().and_then(|it| sealed(folder, it).transpose()) else {
        return Ok(());
    };
    let Ok(Sheet { labels, .. }) = sheet else {
        failures
            .push("the sheet of labels that the plan pins is missing, or cannot be read".into());
        return Ok(());
    };
    let mut unused = labels;
    for episode in folder.last_attempts(folder.attempts()?)? {
        let item = episode?.item;
        if item.label.as_deref().is_none_or(|label| {
            label.row.and_then(|row| unused.remove(&row)).as_ref() != Some(label)
        }) {
            failures.push(format!("the label of `{}` is not the sheet's", item.id));
            return Ok(());
        }
    }
    let selection = &plan.selection;
    let is_whole =
        selection.only.is_empty() && selection.limit.is_none() && selection.skipped.is_empty();
    failures.extend(
        (is_whole && !unused.is_empty())
            .then(|| "the sheet has verdicts that the run leaves out".into()),
    );
    Ok(())
}

fn verdict(
    row: &Row,
    seal: &str,
    planned: u64,
) -> Result<(u64, Option<bool>), (String, &'static str)> {
    let cell = |name: &str| {
        let found = row.iter().find(|(column, _)| column.trim().eq_ignore_ascii_case(name));
        let missing =
            || (format!("there is no column `{name}`"), "keep the columns that `sample` wrote");
        found
            .map(|(_, value)| as_text(value).unwrap_or_default().trim().to_owned())
            .ok_or_else(missing)
    };
    let (written, word) = (cell(EPISODE)?.to_lowercase(), cell(VERDICT)?);
    let index =
        written.rsplit('-').next().and_then(|number| number.parse::<u64>().ok()?.checked_sub(1));
    let index =
        index.filter(|&index| index < planned && key(seal, index) == written).ok_or_else(|| {
            (
                format!("`{written}` is no episode of this run"),
                "name the run that `sample` was given",
            )
        })?;
    let unknown = || (format!("`{word}` is no verdict"), "write pass or fail, or leave it empty");
    let passed = (!word.is_empty()).then(|| Label::is_pass(&word).ok_or_else(unknown));
    Ok((index, passed.transpose()?))
}
