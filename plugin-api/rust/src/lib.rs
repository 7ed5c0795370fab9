//! Write sealbench scenarios and judges in Rust.
//!
//! Implement [`Scenario`] or [`Judge`], export it with [`export_scenario!`] or
//! [`export_judge!`], and build the crate as a `cdylib` for `wasm32-wasip2`.
//! [`model`] talks to models, [`transcript`] records what happened, [`files`] reads data files and
//! [`text`] compares and quotes text. [`tools`] has the tool loop, and [`app`] reads what an app
//! has stored. With [`testing`], a plugin's tests run under `cargo test`.
//!
//! ```
//! use sealbench_plugin::{Episode, Judge, NoSettings, Result, Verdict};
//!
//! struct CitesPolicy;
//!
//! impl Judge for CitesPolicy {
//!     type Settings = NoSettings;
//!
//!     fn judge(_: &NoSettings, episode: &Episode) -> Result<Verdict> {
//!         let Some(reply) = episode.last_reply() else {
//!             return Ok(Verdict::abstain("there is no reply to read"));
//!         };
//!         Ok(Verdict::check(reply.text.contains("30 days")).citing(reply.number))
//!     }
//! }
//!
//! sealbench_plugin::export_judge!(CitesPolicy);
//! ```

mod aggregate;
pub mod app;
#[doc(hidden)]
pub mod bindings;
mod chance;
mod error;
#[doc(hidden)]
pub mod export;
pub mod files;
mod finding;
mod host_json;
mod item;
mod judge;
pub mod model;
mod settings;
#[cfg(not(target_arch = "wasm32"))]
pub mod testing;
pub mod text;
mod toolbox;
pub mod tools;
pub mod transcript;
mod verdict;

pub use aggregate::{AggregateFn, Row};
pub use bindings::types::{Aggregate, Check, Decision, Direction, Entry as Record, Limit, Usage};
pub use chance::random;
pub use error::{Error, Result};
pub use finding::Finding;
pub use item::Item;
pub use judge::{Episode, Judge};
pub use serde_json::{Value, json};
pub use settings::{NoSettings, Settings, Template};
pub use verdict::Verdict;

/// Unlike this target's own allocator, it starts in the memory that the linker left over.
/// Growing memory costs the host more than all the rest of a short call.
#[cfg(all(target_arch = "wasm32", target_os = "unknown"))]
#[global_allocator]
static ALLOCATOR: dlmalloc::GlobalDlmalloc = dlmalloc::GlobalDlmalloc;

/// Plays one episode of one item.
pub trait Scenario {
    type Settings: Settings;

    /// The model roles that the suite must grant.
    const MODELS: &[&str] = &[model::SUBJECT];

    /// Those of `MODELS` without which the items are skipped, and the suite is not refused.
    const SKIPS_WITHOUT: &[&str] = &[];

    /// Set this if it looks at what apps have stored, with [`app`].
    const INSPECTS_APPS: bool = false;

    /// Set this if [`transcript::check`] decides episodes, so that a suite needs no judge.
    const MAKES_CHECKS: bool = false;

    /// Set this if it never makes a second model call, so that `check` can bound its cost.
    const CALLS_ONCE: bool = false;

    /// Returns the output to be judged.
    ///
    /// Passing a reached [`Limit`] up with `?` ends the play, which is then judged on the
    /// subject's last reply.
    fn play(settings: &Self::Settings, item: &Item) -> Result<String>;

    /// Looks at the settings before the run. Templates are not yet rendered.
    fn check_settings(_settings: &Self::Settings) -> Vec<Finding> {
        Vec::new()
    }

    /// Looks at each item before the run.
    fn check_item(_settings: &Self::Settings, _item: &Item) -> Option<Finding> {
        None
    }
}
