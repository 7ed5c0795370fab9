//! Conditions on a text's wording, length and likeness to a reference.

mod length;
mod likeness;
mod pattern;
mod phrases;
#[cfg(test)]
mod tests;
mod words;

use schemars::JsonSchema;
use sealbench_plugin::{Finding, Item, Result, Template, Verdict};
use serde::Deserialize;

use crate::fields;
use likeness::Measure;

#[derive(Deserialize, JsonSchema)]
pub struct Wording {
    /// Texts of which the output must contain at least one.
    contains_any: Option<Vec<Template>>,
    /// Texts that the output must all contain.
    contains_all: Option<Vec<Template>>,
    /// Texts of which the output may contain none.
    contains_none: Option<Vec<Template>>,
    /// A text that the output must start with.
    starts_with: Option<Template>,
    /// A text that the output must end with.
    ends_with: Option<Template>,
    /// A regular expression that must match somewhere. `{{ FIELD }}` matches that field's text.
    regex: Option<String>,
    /// The fewest characters that the output may have.
    #[schemars(range(min = 1))]
    min_chars: Option<u64>,
    /// The most characters that the output may have.
    max_chars: Option<u64>,
    /// The fewest words that the output may have.
    #[schemars(range(min = 1))]
    min_words: Option<u64>,
    /// The most words that the output may have.
    max_words: Option<u64>,
    /// The most characters that may be inserted, deleted or replaced to reach the reference.
    max_distance: Option<u64>,
    /// The lowest token F1 against the reference: above 0, and at most 1.
    #[schemars(extend("exclusiveMinimum" = 0, "maximum" = 1))]
    min_f1: Option<f64>,
    /// Metrics to give even with no bound.
    pub measure: Option<Vec<Measure>>,
    /// What distance and F1 compare the output with. Default: the target.
    pub reference: Option<Template>,
    /// Whether upper and lower case count as the same text.
    #[serde(default)]
    ignore_case: bool,
}

impl Wording {
    /// Every text to look for or compare with, and the name of its setting.
    pub fn texts(&self) -> impl Iterator<Item = (&'static str, &Template)> {
        let reference = self.reference.iter().map(|text| ("reference", text));
        let phrases = phrases::given(self);
        phrases.flat_map(|(how, texts)| texts.iter().map(move |t| (how.key(), t))).chain(reference)
    }

    /// An empty text is found in every output.
    fn empty_texts(&self) -> impl Iterator<Item = Finding> {
        self.texts().filter(|(_, text)| text.trim().is_empty()).map(|(key, _)| {
            Finding::setting(key, format!("`{key}` has an empty text"))
                .hint("write the text; to look for white space, use `regex`")
        })
    }

    pub fn has_condition(&self) -> bool {
        phrases::given(self).next().is_some()
            || self.regex.is_some()
            || length::is_bounded(self)
            || likeness::is_wanted(self)
    }

    /// Whether it needs a reference, or else the item's target.
    pub fn compares(&self) -> bool {
        likeness::is_wanted(self)
    }

    /// One check for each condition, named as its key, and the metrics.
    pub fn verdict(&self, item: &Item, output: &str) -> Result<Verdict> {
        if let Some(empty) = self.empty_texts().next() {
            return Err(empty.into());
        }
        let output = output.trim();
        let mut checks = phrases::checks(self, output);
        checks.extend(pattern::check(self, item, output)?);
        checks.extend(length::checks(self, output));
        let measured = likeness::measure(self, item, output)?;
        checks.extend(measured.iter().filter_map(|one| one.check.clone()));

        let mut verdict = Verdict::all(checks);
        if verdict.checks().is_empty() {
            let found = Vec::from_iter(measured.iter().map(|one| one.found.as_str()));
            verdict = verdict.because(found.join("; "));
        }
        Ok(verdict.with_metrics(measured.iter().map(|one| (one.name, one.value))))
    }

    pub fn problems(&self) -> Vec<Finding> {
        let mut findings = Vec::from_iter(self.empty_texts());
        findings.extend(phrases::problems(self));
        findings.extend(pattern::problem(self));
        findings.extend(length::problems(self));
        findings.extend(likeness::problem(self));
        findings
    }

    pub fn problem_with(&self, item: &Item) -> Option<Finding> {
        self.texts()
            .find_map(|(key, template)| fields::problem_with_template(key, template, item))
            .or_else(|| pattern::filled(self.regex.as_deref()?, item).err())
            .or_else(|| likeness::references(self, item).err())
    }
}
