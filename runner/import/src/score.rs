//! A score that came with a log, as a copied judge's stage.

use std::collections::BTreeMap;

use sealbench_record::{Decision, Ending, Stage, Verdict};
use serde_json::Value;

/// The metric that holds a score's number.
pub const SCORE: &str = "score";
/// The judge of a log that has no scores.
pub const IMPORTED: &str = "imported";

/// `None` for a value that is no score. The letters and their numbers are Inspect's.
pub fn verdict_of(value: &Value, reason: String) -> Option<Verdict> {
    let number = match value {
        Value::Null => return Some(abstention("the log has no score for it")),
        Value::Bool(passed) => f64::from(*passed),
        Value::Number(number) => number.as_f64()?,
        Value::String(word) => match (&**word, &*word.trim().to_lowercase()) {
            (_, "") => return verdict_of(&Value::Null, reason),
            ("C", _) | (_, "true" | "yes" | "pass" | "passed") => 1.0,
            ("I" | "N", _) | (_, "false" | "no" | "fail" | "failed") => 0.0,
            // Partly right is not right, and its half counts in the metric.
            ("P", _) => return Some(scored(Decision::Failed, 0.5, reason)),
            (_, number) => number.parse().ok().filter(|number: &f64| number.is_finite())?,
        },
        _ => return None,
    };
    let decision = match number {
        1.0 => Decision::Passed,
        0.0 => Decision::Failed,
        _ => Decision::Measured,
    };
    Some(scored(decision, number, reason))
}

pub fn abstention(reason: &str) -> Verdict {
    verdict(Decision::Abstained, reason.into(), BTreeMap::new())
}

/// What can be said of a conversation that nobody scored.
pub fn measure(play: &Stage) -> Stage {
    let tool_calls: usize = play.records.iter().map(|r| r.message.tool_calls.len()).sum();
    let metrics = [("messages", play.records.len()), ("tool_calls", tool_calls)];
    let metrics = metrics.map(|(name, count)| (name.into(), count as f64));
    judge(IMPORTED, verdict(Decision::Measured, String::new(), metrics.into()))
}

pub fn judge(name: &str, verdict: Verdict) -> Stage {
    Stage { name: name.into(), ending: Some(Ending::Judged(verdict)), ..Stage::default() }
}

fn scored(decision: Decision, number: f64, reason: String) -> Verdict {
    verdict(decision, reason, [(SCORE.into(), number)].into())
}

fn verdict(decision: Decision, reason: String, metrics: BTreeMap<String, f64>) -> Verdict {
    Verdict { decision, reason, metrics, checks: Vec::new(), cites: Vec::new() }
}
