//! Conversations and verdicts that other programs recorded.

mod content;
mod message;
mod play;
mod reply;
mod tools;

pub use play::play_of;
