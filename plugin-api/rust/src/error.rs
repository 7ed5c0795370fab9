use std::fmt;
use std::panic::Location;

use crate::Limit;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a plugin could not finish. Any standard error converts to it with `?`.
#[derive(Debug, Clone, PartialEq)]
pub enum Error {
    Limit(Limit),
    Broken(String),
}

impl Error {
    /// The message gets the caller's file and line, as in `no such room (src/lib.rs:12)`.
    #[track_caller]
    pub fn new(message: impl Into<String>) -> Self {
        let (message, caller) = (message.into(), Location::caller());
        let file = caller.file().replace('\\', "/");
        // In `map_err(Error::new)` the caller is the standard library, whose line helps nobody.
        if file.contains("library/core/src/") {
            return Self::Broken(message);
        }
        Self::Broken(format!("{message} ({file}:{})", caller.line()))
    }
}

impl<E: std::error::Error + 'static> From<E> for Error {
    #[track_caller]
    fn from(error: E) -> Self {
        match (&error as &dyn std::any::Any).downcast_ref::<Limit>() {
            Some(limit) => Self::Limit(*limit),
            None => Self::new(error.to_string()),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Limit(limit) => write!(out, "it reached its limit on {}", limit.name()),
            Self::Broken(message) => out.write_str(message),
        }
    }
}
