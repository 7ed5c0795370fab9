//! A TOML file as JSON, with the line of every value.

use std::collections::{HashMap, HashSet};
use std::io::Read;
use std::path::{Path, PathBuf};

use sealbench_record::Pin;
use serde_json::{Number, Value};
use toml::de::{DeTable, DeValue};

use crate::text::{self, NOT_UTF8, SAVE_AS_UTF8};
use crate::{Place, Problems};

const SUITE: &str = "suite";
const MAX_SUITE_MB: u64 = 16;

#[derive(Default)]
pub struct Document {
    pub path: PathBuf,
    /// By JSON pointer.
    lines: HashMap<String, u64>,
    /// Other files that are parts of it, by their pointers.
    pub parts: HashMap<String, Document>,
    /// Values that were reported and taken out, and so are not to be reported as missing.
    pub dropped: HashSet<String>,
}

impl Document {
    pub fn read(path: &Path, problems: &mut Problems) -> Option<(Self, Value, Pin)> {
        Self::read_as(SUITE, path, problems)
    }

    pub fn read_as(what: &str, path: &Path, problems: &mut Problems) -> Option<(Self, Value, Pin)> {
        let absolute = std::path::absolute(path).unwrap_or_else(|_| path.into());
        let name = absolute.to_string_lossy();
        let mut bytes = Vec::new();
        let limit = MAX_SUITE_MB << 20;
        let mut refuse = |line: Option<u64>, message: &str, hint: &str| {
            problems.add(Place::new(path, line), message, hint);
            None
        };
        let pin =
            match text::read_pinned(path, &name, |text| text.take(limit).read_to_end(&mut bytes)) {
                Ok((length, pin)) if (length as u64) < limit => pin,
                Ok(_) => {
                    let message = format!("the {what} is larger than {MAX_SUITE_MB} MB");
                    return refuse(None, &message, "move the cases to a [dataset]");
                }
                Err(error) => {
                    let hint = match what {
                        SUITE => "name a suite file or its folder; `sealbench init` writes one",
                        _ => "name a TOML file",
                    };
                    return refuse(None, &format!("cannot read the {what}: {error}"), hint);
                }
            };
        let source = match str::from_utf8(&bytes) {
            // A checkout with other line ends must send the same prompts.
            Ok(source) => source.replace("\r\n", "\n"),
            Err(error) => {
                let line = 1 + text::count_lines(&bytes[..error.valid_up_to()]);
                return refuse(Some(line), NOT_UTF8, SAVE_AS_UTF8);
            }
        };

        let mut converter = Converter {
            line_ends: source.match_indices('\n').map(|(at, _)| at).collect(),
            lines: HashMap::new(),
        };
        let (table, errors) = DeTable::parse_recoverable(&source);
        let mut reported = HashSet::new();
        for error in &errors {
            let line = error.span().map(|span| converter.line(span.start));
            // What follows a slip on its line is only its echo.
            if reported.insert(line) {
                let hint = match source.lines().any(|line| line.starts_with("<<<<<<<")) {
                    true => "settle its merge conflict",
                    false => {
                        "text goes in straight quotes, and text with backslashes in single ones"
                    }
                };
                refuse(line, &format!("this is not valid TOML: {}", error.message()), hint);
            }
        }
        let value = converter.convert(DeValue::Table(table.into_inner()), "");
        let document = Self {
            path: path.into(),
            lines: converter.lines,
            parts: HashMap::new(),
            dropped: HashSet::new(),
        };
        errors.is_empty().then_some((document, value, pin))
    }

    /// Where the value is, or else the nearest one around it.
    pub fn place(&self, mut pointer: &str) -> Place {
        // A part is one entry of a list at the top.
        let end = pointer.match_indices('/').nth(2).map_or(pointer.len(), |(at, _)| at);
        if let Some(part) = self.parts.get(&pointer[..end]) {
            return part.place(&pointer[end..]);
        }
        loop {
            match (self.lines.get(pointer), pointer.rsplit_once('/')) {
                (None, Some((parent, _))) => pointer = parent,
                (line, _) => return Place::new(&self.path, line.copied()),
            }
        }
    }

    /// For a value that is read as if it stood somewhere else.
    pub fn move_lines(&mut self, from: &str, to: &str) {
        let rest = |pointer: &str| {
            pointer
                .strip_prefix(from)
                .filter(|rest| rest.is_empty() || rest.starts_with('/'))
                .map(String::from)
        };
        let moved = self
            .lines
            .iter()
            .filter_map(|(pointer, line)| Some((format!("{to}{}", rest(pointer)?), *line)));
        self.lines.extend(Vec::from_iter(moved));
    }

    pub fn was_dropped(&self, pointer: &str) -> bool {
        self.dropped.contains(pointer)
            || pointer.rsplit_once('/').is_some_and(|(parent, _)| self.was_dropped(parent))
    }

    /// A path that the suite gives, as seen from the current folder.
    pub fn resolve(&self, relative: &str) -> PathBuf {
        self.path.parent().unwrap_or(Path::new("")).join(relative)
    }
}

/// A TOML file other than a suite, as JSON.
pub fn read_toml(path: &Path, problems: &mut Problems) -> Option<(Value, Pin)> {
    Document::read_as("file", path, problems).map(|(_, value, pin)| (value, pin))
}

pub fn child(pointer: &str, key: &str) -> String {
    format!("{pointer}/{}", key.replace('~', "~0").replace('/', "~1"))
}

struct Converter {
    line_ends: Vec<usize>,
    lines: HashMap<String, u64>,
}

impl Converter {
    fn line(&self, offset: usize) -> u64 {
        1 + self.line_ends.partition_point(|&end| end < offset) as u64
    }

    fn convert_at(&mut self, value: DeValue, pointer: String, offset: usize) -> Value {
        let value = self.convert(value, &pointer);
        self.lines.insert(pointer, self.line(offset));
        value
    }

    fn convert(&mut self, value: DeValue, pointer: &str) -> Value {
        match value {
            DeValue::String(text) => text.into(),
            DeValue::Boolean(flag) => flag.into(),
            DeValue::Datetime(time) => time.to_string().into(),
            DeValue::Integer(integer) => i64::from_str_radix(integer.as_str(), integer.radix())
                .map_or_else(|_| integer.as_str().into(), Value::from),
            DeValue::Float(float) => {
                let number = float.as_str().parse().ok().and_then(Number::from_f64);
                // A target of 1.50 is not the text "1.5".
                let compared = pointer.ends_with("/target") || pointer.ends_with("/id");
                let number = number.filter(|n| !compared || n.to_string() == float.as_str());
                number.map_or_else(|| float.as_str().into(), Value::from)
            }
            DeValue::Array(values) => {
                Value::from_iter(values.into_iter().enumerate().map(|(index, value)| {
                    let offset = value.span().start;
                    self.convert_at(value.into_inner(), format!("{pointer}/{index}"), offset)
                }))
            }
            DeValue::Table(table) => Value::from_iter(table.into_iter().map(|(key, value)| {
                let (offset, key) = (key.span().start, key.into_inner());
                let value = self.convert_at(value.into_inner(), child(pointer, &key), offset);
                (key, value)
            })),
        }
    }
}
