//! Reads a whole file that a suite names, without trusting its size.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

pub fn read_bounded(path: &Path, megabytes: u64) -> io::Result<Vec<u8>> {
    let (limit, mut bytes) = (megabytes << 20, Vec::new());
    if File::open(path)?.take(limit).read_to_end(&mut bytes)? as u64 == limit {
        return Err(io::Error::other(format!("it is larger than {megabytes} MB")));
    }
    Ok(bytes)
}
