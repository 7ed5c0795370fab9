//! The files of a run.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::bounded::read_all;
use crate::{Entries, Error, FORMAT, Journal, Plan, Result};

pub const PLAN: &str = "plan.json";
pub const JOURNAL: &str = "journal.jsonl";
pub const SCORES: &str = "scores.jsonl";
pub const REPORT: &str = "report.json";
pub(crate) const MAX_EPISODES: u64 = 100_000_000;
/// More than any file that is read whole, so that a crafted one cannot fill the memory.
pub(crate) const MAX_MB: u64 = 256;
pub(crate) const BLOBS: &str = "blobs";
/// What a file is called while it is being written.
pub(crate) const PART: &str = "part";

#[derive(Debug, Clone)]
pub struct RunFolder(PathBuf);

impl RunFolder {
    pub fn at(path: impl Into<PathBuf>) -> Self {
        Self(path.into())
    }

    /// Takes a new or empty folder. Of two processes that try, one gets [`Error::Occupied`].
    pub fn create(path: &Path) -> Result<(Self, Journal)> {
        fs::create_dir_all(path).map_err(Error::at(path))?;
        if fs::read_dir(path).map_err(Error::at(path))?.next().is_some() {
            return Err(Error::Occupied(path.into()));
        }
        let journal = path.join(JOURNAL);
        match File::options().append(true).create_new(true).open(&journal) {
            Ok(file) => {
                Self::at(path).lock(&file).map(|()| (Self::at(path), Journal::new(journal, file)))
            }
            Err(e) if e.kind() == io::ErrorKind::AlreadyExists => Err(Error::Occupied(path.into())),
            Err(error) => Err(Error::at(&journal)(error)),
        }
    }

    /// Holds until the file is closed, however the process ends.
    pub(crate) fn lock(&self, journal: &File) -> Result<()> {
        journal.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => Error::Busy(self.0.clone()),
            TryLockError::Error(error) => Error::at(&self.file(JOURNAL))(error),
        })
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.0.join(name)
    }

    /// Where the blob of this hash lies, within the folder.
    pub fn blob_name(blake3: &str) -> String {
        format!("{BLOBS}/{blake3}")
    }

    /// Opens a regular file only: a link could lead out of the folder, and a pipe would hang.
    pub fn open(&self, name: &str) -> Result<File> {
        let path = self.file(name);
        if !fs::symlink_metadata(&path).map_err(Error::at(&path))?.is_file() {
            return Err(Error::malformed(&path, "it is not a regular file"));
        }
        File::open(&path).map_err(Error::at(&path))
    }

    pub fn read(&self, name: &str) -> Result<Vec<u8>> {
        read_all(self.open(name)?, MAX_MB).map_err(|why| Error::malformed(&self.file(name), why))
    }

    /// Reads the plan or the report, if its format is ours.
    pub fn read_json<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        let path = self.file(name);
        let malformed = |error| Error::malformed(&path, error);
        let document: Value = serde_json::from_slice(&self.read(name)?).map_err(malformed)?;
        match document["format"].as_u64() {
            Some(found) if found != u64::from(FORMAT) => Err(Error::Format { path, found }),
            _ => serde_json::from_value(document).map_err(malformed),
        }
    }

    pub fn plan(&self) -> Result<Plan> {
        // Readers make room for every planned episode, and a plan is not trusted.
        let plan: Plan = self.read_json(PLAN)?;
        let refuse = |why| Err(Error::malformed(&self.file(PLAN), why));
        if plan.selection.planned > MAX_EPISODES {
            return refuse("it plans more episodes than a run can have");
        }
        if !plan.is_consistent() {
            return refuse(
                "it names a plugin, model or app that it lacks, or a limit that cannot be",
            );
        }
        Ok(plan)
    }

    pub fn entries(&self) -> Result<Entries> {
        Ok(Entries::new(self.file(JOURNAL), self.open(JOURNAL)?))
    }

    /// Makes a new file, which appears whole and is on disk once this returns.
    pub fn write_with<T>(
        &self,
        name: &str,
        write: impl FnOnce(&mut dyn Write) -> io::Result<T>,
    ) -> Result<T> {
        let path = self.file(name);
        let part = self.file(PART);
        let written = File::create_new(&part).and_then(|file| {
            let mut writer = io::BufWriter::with_capacity(1 << 16, file);
            let result = write(&mut writer)?;
            writer.into_inner()?.sync_data()?;
            fs::rename(&part, &path).map(|()| result)
        });
        written.map_err(Error::at(&path))
    }

    /// Returns the file's hash.
    pub fn write(&self, name: &str, bytes: &[u8]) -> Result<blake3::Hash> {
        self.write_with(name, |file| file.write_all(bytes))?;
        Ok(blake3::hash(bytes))
    }

    pub fn write_blob(&self, bytes: &[u8]) -> Result<()> {
        self.write_in_blobs(&blake3::hash(bytes).to_hex(), |file| file.write_all(bytes))
    }

    pub(crate) fn write_in_blobs(
        &self,
        name: &str,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<()> {
        let blobs = self.file(BLOBS);
        fs::create_dir_all(&blobs).map_err(Error::at(&blobs))?;
        self.write_with(&Self::blob_name(name), write)
    }

    /// The text of the plan or the report.
    pub fn json_text(document: &impl Serialize) -> String {
        serde_json::to_string_pretty(document).expect("documents have only string keys") + "\n"
    }
}
