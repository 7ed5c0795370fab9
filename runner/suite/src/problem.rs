//! What is wrong with the user's files: what, where, and what to do.

use std::collections::HashMap;
use std::fmt;
use std::path::{Path, PathBuf};

/// How many rows are named before the rest with the same fault are only counted.
const SHOWN_OF_A_KIND: u64 = 3;
const MOST_SHOWN: usize = 200;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub file: PathBuf,
    pub line: Option<u64>,
}

impl Place {
    pub fn new(file: &Path, line: impl Into<Option<u64>>) -> Self {
        Self { file: file.into(), line: line.into() }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.file == Path::new("") {
            return f.write_str("the command line");
        }
        write!(f, "{}", self.file.display())?;
        self.line.map_or(Ok(()), |line| write!(f, ":{line}"))
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Problem {
    pub place: Place,
    pub message: String,
    pub hint: String,
    /// Further rows with the same fault.
    pub more: u64,
}

#[derive(Debug, Default)]
pub struct Problems {
    shown: Vec<Problem>,
    /// For each kind: how many were seen, and where the last shown one is.
    kinds: HashMap<String, (u64, usize)>,
}

impl Problems {
    pub fn add(&mut self, place: Place, message: impl Into<String>, hint: impl Into<String>) {
        let problem = Problem { place, message: message.into(), hint: hint.into(), more: 0 };
        if self.shown.contains(&problem) {
            return;
        }
        match self.shown.get_mut(MOST_SHOWN - 1) {
            Some(last) => last.more += 1,
            None => self.shown.push(problem),
        }
    }

    /// For a fault that every row of a dataset might have. Those with one hint are one kind.
    pub fn add_for_row(
        &mut self,
        place: Place,
        message: impl Into<String>,
        hint: impl Into<String>,
    ) {
        let hint = hint.into();
        let (seen, last) = self.kinds.get(&hint).copied().unwrap_or_default();
        if seen >= SHOWN_OF_A_KIND {
            self.shown[last].more += 1;
            return;
        }
        self.add(place, message, &hint);
        if self.shown.len() < MOST_SHOWN {
            self.kinds.insert(hint, (seen + 1, self.shown.len() - 1));
        }
    }

    pub fn add_temporary_file_error(&mut self, suite: &Path, error: &std::io::Error) {
        let message = format!("cannot keep the items in a temporary file: {error}");
        self.add(Place::new(suite, None), message, "set TMPDIR to a folder with room for them");
    }

    pub fn add_unreadable(&mut self, error: sealbench_record::Error) {
        use sealbench_record::Error::{Io, Malformed};
        let (file, message) = match error {
            Io { path, source } => (path, source.to_string()),
            Malformed { path, detail } => (path, detail),
            other => (PathBuf::new(), other.to_string()),
        };
        self.add(
            Place::new(&file, None),
            message,
            "`sealbench verify` says whether a run is sound",
        );
    }

    pub fn is_empty(&self) -> bool {
        self.shown.is_empty()
    }

    /// Grows with every problem, shown or not.
    pub fn count(&self) -> u64 {
        self.shown.iter().map(|problem| 1 + problem.more).sum()
    }

    /// The suite's own first, then by file and line.
    pub fn into_sorted(mut self) -> Vec<Problem> {
        let is_data = |place: &Place| place.file.extension().is_none_or(|found| found != "toml");
        self.shown.sort_by_key(|problem| (is_data(&problem.place), problem.place.clone()));
        self.shown
    }
}

/// A hint for a name that is not one of `known`: the nearest if it is near, else all of them.
pub fn suggest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>, what: &str) -> String {
    let known = Vec::from_iter(known);
    let plain = |text: &str| text.to_lowercase().replace(['-', ' '], "_");
    let distances =
        known.iter().map(|other| (strsim::osa_distance(&plain(name), &plain(other)), other));
    match distances.min() {
        None => format!("there are no {what} here"),
        Some((distance, near)) if distance <= (near.len() / 3).max(1) => {
            format!("did you mean `{near}`?")
        }
        Some(_) => format!("the {what} here are: {}", known.join(", ")),
    }
}
