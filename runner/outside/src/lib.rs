//! What runs outside the sandbox and is not a model.
//!
//! An [`App`] is spoken to over HTTP, in one [`Visit`] for each episode, which can also [`Probe`]
//! what the app stored. A [`Program`] is the user's own code, in a pool of workers of which an
//! episode holds one by a [`Lease`]. A [`Server`] offers MCP tools in a [`Session`].
//!
//! Nothing here retries, and nothing leaves with a secret in it. A fault is `Unreachable` only if
//! nothing was delivered. Each `deadline` is an upper bound, which a table's `timeout` may shorten.

mod app;
mod fault;
mod process;
mod program;
mod server;
mod setup;
mod sqlite;
mod turn;

pub use app::{App, Visit};
pub use process::wait_for_processes;
pub use program::{Lease, Program};
pub use sealbench_record::Probe;
pub use server::{Server, Session};
pub use setup::{Context, Problem};
pub use sqlite::{read_database, write_ahead_log};
pub use turn::{Said, Turn};

/// The most that is read of one reply.
const MAX_REPLY_MB: usize = 16;
