//! `report.json`.

use std::collections::BTreeMap;

use sealbench_record::{Import, Limit, Outcome, Status, Stop, StopReason};
use sealbench_stats::Estimate;
use serde::{Deserialize, Serialize};

use crate::{
    Aggregate, AggregateError, Agreement, Comparison, GateResult, Listed, Pooled, RoleUsage, Score,
    UsageTotals, Verdict,
};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Report {
    pub format: u32,
    pub name: String,
    pub label: Option<String>,
    pub status: Status,
    pub exit_code: u8,
    pub hand_written: bool,
    /// Set if the plays were recorded by another program.
    pub imported: Option<Import>,
    pub rescored: Option<Rescored>,
    /// The judges whose verdicts were given elsewhere, and only copied here.
    pub copied: Vec<String>,
    pub counts: Counts,
    pub score: Interval,
    /// Figures over replicates and by tag, and what a play takes.
    pub pooled: Pooled,
    /// Those that need no baseline.
    pub gates: Vec<GateResult>,
    /// Further plays of cases that got worse. They are in no other figure but `usage`.
    pub rechecks: Vec<Score>,
    /// The lowest and highest score that the run could have had, where episodes are unscored.
    pub score_range: Option<(f64, f64)>,
    /// The mean of each metric.
    pub metrics: BTreeMap<String, f64>,
    /// How the judges did against the items' labels, if they have any.
    pub agreement: Option<Agreement>,
    /// By `JUDGE/NAME`.
    pub aggregates: BTreeMap<String, Aggregate>,
    /// Why a judge that has aggregates gave none.
    pub aggregate_errors: BTreeMap<String, AggregateError>,
    /// On how many episodes each advisory judge broke.
    pub advisory_errors: BTreeMap<String, u64>,
    pub usage: UsageTotals,
    /// The same for each role.
    pub models: BTreeMap<String, RoleUsage>,
    /// Calls that a limit or a grant did not let through.
    pub refused_calls: u64,
    /// Calls that another run answered. They are not in `usage`.
    pub reused_calls: u64,
    /// How often the run was resumed.
    pub resumes: u64,
    /// Episodes that came from elsewhere without a result, which no resume can give them.
    pub stuck: u64,
    /// Replies that an output cap cut short.
    pub cut_off: u64,
    /// Replies that a content filter or a refusal ended.
    pub filtered: u64,
    /// How many plays each episode limit ended.
    pub stopped_by: BTreeMap<Limit, u64>,
    /// How many plays ended for each reason that a scenario gave.
    pub endings: BTreeMap<String, u64>,
    /// The roles and judges that are apps or programs. What they spend is neither seen nor capped.
    pub uncapped: Vec<String>,
    /// Why the run ended early.
    pub stop: Option<Stop>,
    /// The first few episodes that failed, errored or were abstained on.
    pub first_troubles: Vec<Trouble>,
    pub elapsed_ms: u64,
    pub digest: String,
    pub baseline: Option<Comparison>,
}

/// What the process ends with. Outside programs rely on these numbers.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Done = 0,
    Failed = 1,
    BadInput = 2,
    NoAnswer = 3,
    Interrupted = 130,
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Counts {
    pub planned: u64,
    pub passed: u64,
    pub failed: u64,
    pub abstained: u64,
    pub errored: u64,
    pub not_run: u64,
    pub measured: u64,
    /// Held-out episodes that have a result, which is in no other count.
    pub held_out: u64,
    /// Left out of the plan at a plugin's word.
    pub skipped: u64,
}

/// All null where nothing was scored.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Interval {
    pub mean: Option<f64>,
    pub low: Option<f64>,
    pub high: Option<f64>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Trouble {
    pub id: String,
    pub outcome: Outcome,
    pub reason: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Rescored {
    /// Of the run that the plays are from.
    pub seal: String,
    pub changed: Listed<Turn>,
}

/// An episode whose outcome, or some judge's verdict, is not what it was.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Turn {
    pub id: String,
    pub was: Outcome,
    pub now: Outcome,
    pub judges: BTreeMap<String, (Outcome, Outcome)>,
}

