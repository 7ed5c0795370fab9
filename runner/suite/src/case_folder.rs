//! Cases that are one file each.

use std::path::{Path, PathBuf};

use sealbench_record::Pin;
use serde_json::Value;
use walkdir::{DirEntry, WalkDir};

use crate::Problems;
use crate::document::Document;
use crate::row::ID;

const KEY: &str = "case_folder";

/// Adds the folder's cases to the suite's own, in the order of their names, and has the suite's
/// pin cover them. Returns the folder and its files.
pub fn take_in(
    document: &mut Document,
    suite: &mut Value,
    pin: &mut Pin,
    problems: &mut Problems,
) -> Vec<PathBuf> {
    let Some(folder) = suite[KEY].as_str().map(|name| document.resolve(name)) else {
        return Vec::new();
    };
    let mut files = case_files(&folder).unwrap_or_else(|why| {
        let message = format!("cannot read the cases in {}: {why}", folder.display());
        problems.add(
            document.place(&format!("/{KEY}")),
            message,
            "name a folder of .toml files, relative to the suite",
        );
        document.dropped.insert("/cases".into());
        Vec::new()
    });
    files.retain(|file| file.canonicalize().ok() != document.path.canonicalize().ok());
    if suite["cases"].is_null() {
        suite["cases"] = Value::Array(Vec::new());
    }
    let mut hashes = vec![pin.blake3.clone()];
    for file in &files {
        let (Some((part, mut case, own)), Some(cases)) =
            (Document::read(file, problems), suite["cases"].as_array_mut())
        else {
            continue;
        };
        let stem = file.file_stem().unwrap_or_default().to_string_lossy();
        if case.get(ID).is_none() {
            case[ID] = stem.as_ref().into();
        }
        hashes.extend([stem.into(), own.blake3]);
        document.parts.insert(format!("/cases/{}", cases.len()), part);
        cases.push(case);
    }
    pin.blake3 = blake3::hash(hashes.join("/").as_bytes()).to_string();
    files.push(folder);
    files
}

fn case_files(folder: &Path) -> walkdir::Result<Vec<PathBuf>> {
    // Editors and archives leave hidden copies.
    let is_shown = |entry: &DirEntry| {
        entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
    };
    let entries = WalkDir::new(folder)
        .follow_links(true)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(is_shown);
    let mut files: Vec<_> =
        entries.map(|entry| entry.map(DirEntry::into_path)).collect::<Result<_, _>>()?;
    files.retain(|file| file.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("toml")));
    Ok(files)
}
