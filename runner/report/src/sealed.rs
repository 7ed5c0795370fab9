//! Reads the results of a finished run.

use std::io::BufReader;

use sealbench_record::{Error, REPORT, Result, RunFolder, SCORES, seal};

use crate::{Report, Score};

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

pub fn scores(folder: &RunFolder) -> Result<impl Iterator<Item = Result<Score>>> {
    let lines = BufReader::with_capacity(1 << 16, folder.open(SCORES)?);
    let path = folder.file(SCORES);
    let scores = serde_json::Deserializer::from_reader(lines).into_iter();
    Ok(scores.map(move |score| score.map_err(|error| Error::malformed(&path, error))))
}
