//! The built-in plugins, prebuilt so that sealbench builds without a Wasm toolchain.
//!
//! Their source is in `scenarios/` and `judges/`; `cargo xtask components` rebuilds them.

/// Names and components.
pub type Catalogue = &'static [(&'static str, &'static [u8])];

pub const SCENARIOS: Catalogue = &[("qa", include_bytes!("../components/qa.wasm"))];

pub const JUDGES: Catalogue = &[("match", include_bytes!("../components/match.wasm"))];
