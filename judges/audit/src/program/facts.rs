//! Two values for one key of `facts`, the table of what never changes.

use std::collections::BTreeMap;

use sealbench_plugin::Value;

use super::{Ruling, Rulings, field_quote};
use crate::fields::FACTS;
use crate::story::Story;
use crate::wording::fold;

pub(super) fn rule<'a>(story: &'a Story) -> Rulings<'a> {
    // The first value stands, so that one slip does not put every later line at fault.
    let mut established = BTreeMap::new();
    for (key, value) in facts(&story.state) {
        established.insert(key, (value, "the play's state".to_string()));
    }
    let mut rulings = Vec::new();
    for line in &story.lines {
        let mut ruling = None;
        for (key, value) in facts(&line.fields) {
            match established.get(key) {
                None => drop(established.insert(key, (value, format!("record {}", line.number())))),
                Some((known, _)) if agree(known, value) => ruling = ruling.or(Some(Ruling::Open)),
                Some((known, source)) => {
                    let why = format!("{source} has `{key}` as {known}");
                    ruling = Some(Ruling::Fault { quote: field_quote(key, value), why });
                }
            }
        }
        rulings.extend(ruling.map(|ruling| (line, ruling)));
    }
    rulings
}

/// Lists and tables are left out: their order or their detail may differ with no conflict.
fn facts(holder: &Value) -> impl Iterator<Item = (&String, &Value)> {
    let all = holder[FACTS].as_object().into_iter().flatten();
    all.filter(|(_, value)| value.is_string() || value.is_number() || value.is_boolean())
}

fn agree(a: &Value, b: &Value) -> bool {
    let [a, b] = [a, b].map(|value| value.as_str().map_or_else(|| value.to_string(), fold));
    a == b || a.parse::<f64>().is_ok_and(|number| b.parse() == Ok(number))
}
