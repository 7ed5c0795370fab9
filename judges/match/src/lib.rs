//! The `match` judge: compares the output with the item's target.

mod choice;
mod number;

use regex::Regex;
use schemars::JsonSchema;
use sealbench_checks::search;
use sealbench_plugin::text::{self, quoted};
use sealbench_plugin::{Episode, Finding, Item, Judge, Result, Verdict};
use serde::Deserialize;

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
    fn answer<'a>(&self, output: &'a str) -> Result<Result<&'a str, &'static str>> {
        Ok(match self.mode() {
            Mode::Exact | Mode::Contains => Ok(output),
            Mode::Number => {
                let number = number::last(output).filter(number::Number::has_value);
                number.map(|n| n.text).ok_or("no plain number at the end")
            }
            Mode::Choice => choice::chosen(output).ok_or("no single choice"),
            Mode::Pattern => {
                let pattern = self.pattern.as_deref().unwrap_or_default();
                search::last_group(pattern, output)?.ok_or("no match for the pattern")
            }
        })
    }

    /// The part of a target that an answer must agree with.
    fn expected<'a>(&self, target: &'a str) -> Result<&'a str, &'static str> {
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
        let comparable = |text: &str| text::comparable(text.trim(), self.ignore_case);
        match self.mode() {
            Mode::Number => number::last(answer) == number::last(expected),
            Mode::Choice => answer.eq_ignore_ascii_case(expected),
            Mode::Contains => comparable(answer).contains(&comparable(expected)),
            Mode::Exact | Mode::Pattern => comparable(answer) == comparable(expected),
        }
    }

    /// Every acceptable answer: a target may be a list of them.
    fn acceptable(&self, item: &Item) -> Result<Vec<String>, Finding> {
        let expected = |target: &String| {
            self.expected(target).map(String::from).map_err(|fault| {
                Finding::problem(format!("the target {} {fault}", quoted(target)))
                    .hint("correct the target, or choose another `mode`")
            })
        };
        item.targets()?.iter().map(expected).collect()
    }
}

struct Match;

impl Judge for Match {
    type Settings = Settings;

    fn judge(settings: &Settings, episode: &Episode) -> Result<Verdict> {
        let acceptable = settings.acceptable(&episode.item)?;
        let answer = settings.answer(&episode.output)?;
        let passed = answer.is_ok_and(|a| acceptable.iter().any(|e| settings.agrees(a, e)));
        let verb =
            if settings.mode() == Mode::Contains { "expected to contain" } else { "expected" };
        let expected = Vec::from_iter(acceptable.iter().map(|text| quoted(text))).join(" or ");
        let found = answer.map_or_else(String::from, quoted);
        let verdict = Verdict::check(passed).because(format!("{verb} {expected}, got {found}"));
        Ok(verdict.citing_last_reply(episode))
    }

    fn check_settings(settings: &Settings) -> Vec<Finding> {
        let problem = |message: &str| Finding::setting("pattern", message);
        Vec::from_iter(match (settings.mode(), settings.pattern.as_deref().map(Regex::new)) {
            (Mode::Pattern, None) => Some(
                Finding::setting("mode", "mode \"pattern\" needs a `pattern`")
                    .hint(r"add one with a group, such as pattern = 'Answer: (\w+)'"),
            ),
            (Mode::Pattern, Some(Err(error))) => {
                let cause = text::cause(&error);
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
        settings.acceptable(item).err()
    }
}

sealbench_plugin::export_judge!(Match, name = "match");
