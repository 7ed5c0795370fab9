//! The item's list of turns.

use sealbench_checks::{Reader, naming_problem};
use sealbench_plugin::{Check, Finding, Item, Result, Value, json};

use crate::turn::Turn;

pub fn read(item: &Item) -> Result<Vec<Turn>, Finding> {
    let listed = item.fields.get("turns").and_then(Value::as_array);
    let listed = listed.filter(|turns| !turns.is_empty()).ok_or_else(|| {
        Finding::problem("there is no list of `turns`")
            .hint("add one, such as turns = [\"Hello.\", { say = \"Bye.\", max_words = 20 }]")
    })?;
    let reader = Reader::<Turn>::default();
    let read = |(number, written): (u32, &Value)| {
        let turn = match written {
            Value::String(text) => reader.read(&json!({ "say": text })),
            Value::Object(_) => reader.read(written),
            _ => Err(Finding::problem("it is neither a text nor a table").hint("put it in quotes")),
        };
        let place = format!("turn {number}");
        turn.map_err(|finding| finding.within(&place)).map(|turn| turn.or_named(place))
    };
    (1..).zip(listed).map(read).collect()
}

/// The checks that the turns would make. Only their names mean anything.
pub fn planned_checks(turns: &[Turn], item: &Item) -> Result<Vec<Check>> {
    let each = turns.iter().map(|turn| turn.planned_checks(item));
    Ok(each.collect::<Result<Vec<_>>>()?.concat())
}

pub fn problem(item: &Item) -> Option<Finding> {
    let turns = match read(item) {
        Ok(turns) => turns,
        Err(finding) => return Some(finding),
    };
    // Above `[[turns]]` or beside `turns`, such a key is only a field, and checks nothing.
    let is_check = |key: &&String| {
        ["contains_", "never_"].iter().any(|start| key.starts_with(start))
            || ["say", "stored", "regex", "starts_with", "ends_with", "call_counts"]
                .contains(&key.as_str())
    };
    if let Some(key) = item.fields.keys().find(is_check) {
        let hint = "move it into a turn, or list it in `hidden` if it is for a judge";
        return Some(Finding::problem(format!("`{key}` is outside any turn")).hint(hint));
    }
    let of_turn = |turn: &Turn| Some(turn.problem(item)?.within(turn.name()));
    turns.iter().find_map(of_turn).or_else(|| match planned_checks(&turns, item) {
        Ok(checks) => naming_problem(&checks, Finding::problem),
        Err(error) => Some(Finding::problem(error.to_string())),
    })
}
