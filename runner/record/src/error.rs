use std::io;
use std::path::{Path, PathBuf};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{}: {source}", path.display())]
    Io { path: PathBuf, source: io::Error },
    #[error("{}: {detail}", path.display())]
    Malformed { path: PathBuf, detail: String },
    #[error("{} is not empty, and a run never overwrites anything", .0.display())]
    Occupied(PathBuf),
    #[error("another process is writing to {}", .0.display())]
    Busy(PathBuf),
    #[error("{} has format {found}, and this sealbench reads format {}", path.display(), crate::FORMAT)]
    Format { path: PathBuf, found: u64 },
}

impl Error {
    /// For `map_err`: says which file an I/O error is about.
    pub fn at(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::Io { path: path.into(), source }
    }

    pub fn temporary(error: io::Error) -> Self {
        Self::at(Path::new("a temporary file"))(error)
    }

    pub fn malformed(path: &Path, detail: impl ToString) -> Self {
        Self::Malformed { path: path.into(), detail: detail.to_string() }
    }
}
