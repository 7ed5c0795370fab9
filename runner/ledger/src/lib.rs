//! The append-only record of runs, cohorts and promotions.
//!
//! A [`Ledger`] is a file of [`Row`]s, each of which holds the hash of the one before. Appending
//! looks at the last line only. Reading checks the whole [`Chain`], and folds its rows into a
//! [`State`]: every [`Run`] with its group and standing, each [`Cohort`], and each [`Decision`]
//! on a promotion.

mod author;
mod chain;
mod cohort;
mod configuration;
mod file;
mod line;
mod paths;
mod promotion;
mod row;
mod run;
mod state;
#[cfg(test)]
mod tests;

pub use author::{author, is_same_author};
pub use chain::{Chain, Damage};
pub use cohort::{Cohort, CohortSuite, Declaration, Pins};
pub use configuration::Configuration;
pub use file::{Ledger, Writer};
pub use promotion::{Challenge, Contest, DEFAULT_BASELINE, Decision, Pinned, Ruling, Signed, bar};
pub use row::{Ended, Event, Row, Started};
pub use run::{Run, subject_of};
pub use sealbench_record::Status;
pub use state::{Draws, State};

/// The version of a row.
pub const FORMAT: u32 = 1;

fn hash_of(value: &impl serde::Serialize) -> blake3::Hash {
    blake3::hash(&serde_json::to_vec(value).expect("what is hashed has only string keys"))
}
