//! The one retry policy. The libraries' own are switched off.

use std::time::Duration;

use sealbench_record::{FaultKind, Model};

use crate::Failure;

const FIRST_WAIT: Duration = Duration::from_millis(250);
const LONGEST_WAIT: Duration = Duration::from_secs(30);

#[derive(Debug, PartialEq)]
pub enum Next {
    Wait(Duration),
    GiveUp,
    /// Gave up on a fault that has nothing to do with this request.
    Outage,
    /// No call to this model can succeed.
    Hopeless,
}

/// The retries of one call.
pub struct Retries {
    left: u32,
    patience: Duration,
    backoff: Duration,
}

impl Retries {
    pub fn new(model: &Model) -> Self {
        let patience = Duration::from_millis(model.retry_for_ms);
        Self { left: model.retries, patience, backoff: FIRST_WAIT }
    }

    pub fn after(&mut self, failure: &Failure) -> Next {
        let end = match failure.fault.kind {
            FaultKind::NoCredit | FaultKind::Denied => return Next::Hopeless,
            FaultKind::Rejected => return Next::GiveUp,
            FaultKind::RateLimited | FaultKind::Unreachable => Next::Outage,
            _ => Next::GiveUp,
        };
        // A rate limit costs nothing and passes, so only the deadline ends its retries.
        if failure.fault.kind != FaultKind::RateLimited {
            let Some(left) = self.left.checked_sub(1) else { return end };
            self.left = left;
        }
        let backoff = self.backoff.mul_f64(rand::random_range(0.75..1.25));
        self.backoff = LONGEST_WAIT.min(self.backoff * 2);
        let wait = backoff.max(failure.retry_after.unwrap_or_default());
        let Some(patience) = self.patience.checked_sub(wait) else { return end };
        self.patience = patience;
        Next::Wait(wait)
    }
}
