//! A `story_time` that is earlier than the one before it.

use sealbench_plugin::Value;

use super::{Ruling, Rulings, field_quote};
use crate::fields::{STORY_TIME, is_flashback};
use crate::story::Story;

/// A time of day alone is not read, because it runs backwards at every midnight.
const SHAPES: [&str; 3] = ["0000-00-00", "0000-00-00T00:00", "0000-00-00T00:00:00"];

enum Time {
    Elapsed(f64),
    Dated(String),
}

pub(super) fn rule<'a>(story: &'a Story) -> Rulings<'a> {
    let lines = story.lines.iter().filter(|line| !is_flashback(&line.fields));
    let timed = Vec::from_iter(lines.filter_map(|it| Some((it, read(&it.fields[STORY_TIME])?))));
    // Each is compared with the one before, not the latest, so that one slip is one error.
    let compared = timed.array_windows().filter_map(|[(before, then), (line, now)]| {
        let ruling = if is_earlier(now, then)? {
            let (number, time) = (before.number(), &before.fields[STORY_TIME]);
            let why = format!("it was already {time} in record {number}");
            Ruling::Fault { quote: field_quote(STORY_TIME, &line.fields[STORY_TIME]), why }
        } else {
            Ruling::Open
        };
        Some((*line, ruling))
    });
    compared.collect()
}

fn read(value: &Value) -> Option<Time> {
    let Some(text) = value.as_str() else { return value.as_f64().map(Time::Elapsed) };
    let text = text.trim_end_matches('Z').replace(' ', "T");
    let shape = text.replace(|c: char| c.is_ascii_digit(), "0");
    SHAPES.contains(&shape.as_str()).then_some(Time::Dated(text))
}

/// None for times of unlike kinds.
fn is_earlier(now: &Time, then: &Time) -> Option<bool> {
    match (now, then) {
        (Time::Elapsed(now), Time::Elapsed(then)) => Some(now < then),
        // A bare date is no earlier than any hour of that day.
        (Time::Dated(now), Time::Dated(then)) => Some(now < then && !then.starts_with(now)),
        _ => None,
    }
}
