//! Conversations and verdicts that other programs recorded. Nothing in a log is trusted.
//!
//! [`play_of`] turns one conversation into the play that sealbench would have recorded.
//! [`Log::read`] checks a whole file and plans a run, and [`Log::record`] fills its journal.

mod cell;
mod content;
mod conversation;
mod inspect;
mod kind;
mod log;
mod message;
mod play;
mod reply;
mod result_block;
mod rows;
mod score;
mod spool;
mod tools;

pub use log::{Log, Options};
pub use play::play_of;
