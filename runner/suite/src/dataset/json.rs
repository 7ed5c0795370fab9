//! JSON objects, one a line or in one array.

use std::cell::Cell;
use std::collections::HashMap;
use std::io::{self, BufRead, Read};

use serde::Deserializer;
use serde::de::{Error, SeqAccess, Visitor};
use serde_json::Value;
use serde_json::value::RawValue;

use super::{MAX_ROW_BYTES, Sink, row_too_long};
use crate::row::Row;
use crate::text::{NOT_UTF8, SAVE_AS_UTF8, count_lines};

/// Below what the parser allows, since the journal wraps each row in a few more levels.
pub const MAX_DEPTH: usize = 100;
const SHAPE: &str = "write one JSON object on each line, or one array of objects, \
                     with double quotes and no comments, NaN or trailing commas";

pub fn read(text: &mut dyn BufRead, sink: &mut Sink) -> io::Result<()> {
    let mut line = 1;
    loop {
        match text.fill_buf()?.first() {
            Some(b'[') => return read_array(text, line, sink),
            Some(byte) if byte.is_ascii_whitespace() => line += u64::from(*byte == b'\n'),
            _ => return read_lines(text, line, sink),
        }
        text.consume(1);
    }
}

fn read_lines(text: &mut dyn BufRead, first_line: u64, sink: &mut Sink) -> io::Result<()> {
    let mut bytes = Vec::new();
    for line in first_line.. {
        bytes.clear();
        match text.take(MAX_ROW_BYTES as u64 + 1).read_until(b'\n', &mut bytes)? {
            0 => break,
            length if length > MAX_ROW_BYTES => return Err(row_too_long(line)),
            _ => {}
        }
        // Files that were joined keep a byte-order mark where each began.
        match str::from_utf8(&bytes).map(|row| row.trim().trim_start_matches('\u{feff}')) {
            Ok("") => {}
            Ok(row) => take_row(row, line, sink)?,
            Err(_) => sink.problem(line, NOT_UTF8, SAVE_AS_UTF8),
        }
    }
    Ok(())
}

fn take_row(text: &str, line: u64, sink: &mut Sink) -> io::Result<()> {
    match serde_json::from_str::<Value>(text) {
        Ok(row) if !is_shallow(&row) => {
            sink.problem(
                line,
                format!("this row is nested more than {MAX_DEPTH} deep"),
                "flatten it",
            );
        }
        Ok(Value::Object(mut row)) => {
            keep_numbers_as_typed(&mut row, text, sink.as_typed);
            return sink.row(line, row);
        }
        Ok(_) => sink.problem(line, "this row is not a JSON object", SHAPE),
        Err(error) => sink.problem(line, invalid(&error), SHAPE),
    }
    Ok(())
}

fn invalid(error: &serde_json::Error) -> String {
    let text = error.to_string();
    let cause = text.rsplit_once(" at line ").map_or(&*text, |(cause, _)| cause);
    format!("this is not valid JSON: {cause}, at column {}", error.column())
}

/// Whether the journal could hold it.
pub fn is_shallow(value: &Value) -> bool {
    fn fits_in(value: &Value, levels: usize) -> bool {
        match value {
            Value::Array(values) => levels > 0 && values.iter().all(|v| fits_in(v, levels - 1)),
            Value::Object(fields) => levels > 0 && fields.values().all(|v| fits_in(v, levels - 1)),
            _ => true,
        }
    }
    fits_in(value, MAX_DEPTH)
}

/// Keeps as text the numbers that a float would spoil: very long integers, and those in `paths`.
fn keep_numbers_as_typed(row: &mut Row, text: &str, paths: &[&str]) {
    let is_wanted =
        |key: &str| paths.iter().any(|path| path.split('.').next() == Some(key) || *path == key);
    let may_be_spoilt = |(key, value): (&String, &Value)| {
        value.is_f64() || (is_wanted(key) && (value.is_object() || value.is_array()))
    };
    if !row.iter().any(may_be_spoilt) {
        return;
    }
    let typed: HashMap<String, &RawValue> = serde_json::from_str(text).unwrap_or_default();
    for (key, value) in row {
        let Some(typed) = typed.get(key).map(|raw| raw.get()) else { continue };
        let within = paths.iter().filter_map(|path| path.strip_prefix(key)?.strip_prefix('.'));
        match value {
            Value::Object(inner) => keep_numbers_as_typed(inner, typed, &Vec::from_iter(within)),
            Value::Array(values) if paths.contains(&key.as_str()) => {
                let typed: Vec<&RawValue> = serde_json::from_str(typed).unwrap_or_default();
                values
                    .iter_mut()
                    .zip(typed)
                    .for_each(|(value, raw)| keep_as_typed(value, raw.get()));
            }
            _ if paths.contains(&key.as_str()) || !typed.contains(['.', 'e', 'E']) => {
                keep_as_typed(value, typed);
            }
            _ => {}
        }
    }
}

fn keep_as_typed(value: &mut Value, typed: &str) {
    if value.is_f64() && sealbench_record::as_text(value).is_some_and(|text| text != typed) {
        *value = typed.into();
    }
}

/// Where the array's parser has got to. It reads byte by byte, so this is exact.
#[derive(Default)]
struct Position {
    line: Cell<u64>,
    row_bytes: Cell<usize>,
}

struct Tracked<'a>(&'a mut dyn BufRead, &'a Position);

impl Read for Tracked<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let (length, position) = (self.0.read(buffer)?, self.1);
        let ends = buffer[..length].iter().filter(|byte| **byte == b'\n').count();
        position.line.update(|line| line + ends as u64);
        position.row_bytes.update(|bytes| bytes + length);
        if position.row_bytes.get() > MAX_ROW_BYTES {
            return Err(row_too_long(position.line.get()));
        }
        Ok(length)
    }
}

struct Rows<'a, 'b> {
    sink: &'a mut Sink<'b>,
    position: &'a Position,
    failure: &'a mut Option<io::Error>,
}

impl<'de> Visitor<'de> for Rows<'_, '_> {
    type Value = ();

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("an array of objects")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut rows: A) -> Result<(), A::Error> {
        while let Some(row) = rows.next_element::<Box<RawValue>>()? {
            self.position.row_bytes.set(0);
            let line = self.position.line.get().saturating_sub(count_lines(row.get().as_bytes()));
            *self.failure = take_row(row.get(), line, self.sink).err();
            if self.failure.is_some() {
                return Err(A::Error::custom("the row could not be kept"));
            }
        }
        Ok(())
    }
}

fn read_array(text: &mut dyn BufRead, first_line: u64, sink: &mut Sink) -> io::Result<()> {
    let position = Position { line: first_line.into(), ..Position::default() };
    let mut parser = serde_json::Deserializer::from_reader(Tracked(text, &position));
    let mut failure = None;
    let read = parser.deserialize_seq(Rows { sink, position: &position, failure: &mut failure });
    match (failure, read.and_then(|()| parser.end())) {
        (Some(failure), _) => return Err(failure),
        (None, Err(error)) if error.is_io() => return Err(error.into()),
        (None, Err(error)) if error.to_string().starts_with("invalid unicode code point") => {
            sink.problem(position.line.get(), NOT_UTF8, SAVE_AS_UTF8);
        }
        (None, Err(error)) => sink.problem(position.line.get(), invalid(&error), SHAPE),
        (None, Ok(())) => {}
    }
    Ok(())
}
