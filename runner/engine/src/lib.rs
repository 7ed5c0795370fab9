//! Runs a suite. It emits [`Notice`]s and never prints.
//!
//! [`prepare`] checks everything that can be checked before a call, and gives a [`Prepared`]
//! run. [`run`] plays its episodes, each through the one door that permits, reserves, performs
//! and journals whatever a plugin asks for. What a [`History`] has already paid for is
//! answered from there. [`Control`] stops a run from outside.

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
mod role;
mod schedule;
mod throttle;

pub use control::Control;
pub use history::History;
pub use inspect::{Inspection, inspect, try_out};
pub use prepare::{Earlier, Options, Prepared, load_stub, prepare};
pub use schedule::{Notice, run};
pub use sealbench_outside::wait_for_processes;
