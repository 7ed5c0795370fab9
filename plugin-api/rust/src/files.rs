//! The data files that the suite lists in this plugin's `files`. Paths are relative to the suite.

use crate::bindings::host;
use crate::{Error, Result};

#[track_caller]
pub fn read(path: &str) -> Result<Vec<u8>> {
    match host::read(path) {
        Some(bytes) => Ok(bytes),
        None => Err(Error::new(format!(
            "cannot read `{path}`: list it in this plugin's `files` in the suite"
        ))),
    }
}

/// Reads UTF-8, and drops a leading byte-order mark.
#[track_caller]
pub fn read_text(path: &str) -> Result<String> {
    let bytes = read(path)?;
    match str::from_utf8(&bytes) {
        Ok(text) => Ok(text.strip_prefix('\u{feff}').unwrap_or(text).into()),
        Err(error) => Err(Error::new(format!("`{path}` is not UTF-8 text: {error}"))),
    }
}

/// Every file that can be read.
pub fn paths() -> Vec<String> {
    host::paths()
}
