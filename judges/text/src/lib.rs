//! The `text` judge: conditions on the output's wording, length and likeness to a reference.

mod fields;
mod length;
mod likeness;
mod pattern;
mod phrases;
#[cfg(test)]
mod tests;
mod words;

use schemars::JsonSchema;
use sealbench_plugin::{Episode, Finding, Item, Judge, Result, Template, Verdict};
use serde::Deserialize;

use likeness::Measure;

#[derive(Deserialize, JsonSchema)]
struct Settings {
    /// Texts of which the output must contain at least one.
    contains_any: Option<Vec<Template>>,
    /// Texts that the output must all contain.
    contains_all: Option<Vec<Template>>,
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
    measure: Option<Vec<Measure>>,
    /// What distance and F1 compare the output with. Default: the target.
    reference: Option<Template>,
    /// Whether upper and lower case count as the same text.
    #[serde(default)]
    ignore_case: bool,
}

impl Settings {
    /// Every text to look for or compare with, and the name of its setting.
    fn texts(&self) -> impl Iterator<Item = (&'static str, &Template)> {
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

    fn has_condition(&self) -> bool {
        phrases::given(self).next().is_some()
            || self.regex.is_some()
            || length::is_bounded(self)
            || likeness::is_wanted(self)
    }
}

struct Text;

impl Judge for Text {
    type Settings = Settings;

    fn judge(settings: &Settings, episode: &Episode) -> Result<Verdict> {
        if let Some(empty) = settings.empty_texts().next() {
            return Err(empty.into());
        }
        let (output, item) = (episode.output.trim(), &episode.item);
        let mut checks = phrases::checks(settings, output);
        checks.extend(pattern::check(settings, item, output)?);
        checks.extend(length::checks(settings, output));
        let measured = likeness::measure(settings, item, output)?;
        checks.extend(measured.iter().filter_map(|one| one.check.clone()));

        let mut verdict = Verdict::all(checks);
        if verdict.checks().is_empty() {
            let found = Vec::from_iter(measured.iter().map(|one| one.found.as_str()));
            verdict = verdict.because(found.join("; "));
        }
        let metrics = measured.iter().map(|one| (one.name, one.value));
        Ok(verdict.with_metrics(metrics).citing_last_reply(episode))
    }

    fn check_settings(settings: &Settings) -> Vec<Finding> {
        let mut findings = Vec::from_iter(settings.empty_texts());
        findings.extend(phrases::problems(settings));
        findings.extend(pattern::problem(settings));
        findings.extend(length::problems(settings));
        findings.extend(likeness::problem(settings));
        if findings.is_empty() && !settings.has_condition() {
            findings.push(Finding::setting("use", "`text` has no condition to check").hint(
                "set one, such as `contains_any`, `regex`, `max_words`, `min_f1` or `measure`",
            ));
        }
        findings
    }

    fn check_item(settings: &Settings, item: &Item) -> Option<Finding> {
        let mut texts = settings.texts();
        texts
            .find_map(|(key, template)| fields::problem_with_template(key, template, item))
            .or_else(|| pattern::filled(settings.regex.as_deref()?, item).err())
            .or_else(|| likeness::references(settings, item).err())
    }
}

sealbench_plugin::export_judge!(Text, name = "text");
