//! Streams the rows of a data file.

mod json;
mod table;

use std::io::{self, BufRead};
use std::path::Path;

use sealbench_record::Pin;

use crate::row::Row;
use crate::{Place, Problems, text};

pub use json::{MAX_DEPTH, is_shallow};

const MAX_ROW_MB: usize = 16;
const MAX_ROW_BYTES: usize = MAX_ROW_MB << 20;

type OnRow<'a> = &'a mut dyn FnMut(u64, Row, &mut Problems) -> io::Result<()>;

/// Where a reader's rows and problems go.
struct Sink<'a> {
    path: &'a Path,
    /// Fields whose numbers are compared as text, so that `1.50` must not become `1.5`.
    as_typed: &'a [&'a str],
    problems: &'a mut Problems,
    on_row: OnRow<'a>,
}

impl Sink<'_> {
    fn row(&mut self, line: u64, row: Row) -> io::Result<()> {
        (self.on_row)(line, row, self.problems)
    }

    fn problem(&mut self, line: u64, message: impl Into<String>, hint: &str) {
        self.problems.add_for_row(Place::new(self.path, line), message, hint);
    }
}

fn row_too_long(line: u64) -> io::Error {
    io::Error::other(format!("the row at line {line} is longer than {MAX_ROW_MB} MB"))
}

/// Reads a dataset in the format that its name gives.
pub fn read_rows(
    path: &Path,
    name: &str,
    as_typed: &[&str],
    problems: &mut Problems,
    on_row: OnRow,
) -> io::Result<Pin> {
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    let read: fn(&mut dyn BufRead, &mut Sink) -> io::Result<()> = match extension.to_str() {
        Some("jsonl" | "ndjson" | "json") => json::read,
        Some("csv") => |text, sink| table::read(text, b',', sink),
        Some("tsv") => |text, sink| table::read(text, b'\t', sink),
        _ => return Err(io::Error::other("its name does not end in .jsonl, .json, .csv or .tsv")),
    };
    let mut sink = Sink { path, as_typed, problems, on_row };
    Ok(text::read_pinned(path, name, |text| read(text, &mut sink))?.1)
}

/// Reads a file of JSON objects, whatever its name, and hands on each with its line.
pub fn read_json_rows(
    path: &Path,
    name: &str,
    problems: &mut Problems,
    on_row: OnRow,
) -> io::Result<Pin> {
    let mut sink = Sink { path, as_typed: &["reply"], problems, on_row };
    Ok(text::read_pinned(path, name, |text| json::read(text, &mut sink))?.1)
}
