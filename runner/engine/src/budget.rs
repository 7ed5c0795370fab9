//! The run's token cap: what is spent and what is held never pass it together.

use std::sync::{Mutex, MutexGuard, PoisonError};

use tokio::sync::Notify;

pub struct Budget {
    cap: u64,
    ledger: Mutex<Ledger>,
    changed: Notify,
    /// New episodes wait in line, so that a change wakes one of them and not thousands.
    entrance: tokio::sync::Mutex<()>,
}

#[derive(Default)]
struct Ledger {
    spent: u64,
    held: u64,
    /// Episodes that have made a call and are not finished, and those that are.
    started: u64,
    finished: u64,
    /// Set once a call could not fit.
    closed: bool,
}

#[derive(Debug)]
pub struct CapReached {
    pub left: u64,
}

/// One episode's place in the budget.
pub struct Account<'a> {
    budget: &'a Budget,
    started: bool,
}

/// Dropped unsettled, it stays charged in full: a provider may bill a reply that never arrived.
pub struct Reservation<'a> {
    budget: &'a Budget,
    held: u64,
    charge: u64,
}

impl Budget {
    pub fn new(cap: u64) -> Self {
        Self { cap, ledger: Mutex::default(), changed: Notify::new(), entrance: Default::default() }
    }

    pub fn account(&self) -> Account<'_> {
        Account { budget: self, started: false }
    }

    fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.ledger.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// `Ok(false)` means that it may fit once others have settled.
    fn try_hold(&self, tokens: u64, is_new: bool) -> Result<bool, CapReached> {
        let mut ledger = self.ledger();
        let left = self.cap.saturating_sub(ledger.spent);
        if tokens > left || (is_new && ledger.closed) {
            ledger.closed = true;
            return Err(CapReached { left });
        }
        // A new episode leaves room for the started ones to finish and be judged. Otherwise the
        // cap would be spent on many beginnings and no results.
        let typical = tokens.max(ledger.spent / ledger.finished.max(1));
        let kept_free = if is_new { typical.saturating_mul(ledger.started) } else { 0 };
        let fits = ledger.held.saturating_add(kept_free) <= left - tokens;
        if fits {
            ledger.held += tokens;
            ledger.started += u64::from(is_new);
        }
        Ok(fits)
    }
}

impl<'a> Account<'a> {
    /// Holds the most that a call could cost, waiting for room while others are in flight.
    pub async fn reserve(&mut self, tokens: u64) -> Result<Reservation<'a>, CapReached> {
        let budget = self.budget;
        let _first_in_line = if self.started { None } else { Some(budget.entrance.lock().await) };
        loop {
            let changed = budget.changed.notified();
            if budget.try_hold(tokens, !self.started)? {
                self.started = true;
                return Ok(Reservation { budget, held: tokens, charge: tokens });
            }
            changed.await;
        }
    }
}

impl Drop for Account<'_> {
    fn drop(&mut self) {
        if self.started {
            let mut ledger = self.budget.ledger();
            ledger.started -= 1;
            ledger.finished += 1;
            self.budget.changed.notify_waiters();
        }
    }
}

impl Reservation<'_> {
    pub fn settle(mut self, charge: u64) {
        self.charge = charge;
    }
}

impl Drop for Reservation<'_> {
    fn drop(&mut self) {
        let mut ledger = self.budget.ledger();
        ledger.held -= self.held;
        ledger.spent = ledger.spent.saturating_add(self.charge);
        self.budget.changed.notify_waiters();
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;
    use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
    use std::time::Duration;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// Plays episodes of (reserved, percent used or unknown, delay) calls, all at once.
    /// Returns the bill and whether any call was refused.
    async fn play(cap: u64, episodes: Vec<Vec<(u64, Option<u64>, u8)>>) -> (u64, bool) {
        let (budget, bill) = (Arc::new(Budget::new(cap)), Arc::new(AtomicU64::new(0)));
        let mut tasks = tokio::task::JoinSet::new();
        for calls in episodes {
            let (budget, bill) = (budget.clone(), bill.clone());
            tasks.spawn(async move {
                let mut account = budget.account();
                for (reserved, percent, delay) in calls {
                    let Ok(reservation) = account.reserve(reserved).await else { return true };
                    let used = reserved * percent.unwrap_or(100) / 100;
                    bill.fetch_add(used, Relaxed);
                    for _ in 0..delay {
                        tokio::task::yield_now().await;
                    }
                    if percent.is_some() {
                        reservation.settle(used);
                    }
                }
                false
            });
        }
        let refused = tokio::time::timeout(Duration::from_secs(30), tasks.join_all()).await;
        (bill.load(Relaxed), refused.expect("nobody waits for ever").contains(&true))
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn the_bill_never_passes_the_cap_and_nothing_that_fits_is_refused(
            cap in 1..3000u64,
            episodes in prop::collection::vec(
                prop::collection::vec((1..100u64, prop::option::of(0..=100u64), 0..5u8), 1..4),
                1..40,
            ),
        ) {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
            let (bill, refused) = runtime.block_on(play(cap, episodes));
            prop_assert!(bill <= cap);
            prop_assert!(!refused || cap - bill < 100);
        }
    }
}
