//! Notices when a run's input files are saved.
//!
//! They are polled, which also works for editors that save by renaming, and on network folders.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

const POLL: Duration = Duration::from_millis(40);

/// When it was changed, its size and its inode, if it exists.
type Stamp = Option<(SystemTime, u64, u64)>;

pub struct Inputs {
    /// As they were before the latest run began to read them.
    stamps: BTreeMap<PathBuf, Stamp>,
    since: SystemTime,
}

impl Default for Inputs {
    fn default() -> Self {
        Self { stamps: BTreeMap::new(), since: SystemTime::now() }
    }
}

fn stamp(path: &Path) -> Stamp {
    let file = path.metadata().ok()?;
    Some((file.modified().ok()?, file.len(), file.ino()))
}

impl Inputs {
    /// None is ever dropped: a suite with a slip in it names fewer files than it will again.
    pub fn add(&mut self, paths: Vec<PathBuf>) {
        for path in paths {
            // One that was saved since the run began may have been read before that.
            let during = self.since..=SystemTime::now();
            let seen = stamp(&path).filter(|(changed, ..)| !during.contains(changed));
            self.stamps.entry(path).or_insert(seen);
        }
    }

    pub fn existing(&self) -> u64 {
        self.stamps.keys().filter(|path| path.is_file()).count() as u64
    }

    /// Waits for a change, and then for the writing to end.
    pub async fn changed(&mut self) {
        let mut has_changed = false;
        loop {
            self.since = SystemTime::now();
            let mut is_changing = false;
            for (path, known) in &mut self.stamps {
                is_changing |= std::mem::replace(known, stamp(path)) != *known;
            }
            if has_changed && !is_changing {
                return;
            }
            has_changed |= is_changing;
            tokio::time::sleep(POLL).await;
        }
    }
}
