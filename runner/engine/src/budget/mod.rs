//! The run's caps on tokens and money: what is spent and what is held never pass them together.

mod ledger;

use std::sync::{Mutex, PoisonError};

use ledger::{Books, CapReached, Ledger, Lock, Pair};
use sealbench_record::{Amount, RunLimits, Stop, StopReason, Usd};

pub struct Budget {
    caps: [Option<u64>; 2],
    ledger: Ledger<Mutex<Books>>,
    /// New episodes wait in line, so that a change wakes one of them and not thousands.
    entrance: tokio::sync::Mutex<()>,
}

/// One episode's place in the budget.
pub struct Account<'a> {
    budget: &'a Budget,
    started: bool,
}

/// Room that is held for one try, until this is dropped.
pub struct Hold<'a> {
    budget: &'a Budget,
    held: Pair,
    charge: Pair,
}

impl Lock for Mutex<Books> {
    fn new(books: Books) -> Self {
        Self::new(books)
    }

    fn with<T>(&self, change: impl FnOnce(&mut Books) -> T) -> T {
        change(&mut self.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

impl Budget {
    /// `None` where nothing is capped.
    pub fn new(limits: RunLimits, spent: Amount) -> Option<Self> {
        let caps = [limits.tokens, limits.usd.map(|usd| usd.0)];
        let spent = count(caps, spent);
        let room = std::array::from_fn(|cap| caps[cap].unwrap_or(0).saturating_sub(spent[cap]));
        (caps != [None; 2]).then(|| Self {
            caps,
            ledger: Ledger::new(room),
            entrance: Default::default(),
        })
    }

    pub fn account(&self) -> Account<'_> {
        Account { budget: self, started: false }
    }
}

/// What is not capped counts as nothing, and what is not known as everything.
fn count(caps: [Option<u64>; 2], amount: Amount) -> Pair {
    let amounts = [amount.tokens, amount.usd.map(|usd| usd.0)];
    std::array::from_fn(|cap| caps[cap].map_or(0, |_| amounts[cap].unwrap_or(u64::MAX)))
}

impl<'a> Account<'a> {
    /// Holds the most that a try could cost, waiting for room while others are in flight.
    pub async fn hold(&mut self, most: Amount) -> Result<Hold<'a>, Stop> {
        let (budget, held) = (self.budget, count(self.budget.caps, most));
        let _first_in_line = if self.started { None } else { Some(budget.entrance.lock().await) };
        budget.ledger.hold(held, !self.started).await.map_err(explain)?;
        self.started = true;
        Ok(Hold { budget, held, charge: Pair::default() })
    }
}

fn explain(CapReached { cap, left, needed }: CapReached) -> Stop {
    let (reason, what, left, needed) = match cap {
        0 => (StopReason::Tokens, "token", left.to_string(), needed.to_string()),
        _ => (StopReason::Usd, "money", Usd(left).to_string(), Usd(needed).to_string()),
    };
    Stop {
        reason,
        detail: format!("its {what} limit has {left} left, and a call could take {needed}"),
    }
}

impl Drop for Account<'_> {
    fn drop(&mut self) {
        if self.started {
            self.budget.ledger.finish_episode();
        }
    }
}

impl Hold<'_> {
    /// Sets what is spent when the hold ends.
    pub fn charge(&mut self, amount: Amount) {
        self.charge = count(self.budget.caps, amount);
    }
}

impl Drop for Hold<'_> {
    fn drop(&mut self) {
        self.budget.ledger.settle(self.held, self.charge);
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
        let (budget, bill) = (
            Arc::new(
                Budget::new(RunLimits { tokens: Some(cap), ..RunLimits::default() }, Amount::ZERO)
                    .unwrap(),
            ),
            Arc::new(AtomicU64::new(0)),
        );
        let mut tasks = tokio::task::JoinSet::new();
        for calls in episodes {
            let (budget, bill) = (budget.clone(), bill.clone());
            tasks.spawn(async move {
                let mut account = budget.account();
                for (reserved, percent, delay) in calls {
                    let tokens = |count| Amount { tokens: Some(count), usd: None };
                    let Ok(mut hold) = account.hold(tokens(reserved)).await else { return true };
                    let used = reserved * percent.unwrap_or(100) / 100;
                    bill.fetch_add(used, Relaxed);
                    for _ in 0..delay {
                        tokio::task::yield_now().await;
                    }
                    hold.charge(tokens(used));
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
