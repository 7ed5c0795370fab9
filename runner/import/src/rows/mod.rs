//! Logs of rows, each a conversation or one message: JSON, CSV, or the result of a query.

mod exchange;
mod failure;
mod gather;

use std::collections::HashMap;
use std::io::{self, Read};
use std::path::Path;
use std::time::Duration;

use sealbench_outside::read_database;
use sealbench_record::{Breakage, Cause, Ending, Stage, as_text, speaker};
use sealbench_suite::{
    MAX_DEPTH, Place, Problems, Row, RowItems, is_shallow, read_json_rows, read_rows, suggest,
};
use serde_json::Value;

use self::gather::Gathered;
use crate::cell::is_given;
use crate::conversation::has_messages;
use crate::kind::{Kind, open_text};
use crate::log::{About, Reading};
use crate::play_of;
use crate::score::{judge, verdict_of};

const LONGEST_QUERY: Duration = Duration::from_secs(600);
const MAX_OBJECT_MB: u64 = 16;
const SHAPE: &str = "a row has `messages`, a list such as [{\"role\": \"user\", \"content\": \"Hi\"}], \
                     or `input` and `output`, or is one message with `conversation`, `role` and `content`";
const SCORES: &str = "a score is true or false, pass or fail, or a number";

/// A fault of a row, and what to do about it.
type Mistake = (String, String);

struct Rows<'a, 'b> {
    reading: &'a mut Reading<'b>,
    /// Ids are unique within each replicate.
    items: HashMap<u32, RowItems>,
    messages: Gathered,
}

pub fn read(kind: Kind, reading: &mut Reading, problems: &mut Problems) -> io::Result<About> {
    let (path, options) = (reading.path, reading.options);
    reading.spool.deciding = options.score.map(String::from);
    let mut rows = Rows { reading, items: HashMap::new(), messages: Gathered::new()? };
    let mut on_row = |line, row, problems: &mut Problems| rows.take(line, row, problems);
    let format = match (kind, options.query) {
        (Kind::Database, Some(sql)) => {
            let mut number = 0;
            let mut on_row = |row| {
                number += 1;
                on_row(number, row, problems).map_err(|error| error.to_string())
            };
            read_database(path, sql, LONGEST_QUERY, &mut on_row).map_err(io::Error::other)?;
            "SQLite database"
        }
        (Kind::Object, _) => {
            on_row(1, read_object(path)?, problems).map(|()| "JSON conversation")?
        }
        (Kind::Table, _) => read_rows(path, "", &["id"], problems, &mut on_row).map(|_| "table")?,
        _ => read_json_rows(path, "", problems, &mut on_row).map(|_| "JSON conversations")?,
    };
    let is_table = matches!(kind, Kind::Table | Kind::Database);
    for conversation in
        std::mem::replace(&mut rows.messages, Gathered::new()?).finish(options.score, is_table)?
    {
        let (line, row) = conversation?;
        rows.add(line, row, problems)?;
    }
    Ok(About { format: format.into(), ..About::default() })
}

/// The end of a hint, for someone who has yet to write a query.
pub fn tables(database: &Path) -> String {
    const SQL: &str = "SELECT t.name || '(' || group_concat(c.name, ', ') || ')' AS about \
                       FROM sqlite_schema t, pragma_table_info(t.name) c \
                       WHERE t.type = 'table' AND t.name NOT LIKE 'sqlite_%' GROUP BY t.name LIMIT 20";
    let mut tables = Vec::new();
    let listed = read_database(database, SQL, Duration::from_secs(2), &mut |row| {
        tables.extend(row["about"].as_str().map(|about| format!("{about:.300}")));
        Ok(())
    });
    listed.map(|()| format!("; its tables are: {}", tables.join(", "))).unwrap_or_default()
}

fn read_object(path: &Path) -> io::Result<Row> {
    let mut text = open_text(path)?.take(MAX_OBJECT_MB << 20);
    match serde_json::from_reader(&mut text) {
        Ok(row) if !is_shallow(&row) => Err(format!("it is nested more than {MAX_DEPTH} deep")),
        Ok(Value::Object(row)) => Ok(row),
        _ if text.limit() == 0 => Err(format!("its object is longer than {MAX_OBJECT_MB} MB")),
        Ok(_) => Err("it is not a JSON object".into()),
        Err(error) => Err(format!("it is neither one JSON object nor one on each line: {error}")),
    }
    .map_err(io::Error::other)
}

