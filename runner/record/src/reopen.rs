//! Takes a stopped run up again. Its journal only ever grows.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;

use crate::folder::PART;
use crate::seal::{self, SEAL};
use crate::{EarlierSeal, Error, JOURNAL, Journal, REPORT, Result, RunFolder, SCORES};

/// Where `SEAL` lies from when the folder is about to change until the journal has its text.
const LIFTED_SEAL: &str = "SEAL.lifted";

/// A run that this process alone may write to, and has not changed yet.
pub struct Reopened {
    folder: RunFolder,
    file: File,
}

impl Reopened {
    pub fn lock(folder: &RunFolder) -> Result<Self> {
        // This refuses a link, which the next call would write through.
        folder.open(JOURNAL)?;
        let path = folder.file(JOURNAL);
        let file = File::options().read(true).append(true).open(&path).map_err(Error::at(&path))?;
        folder.lock(&file)?;
        let inspection = seal::inspect(folder)?;
        if inspection.seal.is_some() {
            inspection.intact(folder)?;
        }
        Ok(Self { folder: folder.clone(), file })
    }

    /// Lifts any seal, and drops what was derived from the journal or torn by a kill.
    /// `announce` must put the earlier seal in the journal.
    pub fn extend(
        self,
        announce: impl FnOnce(&Journal, Option<EarlierSeal>) -> Result<()>,
    ) -> Result<Journal> {
        let Self { folder, file } = self;
        let (path, lifted) = (folder.file(JOURNAL), folder.file(LIFTED_SEAL));
        unless_absent(fs::rename(folder.file(SEAL), &lifted)).map_err(Error::at(&lifted))?;
        for name in [SCORES, REPORT, PART] {
            unless_absent(fs::remove_file(folder.file(name)))
                .map_err(Error::at(&folder.file(name)))?;
        }
        let journal_bytes = drop_torn_line(&file).map_err(Error::at(&path))?;
        let text = lifted.exists().then(|| folder.read(LIFTED_SEAL)).transpose()?;
        let earlier = text
            .map(|text| EarlierSeal { text: String::from_utf8_lossy(&text).into(), journal_bytes });

        let journal = Journal::new(path, file);
        announce(&journal, earlier)?;
        journal.sync()?;
        unless_absent(fs::remove_file(&lifted)).map_err(Error::at(&lifted))?;
        Ok(journal)
    }
}

fn unless_absent(done: io::Result<()>) -> io::Result<()> {
    done.or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

/// Returns the length that is left.
fn drop_torn_line(file: &File) -> io::Result<u64> {
    let mut end = file.metadata()?.len();
    let mut block = [0; 4096];
    while end > 0 {
        let start = end.saturating_sub(block.len() as u64);
        let block = &mut block[..(end - start) as usize];
        file.read_exact_at(block, start)?;
        let line_end = block.iter().rposition(|byte| *byte == b'\n');
        end = start + line_end.map_or(0, |at| at as u64 + 1);
        if line_end.is_some() {
            break;
        }
    }
    file.set_len(end).map(|()| end)
}
