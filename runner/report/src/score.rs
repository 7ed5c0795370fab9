//! One line of `scores.jsonl`.

use std::collections::BTreeMap;

use sealbench_record::{
    Answer, Call, Check, Decision, Episode, Finish, Limit, Outcome, Results, Stage, Usd,
};
use serde::{Deserialize, Serialize};

use crate::digest;
use crate::marks::Marks;

const FINGERPRINT_DIGITS: usize = 32;
const MAX_REASON_BYTES: usize = 2000;
const SCENARIO: &str = "scenario";
const WEIGHTED: &str = "weighted";

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Score {
    pub id: String,
    /// Among pooled runs, counting from 0.
    #[serde(default, skip_serializing_if = "is_default")]
    pub run: u32,
    pub replicate: u32,
    /// In a baseline file: a play of the case again, outside the score.
    #[serde(default, skip_serializing_if = "is_default")]
    pub recheck: bool,
    pub outcome: Outcome,
    /// Why it failed, errored or was abstained on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// `JUDGE` for a verdict, and `JUDGE/NAME` or `scenario/NAME` for a named check.
    pub checks: BTreeMap<String, bool>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub metrics: BTreeMap<String, f64>,
    /// The advisory judges that broke.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub advisory_errors: Vec<String>,
    /// The limit that ended the play.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stopped_by: Option<Limit>,
    /// Why the play ended, in the scenario's word.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ending: Option<String>,
    /// Replies that an output cap cut short.
    #[serde(default)]
    pub cut_off: u64,
    /// Replies that a content filter or a refusal ended.
    #[serde(default, skip_serializing_if = "is_default")]
    pub filtered: u64,
    /// Calls that another run answered.
    #[serde(default, skip_serializing_if = "is_default")]
    pub reused: u64,
    /// How it came out in the run that this one rescores, if that is any different.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub was: Option<Outcome>,
    /// The judges of both runs that now say otherwise, with what they said then and say now.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub turned: BTreeMap<String, (Outcome, Outcome)>,
    /// It came without a result, and no resume can give it one.
    #[serde(default, skip_serializing_if = "is_default")]
    pub stuck: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub label: Option<Box<Marks>>,
    /// The play's answered calls and its own work.
    pub ms: u64,
    /// It was imported without its times.
    #[serde(default, skip_serializing_if = "is_default")]
    pub untimed: bool,
    /// What the play's answered calls took, where that is known.
    #[serde(default, skip_serializing_if = "is_default")]
    pub tokens: Option<u64>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub usd: Option<f64>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub tags: Vec<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub cluster: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub critical: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub held_out: bool,
    /// A hash of the item's fields and target.
    pub item: String,
    /// The identity of its judges.
    pub judges: String,
    #[serde(default)]
    pub digest: String,
}

impl Score {
    /// Its time, unless that was taken on another day or not at all.
    pub fn fresh_ms(&self) -> Option<u64> {
        (self.reused == 0 && !self.untimed).then_some(self.ms)
    }

