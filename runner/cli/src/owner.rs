//! Tells the runs that this user started from those that came from elsewhere.
//!
//! A plan names hosts and key variables, so only one's own is acted on. Each is marked with a
//! keyed hash, whose key never leaves the user's state folder.

use std::fs::{self, DirBuilder};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;

/// The mark for a new plan. Without a state folder there is none, and `resume` needs `--suite`.
pub fn mark(plan: blake3::Hash) -> Option<String> {
    let key = key().or_else(|| make_key().ok().and_then(|()| key()))?;
    Some(blake3::keyed_hash(&key, plan.as_bytes()).to_string())
}

pub fn is_own(plan: blake3::Hash, mark: Option<&str>) -> bool {
    let mark = mark.and_then(|mark| blake3::Hash::from_hex(mark).ok());
    key().is_some_and(|key| mark == Some(blake3::keyed_hash(&key, plan.as_bytes())))
}

fn folder() -> Option<PathBuf> {
    Some(dirs::state_dir().or_else(dirs::data_local_dir)?.join("sealbench"))
}

fn key() -> Option<[u8; 32]> {
    fs::read(folder()?.join("owner.key")).ok()?.try_into().ok()
}

fn make_key() -> io::Result<()> {
    let folder = folder().ok_or(io::ErrorKind::NotFound)?;
    DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
    let mut file = tempfile::NamedTempFile::new_in(&folder)?;
    file.write_all(&rand::random::<[u8; 32]>())?;
    file.as_file().sync_data()?;
    // Of two first runs at once, both use the key that got there first.
    let _ = file.persist_noclobber(folder.join("owner.key"));
    Ok(())
}
