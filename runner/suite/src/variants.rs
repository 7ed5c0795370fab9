//! `[[variants]]`: other settings of the scenario, each of which gets a run of its own.

use std::path::Path;

use serde_json::Value;

use crate::document::{Document, child};
use crate::{Problems, Suite, suggest};

const KEY: &str = "variants";
const NAME: &str = "name";

impl Suite {
    /// The names of a suite's variants. Whatever is wrong with it is reported when it is loaded.
    pub fn variants(path: &Path) -> Vec<String> {
        let read = Document::read(&Self::file(path), &mut Problems::default());
        read.map(|(_, file, _)| names(&file).flatten().map(String::from).collect())
            .unwrap_or_default()
    }
}

fn names(file: &Value) -> impl Iterator<Item = Option<&str>> {
    file[KEY].as_array().into_iter().flatten().map(|variant| variant[NAME].as_str())
}

/// Lays the wanted variant's keys, or else the first's, over the scenario's. Returns its name.
pub fn apply(
    wanted: Option<&str>,
    file: &mut Value,
    document: &mut Document,
    problems: &mut Problems,
) -> Option<String> {
    let all = Vec::from_iter(names(file));
    for (at, name) in all.iter().enumerate() {
        if name.is_none_or(str::is_empty) || all[..at].contains(name) {
            problems.add(
                document.place(&format!("/{KEY}/{at}")),
                "this variant has no name of its own",
                "give it a `name`",
            );
        }
    }
    let found = all.iter().position(|name| wanted.is_none() || *name == wanted);
    if let Some(wanted) = wanted.filter(|_| found.is_none()) {
        let hint = suggest(wanted, all.iter().flatten().copied(), "variants");
        problems.add(document.place(""), format!("there is no variant `{wanted}`"), hint);
    }
    let at = found?;
    let mut keys = file[KEY][at].as_object()?.clone();
    let name = keys.shift_remove(NAME)?.as_str()?.to_owned();
    let Some(scenario) = file.get_mut("scenario").and_then(Value::as_object_mut) else {
        let hint = "add a [scenario] table, whose keys each variant replaces";
        problems.add(document.place(&format!("/{KEY}")), "there is no scenario to vary", hint);
        return None;
    };
    for key in keys.keys() {
        document.move_lines(&child(&format!("/{KEY}/{at}"), key), &child("/scenario", key));
    }
    scenario.extend(keys);
    Some(name)
}
