//! How close the output is to a reference: edit distance and token F1.

use std::collections::BTreeMap;

use rapidfuzz::distance::levenshtein;
use schemars::JsonSchema;
use sealbench_plugin::text::{comparable, quoted};
use sealbench_plugin::{Check, Finding, Item, Result};
use serde::Deserialize;

use super::{Wording, words};

#[derive(Deserialize, JsonSchema, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum Measure {
    Distance,
    F1,
}

/// A metric against the closest reference.
pub struct Measured {
    pub name: &'static str,
    pub value: f64,
    /// The value in words.
    pub found: String,
    /// Where it has a bound.
    pub check: Option<Check>,
}

fn wants(settings: &Wording, measure: Measure) -> bool {
    let is_bounded = match measure {
        Measure::Distance => settings.max_distance.is_some(),
        Measure::F1 => settings.min_f1.is_some(),
    };
    is_bounded || settings.measure.iter().flatten().any(|listed| *listed == measure)
}

pub fn is_wanted(settings: &Wording) -> bool {
    wants(settings, Measure::Distance) || wants(settings, Measure::F1)
}

pub fn problem(settings: &Wording) -> Option<Finding> {
    if settings.measure.as_ref().is_some_and(Vec::is_empty) {
        let hint = "list \"distance\" or \"f1\", or leave it out";
        return Some(Finding::setting("measure", "`measure` is an empty list").hint(hint));
    }
    (settings.reference.is_some() && !is_wanted(settings)).then(|| {
        Finding::setting("reference", "nothing is compared with `reference`")
            .hint("set `max_distance`, `min_f1` or `measure`")
    })
}

/// Every text that the output may be like. There is none where nothing is compared.
pub fn references(settings: &Wording, item: &Item) -> Result<Vec<String>, Finding> {
    match &settings.reference {
        _ if !is_wanted(settings) => Ok(Vec::new()),
        Some(reference) => Ok(vec![reference.to_string()]),
        None => match item.targets()? {
            targets if targets.iter().all(|target| !target.trim().is_empty()) => Ok(targets),
            _ => {
                Err(Finding::problem("the target is empty").hint("fill it in, or set `reference`"))
            }
        },
    }
}

pub fn measure(settings: &Wording, item: &Item, output: &str) -> Result<Vec<Measured>> {
    let references = references(settings, item)?;
    let against = |measure| if wants(settings, measure) { references.iter() } else { [].iter() };
    let between = |reference| format!("between {} and {}", quoted(reference), quoted(output));

    let distances = against(Measure::Distance)
        .map(|reference| (distance(output, reference.trim(), settings.ignore_case), reference));
    let nearest = distances.min_by_key(|(edits, _)| *edits).map(|(edits, reference)| {
        let found = format!("an edit distance of {edits} {}", between(reference));
        let check = settings.max_distance.map(|max| {
            let reason = format!("expected at most {max}, got {found}");
            Check::new("max_distance", edits as u64 <= max, reason)
        });
        Measured { name: "distance", value: edits as f64, found, check }
    });

    let scores = against(Measure::F1).map(|reference| (f1(output, reference), reference));
    let best = scores.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(value, reference)| {
        let found = format!("an F1 of {value:.3} {}", between(reference));
        let check = settings.min_f1.map(|min| {
            Check::new("min_f1", value >= min, format!("expected at least {min}, got {found}"))
        });
        Measured { name: "f1", value, found, check }
    });
    Ok(nearest.into_iter().chain(best).collect())
}

/// The library works on 64 characters at a time, which keeps long texts within the CPU limit.
pub fn distance(a: &str, b: &str, ignore_case: bool) -> usize {
    let [a, b] = [a, b].map(|text| Vec::from_iter(comparable(text, ignore_case).chars()));
    levenshtein::distance(a.iter().copied(), b.iter().copied())
}

pub fn f1(a: &str, b: &str) -> f64 {
    let (ours, theirs) = (words::tokens(a), words::tokens(b));
    let total = ours.len() + theirs.len();
    // "A" and "?" have no tokens, and must not agree for that reason.
    if total == 0 {
        return f64::from(comparable(a.trim(), true) == comparable(b.trim(), true));
    }
    let mut counts = BTreeMap::<&str, [usize; 2]>::new();
    for (side, tokens) in [&ours, &theirs].into_iter().enumerate() {
        tokens.iter().for_each(|token| counts.entry(token).or_default()[side] += 1);
    }
    let shared: usize = counts.values().map(|[ours, theirs]| ours.min(theirs)).sum();
    // One division, so that a score of 4/5 is not below a bound of 0.8.
    (2 * shared) as f64 / total as f64
}
