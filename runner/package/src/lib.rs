//! Plugins as files. Nothing here runs one.
//!
//! A [`Package`] is a compiled component, or a [`Script`] with the interpreter that runs it.
//! [`Files`] is all that a running plugin can read. [`build`] makes a standalone component, and
//! a [`Starter`] is the files of a new plugin.

mod build;
mod data;
mod files;
mod imports;
mod language;
mod package;
mod path;
mod script;
mod stack;
mod starter;
mod unavailable;

pub use build::build;
pub use data::{DataFiles, read_data};
pub use files::Files;
pub use language::Language;
pub use package::{Package, custom_section};
pub use script::Script;
pub use starter::Starter;

/// The version of the plugin API.
pub const API: &str = "0.1.0";
/// The most that a plugin may be, and separately its data files.
pub const MAX_MB: u64 = 128;

/// Whether a plugin for this version of the API runs here. Only the last number may differ.
pub fn is_our_api(version: &str) -> bool {
    version.split('.').take(2).eq(API.split('.').take(2))
}

/// Why a plugin cannot be read or built.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub message: String,
    pub hint: String,
}

impl Error {
    pub fn new(message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { message: message.into(), hint: hint.into() }
    }

    pub fn other_api(version: &str) -> Self {
        Self::new(
            format!("it is for version {version} of the plugin API, and this sealbench has {API}"),
            "build it again with this sealbench's SDK, or use the sealbench that it was made for",
        )
    }

    fn reading(path: &std::path::Path) -> impl Fn(std::io::Error) -> Self {
        move |why| {
            Self::new(
                format!("cannot read {}: {why}", path.display()),
                "paths in a suite are relative to it",
            )
        }
    }
}

pub type Result<T> = std::result::Result<T, Error>;
