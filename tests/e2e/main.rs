//! Drives the real binary, as its users do.

#[path = "../support/mod.rs"]
mod support;

mod aggregates;
mod authoring;
mod baseline;
mod builtin_judges;
mod conformance;
mod counting;
mod datasets;
mod faults;
mod first_steps;
mod judging;
mod keys;
mod layering;
mod limits;
mod money;
mod pacing;
mod plugins;
mod providers;
mod record;
mod resume;
mod reuse;
mod sandbox;
mod script_errors;
mod script_sandbox;
mod scripts;
mod server_errors;
mod sharing;
mod stub;
mod suites;
mod terminal;
mod watch;
mod wire;
