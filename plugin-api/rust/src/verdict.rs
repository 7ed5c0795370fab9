use crate::bindings::types;
use crate::{Check, Decision, Episode};

/// What a judge says of one episode.
#[derive(Debug, Clone)]
pub struct Verdict(pub(crate) types::Verdict);

impl Verdict {
    /// Passed or failed.
    pub fn check(passed: bool) -> Self {
        Self::new(if passed { Decision::Passed } else { Decision::Failed })
    }

    /// Passed if every check is. The reason is that of the failed checks, or else of them all.
    /// With no check, it only measures.
    pub fn all(checks: impl IntoIterator<Item = Check>) -> Self {
        let checks = Vec::from_iter(checks);
        let passed = checks.iter().all(|check| check.passed);
        let deciding = checks.iter().filter(|check| check.passed == passed);
        let reason = Vec::from_iter(deciding.map(|check| check.reason.as_str())).join("; ");
        let verdict =
            if checks.is_empty() { Self::new(Decision::Measured) } else { Self::check(passed) };
        verdict.because(reason).with_checks(checks)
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

    /// Cites the subject's last reply, if there is one.
    pub fn citing_last_reply(mut self, episode: &Episode) -> Self {
        self.0.cites.extend(episode.last_reply().map(|reply| reply.number));
        self
    }

    pub fn with_metric(mut self, name: impl Into<String>, value: f64) -> Self {
        self.0.metrics.push((name.into(), value));
        self
    }

    /// Adds a detail that baselines track by name. It does not change the decision.
    pub fn with_check(mut self, name: &str, passed: bool, reason: &str) -> Self {
        self.0.checks.push(Check::new(name, passed, reason));
        self
    }

    pub fn with_checks(mut self, checks: impl IntoIterator<Item = Check>) -> Self {
        self.0.checks.extend(checks);
        self
    }

    pub fn with_metrics(self, metrics: impl IntoIterator<Item = (impl Into<String>, f64)>) -> Self {
        metrics.into_iter().fold(self, |verdict, (name, value)| verdict.with_metric(name, value))
    }

    pub fn decision(&self) -> Decision {
        self.0.decision
    }

    pub fn passed(&self) -> bool {
        self.0.decision == Decision::Passed
    }

    pub fn reason(&self) -> &str {
        &self.0.reason
    }

    pub fn checks(&self) -> &[Check] {
        &self.0.checks
    }

    pub fn metrics(&self) -> &[(String, f64)] {
        &self.0.metrics
    }

    pub fn metric(&self, name: &str) -> Option<f64> {
        self.0.metrics.iter().rfind(|(known, _)| known == name).map(|(_, value)| *value)
    }

    pub fn cites(&self) -> &[u32] {
        &self.0.cites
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

impl Check {
    pub fn new(name: impl Into<String>, passed: bool, reason: impl Into<String>) -> Self {
        Self { name: name.into(), passed, reason: reason.into() }
    }
}
