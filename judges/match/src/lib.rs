//! The `match` judge: compares the output with the item's target.

mod choice;
mod number;

use std::borrow::Cow;

use regex::Regex;
use schemars::JsonSchema;
use sealbench_plugin::{Episode, Error, Finding, Item, Judge, Result, Value, Verdict};
use serde::Deserialize;
use unicode_normalization::UnicodeNormalization;

const QUOTED_CHARS: usize = 80;

#[derive(Deserialize, JsonSchema)]
struct Settings {
    /// Default: `pattern` where one is given, else `exact`.
    mode: Option<Mode>,
    /// A regular expression. The first group of its last match is the answer.
    pattern: Option<String>,
    /// Whether upper and lower case count as the same text.
    #[serde(default)]
    ignore_case: bool,
}

#[derive(Deserialize, JsonSchema, Clone, Copy, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Mode {
    Exact,
    Contains,
    Number,
    Choice,
    Pattern,
}

impl Settings {
    fn mode(&self) -> Mode {
        self.mode.unwrap_or(if self.pattern.is_some() { Mode::Pattern } else { Mode::Exact })
    }

    /// The part of the output that is the answer, or what is missing from it.
    fn answer<'a>(&self, output: &'a str) -> Result<std::result::Result<&'a str, &'static str>> {
        Ok(match self.mode() {
            Mode::Exact | Mode::Contains => Ok(output),
            Mode::Number => {
                let number = number::last(output).filter(number::Number::has_value);
                number.map(|n| n.text).ok_or("no plain number at the end")
            }
            Mode::Choice => choice::chosen(output).ok_or("no single choice"),
            Mode::Pattern => {
                let pattern = Regex::new(self.pattern.as_deref().unwrap_or_default())?;
                let last = pattern.captures_iter(output).last();
                let group = last.and_then(|found| found.iter().skip(1).flatten().next());
                group.map(|group| group.as_str()).ok_or("no match for the pattern")
            }
        })
    }

    /// The part of a target that an answer must agree with.
    fn expected<'a>(&self, target: &'a str) -> std::result::Result<&'a str, &'static str> {
        match self.mode() {
            Mode::Number if number::has_decimal_comma(target) => {
                Err("could have a decimal comma; write it with a point")
            }
            Mode::Number => {
                let number = number::last(target).filter(number::Number::has_value);
                number.map(|n| n.text).ok_or("does not end in a plain number")
            }
            Mode::Choice => choice::letter(target).ok_or("is not one letter"),
            _ if target.trim().is_empty() => Err("is empty"),
            _ => Ok(target),
        }
    }

    fn agrees(&self, answer: &str, expected: &str) -> bool {
        match self.mode() {
            Mode::Number => number::last(answer) == number::last(expected),
            Mode::Choice => answer.eq_ignore_ascii_case(expected),
            Mode::Contains => self.comparable(answer).contains(&self.comparable(expected)),
            Mode::Exact | Mode::Pattern => self.comparable(answer) == self.comparable(expected),
        }
    }

    /// Drops the differences that a reader cannot see.
    fn comparable(&self, text: &str) -> String {
        let text: String = text.trim().replace("\r\n", "\n").nfc().collect();
        if self.ignore_case { text.to_lowercase() } else { text }
    }

    /// Every acceptable answer: a target may be a list of them.
    fn acceptable(&self, item: &Item) -> std::result::Result<Vec<String>, String> {
        let targets = match &item.target {
            None => return Err("there is no target to match".into()),
            Some(Value::Array(list)) if !list.is_empty() => list.as_slice(),
            Some(one) => std::slice::from_ref(one),
        };
        let expected = |target: &Value| {
            let text = match target {
                Value::String(text) => Cow::from(text.as_str()),
                Value::Number(_) | Value::Bool(_) => Cow::from(target.to_string()),
                _ => return Err("the target is not text, a number or a list of them".into()),
            };
            let expected = self.expected(&text).map(String::from);
            expected.map_err(|fault| format!("the target {} {fault}", quoted(&text)))
        };
        targets.iter().map(expected).collect()
    }
}

fn quoted(text: &str) -> String {
    let text = text.trim();
    match text.char_indices().nth(QUOTED_CHARS) {
        Some((end, _)) => format!("\"{}…\"", &text[..end]),
        None => format!("\"{text}\""),
    }
}

struct Match;

impl Judge for Match {
    type Settings = Settings;

    fn judge(settings: &Settings, episode: &Episode) -> Result<Verdict> {
        let acceptable = settings.acceptable(&episode.item).map_err(Error::new)?;
        let answer = settings.answer(&episode.output)?;
        let passed = answer.is_ok_and(|a| acceptable.iter().any(|e| settings.agrees(a, e)));
        let verb =
            if settings.mode() == Mode::Contains { "expected to contain" } else { "expected" };
        let expected = Vec::from_iter(acceptable.iter().map(|text| quoted(text))).join(" or ");
        let found = answer.map_or_else(String::from, quoted);
        let verdict = Verdict::check(passed).because(format!("{verb} {expected}, got {found}"));
        Ok(match episode.last_reply() {
            Some(reply) => verdict.citing(reply.number),
            None => verdict,
        })
    }

    fn check_settings(settings: &Settings) -> Vec<Finding> {
        let problem = |message: &str| Finding::setting("pattern", message);
        Vec::from_iter(match (settings.mode(), settings.pattern.as_deref().map(Regex::new)) {
            (Mode::Pattern, None) => Some(
                Finding::setting("mode", "mode \"pattern\" needs a `pattern`")
                    .hint(r"add one with a group, such as pattern = 'Answer: (\w+)'"),
            ),
            (Mode::Pattern, Some(Err(error))) => {
                let error = error.to_string();
                let cause = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
                Some(problem(&format!("`pattern` is not a regular expression: {cause}")))
            }
            (Mode::Pattern, Some(Ok(regex))) if regex.captures_len() < 2 => {
                Some(problem("`pattern` has no group").hint("put the answer's part in parentheses"))
            }
            (Mode::Pattern, _) | (_, None) => None,
            (_, Some(_)) => {
                Some(problem("this mode does not use `pattern`").hint("set mode = \"pattern\""))
            }
        })
    }

    fn check_item(settings: &Settings, item: &Item) -> Option<Finding> {
        let finding = Finding::problem(settings.acceptable(item).err()?);
        let fields = Vec::from_iter(item.fields.keys().map(String::as_str)).join(", ");
        Some(finding.hint(match item.target {
            None => format!("give it a `target`, or name one under [dataset]; it has: {fields}"),
            Some(_) => "correct the target, or choose another `mode`".into(),
        }))
    }
}

sealbench_plugin::export_judge!(Match, name = "match");
