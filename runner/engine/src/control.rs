//! The ways in which a run stops, from gentle to abrupt.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use sealbench_record::{Stop, StopReason};
use tokio_util::sync::CancellationToken;

pub struct Control {
    /// Once set, no episode starts.
    stop: OnceLock<Stop>,
    was_interrupted: AtomicBool,
    /// No call starts. Those in flight are paid for, so they finish.
    pub(crate) no_more_calls: CancellationToken,
    /// Calls in flight and running plugins are dropped.
    pub(crate) abort: CancellationToken,
}

impl Default for Control {
    fn default() -> Self {
        let abort = CancellationToken::new();
        Self {
            stop: OnceLock::new(),
            was_interrupted: false.into(),
            no_more_calls: abort.child_token(),
            abort,
        }
    }
}

impl Control {
    /// The first time, calls in flight may finish. The second time, they may not.
    pub fn interrupt(&self) {
        if self.was_interrupted.swap(true, Ordering::Relaxed) {
            self.abort.cancel();
        }
        self.stop(Stop { reason: StopReason::Interrupted, detail: "it was interrupted".into() });
    }

    /// The first reason given is the one on record.
    pub(crate) fn stop(&self, stop: Stop) {
        let reason = stop.reason;
        let _ = self.stop.set(stop);
        match reason {
            StopReason::Tokens | StopReason::Usd => {}
            StopReason::Endpoint | StopReason::Interrupted => self.no_more_calls.cancel(),
            StopReason::Time | StopReason::Unresponsive => self.abort.cancel(),
        }
    }

    pub(crate) fn stopped(&self) -> Option<&Stop> {
        self.stop.get()
    }
}
