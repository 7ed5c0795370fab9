//! What a plugin puts on record. Model messages are recorded without being asked.

use crate::Value;
use crate::bindings::host;
pub use crate::bindings::transcript::Remaining;
use crate::bindings::types::Check;
use crate::host_json::from_host;

/// Adds a record that everyone perceives to the current turn, and returns its number.
pub fn add(speaker: &str, text: &str) -> u32 {
    Note::new(speaker, text).add()
}

/// A record with a turn or an audience of its own.
///
/// ```
/// # use sealbench_plugin::transcript::Note;
/// # let _host = sealbench_plugin::testing::Host::new();
/// let number = Note::new("guard", "Psst.").turn(7).perceived_by(["ada"]).add();
/// # assert_eq!(number, 1);
/// ```
#[must_use = "a note is recorded by `add`"]
pub struct Note<'a> {
    speaker: &'a str,
    text: &'a str,
    turn: Option<u32>,
    perceived_by: Vec<String>,
}

impl<'a> Note<'a> {
    pub fn new(speaker: &'a str, text: &'a str) -> Self {
        Self { speaker, text, turn: None, perceived_by: Vec::new() }
    }

    /// Default: the current turn.
    pub fn turn(self, turn: u32) -> Self {
        Self { turn: Some(turn), ..self }
    }

    /// Default: everyone.
    pub fn perceived_by(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { perceived_by: names.into_iter().map(Into::into).collect(), ..self }
    }

    /// Returns the record's number.
    pub fn add(self) -> u32 {
        host::add(self.speaker, self.text, self.turn, &self.perceived_by)
    }
}

/// Records a named check. A failed one fails the episode.
pub fn check(name: &str, passed: bool, reason: &str) {
    host::record_check(&Check::new(name, passed, reason));
}

/// Records the state of the scenario's world, for judges. The last one stands.
pub fn set_state(state: &Value) {
    host::set_state(&state.to_string());
}

/// Records in a word why the play ended, which the report counts. The last one stands, also if
/// the play then breaks.
pub fn set_ending(reason: &str) {
    host::set_ending(reason);
}

/// Every request that a role has been sent in the play, as an object with `messages` (each with
/// `role`, `content` and `tool_calls`), `tools`, and the `item` fields that an app got.
pub fn requests(role: &str) -> Vec<Value> {
    host::requests(role).iter().map(|request| from_host(request)).collect()
}

/// What is left of the episode's limits.
pub fn left() -> Remaining {
    host::left()
}

/// Keeps a line with the episode, where `sealbench show` finds it.
pub fn print(line: &str) {
    host::print(&format!("{line}\n"));
}
