//! What the apps that the suite grants have stored. An app is talked to as a model's role.
//!
//! If an app cannot be inspected, the call never returns and the episode is errored.

use crate::Value;
pub use crate::bindings::app::Offer;
use crate::bindings::app::Probe;
use crate::bindings::host;
use crate::host_json::from_host;

/// What was found, which is also on record.
#[derive(Debug, Clone, PartialEq)]
pub struct Evidence {
    /// The number of the record that holds it.
    pub number: u32,
    pub found: Value,
}

/// The granted apps, and how each can be inspected. It can be asked before the run.
pub fn offered() -> Vec<Offer> {
    host::offered_apps()
}

/// Runs a read-only query, which may use `:conversation`. Finds a list of objects, one a row.
pub fn sql(app: &str, query: &str) -> Evidence {
    inspect(app, &Probe::Sql(query.into()))
}

/// Finds the list of lines that match a regular expression, logged since the episode began.
pub fn log(app: &str, pattern: &str) -> Evidence {
    inspect(app, &Probe::Log(pattern.into()))
}

/// Requests a path, which may hold `{{ conversation }}`. Finds `status` and `body`, JSON or text.
pub fn get(app: &str, path: &str) -> Evidence {
    inspect(app, &Probe::Get(path.into()))
}

fn inspect(app: &str, probe: &Probe) -> Evidence {
    let evidence = host::inspect(app, probe);
    Evidence { number: evidence.number, found: from_host(&evidence.found) }
}
