//! Drives the real binary, as its users do.

#[path = "../support/mod.rs"]
mod support;

mod baseline;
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
mod server_errors;
mod stub;
mod suites;
mod terminal;
mod wire;
