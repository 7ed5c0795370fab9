//! The bounds on the output's length.

use sealbench_plugin::text::comparable;
use sealbench_plugin::{Check, Finding};

use super::{Wording, words};

struct Bounds {
    /// As it ends the settings' names.
    unit: &'static str,
    in_prose: &'static str,
    min: Option<u64>,
    max: Option<u64>,
    count: fn(&str) -> usize,
}

fn given(settings: &Wording) -> impl Iterator<Item = Bounds> {
    let chars = Bounds {
        unit: "chars",
        in_prose: "characters",
        min: settings.min_chars,
        max: settings.max_chars,
        count: |text| comparable(text, false).chars().count(),
    };
    let words = Bounds {
        unit: "words",
        in_prose: "words",
        min: settings.min_words,
        max: settings.max_words,
        count: |text| words::split(text).count(),
    };
    [chars, words].into_iter().filter(|bounds| bounds.min.or(bounds.max).is_some())
}

pub fn is_bounded(settings: &Wording) -> bool {
    given(settings).next().is_some()
}

pub fn checks(settings: &Wording, output: &str) -> Vec<Check> {
    let mut checks = Vec::new();
    for Bounds { unit, in_prose, min, max, count } in given(settings) {
        let count = count(output) as u64;
        let check = |side: &str, passed, how: &str, bound: u64| {
            let reason = format!("expected {how} {bound} {in_prose}, got {count}");
            Check::new(format!("{side}_{unit}"), passed, reason)
        };
        checks.extend(min.map(|min| check("min", count >= min, "at least", min)));
        checks.extend(max.map(|max| check("max", count <= max, "at most", max)));
    }
    checks
}

pub fn problems(settings: &Wording) -> impl Iterator<Item = Finding> {
    given(settings).filter_map(|Bounds { unit, min, max, .. }| {
        let key = format!("min_{unit}");
        let message = format!("`{key}` is above `max_{unit}`, so no output can pass");
        (min? > max?).then(|| Finding::setting(&key, message).hint("swap them, or change one"))
    })
}