impl Report {
    pub fn exit(&self) -> Exit {
        if self.stop.as_ref().is_some_and(|stop| stop.reason == StopReason::Interrupted) {
            return Exit::Interrupted;
        }
        let exit = match &self.baseline {
            _ if self.status != Status::Complete => Exit::NoAnswer,
            Some(comparison) => comparison.exit(),
            None if self.hand_written && self.counts.failed > 0 => Exit::Failed,
            None => self.counts.exit_without_failure(self.hand_written),
        };
        let lacks_aggregate = self.aggregate_errors.values().any(|error| !error.advisory);
        let exit = if lacks_aggregate { exit.and(Exit::NoAnswer) } else { exit };
        if self.status == Status::Complete { exit.and(GateResult::exit(&self.gates)) } else { exit }
    }

    /// Whether `resume` would do anything.
    pub fn has_work_left(&self) -> bool {
        self.counts.not_run.saturating_add(self.counts.errored) > self.stuck
            || self.rechecks.iter().any(|score| !score.outcome.is_final())
    }
}

impl Comparison {
    pub fn exit(&self) -> Exit {
        let exit = match self.verdict {
            Verdict::Regressed => Exit::Failed,
            Verdict::Invalid => Exit::NoAnswer,
            _ => self.candidate.counts.exit_without_failure(self.hand_written),
        };
        if self.candidate.flaw.is_none() {
            exit.and(GateResult::exit(&self.candidate.gates))
        } else {
            exit
        }
    }
}

impl Exit {
    /// Of two results, the one that must not be missed: a failure is an answer, whatever else is open.
    pub fn and(self, other: Self) -> Self {
        let order = [Self::Interrupted, Self::BadInput, Self::Failed, Self::NoAnswer];
        order.into_iter().find(|exit| [self, other].contains(exit)).unwrap_or(Self::Done)
    }
}

impl From<Option<Estimate>> for Interval {
    fn from(estimate: Option<Estimate>) -> Self {
        estimate.map_or_else(Self::default, |it| Self {
            mean: Some(it.value),
            low: Some(it.low),
            high: Some(it.high),
        })
    }
}

impl Counts {
    pub(crate) fn add_score(&mut self, score: &Score) {
        match score.held_out && score.outcome.is_final() {
            true => self.held_out += 1,
            false => self.add(score.outcome),
        }
    }

    pub(crate) fn add(&mut self, outcome: Outcome) {
        *match outcome {
            Outcome::NotRun => &mut self.not_run,
            Outcome::Failed => &mut self.failed,
            Outcome::Errored => &mut self.errored,
            Outcome::Abstained => &mut self.abstained,
            Outcome::Passed => &mut self.passed,
            Outcome::Measured => &mut self.measured,
        } += 1;
    }

    pub fn scored(&self) -> u64 {
        self.passed.saturating_add(self.failed)
    }

    /// Episodes that should have had a result and have none.
    pub fn unscored(&self) -> u64 {
        self.errored.saturating_add(self.abstained).saturating_add(self.not_run)
    }

    /// Those, and the ones that were only measured while others were scored.
    pub fn outside_score(&self) -> u64 {
        self.unscored().saturating_add(if self.scored() > 0 { self.measured } else { 0 })
    }

    /// A hand-written case is a test, and one without a result has not passed.
    fn exit_without_failure(&self, hand_written: bool) -> Exit {
        if hand_written && self.unscored() > 0 { Exit::NoAnswer } else { Exit::Done }
    }

    pub fn ended(&self) -> u64 {
        self.scored() + self.unscored() + self.measured + self.held_out
    }

    pub(crate) fn status(&self) -> Status {
        if self.not_run > 0 {
            Status::Incomplete
        } else if self.errored * 4 > self.planned
            || self.scored() + self.measured + self.held_out == 0
        {
            Status::Invalid
        } else {
            Status::Complete
        }
    }

    pub(crate) fn score_range(&self) -> Option<(f64, f64)> {
        let open = self.outside_score();
        let share = |passed: u64| passed as f64 / (self.scored() + open) as f64;
        (open > 0).then(|| (share(self.passed), share(self.passed + open)))
    }
}
