//! Gives checks the names by which baselines track them.

use std::collections::{BTreeMap, BTreeSet};

use sealbench_plugin::{Check, Finding};

#[derive(Default)]
pub struct Checklist {
    prefix: String,
    /// How often each default name has been given.
    given: BTreeMap<String, u32>,
    pub checks: Vec<Check>,
}

impl Checklist {
    /// A list whose default names start with `PLACE: `.
    pub fn at(place: &str) -> Self {
        Self { prefix: format!("{place}: "), ..Self::default() }
    }

    /// The author's own name stands as it is. The check's default one is numbered if it recurs.
    pub fn add(&mut self, own_name: Option<&str>, check: Check) {
        let name = own_name.map(String::from).unwrap_or_else(|| {
            let times = self.given.entry(check.name.clone()).or_default();
            *times += 1;
            let number = if *times > 1 { format!(" {times}") } else { String::new() };
            format!("{}{}{number}", self.prefix, check.name)
        });
        self.checks.push(Check { name, ..check });
    }
}

/// A baseline could not track a check whose name is repeated or empty.
pub fn naming_problem(checks: &[Check], finding: fn(String) -> Finding) -> Option<Finding> {
    let mut seen = BTreeSet::new();
    let Check { name, .. } =
        checks.iter().find(|check| check.name.trim().is_empty() || !seen.insert(&check.name))?;
    let message = match name.trim() {
        "" => "a check has an empty `name`".into(),
        _ => format!("two checks are named `{name}`"),
    };
    Some(finding(message).hint("give each a name of its own"))
}
