//! Reads all of something without trusting its size.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

/// A whole file that a suite names.
pub fn read_bounded(path: &Path, megabytes: u64) -> io::Result<Vec<u8>> {
    // Opening a pipe would wait for its writer.
    if !fs::metadata(path)?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    read_all(File::open(path)?, megabytes)
}

pub(crate) fn read_all(reader: impl Read, megabytes: u64) -> io::Result<Vec<u8>> {
    let (limit, mut bytes) = (megabytes << 20, Vec::new());
    if reader.take(limit + 1).read_to_end(&mut bytes)? as u64 > limit {
        return Err(io::Error::other(format!("it is larger than {megabytes} MB")));
    }
    Ok(bytes)
}
