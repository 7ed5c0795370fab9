//! The checks that several built-in plugins share. It uses only the public SDK.
//!
//! [`Wording`] checks a text, [`Expectation`] a value, [`Calls`] tool calls, and [`Evidence`] what
//! an app stored or a role was sent. Each finds its own `problems` before the run. A [`Checklist`]
//! names the results, and a [`Reader`] takes any of them from an item's field.
//! [`pool`] has what `rank` and `ranking` must agree on, and [`asking`] and [`subject`] what the
//! judges with a model share.

pub mod asking;
mod call_pattern;
mod calls;
mod checklist;
mod count;
pub mod equality;
mod evidence;
mod expectation;
pub mod fields;
mod never_sent;
mod order;
pub mod path;
pub mod pool;
mod reader;
pub mod search;
mod stored;
pub mod subject;
mod templated;
mod wording;
pub mod workload;

use sealbench_plugin::text::shortened;
use sealbench_plugin::{Error, Finding, Value};

pub use calls::Calls;
pub use checklist::{Checklist, naming_problem};
pub use evidence::Evidence;
pub use expectation::Expectation;
pub use reader::Reader;
pub use templated::Templated;
pub use wording::Wording;

/// A value, short enough for a check's reason.
pub fn show(value: Option<&Value>) -> String {
    value.map_or("nothing".into(), |value| shortened(&value.to_string()))
}

/// A finding as an episode's error. `?` would add a line of source, though the suite is at fault.
pub fn as_error(finding: Finding) -> Error {
    Error::Broken(finding.to_string())
}

/// What is wrong with an entry of a list, and what to do about it.
pub type Fault = (String, &'static str);

/// The problems of the list under `key`, which checks nothing if it is empty.
pub fn list_problems<T>(
    key: &str,
    list: Option<&[T]>,
    fault: impl Fn(&T) -> Option<Fault>,
) -> Vec<Finding> {
    if list.is_some_and(<[T]>::is_empty) {
        let finding = Finding::setting(key, format!("`{key}` is an empty list"));
        return vec![finding.hint("add an entry, or leave it out")];
    }
    let problem = |(number, entry)| {
        let (fault, hint) = fault(entry)?;
        Some(Finding::setting(key, format!("entry {number} of `{key}` {fault}")).hint(hint))
    };
    (1u32..).zip(list.unwrap_or_default()).filter_map(problem).collect()
}
