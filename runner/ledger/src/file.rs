//! The ledger's file: locking, appending and reading.

use std::fs::{self, File, TryLockError};
use std::io::{self, BufReader, Seek};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use sealbench_record::{Error, Result};

use crate::chain::MAX_LINE_BYTES;
use crate::line::{self, Line, could_be_torn};
use crate::{Chain, Event, FORMAT, Row, author};

/// A process that is suspended with the lock must not hang a nightly job.
const PATIENCE: Duration = Duration::from_secs(120);
const LOCK_RETRY: Duration = Duration::from_millis(2);
const FIRST_WINDOW_BYTES: u64 = 4096;

#[derive(Debug, Clone)]
pub struct Ledger(PathBuf);

/// The ledger's lock, until this is dropped or the process ends.
pub struct Writer {
    path: PathBuf,
    file: File,
}

/// Where the next row goes.
struct Tail {
    head: Option<String>,
    end: u64,
    lacks_line_end: bool,
    torn: Option<String>,
}

impl Ledger {
    pub fn at(path: impl Into<PathBuf>) -> Self {
        Self(path.into())
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn exists(&self) -> bool {
        self.0.symlink_metadata().is_ok()
    }

    /// A ledger that does not exist has no rows. Nothing is written.
    pub fn read(&self) -> Result<Chain> {
        if !self.exists() {
            return Ok(Chain::default());
        }
        let file = self.open(false, File::try_lock_shared).map_err(Error::at(&self.0))?;
        Chain::read(BufReader::new(file)).map_err(Error::at(&self.0))
    }

    /// Whether a row could be added. Nothing is created.
    pub fn check_writable(&self) -> Result<()> {
        let check = || {
            if self.exists() {
                return tail(&self.open(true, File::try_lock_shared)?).map(drop);
            }
            let path = std::path::absolute(&self.0)?;
            let nearest = path.ancestors().find(|folder| folder.symlink_metadata().is_ok());
            let made = tempfile::tempfile_in(nearest.unwrap_or(&path));
            made.map(drop).map_err(|error| error.kind().into())
        };
        check().map_err(Error::at(&self.0))
    }

    /// Waits for other writers, and creates the ledger if there is none.
    pub fn lock(&self) -> Result<Writer> {
        let open = || {
            if !self.exists() {
                self.0.parent().map_or(Ok(()), fs::create_dir_all)?;
                File::options().append(true).create(true).open(&self.0)?;
            }
            self.open(true, File::try_lock)
        };
        Ok(Writer { file: open().map_err(Error::at(&self.0))?, path: self.0.clone() })
    }

    pub fn append(&self, event: Event) -> Result<()> {
        self.lock()?.append(event).map(drop)
    }

    fn open(
        &self,
        write: bool,
        try_lock: fn(&File) -> std::result::Result<(), TryLockError>,
    ) -> io::Result<File> {
        // Opening a pipe would wait for its other end.
        if !fs::metadata(&self.0)?.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        let file = File::options().read(true).write(write).open(&self.0)?;
        let deadline = Instant::now() + PATIENCE;
        loop {
            match try_lock(&file) {
                Ok(()) => return Ok(file),
                Err(TryLockError::Error(error)) => return Err(error),
                Err(TryLockError::WouldBlock) if Instant::now() > deadline => {
                    return Err(io::Error::other("another process has kept it locked for minutes"));
                }
                Err(TryLockError::WouldBlock) => std::thread::sleep(LOCK_RETRY),
            }
        }
    }
}

impl Writer {
    /// For a row that depends on the rows before it.
    pub fn read(&mut self) -> Result<Chain> {
        let chain = self.file.rewind().and_then(|()| Chain::read(BufReader::new(&self.file)));
        chain.map_err(Error::at(&self.path))
    }

    /// Returns the new head. The row is on disk by then.
    pub fn append(&mut self, event: Event) -> Result<String> {
        let write = || {
            let Tail { head: previous, end, lacks_line_end, torn } = tail(&self.file)?;
            let at = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
            let row = Row { format: FORMAT, previous, at, author: author(), torn, event };
            let (mut line, head) = line::render(&row)?;
            if lacks_line_end {
                line.insert(0, '\n');
            }
            // A row quotes the torn bytes, so it is longer and covers them all.
            self.file.write_all_at(line.as_bytes(), end)?;
            self.file.sync_data().map(|()| head.to_string())
        };
        write().map_err(Error::at(&self.path))
    }
}

/// Reads no more than the last whole line, and what follows it.
fn tail(file: &File) -> io::Result<Tail> {
    let (length, mut window) = (file.metadata()?.len(), FIRST_WINDOW_BYTES);
    let no_ledger = || io::Error::other("its last line is not a row of a ledger");
    while window <= MAX_LINE_BYTES {
        let start = length.saturating_sub(window);
        let mut bytes = vec![0; (length - start) as usize];
        file.read_exact_at(&mut bytes, start)?;
        let mut lines = bytes.rsplit(|byte| *byte == b'\n');
        let rest = lines.next().unwrap_or_default();
        let last = lines.find(|line| !line.trim_ascii().is_empty());
        if start > 0 && lines.next().is_none() {
            window *= 4;
            continue;
        }
        let head = |bytes| Line::split(bytes).map(|line| line.head.to_owned());
        return match head(rest) {
            None if !could_be_torn(rest.trim_ascii()) => Err(no_ledger()),
            None => Ok(Tail {
                head: last.map(|line| head(line).ok_or_else(no_ledger)).transpose()?,
                end: length - rest.len() as u64,
                lacks_line_end: false,
                torn: (!rest.is_empty()).then(|| String::from_utf8_lossy(rest).into()),
            }),
            head => Ok(Tail { head, end: length, lacks_line_end: true, torn: None }),
        };
    }
    Err(no_ledger())
}
