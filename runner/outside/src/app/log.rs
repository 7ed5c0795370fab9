//! Searches what an app has logged since an episode began.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

use regex::Regex;
use sealbench_record::Fault;
use serde_json::Value;

use super::found::Found;
use crate::fault;

const MAX_SEARCHED_MB: usize = 64;
const LANDMARK_BYTES: u64 = 1024;

pub struct Log {
    path: PathBuf,
    /// `None` if there was no file yet.
    start: Option<Mark>,
}

/// Where a file ended. It is held open, so that it can still be read after it is rotated away.
struct Mark {
    file: File,
    length: u64,
    /// The bytes before that place, which tell whether the file was emptied and has grown again.
    landmark: Vec<u8>,
}

impl Log {
    pub fn from_now(path: &Path) -> Self {
        let mark = || {
            let file = open(path)?;
            let length = file.metadata()?.len();
            io::Result::Ok(Mark { landmark: landmark(&file, length)?, file, length })
        };
        Self { path: path.into(), start: mark().ok() }
    }

    pub fn search(&self, pattern: &str) -> Result<Value, Fault> {
        let pattern = Regex::new(pattern)
            .map_err(|why| fault::malformed(format!("the pattern is not valid: {why}")))?;
        let unreadable = |why| fault::broke(format!("cannot read the log: {why}"));
        let mut found = Found::default();
        for (mut file, from) in self.parts().map_err(unreadable)? {
            let length = file.metadata().map_err(unreadable)?.len().saturating_sub(from);
            if length > (MAX_SEARCHED_MB as u64) << 20 {
                return Err(fault::too_large("the episode's part of the log", MAX_SEARCHED_MB));
            }
            file.seek(SeekFrom::Start(from)).map_err(unreadable)?;
            for line in BufReader::new(file.take(length)).split(b'\n') {
                let line = line.map_err(unreadable)?;
                let line = String::from_utf8_lossy(line.strip_suffix(b"\r").unwrap_or(&line));
                if pattern.is_match(&line) {
                    found.push(line.into())?;
                }
            }
        }
        Ok(found.into_list())
    }

    /// The files that hold the episode's lines, and where in each they begin.
    fn parts(&self) -> io::Result<Vec<(File, u64)>> {
        let Some(mark) = &self.start else { return Ok(vec![(open(&self.path)?, 0)]) };
        let is_intact = landmark(&mark.file, mark.length).is_ok_and(|now| now == mark.landmark);
        let mut parts = vec![(mark.file.try_clone()?, if is_intact { mark.length } else { 0 })];
        let identity = |file: &File| file.metadata().map(|about| (about.dev(), about.ino()));
        match open(&self.path) {
            Ok(current) if identity(&current)? != identity(&mark.file)? => parts.push((current, 0)),
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
            _ => {}
        }
        Ok(parts)
    }
}

/// Opening a named pipe would wait for its writer.
fn open(path: &Path) -> io::Result<File> {
    match path.metadata()?.is_file() {
        true => File::open(path),
        false => Err(io::Error::other("it is not a plain file")),
    }
}

fn landmark(file: &File, end: u64) -> io::Result<Vec<u8>> {
    let length = end.min(LANDMARK_BYTES);
    let mut bytes = vec![0; length as usize];
    file.read_exact_at(&mut bytes, end - length)?;
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use serde_json::json;

    use super::*;

    #[test]
    fn a_log_is_followed_through_truncation_and_rotation() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("app.log");
        assert!(Log::from_now(&path).search("").is_err());

        fs::write(&path, "before\n").unwrap();
        let log = Log::from_now(&path);
        fs::write(&path, "emptied, and longer now\r\n").unwrap();
        assert_eq!(log.search("").unwrap(), json!(["emptied, and longer now"]));

        fs::write(&path, "before\nold file\n").unwrap();
        fs::rename(&path, folder.path().join("app.log.1")).unwrap();
        fs::write(&path, "new file\nother\n").unwrap();
        assert_eq!(log.search("before|file").unwrap(), json!(["old file", "new file"]));
    }
}
