//! Paths as rows hold them.

use std::path::{Component, Path, PathBuf};

use crate::Ledger;

impl Ledger {
    /// From the ledger's folder, so that the two can move together. It is absolute if they have
    /// only the root in common.
    pub fn relative(&self, path: &Path) -> PathBuf {
        between(&self.folder(), &resolved(path))
    }

    /// Finds what [`relative`](Self::relative) paths name: from the current folder, if it is in it.
    pub fn locator(&self) -> impl Fn(&Path) -> PathBuf + use<> {
        let (folder, current) = (self.folder(), resolved(Path::new(".")));
        move |filed| {
            let (mut path, mut parts) = (folder.clone(), filed.components().peekable());
            while parts.next_if_eq(&Component::ParentDir).is_some() {
                path.pop();
            }
            path.extend(parts);
            let inside = path.strip_prefix(&current).ok().filter(|rest| *rest != Path::new(""));
            inside.unwrap_or(&path).into()
        }
    }

    pub fn lies_in(&self, folder: &Path) -> bool {
        self.folder().starts_with(resolved(folder))
    }

    /// The same for every way to name this ledger.
    pub fn beside(&self, extension: &str) -> PathBuf {
        resolved(self.path()).with_added_extension(extension)
    }

    fn folder(&self) -> PathBuf {
        resolved(self.path()).parent().map(PathBuf::from).unwrap_or_default()
    }
}

/// Absolute, and without links as far as it exists.
fn resolved(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.into());
    let real = path.ancestors().find_map(|existing| {
        let mut real = existing.canonicalize().ok()?;
        real.extend(path.strip_prefix(existing).ok()?);
        Some(real)
    });
    real.unwrap_or(path)
}

fn between(folder: &Path, path: &Path) -> PathBuf {
    let shared = folder.components().zip(path.components()).take_while(|(a, b)| a == b).count();
    if shared <= 1 {
        return path.into();
    }
    let up = folder.components().skip(shared).map(|_| Component::ParentDir);
    up.chain(path.components().skip(shared)).collect()
}
