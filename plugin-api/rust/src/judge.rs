use crate::bindings::types::{self, Check, Decision};
use crate::{Finding, Item, Limit, Record, Result, Settings, model};

/// Decides how a finished play went.
pub trait Judge {
    type Settings: Settings;

    /// The model roles that the suite must grant.
    const MODELS: &[&str] = &[];

    /// An error makes the episode `errored`, never failed.
    fn judge(settings: &Self::Settings, episode: &Episode) -> Result<Verdict>;

    /// Looks at the settings before the run. Templates are not yet rendered.
    fn check_settings(_settings: &Self::Settings) -> Vec<Finding> {
        Vec::new()
    }

    /// Looks at each item before the run.
    fn check_item(_settings: &Self::Settings, _item: &Item) -> Option<Finding> {
        None
    }
}

/// A finished play, with the target and hidden fields of its item.
#[derive(Debug, Clone)]
pub struct Episode {
    pub item: Item,
    pub output: String,
    pub transcript: Vec<Record>,
    /// The limit that ended the play, if one did.
    pub stopped_by: Option<Limit>,
}

impl Episode {
    pub fn last_reply(&self) -> Option<&Record> {
        self.transcript.iter().rfind(|record| {
            record.speaker == "assistant" && record.model.as_deref() == Some(model::SUBJECT)
        })
    }
}

#[derive(Debug, Clone)]
pub struct Verdict(pub(crate) types::Verdict);

impl Verdict {
    /// Passed or failed.
    pub fn check(passed: bool) -> Self {
        Self::new(if passed { Decision::Passed } else { Decision::Failed })
    }

    /// The judge cannot tell.
    pub fn abstain(reason: impl Into<String>) -> Self {
        Self::new(Decision::Abstained).because(reason)
    }

    /// A metric and no verdict.
    pub fn measure(name: impl Into<String>, value: f64) -> Self {
        Self::new(Decision::Measured).with_metric(name, value)
    }

    pub fn because(mut self, reason: impl Into<String>) -> Self {
        self.0.reason = reason.into();
        self
    }

    /// Names a record of the transcript as evidence.
    pub fn citing(mut self, record: u32) -> Self {
        self.0.cites.push(record);
        self
    }

    pub fn with_metric(mut self, name: impl Into<String>, value: f64) -> Self {
        self.0.metrics.push((name.into(), value));
        self
    }

    /// Adds a detail that baselines track by name. It does not change the decision.
    pub fn with_check(mut self, name: &str, passed: bool, reason: &str) -> Self {
        self.0.checks.push(Check { name: name.into(), passed, reason: reason.into() });
        self
    }

    fn new(decision: Decision) -> Self {
        Self(types::Verdict {
            decision,
            reason: String::new(),
            checks: Vec::new(),
            metrics: Vec::new(),
            cites: Vec::new(),
        })
    }
}
