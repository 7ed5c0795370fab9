//! Numbers and names in words.

use std::path::Path;
use std::time::Duration;

use anstyle::Style;
use sealbench_record::{Outcome, Usd};
use sealbench_report::{Counts, Interval};

use crate::screen::{BAD, BOLD, DOUBT, FAINT, GOOD, Text};

const EXPLAINED_CHARS: usize = 400;

pub fn grouped(number: u64) -> String {
    indicatif::HumanCount(number).to_string()
}

pub fn counted(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", grouped(number), if number == 1 { "" } else { "s" })
}

pub fn duration(time: Duration) -> String {
    match time.as_secs() {
        0 => format!("{}ms", time.as_millis()),
        1..60 if time.subsec_millis() > 0 => format!("{:.1}s", time.as_secs_f64()),
        seconds => humantime::format_duration(Duration::from_secs(seconds)).to_string(),
    }
}

pub fn milliseconds(ms: u64) -> String {
    duration(Duration::from_millis(ms))
}

pub fn dollars(amount: f64) -> String {
    Usd::from_dollars(amount).unwrap_or(Usd(u64::MAX)).to_string()
}

pub fn percent(share: f64) -> String {
    format!("{:.1}%", share * 100.0)
}

pub fn score(score: &Interval, counts: &Counts) -> String {
    share(counts.passed, counts.scored(), score)
}

pub fn share(passed: u64, scored: u64, score: &Interval) -> String {
    let Some([mean, low, high]) = percents(score) else { return "no score".into() };
    format!(
        "{} of {} passed: {mean} (95% interval {low} to {high})",
        grouped(passed),
        grouped(scored)
    )
}

/// For a cell of a table.
pub fn short_score(score: &Interval) -> String {
    percents(score)
        .map_or("no score".into(), |[mean, low, high]| format!("{mean} ({low} to {high})"))
}

fn percents(score: &Interval) -> Option<[String; 3]> {
    Some([score.mean?, score.low?, score.high?].map(percent))
}

/// The outcomes that occur, such as "3 passed, 1 errored".
pub fn outcomes(counts: &Counts) -> String {
    let all = [
        (counts.passed, Outcome::Passed.name()),
        (counts.failed, Outcome::Failed.name()),
        (counts.measured, Outcome::Measured.name()),
        (counts.abstained, Outcome::Abstained.name()),
        (counts.errored, Outcome::Errored.name()),
        (counts.not_run, Outcome::NotRun.name()),
        (counts.held_out, "held out"),
    ];
    let occurring = all.into_iter().filter(|(count, _)| *count > 0);
    Vec::from_iter(occurring.map(|(count, outcome)| format!("{} {}", grouped(count), outcome)))
        .join(", ")
}

pub fn style_of(outcome: Outcome) -> Style {
    match outcome {
        Outcome::Passed => GOOD,
        Outcome::Failed => BAD,
        Outcome::Measured => BOLD,
        Outcome::Errored | Outcome::Abstained | Outcome::NotRun => DOUBT,
    }
}

/// A path as a shell takes it, for commands that the user may paste.
pub fn shell_word(path: &Path) -> String {
    let path = path.strip_prefix(".").unwrap_or(path).to_string_lossy();
    let is_plain = path.chars().all(|c| c.is_alphanumeric() || "/._-".contains(c));
    if is_plain { path.into() } else { format!("'{}'", path.replace('\'', r"'\''")) }
}

impl Text {
    /// A labelled line.
    pub fn row(&mut self, label: &str, value: impl AsRef<str>) -> &mut Self {
        self.put(FAINT, format!("  {label:<10} ")).line(value)
    }

    /// Columns that are as wide as their cells.
    pub fn table<const N: usize>(&mut self, indent: usize, rows: &[[String; N]]) {
        let width =
            |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
        let widths: [usize; N] = std::array::from_fn(width);
        for row in rows {
            let cells = row.iter().zip(widths).map(|(cell, width)| format!("{cell:<width$}"));
            self.line(format!("{:indent$}{}", "", Vec::from_iter(cells).join("  ").trim_end()));
        }
    }

    /// Ends the line with the start of a message, and quotes its traceback.
    pub fn explained(&mut self, message: &str) {
        let (first, rest) = message.split_once('\n').unwrap_or((message, ""));
        self.line(format!("{first:.EXPLAINED_CHARS$}")).quote(FAINT, rest);
    }
}
