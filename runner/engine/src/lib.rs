//! Runs a suite. It emits [`Notice`]s and never prints.
//!
//! [`prepare`] checks everything that can be checked before a call, and gives a [`Prepared`]
//! run. [`run`] plays its episodes, each through the one door that permits, reserves, performs
//! and journals whatever a plugin asks for. What a [`History`] has already paid for is
//! answered from there. [`Control`] stops a run from outside.
//!
//! With an [`Adoption`], a run only judges plays that were made elsewhere. [`replay`] runs a
//! finished run's plugins against its journal.

mod aggregate;
mod allowance;
mod budget;
mod control;
mod conversation;
mod door;
mod episode;
mod history;
mod inspect;
mod locate;
mod outside;
mod prepare;
mod recall;
mod replay;
mod role;
mod run;
mod schedule;
mod throttle;

pub use control::Control;
pub use history::History;
pub use inspect::{Inspection, inspect, try_out};
pub use locate::is_builtin;
pub use prepare::{Adoption, Earlier, Options, Prepared, Sheet, Source, load_stub, prepare};
pub use replay::{replay, skipped_among};
pub use run::Notice;
pub use schedule::run;
pub use sealbench_outside::wait_for_processes;