impl Rows<'_, '_> {
    fn take(&mut self, line: u64, row: Row, problems: &mut Problems) -> io::Result<()> {
        let row = with_known_names(row, self.reading.options.score);
        if !gather::is_message(&row) {
            return self.add(line, row, problems);
        }
        match gather::conversation_of(&row) {
            Ok(id) => self.messages.add(id, line, &row),
            Err(why) => {
                self.report(line, (why, SHAPE.into()), problems);
                Ok(())
            }
        }
    }

    fn add(&mut self, line: u64, mut row: Row, problems: &mut Problems) -> io::Result<()> {
        let score = self.reading.options.score.map(|name| take_score(&mut row, name)).transpose();
        let (replicate, play) = (take_replicate(&mut row), take_play(&mut row));
        let mistakes = [play.as_ref().err(), score.as_ref().err(), replicate.as_ref().err()];
        mistakes.into_iter().flatten().for_each(|found| self.report(line, found.clone(), problems));
        let (Ok(play), Ok(score), Ok(replicate)) = (play, score, replicate) else { return Ok(()) };

        let place = Place::new(self.reading.path, line);
        match self.items.entry(replicate).or_default().item(row, place, problems) {
            Some(item) if problems.is_empty() => {
                let spool = &mut self.reading.spool;
                spool.add(item, replicate, play, Vec::from_iter(score)).map_err(io::Error::other)
            }
            _ => Ok(()),
        }
    }

    fn report(&self, line: u64, (message, hint): Mistake, problems: &mut Problems) {
        let path = self.reading.path;
        match self.reading.options.query {
            Some(_) => {
                problems.add_for_row(Place::new(path, None), format!("row {line}: {message}"), hint)
            }
            None => problems.add_for_row(Place::new(path, line), message, hint),
        }
    }
}

/// Headers and columns come in any case.
fn with_known_names(row: Row, score: Option<&str>) -> Row {
    const KNOWN: &str = "id messages input output system tools state target tags replicate request \
                         response error conversation conversation_id role speaker content turn \
                         perceived_by fields tool_calls tool_call_id";
    let absent = KNOWN.split(' ').chain(score).filter(|name| !row.contains_key(*name));
    let mut absent = Vec::from_iter(absent);
    let rename = |(name, value): (String, Value)| {
        let at = absent.iter().position(|known| known.eq_ignore_ascii_case(&name));
        (at.map_or(name, |at| absent.swap_remove(at).into()), value)
    };
    row.into_iter().map(rename).collect()
}

fn take_play(row: &mut Row) -> Result<Stage, Mistake> {
    let mistake = |why| (why, SHAPE.into());
    let failure = exchange::join(row).map_err(mistake)?;
    // A failed call may have left nothing but its id.
    let is_bare = failure.is_some() && !has_messages(row) && !row.contains_key("output");
    let mut play = if is_bare { Stage::default() } else { play_of(row).map_err(mistake)? };
    if let Some(message) = failure {
        play.ending = Some(Ending::Broke(Breakage { cause: Cause::Endpoint, message }));
    }
    // An id is then made of the fields, and with none it would pair runs by position.
    if !row.contains_key("id") && !row.contains_key("input") {
        let asked = play.records.iter().find(|record| record.message.speaker == speaker::USER);
        let opening = asked.or(play.records.first()).map(|record| &*record.message.text);
        row.insert("input".into(), opening.into());
    }
    Ok(play)
}

/// It leaves the fields, so that a judge cannot read it and two runs still have the same items.
fn take_score(row: &mut Row, path: &str) -> Result<Stage, Mistake> {
    let value = take_field(row, path).ok_or_else(|| {
        let hint = suggest(path, row.keys().map(String::as_str), "fields");
        (format!("this row has no field `{path}`, which --score names"), hint)
    })?;
    let verdict = verdict_of(&value, "as the log scores it".into());
    let unknown =
        || (format!("`{path}` is {:.40}, which is no score", value.to_string()), SCORES.into());
    Ok(judge(path, verdict.ok_or_else(unknown)?))
}

fn take_field(row: &mut Row, path: &str) -> Option<Value> {
    row.shift_remove(path).or_else(|| {
        let (head, rest) = path.split_once('.')?;
        take_field(row.get_mut(head)?.as_object_mut()?, rest)
    })
}

fn take_replicate(row: &mut Row) -> Result<u32, Mistake> {
    let Some(given) = row.shift_remove("replicate").filter(is_given) else { return Ok(1) };
    as_text(&given).and_then(|number| number.parse().ok()).ok_or_else(|| {
        ("`replicate` is not a whole number".into(), "number the plays of one id 1, 2, 3".into())
    })
}
