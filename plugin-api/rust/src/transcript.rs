//! What a plugin puts on record. Model messages are recorded without being asked.

use crate::bindings::transcript as host;
pub use crate::bindings::transcript::Remaining;
use crate::bindings::types::Check;

/// Adds a record that everyone perceives to the current turn, and returns its number.
pub fn add(speaker: &str, text: &str) -> u32 {
    host::add(speaker, text, None, &[])
}

/// Adds a record to `turn` that only `perceived_by` perceive, and returns its number.
pub fn add_private(speaker: &str, text: &str, turn: u32, perceived_by: &[String]) -> u32 {
    host::add(speaker, text, Some(turn), perceived_by)
}

/// Records a named check. A failed one fails the episode.
pub fn check(name: &str, passed: bool, reason: &str) {
    host::record_check(&Check { name: name.into(), passed, reason: reason.into() });
}

/// What is left of the episode's limits.
pub fn left() -> Remaining {
    host::left()
}

/// Keeps a line with the episode, where `sealbench show` finds it.
pub fn print(line: &str) {
    host::print(&format!("{line}\n"));
}
