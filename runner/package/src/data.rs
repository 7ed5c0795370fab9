//! Reads the data files that are listed for a plugin.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use sealbench_record::{Blob, read_bounded};
use walkdir::WalkDir;

use crate::{Error, MAX_MB, Result, path};

const MAX_FILES: usize = 10_000;

/// By their paths as they were listed.
pub type DataFiles = BTreeMap<String, Blob>;

/// Each of `listed` is a file or a folder, relative to `root`. What is read is added to `tried`.
pub fn read_data(root: &Path, listed: &[String], tried: &mut Vec<PathBuf>) -> Result<DataFiles> {
    let (mut files, mut bytes) = (DataFiles::new(), 0);
    for name in listed {
        let top = root.join(name);
        tried.push(top.clone());
        // A folder's hidden files, such as .env, were not meant.
        let is_meant = |entry: &walkdir::DirEntry| {
            entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
        };
        for entry in WalkDir::new(&top).follow_links(true).into_iter().filter_entry(is_meant) {
            let entry = entry.map_err(|why| {
                why.into_io_error().unwrap_or(std::io::Error::other("its links form a loop"))
            });
            let file = entry.map_err(Error::reading(&top))?.into_path();
            tried.push(file.clone());
            if file.is_dir() {
                continue;
            }
            let content = read_bounded(&file, MAX_MB).map_err(Error::reading(&file))?;
            bytes += content.len() as u64;
            if bytes > MAX_MB << 20 || files.len() == MAX_FILES {
                let message =
                    format!("its files are more than {MAX_MB} MB, or more than {MAX_FILES}");
                return Err(Error::new(message, "list only what the plugin reads"));
            }
            let within = file.strip_prefix(&top).unwrap_or(&file).to_string_lossy();
            files.insert(path::join(name, &within), Blob::new(content));
        }
    }
    Ok(files)
}
