//! Holds a model's requests to the rates that its suite gives, and backs off when it meets 429s.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use sealbench_record::Delivery;
use tokio::sync::Notify;
use tokio::time::{Instant, timeout_at};

const MINUTE: Duration = Duration::from_secs(60);
/// After a 429, this share of the requests in flight may be; each answer wins a little back.
const KEPT_AFTER_LIMIT: f64 = 0.75;
const REGAINED_PER_ANSWER: f64 = 0.1;

pub struct Throttle {
    per_request: Duration,
    tokens_per_minute: Option<u64>,
    state: Mutex<State>,
    changed: Notify,
    line: tokio::sync::Mutex<()>,
}

struct State {
    in_flight: u32,
    most_in_flight: f64,
    /// How often that was lowered. Requests that left before the last time do not lower it again.
    cuts: u64,
    /// Requests are spread evenly, since servers enforce a minute's rate over shorter spans.
    next_by_requests: Instant,
    next_by_tokens: Instant,
}

/// One request in flight.
pub struct Slot<'a> {
    throttle: &'a Throttle,
    cuts: u64,
    tokens: u64,
}

impl Throttle {
    pub fn new(delivery: &Delivery) -> Self {
        let now = Instant::now();
        let state = State {
            in_flight: 0,
            most_in_flight: f64::INFINITY,
            cuts: 0,
            next_by_requests: now,
            next_by_tokens: now,
        };
        Self {
            per_request: delivery
                .requests_per_minute
                .map_or(Duration::ZERO, |rate| MINUTE.div_f64(rate as f64)),
            tokens_per_minute: delivery.tokens_per_minute,
            state: state.into(),
            changed: Notify::new(),
            line: Default::default(),
        }
    }

    /// Waits until a request that is likely to use these tokens may leave.
    pub async fn enter(&self, tokens: u64) -> Slot<'_> {
        let _first_in_line = self.line.lock().await;
        loop {
            let changed = self.changed.notified();
            let due = {
                let (mut state, now) = (self.state(), Instant::now());
                let due = state.next_by_requests.max(state.next_by_tokens);
                if due <= now && f64::from(state.in_flight + 1) <= state.most_in_flight {
                    state.in_flight += 1;
                    (state.next_by_requests, state.next_by_tokens) =
                        (now + self.per_request, now + self.time_for(tokens));
                    return Slot { throttle: self, cuts: state.cuts, tokens };
                }
                Some(due).filter(|due| *due > now)
            };
            match due {
                Some(due) => _ = timeout_at(due, changed).await,
                None => changed.await,
            }
        }
    }

    /// One request above the whole rate waits no more than the minute that it fills.
    fn time_for(&self, tokens: u64) -> Duration {
        self.tokens_per_minute
            .map_or(Duration::ZERO, |rate| MINUTE.mul_f64((tokens as f64 / rate as f64).min(1.0)))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Slot<'_> {
    pub fn answered(self, tokens: Option<u64>) {
        let (throttle, mut state) = (self.throttle, self.throttle.state());
        state.most_in_flight += REGAINED_PER_ANSWER;
        let corrected = state.next_by_tokens + throttle.time_for(tokens.unwrap_or(self.tokens));
        state.next_by_tokens =
            corrected.checked_sub(throttle.time_for(self.tokens)).unwrap_or(corrected);
    }

    pub fn rate_limited(self) {
        let mut state = self.throttle.state();
        if state.cuts == self.cuts {
            state.cuts += 1;
            state.most_in_flight =
                (f64::from(state.in_flight).min(state.most_in_flight) * KEPT_AFTER_LIMIT).max(1.0);
        }
    }
}

impl Drop for Slot<'_> {
    fn drop(&mut self) {
        self.throttle.state().in_flight -= 1;
        self.throttle.changed.notify_waiters();
    }
}
