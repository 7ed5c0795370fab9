//! Loads plugins and runs them under limits.
//!
//! A [`Sandbox`] turns a package into a [`Plugin`]. Each call of a plugin gets a fresh
//! instance, whose only way out is the [`Host`] that the caller lends it.

mod bindings;
mod cache;
mod compiled;
mod convert;
mod driver;
mod grants;
mod host;
mod imports;
mod instance;
mod memory_bound;
mod output;
mod plugin;
mod runtime;
mod script;
mod tool_fault;
mod wasi;

pub use driver::Ran;
pub use host::{Ask, Chat, Grants, Halt, Host, Note, Reply, Told};
pub use memory_bound::MemoryBound;
pub use plugin::{Aggregates, Description, Finding, FindingSubject, Kind, Plugin};
pub use runtime::{Sandbox, SandboxError};
pub use script::{facts_for_program, verdict_of_program};
