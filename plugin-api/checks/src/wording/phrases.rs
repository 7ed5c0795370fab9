//! The conditions that look for given texts in the output.

use sealbench_plugin::text::{comparable, quoted, quoted_end};
use sealbench_plugin::{Check, Finding, Template};

use super::Wording;

#[derive(Clone, Copy)]
pub enum Condition {
    ContainsAny,
    ContainsAll,
    ContainsNone,
    StartsWith,
    EndsWith,
}

impl Condition {
    pub fn key(self) -> &'static str {
        match self {
            Self::ContainsAny => "contains_any",
            Self::ContainsAll => "contains_all",
            Self::ContainsNone => "contains_none",
            Self::StartsWith => "starts_with",
            Self::EndsWith => "ends_with",
        }
    }

    /// The output has no outer white space, so a phrase needs none where they meet.
    fn holds(self, phrase: &str, output: &str) -> bool {
        match self {
            Self::ContainsAny | Self::ContainsAll => output.contains(phrase),
            Self::ContainsNone => !output.contains(phrase),
            Self::StartsWith => output.starts_with(phrase.trim_start()),
            Self::EndsWith => output.ends_with(phrase.trim_end()),
        }
    }
}

pub fn given(settings: &Wording) -> impl Iterator<Item = (Condition, &[Template])> {
    let all = [
        (Condition::ContainsAny, settings.contains_any.as_deref()),
        (Condition::ContainsAll, settings.contains_all.as_deref()),
        (Condition::ContainsNone, settings.contains_none.as_deref()),
        (Condition::StartsWith, settings.starts_with.as_ref().map(std::slice::from_ref)),
        (Condition::EndsWith, settings.ends_with.as_ref().map(std::slice::from_ref)),
    ];
    all.into_iter().filter_map(|(condition, phrases)| Some((condition, phrases?)))
}

pub fn checks(settings: &Wording, output: &str) -> Vec<Check> {
    let searched = comparable(output, settings.ignore_case);
    let check = |(condition, phrases): (Condition, &[Template])| {
        let (met, unmet): (Vec<_>, Vec<_>) = phrases.iter().partition(|phrase| {
            condition.holds(&comparable(phrase, settings.ignore_case), &searched)
        });
        let passed = match condition {
            Condition::ContainsAny => !met.is_empty(),
            _ => unmet.is_empty(),
        };
        let (verb, joint, got) = match condition {
            Condition::ContainsAny => ("contain", " or ", quoted(output)),
            Condition::ContainsAll => ("contain", " and ", quoted(output)),
            Condition::ContainsNone => ("lack", " and ", quoted(output)),
            Condition::StartsWith => ("start with", "", quoted(output)),
            Condition::EndsWith => ("end with", "", quoted_end(output)),
        };
        let deciding = if passed { met } else { unmet };
        let expected = Vec::from_iter(deciding.iter().map(|phrase| quoted(phrase))).join(joint);
        Check::new(condition.key(), passed, format!("expected to {verb} {expected}, got {got}"))
    };
    given(settings).map(check).collect()
}

pub fn problems(settings: &Wording) -> impl Iterator<Item = Finding> {
    given(settings).filter(|(_, phrases)| phrases.is_empty()).map(|(condition, _)| {
        Finding::setting(condition.key(), format!("`{}` is an empty list", condition.key()))
            .hint("list the texts to look for, or leave it out")
    })
}
