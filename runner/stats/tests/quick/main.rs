//! The checks that are quick enough for every `cargo test`.

mod examples;
mod gate;
#[path = "../simulation/night.rs"]
mod night;
mod properties;
mod reference;
