//! SSH signatures of a run's `SEAL`, as `ssh-keygen -Y` makes and checks them.
//!
//! A [`Key`] signs, and the signature is kept [`beside`] the run. [`check`] finds who made one,
//! among the keys of an allowed-signers file.

mod allowed;
mod check;
mod error;
mod key;

use std::path::{Path, PathBuf};

pub use check::{Signer, check, check_signers, check_text, fingerprint_in};
pub use error::Error;
pub use key::Key;

/// Keeps a signature of a run from passing for one of a commit or a file, and the reverse.
pub const NAMESPACE: &str = "sealbench";

/// Far more than any key or signature takes.
const MAX_KEY_MB: u64 = 1;

/// `RUN.sig`. Inside the folder, it would break the seal that it signs.
pub fn beside(run: &Path) -> PathBuf {
    // `.` and `..` have no name of their own, and `a/` has one once it is taken apart.
    let named = match run.file_name() {
        Some(_) => run.components().collect(),
        None => run.canonicalize().unwrap_or_else(|_| run.into()),
    };
    named.with_added_extension("sig")
}
