//! Reads the results of a finished run.

use std::io::{BufRead, BufReader, Read};
use std::path::PathBuf;

use sealbench_record::{Error, REPORT, Result, RunFolder, SCORES, seal};

use crate::{Report, Score};

/// A longer line is cut here, and so refused.
const MAX_LINE_BYTES: u64 = 256 << 20;

/// A run whose files are as its `SEAL` lists them.
pub struct SealedRun {
    pub folder: RunFolder,
    pub report: Report,
    pub seal: blake3::Hash,
}

impl SealedRun {
    pub fn open(folder: RunFolder) -> Result<Self> {
        let seal = seal::inspect(&folder)?.intact(&folder)?;
        Ok(Self { report: folder.read_json(REPORT)?, folder, seal })
    }
}

pub fn scores(folder: &RunFolder) -> Result<impl Iterator<Item = Result<Score>> + use<>> {
    Ok(read_scores(BufReader::with_capacity(1 << 16, folder.open(SCORES)?), folder.file(SCORES)))
}

pub fn read_scores(mut text: impl BufRead, path: PathBuf) -> impl Iterator<Item = Result<Score>> {
    let mut line = String::new();
    std::iter::from_fn(move || {
        line.clear();
        match (&mut text).take(MAX_LINE_BYTES).read_line(&mut line) {
            Ok(0) => None,
            Ok(_) => Some(serde_json::from_str(&line).map_err(|why| Error::malformed(&path, why))),
            Err(error) => Some(Err(Error::malformed(&path, error))),
        }
    })
}
