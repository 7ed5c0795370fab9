//! Makes the verdict: its checks, its metrics, and a reason that reads as a report.

use std::collections::BTreeSet;

use sealbench_plugin::text::{quoted, shortened};
use sealbench_plugin::{Check, Error, Result, Verdict};

use crate::examiner::Effort;
use crate::scope::Scope;
use crate::settings::Mode;
use crate::tally::{Counted, Finder, Tally};
use crate::wording::{counted, one_line};

/// The metrics beside those of the dimensions.
pub const OWN_METRICS: [&str; 4] = ["overall", "rejected", "retries", "fallbacks"];

/// Who had the last word on a dimension.
pub enum Basis<'a> {
    TooFewReplies,
    /// `checked` are the errors on which its checks have a result.
    Program {
        checked: Vec<&'a str>,
    },
    /// `judged` is how many windows could show it.
    Model {
        judged: usize,
    },
    /// Why the model did not get to its end.
    Broken(String),
}

pub struct Report<'a> {
    pub scope: &'a Scope,
    pub mode: Mode,
    pub audited: Vec<(Tally<'a>, Basis<'a>)>,
    pub effort: Effort,
}

impl Report<'_> {
    /// A proven error fails the episode whatever broke. Without one, a broken audit shows nothing.
    pub fn verdict(&self) -> Result<Verdict> {
        let tallies = || self.audited.iter().map(|(tally, _)| tally);
        let errors = Vec::from_iter(tallies().flat_map(|tally| tally.counted.values()));
        if let Some(breakage) = self.breakage().filter(|_| errors.is_empty()) {
            return Err(Error::Broken(breakage.into()));
        }
        let scores = Vec::from_iter(self.audited.iter().filter_map(|(tally, basis)| {
            Some((tally.dimension.name.as_str(), score(tally, basis).ok()?))
        }));
        let total: f64 = scores.iter().map(|(_, score)| score).sum();
        let overall = (!scores.is_empty()).then(|| total / scores.len() as f64);
        let rejected: usize = tallies().map(|tally| tally.rejected.len()).sum();
        let bases = self.audited.iter().map(|(_, basis)| basis);
        let asked = bases.filter(|basis| matches!(basis, Basis::Model { .. } | Basis::Broken(_)));
        let fallbacks = if self.mode == Mode::Hybrid { asked.count() } else { 0 };

        let mut lines = vec![self.gist(errors.len(), rejected, scores.len(), overall)];
        let windows = self.effort.windows;
        lines.extend(self.audited.iter().flat_map(|(tally, basis)| section(tally, basis, windows)));
        lines.extend(self.remarks());
        let verdict = match overall {
            None if errors.is_empty() => Verdict::abstain(lines.join("\n")),
            _ => Verdict::check(errors.is_empty()).because(lines.join("\n")),
        };
        let [rejected, retries, fallbacks] =
            [rejected, self.effort.retries as usize, fallbacks].map(|count| Some(count as f64));
        let own = OWN_METRICS.into_iter().zip([overall, rejected, retries, fallbacks]);
        let verdict = verdict
            .with_metrics(scores)
            .with_metrics(own.filter_map(|(name, value)| Some((name, value?))))
            .with_checks(errors.iter().map(|error| failed_check(error)));
        let cited = BTreeSet::from_iter(errors.iter().map(|error| error.record));
        Ok(cited.into_iter().fold(verdict, Verdict::citing))
    }

    fn breakage(&self) -> Option<&str> {
        self.audited.iter().find_map(|(_, basis)| match basis {
            Basis::Broken(why) => Some(why.as_str()),
            _ => None,
        })
    }

    fn gist(&self, errors: usize, rejected: usize, scored: usize, overall: Option<f64>) -> String {
        let errors = counted(errors, "error", "errors");
        let Some(overall) = overall else {
            return format!("{errors} in {}; no dimension can be scored", self.scope);
        };
        let rejected = if rejected > 0 { format!(", {rejected} rejected") } else { String::new() };
        let dimensions = counted(self.audited.len(), "dimension", "dimensions");
        let (scope, overall) = (self.scope, rounded(overall));
        format!("{errors} in {scope}{rejected}; overall {overall} on {scored} of {dimensions}")
    }

    fn remarks(&self) -> Vec<String> {
        let mut remarks = Vec::new();
        let duplicates: usize = self.audited.iter().map(|(tally, _)| tally.duplicates).sum();
        if duplicates > 0 {
            remarks.push(format!("{} not counted", counted(duplicates, "duplicate", "duplicates")));
        }
        let Effort { windows, too_long_to_pin, .. } = &self.effort;
        if *windows > 1 {
            remarks.push(format!(
                "read in {windows} overlapping windows, so the model did not look for what takes \
                 the whole story to see, such as fabrication: raise `window_bytes` for that"
            ));
            remarks.extend(too_long_to_pin.iter().map(|number| {
                format!("record {number} was too long to be in every window: raise `window_bytes`")
            }));
        }
        remarks
    }
}

/// The error is why it has none. An error that counts shows that the records can show one.
fn score(tally: &Tally, basis: &Basis) -> Result<f64, String> {
    match basis {
        Basis::Broken(why) => Err(one_line(why)),
        _ if !tally.counted.is_empty() => Ok(tally.score()),
        Basis::TooFewReplies => Err(format!("it takes {} replies", tally.dimension.min_replies)),
        Basis::Program { checked } if checked.is_empty() => {
            Err("the program cannot tell from these records".into())
        }
        Basis::Model { judged: 0 } => Err("the model found that the records cannot show it".into()),
        _ => Ok(tally.score()),
    }
}

fn section(tally: &Tally, basis: &Basis, windows: usize) -> Vec<String> {
    let name = &tally.dimension.name;
    let mut lines = vec![match (score(tally, basis), basis) {
        (Err(why), _) => format!("{name}: not scored, as {why}"),
        (Ok(score), Basis::Program { checked }) => {
            let checked = checked.join(" and ");
            format!("{name}: {}, by the program's checks for {checked} alone", rounded(score))
        }
        (Ok(score), Basis::Model { judged }) if windows > 1 && *judged < windows => format!(
            "{name}: {}, though the model found that {} of {windows} windows cannot show it",
            rounded(score),
            windows - judged
        ),
        (Ok(score), _) => format!("{name}: {}", rounded(score)),
    }];
    for error in tally.counted.values() {
        let Check { name, reason, .. } = failed_check(error);
        let finder = match error.finder {
            Finder::Program => "program",
            Finder::Model => "model",
        };
        lines.push(format!("  -{} {name} {reason} ({finder})", error.kind.penalty));
    }
    for (claim, reason) in &tally.rejected {
        let (error, quote) = (shortened(&one_line(&claim.error)), quoted(&one_line(&claim.quote)));
        lines.push(format!("  rejected: {error} [{}] {quote}: {reason}", claim.record));
    }
    lines
}

fn failed_check(Counted { kind, record, claim, .. }: &Counted) -> Check {
    let reason = format!("\"{}\": {}", one_line(&claim.quote), one_line(&claim.why));
    Check::new(format!("{} [{record}]", kind.name), false, reason)
}

fn rounded(score: f64) -> f64 {
    (score * 100.0).round() / 100.0
}
