//! Summaries, comparisons and verification, from records alone.
//!
//! A [`Tally`] takes a journal's entries and gives `scores.jsonl` and the [`Report`]. [`finish`]
//! feeds it a run as it is played and [`verify`] feeds it the journal on disk, so the two agree
//! unless the folder was changed. [`Baseline::compare`] pairs two runs' [`Score`]s, and a
//! [`ReplayCheck`] a run's episodes with their replays.

mod aggregates;
mod agreement;
mod compare;
mod comparison;
mod difference;
mod digest;
mod finish;
mod marks;
mod replay;
mod report;
mod score;
mod sealed;
mod summary;
mod tally;
mod usage;
mod verify;

pub use aggregates::{Aggregate, AggregateChange, AggregateError, Aggregates};
pub use agreement::{Agreement, Calibration, Figure, Measures};
pub use compare::Baseline;
pub use comparison::{Change, Comparison, Listed, Side, Slowdown, Verdict};
pub use finish::finish;
pub use replay::{Replay, ReplayCheck};
pub use report::{Counts, Exit, Interval, Report, Rescored, Status, Trouble, Turn};
pub use score::Score;
pub use sealed::SealedRun;
pub use tally::Tally;
pub use usage::{RoleUsage, UsageTotals};
pub use verify::{Recomputed, Verification, verify};
