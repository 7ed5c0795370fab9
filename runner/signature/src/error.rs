use std::path::PathBuf;

use crate::NAMESPACE;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read the allowed signers in {path}: {why}")]
    Signers { path: PathBuf, why: String },
    #[error("cannot sign with {path}: {why}")]
    Key { path: PathBuf, why: String },
    #[error("the run is not signed: there is no {0}")]
    Missing(PathBuf),
    #[error("{path} is not an SSH signature that can be checked: {why}")]
    Unreadable { path: PathBuf, why: String },
    #[error("the signature was made for the namespace {0:?}, not \"{NAMESPACE}\"")]
    Namespace(String),
    #[error("the signature is not of this SEAL: it is another run's, or one of them was changed")]
    Wrong,
    #[error("the signature is by the key {fingerprint}, which {why}")]
    NotAllowed { fingerprint: String, why: String },
}

impl Error {
    /// Whether the user's own file is at fault, so that nothing is known about the run.
    pub fn is_bad_input(&self) -> bool {
        matches!(self, Self::Signers { .. } | Self::Key { .. })
    }
}
