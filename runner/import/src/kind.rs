//! Tells what kind of log a file is, by how it begins.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use serde::Deserializer;
use serde::de::{IgnoredAny, MapAccess, Visitor};

use crate::inspect::Lenient;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Database,
    InspectArchive,
    InspectJson,
    /// One conversation, spread over the lines of the file.
    Object,
    JsonRows,
    Table,
}

pub fn of(path: &Path) -> io::Result<Kind> {
    let mut file = open_text(path)?;
    let start = file.fill_buf()?;
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    if start.starts_with(b"SQLite format 3\0") {
        Ok(Kind::Database)
    } else if start.starts_with(b"PK\x03\x04") || extension == "eval" {
        Ok(Kind::InspectArchive)
    } else if start.starts_with(b"\x1f\x8b") || start.starts_with(b"\x28\xb5\x2f\xfd") {
        Err(io::Error::other("it is compressed; unpack it first"))
    } else if extension == "csv" || extension == "tsv" {
        Ok(Kind::Table)
    } else {
        let first_line = start.trim_ascii_start().split_inclusive(|byte| *byte == b'\n').next();
        let first_line = first_line.filter(|line| line.ends_with(b"\n")).unwrap_or(b"{}");
        let is_open = serde_json::from_slice::<IgnoredAny>(first_line).is_err();
        let is_only_a_brace = first_line.trim_ascii() == b"{";
        let mut keys = FirstKeys::default();
        // Whatever is wrong with the text is reported by the reader that it goes to.
        let mut parser = serde_json::Deserializer::from_reader(BufReader::new(Lenient::new(file)));
        let is_whole = parser.deserialize_map(&mut keys).and_then(|()| parser.end()).is_ok();
        Ok(match keys.is_inspect() {
            true => Kind::InspectJson,
            false if is_only_a_brace || (is_open && is_whole) => Kind::Object,
            false => Kind::JsonRows,
        })
    }
}

/// The file, past any byte-order mark.
pub fn open_text(path: &Path) -> io::Result<BufReader<impl Read + use<>>> {
    // Opening a pipe would wait for its writer, and a log is read more than once.
    if !path.metadata()?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let mut file = BufReader::with_capacity(1 << 16, File::open(path)?);
    if file.fill_buf()?.starts_with(BYTE_ORDER_MARK) {
        file.consume(BYTE_ORDER_MARK.len());
    }
    Ok(file)
}

#[derive(Default)]
struct FirstKeys {
    has_eval: bool,
    has_plan_or_samples: bool,
}

impl FirstKeys {
    fn is_inspect(&self) -> bool {
        self.has_eval && self.has_plan_or_samples
    }
}

impl<'de> Visitor<'de> for &mut FirstKeys {
    type Value = ();

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        while let Some(key) = map.next_key::<String>()? {
            self.has_eval |= key == "eval";
            self.has_plan_or_samples |= key == "plan" || key == "samples";
            if self.is_inspect() {
                break;
            }
            map.next_value::<IgnoredAny>()?;
        }
        Ok(())
    }
}
