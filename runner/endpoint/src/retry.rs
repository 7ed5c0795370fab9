//! The one retry policy. The libraries' own are switched off.

use std::time::Duration;

use sealbench_record::{Delivery, FaultKind};

use crate::Failure;

const FIRST_WAIT: Duration = Duration::from_millis(100);
const LONGEST_WAIT: Duration = Duration::from_secs(30);
/// Each one takes the whole deadline, and is charged in full.
const MOST_TIMEOUTS: u32 = 3;

#[derive(Debug, PartialEq)]
pub enum Next {
    Wait(Duration),
    /// This request cannot succeed.
    Futile,
    /// No request to this model can.
    Hopeless,
    OutOfRetries,
    /// The wait that is due would pass `retry_for`.
    OutOfPatience,
}

/// The retries of one call.
pub struct Retries {
    left: u32,
    timeouts: u32,
    patience: Duration,
    backoff: Duration,
}

impl Retries {
    pub fn new(delivery: &Delivery) -> Self {
        let patience = Duration::from_millis(delivery.retry_for_ms);
        Self { left: delivery.retries, timeouts: 0, patience, backoff: FIRST_WAIT }
    }

    pub fn after(&mut self, failure: &Failure) -> Next {
        use FaultKind::*;
        self.timeouts += u32::from(failure.fault.kind == Timeout);
        match (failure.fault.kind, failure.should_retry) {
            (NoCredit | Denied, _) => Next::Hopeless,
            (_, Some(false))
            | (Rejected | UnknownModel | Overflow | CapTooSmall | Filtered, None) => Next::Futile,
            // A rate limit costs nothing and passes, so only the deadline ends its retries.
            (RateLimited, _) => self.wait(failure),
            _ if self.left == 0 || self.timeouts == MOST_TIMEOUTS => Next::OutOfRetries,
            _ => {
                self.left -= 1;
                self.wait(failure)
            }
        }
    }

    /// One more wait, whatever the count of retries.
    pub fn wait(&mut self, failure: &Failure) -> Next {
        let backoff = self.backoff.mul_f64(rand::random_range(0.75..1.25));
        self.backoff = LONGEST_WAIT.min(self.backoff * 2);
        let wait = backoff.max(failure.retry_after.unwrap_or_default());
        let Some(patience) = self.patience.checked_sub(wait) else { return Next::OutOfPatience };
        self.patience = patience;
        Next::Wait(wait)
    }
}
