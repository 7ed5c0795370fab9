//! The run folder. No Wasm and no network.
//!
//! A [`Plan`] is written before the first call. The [`Journal`] then takes [`Event`]s, which
//! build up one [`Episode`] each: the same way while it is played as when it is read back with
//! [`RunFolder::entries`]. [`seal`] hashes the finished folder.

mod aggregate;
mod attempts;
mod blob;
mod bounded;
mod episode;
mod error;
mod event;
mod folder;
mod gates;
mod identity;
mod item;
mod journal;
mod limits;
mod model;
mod money;
mod origin;
mod outside;
mod plan;
mod reopen;
pub mod seal;
mod status;
mod transcript;

pub use aggregate::{Aggregated, Direction, Figure};
pub use attempts::Attempts;
pub use blob::Blob;
pub use bounded::read_bounded;
pub use episode::{Attempt, Call, Ending, Episode, Outcome, Stage};
pub use error::{Error, Result};
pub use event::{
    Answer, Breakage, CallOptions, Cause, Check, Decision, EarlierSeal, Event, Fault, FaultKind,
    Finish, Request, Reservation, RunEvent, Stop, StopReason, Task, Usage, Verdict,
};
pub use folder::{JOURNAL, PLAN, REPORT, RunFolder, SCORES};
pub use gates::{Bound, Gates, LatencyGate, MetricGate};
pub use item::{Item, as_text, hash_content};
pub use journal::{Entries, Entry, Journal, Recorder};
pub use limits::{EpisodeLimits, Limit, Limits, PluginLimits, Remaining, RunLimits};
pub use model::{Delivery, Endpoint, LiveModel, Model, Sampling};
pub use money::{Amount, Price, Rates, Usd};
pub use origin::{AuditFlags, Import, Label, Origin, Rescoring, Results};
pub use outside::{AppUse, Consultation, Probe, ServerUse};
pub use plan::{
    BaselineUse, Cast, Columns, Counting, GitState, Pin, Plan, PluginUse, RunReference, Selection,
    Skipped, SubjectFlags,
};
pub use reopen::Reopened;
pub use status::Status;
pub use transcript::{Echo, Message, Record, RecordList, TokenLogprob, Tool, ToolCall, speaker};

/// The version of the run folder's files.
pub const FORMAT: u32 = 1;

pub const MAX_REPLICATES: u32 = 1000;

/// The role of what is under test.
pub const SUBJECT: &str = "subject";

/// The role that a judge calls, unless it says otherwise.
pub const JUDGE: &str = "judge";

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Whole milliseconds, as the journal keeps time.
pub fn millis(duration: std::time::Duration) -> u64 {
    u64::try_from(duration.as_millis()).unwrap_or(u64::MAX)
}

/// Milliseconds since 1970.
pub fn now_ms() -> u64 {
    millis(std::time::UNIX_EPOCH.elapsed().unwrap_or_default())
}
