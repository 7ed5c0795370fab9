//! How each judge did on one labelled episode.

use std::collections::BTreeMap;

use sealbench_record::{Episode, Label, Outcome, Stage};
use serde::{Deserialize, Serialize};

/// What stands for the episode's outcome, where that is not one judge's verdict.
pub const ALL_JUDGES: &str = "all judges";
/// Metrics by which a judge says that it asked again, or passed a question on.
const RETRIES: &str = "retries";
const FALLBACKS: &str = "fallbacks";

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Marks {
    /// What the label says.
    pub passed: bool,
    pub judges: BTreeMap<String, Mark>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Mark {
    pub outcome: Outcome,
    /// Of the label's findings. A plain "fail" is one finding.
    pub found: u64,
    pub missed: Vec<String>,
    /// Findings that the label does not have.
    pub spurious: Vec<String>,
    pub retries: u64,
    pub fallbacks: u64,
    pub ms: u64,
}

impl Marks {
    pub(crate) fn of(episode: &Episode) -> Option<Self> {
        let label = episode.item.label.as_ref().filter(|_| episode.finished)?;
        let mark = |judge: &Stage| (judge.name.clone(), Mark::of(label, judge.outcome(), [judge]));
        let mut judges = BTreeMap::from_iter(episode.judges.iter().map(mark));
        // Labelled cases set judges side by side, and a run's judges work together.
        let works_together = episode.counted().count() != 2 || !episode.play.checks.is_empty();
        if episode.was.is_some() && works_together {
            judges.insert(ALL_JUDGES.into(), Mark::of(label, episode.outcome(), episode.counted()));
        }
        Some(Self { passed: label.passed, judges })
    }
}

impl Mark {
    fn of<'a>(
        label: &Label,
        outcome: Outcome,
        stages: impl IntoIterator<Item = &'a Stage>,
    ) -> Self {
        let (mut made, mut retries, mut fallbacks, mut ms) = (Vec::new(), 0u64, 0u64, 0u64);
        for stage in stages {
            let verdict = stage.verdict();
            let checks = stage.checks.iter().chain(verdict.iter().flat_map(|given| &given.checks));
            made.extend(checks.filter(|check| !check.passed).map(|check| check.name.clone()));
            let metric =
                |name| verdict.and_then(|given| given.metrics.get(name)).map_or(0, |n| *n as u64);
            let sent_again = stage.calls.iter().map(|call| call.attempts.len().saturating_sub(1));
            retries = retries
                .saturating_add(metric(RETRIES))
                .saturating_add(sent_again.sum::<usize>() as u64);
            fallbacks = fallbacks.saturating_add(metric(FALLBACKS));
            ms = ms.saturating_add(if stage.name.is_empty() { 0 } else { stage.ms });
        }
        let a_failure = |is_so: bool| Vec::from_iter(is_so.then(|| "a failure".to_owned()));
        // A judge that fails an episode and names nothing can only be held to the verdict.
        let by_name =
            label.findings.clone().filter(|_| !made.is_empty() || outcome != Outcome::Failed);
        if by_name.is_none() {
            made = a_failure(outcome == Outcome::Failed);
        }
        let expected = by_name.unwrap_or_else(|| a_failure(!label.passed));
        let count = expected.len();
        let (missed, spurious) = unmatched(expected, made);
        Self {
            outcome,
            found: (count - missed.len()) as u64,
            missed,
            spurious,
            retries,
            fallbacks,
            ms,
        }
    }

    pub fn is_exact(&self) -> bool {
        self.missed.is_empty() && self.spurious.is_empty()
    }
}

/// Pairs them off one to one. `drift` is met by `drift [7]`, once no label names that exactly.
fn unmatched(mut expected: Vec<String>, mut made: Vec<String>) -> (Vec<String>, Vec<String>) {
    let anywhere =
        |label: &str, name: &str| name.strip_prefix(label).is_some_and(|at| at.starts_with(" ["));
    for meets in [|label: &str, name: &str| label == name, anywhere] {
        expected.retain(|label| {
            let met_by = made.iter().position(|name| meets(label, name));
            met_by.map(|at| made.remove(at)).is_none()
        });
    }
    (expected, made)
}
