//! Drives the real binary, as its users do.

#[path = "../support/mod.rs"]
mod support;

mod agent;
mod aggregates;
mod apps;
mod authoring;
mod baseline;
mod builtin_judges;
mod cases;
mod conformance;
mod counting;
mod datasets;
mod dialogue;
mod faults;
mod first_steps;
mod fixtures;
mod judging;
mod keys;
mod layering;
mod limits;
mod money;
mod pacing;
mod player;
mod plugins;
mod programs;
mod providers;
mod record;
mod resume;
mod reuse;
mod sandbox;
mod script_errors;
mod script_sandbox;
mod scripts;
mod server_errors;
mod servers;
mod sharing;
mod stub;
mod suites;
mod terminal;
mod trajectory;
mod watch;
mod wire;
