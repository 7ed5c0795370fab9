//! `SEAL` lists the BLAKE3 hash of every other file, as `b3sum` would. The seal is its own hash.

use std::collections::BTreeMap;
use std::fs::File;

use blake3::{Hash, Hasher};
use walkdir::WalkDir;

use crate::{Error, JOURNAL, PLAN, Result, RunFolder, RunReference};

pub const SEAL: &str = "SEAL";

/// Files by name. Anything but a regular file has no hash.
pub type Listing = BTreeMap<String, Option<Hash>>;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Damage {
    #[error("{SEAL} is missing: the run never finished, or the file was removed")]
    Unsealed,
    #[error("{SEAL} was changed: it is not a list of hashes as sealbench writes it")]
    Garbled,
    #[error("{0} was changed")]
    Changed(String),
    #[error("{0} is missing")]
    Missing(String),
    #[error("{0} was added")]
    Added(String),
}

pub struct Inspection {
    pub seal: Option<Hash>,
    /// What the folder holds now.
    pub files: Listing,
    pub damage: Vec<Damage>,
}

impl Inspection {
    /// The seal, if the folder is as it lists.
    pub fn intact(&self, folder: &RunFolder) -> Result<Hash> {
        self.seal.filter(|_| self.damage.is_empty()).ok_or_else(|| {
            let damage = Vec::from_iter(self.damage.iter().map(ToString::to_string));
            Error::malformed(folder.path(), damage.join("; "))
        })
    }
}

/// Pins a run that is undamaged, or that was killed before it was sealed.
pub fn refer_to(folder: &RunFolder) -> Result<RunReference> {
    let inspection = inspect(folder)?;
    let seal = match (inspection.seal, inspection.files.get(JOURNAL)) {
        (None, Some(Some(journal))) => format!("unsealed:{journal}"),
        _ => inspection.intact(folder)?.to_string(),
    };
    reference(folder, seal)
}

/// Pins a run that is sealed and undamaged.
pub fn refer_to_sealed(folder: &RunFolder) -> Result<RunReference> {
    reference(folder, inspect(folder)?.intact(folder)?.to_string())
}

fn reference(folder: &RunFolder, seal: String) -> Result<RunReference> {
    Ok(RunReference {
        path: std::path::absolute(folder.path()).map_err(Error::at(folder.path()))?,
        seal,
        plan: blake3::hash(&folder.read(PLAN)?).to_string(),
    })
}

/// Seals a finished run and returns the seal.
pub fn write(folder: &RunFolder) -> Result<Hash> {
    folder.write(SEAL, render(&list(folder)?).as_bytes())
}

/// Compares the folder with its `SEAL`. No name in `SEAL` is ever opened.
pub fn inspect(folder: &RunFolder) -> Result<Inspection> {
    let mut files = list(folder)?;
    let Some(seal) = files.remove(SEAL).flatten() else {
        return Ok(Inspection { seal: None, files, damage: vec![Damage::Unsealed] });
    };
    let damage = match parse(&folder.read(SEAL)?) {
        None => vec![Damage::Garbled],
        Some(sealed) => {
            let lost = sealed.iter().filter_map(|(name, hash)| match files.get(name) {
                None => Some(Damage::Missing(name.clone())),
                Some(found) => (found != hash).then(|| Damage::Changed(name.clone())),
            });
            let added = files.keys().filter(|name| !sealed.contains_key(*name));
            lost.chain(added.cloned().map(Damage::Added)).collect()
        }
    };
    Ok(Inspection { seal: Some(seal), files, damage })
}

fn list(folder: &RunFolder) -> Result<Listing> {
    let mut files = Listing::new();
    for entry in WalkDir::new(folder.path()).min_depth(1) {
        let entry = entry.map_err(|error| Error::at(folder.path())(error.into()))?;
        let path = entry.path();
        if entry.file_type().is_dir() {
            continue;
        }
        let hash = || Ok(Hasher::new().update_reader(File::open(path)?)?.finalize());
        let hash = entry.file_type().is_file().then(hash).transpose().map_err(Error::at(path))?;
        let parts = path.strip_prefix(folder.path()).unwrap_or(path).iter();
        files.insert(Vec::from_iter(parts.map(|part| part.to_string_lossy())).join("/"), hash);
    }
    Ok(files)
}

fn render(files: &Listing) -> String {
    files.iter().filter_map(|(name, hash)| Some(format!("{}  {name}\n", hash.as_ref()?))).collect()
}

/// Accepts only what sealbench writes, so that no byte of `SEAL` can change unnoticed.
pub fn parse(bytes: &[u8]) -> Option<Listing> {
    let text = str::from_utf8(bytes).ok()?;
    let entry = |line: &str| {
        let (hash, name) = line.split_once("  ")?;
        Some((name.to_owned(), Some(Hash::from_hex(hash).ok()?)))
    };
    text.lines().map(entry).collect::<Option<Listing>>().filter(|files| render(files) == text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_change_to_every_byte_of_the_seal_file_is_damage() {
        let dir = tempfile::tempdir().unwrap();
        let (folder, _) = RunFolder::create(dir.path()).unwrap();
        folder.write_blob(b"plugin").unwrap();
        write(&folder).unwrap();
        assert_eq!(inspect(&folder).unwrap().damage, []);

        let original = folder.read(SEAL).unwrap();
        for (at, bit) in (0..original.len()).flat_map(|at| (0..8).map(move |bit| (at, bit))) {
            let mut changed = original.clone();
            changed[at] ^= 1 << bit;
            std::fs::write(folder.file(SEAL), changed).unwrap();
            assert_ne!(inspect(&folder).unwrap().damage, [], "byte {at}, bit {bit}");
        }
    }
}
