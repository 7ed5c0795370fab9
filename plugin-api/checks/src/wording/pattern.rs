//! The `regex` condition. The setting is no template, so that data cannot become syntax.

use regex::RegexBuilder;
use sealbench_plugin::text::{cause, comparable, quoted};
use sealbench_plugin::{Check, Finding, Item, Result};

use super::Wording;
use crate::{fields, search};

const KEY: &str = "regex";

pub fn check(settings: &Wording, item: &Item, output: &str) -> Result<Option<Check>> {
    let Some(pattern) = &settings.regex else { return Ok(None) };
    let expression = filled(pattern, item)?;
    let shown = fill(pattern, |path| fields::text(KEY, path, item))?;
    let output = comparable(output, false);
    let found = search::first(&expression, settings.ignore_case, &output)?;
    let reason = format!(
        "expected a match for {}, got {}",
        quoted(&shown),
        quoted(found.unwrap_or(&output))
    );
    Ok(Some(Check::new(KEY, found.is_some(), reason)))
}

pub fn problem(settings: &Wording) -> Option<Finding> {
    let pattern = fill(settings.regex.as_deref()?, |_| Ok(literal("x"))).ok()?;
    if pattern.is_empty() {
        return Some(Finding::setting(KEY, "`regex` is empty").hint("write one, or leave it out"));
    }
    let error = RegexBuilder::new(&pattern).case_insensitive(settings.ignore_case).build().err()?;
    let message = format!("`regex` is not a regular expression: {}", cause(&error));
    let hint = "correct it; it is no template, and can only name a field as `{{ FIELD }}`";
    Some(Finding::setting(KEY, message).hint(hint))
}

/// The pattern, with each field that it names as a literal.
pub fn filled(pattern: &str, item: &Item) -> Result<String, Finding> {
    fill(pattern, |path| Ok(literal(&fields::text(KEY, path, item)?)))
}

fn fill(pattern: &str, field: impl Fn(&str) -> Result<String, Finding>) -> Result<String, Finding> {
    let pattern = comparable(pattern, false);
    let (mut filled, mut rest) = (String::new(), pattern.as_str());
    while let Some(next) = rest.chars().next() {
        if let Some((path, after)) = fields::split_placeholder(rest) {
            filled += &field(path)?;
            rest = after;
        } else {
            filled.push(next);
            rest = &rest[next.len_utf8()..];
        }
    }
    Ok(filled)
}

/// Code points, because `regex::escape` leaves the white space that `(?x)` would drop.
fn literal(text: &str) -> String {
    let text = comparable(text, false);
    let escaped = text.chars().map(|c| format!("\\x{{{:x}}}", u32::from(c)));
    format!("(?:{})", String::from_iter(escaped))
}
