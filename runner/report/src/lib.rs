//! Summaries, comparisons and verification, from records alone.
//!
//! A [`Tally`] takes a journal's entries and gives `scores.jsonl` and the [`Report`]. [`finish`]
//! feeds it a run as it is played and [`verify`] feeds it the journal on disk, so the two agree
//! unless the folder was changed. [`Baseline::compare`] pairs two runs' [`Score`]s.

mod aggregates;
mod compare;
mod comparison;
mod digest;
mod finish;
mod report;
mod score;
mod sealed;
mod tally;
mod usage;
mod verify;

pub use aggregates::{Aggregate, AggregateChange, AggregateError};
pub use compare::Baseline;
pub use comparison::{Change, Comparison, Listed, Side, Slowdown, Verdict};
pub use finish::finish;
pub use report::{Counts, Exit, Interval, Report, Status, Trouble};
pub use score::Score;
pub use sealed::SealedRun;
pub use tally::Tally;
pub use usage::{RoleUsage, UsageTotals};
pub use verify::{Verification, verify};
