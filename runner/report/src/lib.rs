//! Summaries, comparisons and verification, from records alone.
//!
//! A [`Tally`] takes a journal's entries and gives `scores.jsonl` and the [`Report`]. [`finish`]
//! feeds it a run as it is played and [`verify`] feeds it the journal on disk, so the two agree
//! unless the folder was changed. [`Pool::compare`] pairs two sides' [`Score`]s, and a
//! [`ReplayCheck`] a run's episodes with their replays.

mod aggregates;
mod agreement;
mod baseline_file;
mod compare;
mod comparison;
mod difference;
mod digest;
mod figures;
mod finish;
mod gates;
mod marks;
mod pairing;
mod pool;
mod pooling;
mod ranking;
mod replay;
mod report;
mod score;
mod sealed;
mod summary;
mod tally;
mod usage;
mod verify;

pub use aggregates::{Aggregate, AggregateError, Aggregates};
pub use agreement::{Agreement, Calibration, Figure, Measures};
pub use baseline_file::BaselineFile;
pub use compare::Baseline;
pub use comparison::{
    Change, Comparison, Listed, Mend, MetricChange, ReplicatePair, Resolution, Side, Slowdown,
    Verdict,
};
pub use finish::{finish, suspects};
pub use gates::GateResult;
pub use pool::{Pool, Shown};
pub use pooling::{Pooled, TagScore};
pub use ranking::{Gap, Ranked, rank};
pub use replay::{Replay, ReplayCheck};
pub use report::{Counts, Exit, Interval, Report, Rescored, Trouble, Turn};
pub use score::Score;
pub use sealbench_record::Status;
pub use sealed::SealedRun;
pub use tally::Tally;
pub use usage::{RoleUsage, UsageTotals};
pub use verify::{Recomputed, Verification, verify};