    pub fn of(episode: &Episode, judges: &str) -> Self {
        let (mut checks, mut metrics) = (BTreeMap::new(), BTreeMap::new());
        for stage in episode.stages().filter(|_| episode.finished) {
            let (owner, verdict) = (owner(stage), stage.verdict());
            let given = verdict.iter().flat_map(|verdict| &verdict.metrics);
            metrics.extend(given.map(|(name, value)| (format!("{owner}/{name}"), *value)));
            // Baselines track checks, and an advisory judge must not make one regress.
            if stage.counting.advisory {
                metrics.extend(
                    passed(stage).map(|passed| (format!("{owner}/passed"), f64::from(passed))),
                );
                continue;
            }
            let mut note = |name, passed| *checks.entry(name).or_insert(true) &= passed;
            for check in stage.checks.iter().chain(verdict.iter().flat_map(|v| &v.checks)) {
                note(format!("{owner}/{}", check.name), check.passed);
            }
            if let Some(passed) = passed(stage) {
                note(owner.into(), passed);
            }
        }
        let combined = weighted(&episode.judges).filter(|_| episode.finished);
        metrics.extend(combined.map(|mean| (WEIGHTED.into(), mean)));
        let count = |is_counted: fn(&Answer) -> bool| {
            let answers = episode.stages().flat_map(|stage| &stage.calls).filter_map(Call::answer);
            answers.filter(|answer| is_counted(answer)).count() as u64
        };
        let item = episode.item.fingerprint().to_hex()[..FINGERPRINT_DIGITS].to_owned();
        let outcome = episode.outcome();
        let answers = || episode.play.calls.iter().filter_map(Call::answer);
        let total = |part: fn(&Answer) -> Option<u64>| {
            answers().try_fold(0u64, |sum, it| Some(sum.saturating_add(part(it)?)))
        };
        let was = episode.was.as_ref().filter(|_| outcome != Outcome::NotRun);
        let turned = was.map(|was| turned(was, episode)).unwrap_or_default();
        let is_open = |stage: &&Stage| !stage.outcome().is_final();
        let mut open = episode.counted().filter(is_open).peekable();
        Self {
            was: was.map(|was| was.outcome).filter(|was| *was != outcome || !turned.is_empty()),
            turned,
            stuck: !outcome.is_final()
                && open.peek().is_some()
                && open.all(|stage| stage.is_adopted),
            label: Marks::of(episode).map(Box::new),
            id: episode.item.id.clone(),
            run: 0,
            recheck: false,
            replicate: episode.replicate,
            untimed: answers().any(|answer| answer.untimed),
            tokens: total(|answer| Some(answer.usage?.total())),
            usd: total(|answer| Some(answer.usd?.0)).map(|usd| Usd(usd).dollars()),
            tags: episode.item.tags.clone(),
            cluster: episode.item.cluster.clone(),
            critical: episode.item.critical,
            held_out: episode.item.held_out,
            judges: judges.into(),
            outcome,
            reason: episode
                .counted()
                .chain(&episode.judges)
                .find_map(|stage| reason(stage, outcome)),
            checks,
            metrics,
            advisory_errors: episode
                .judges
                .iter()
                .filter(|judge| judge.counting.advisory && judge.breakage().is_some())
                .map(|judge| judge.name.clone())
                .collect(),
            stopped_by: episode.play.reached,
            ending: episode.play.why_ended.clone().filter(|_| episode.finished),
            cut_off: count(|answer| answer.finish == Finish::Length),
            filtered: count(|answer| answer.finish == Finish::Filtered),
            reused: count(|answer| answer.reused),
            ms: episode.play.ms,
            digest: digest::of_episode(episode, &item).to_string(),
            item,
        }
    }
}

fn turned(was: &Results, episode: &Episode) -> BTreeMap<String, (Outcome, Outcome)> {
    let turn = |judge: &Stage| {
        let (then, now) = (*was.judges.get(&judge.name)?, judge.outcome());
        (then != now).then(|| (judge.name.clone(), (then, now)))
    };
    episode.judges.iter().filter_map(turn).collect()
}

/// Whether a judge passed the episode, its recorded checks included, if it decided.
fn passed(judge: &Stage) -> Option<bool> {
    let decision = judge.verdict()?.decision;
    let checks_hold = judge.checks.iter().all(|check| check.passed);
    matches!(decision, Decision::Passed | Decision::Failed)
        .then_some(decision == Decision::Passed && checks_hold)
}

/// The weighted mean of the judges' results, if any has a weight and all that weigh have a result.
fn weighted(judges: &[Stage]) -> Option<f64> {
    judges.iter().find_map(|judge| judge.counting.weight)?;
    let weight =
        |judge: &Stage| judge.counting.weight.unwrap_or(f64::from(!judge.counting.advisory));
    let total: f64 = judges.iter().map(weight).sum();
    let share = |judge: &Stage| {
        let measured = judge.verdict().filter(|verdict| verdict.decision == Decision::Measured);
        let score = || measured?.metrics.get("score").copied();
        Some(passed(judge).map(f64::from).or_else(score)? * weight(judge))
    };
    let sum: Option<f64> = judges.iter().filter(|judge| weight(judge) > 0.0).map(share).sum();
    sum.map(|sum| sum / total).filter(|mean| mean.is_finite())
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

fn owner(stage: &Stage) -> &str {
    if stage.name.is_empty() { SCENARIO } else { &stage.name }
}

/// This stage's part in the outcome, if it has one.
fn reason(stage: &Stage, outcome: Outcome) -> Option<String> {
    let owner = owner(stage);
    let decided = |decision| {
        stage.verdict().filter(|v| v.decision == decision).map(|v| (owner.into(), &v.reason))
    };
    let (who, why): (String, _) = match outcome {
        Outcome::Failed => match stage.checks.iter().find(|check| !check.passed) {
            Some(Check { name, reason, .. }) => (format!("{owner}/{name}"), reason),
            None => decided(Decision::Failed)?,
        },
        Outcome::Errored => (owner.into(), &stage.breakage()?.message),
        Outcome::Abstained => decided(Decision::Abstained)?,
        _ => return None,
    };
    let why = &why[..why.floor_char_boundary(MAX_REASON_BYTES)];
    Some(if why.is_empty() { who } else { format!("{who}: {why}") })
}
