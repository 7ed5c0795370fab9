//! The arithmetic and the waiting of the run's caps, over any lock so that loom can check them.

use std::array;
use std::future::poll_fn;
use std::task::{Poll, Waker};

/// Tokens and picodollars.
pub type Pair = [u64; 2];

#[derive(Default, Clone)]
pub struct Books {
    /// What the caps had left when this process began.
    room: Pair,
    spent: Pair,
    held: Pair,
    /// Episodes that have made a call and are not finished, and those that are.
    started: u64,
    finished: u64,
    /// Set once a call could not fit.
    closed: Option<CapReached>,
    waiting: Vec<Waker>,
}

#[derive(Debug, Clone, Copy)]
pub struct CapReached {
    /// An index into a [`Pair`].
    pub cap: usize,
    pub left: u64,
    pub needed: u64,
}

pub trait Lock {
    fn new(books: Books) -> Self;
    fn with<T>(&self, change: impl FnOnce(&mut Books) -> T) -> T;
}

pub struct Ledger<L>(L);

impl<L: Lock> Ledger<L> {
    pub fn new(room: Pair) -> Self {
        Self(L::new(Books { room, ..Books::default() }))
    }

    /// Waits until the amount can be held. `is_new`: this is its episode's first.
    pub async fn hold(&self, amount: Pair, is_new: bool) -> Result<(), CapReached> {
        poll_fn(|context| self.0.with(|books| books.try_hold(amount, is_new, context.waker())))
            .await
    }

    pub fn settle(&self, held: Pair, charge: Pair) {
        self.change(|books| {
            books.held = array::from_fn(|cap| books.held[cap] - held[cap]);
            books.spent = array::from_fn(|cap| books.spent[cap].saturating_add(charge[cap]));
        });
    }

    pub fn finish_episode(&self) {
        self.change(|books| {
            (books.started, books.finished) = (books.started - 1, books.finished + 1)
        });
    }

    fn change(&self, change: impl FnOnce(&mut Books)) {
        let waiting = self.0.with(|books| {
            change(books);
            std::mem::take(&mut books.waiting)
        });
        waiting.into_iter().for_each(Waker::wake);
    }
}

impl Books {
    fn try_hold(
        &mut self,
        amount: Pair,
        is_new: bool,
        waker: &Waker,
    ) -> Poll<Result<(), CapReached>> {
        let left: Pair = array::from_fn(|cap| self.room[cap].saturating_sub(self.spent[cap]));
        let too_small = (0..left.len()).find(|&cap| amount[cap] > left[cap]);
        let reached = too_small.map(|cap| CapReached { cap, left: left[cap], needed: amount[cap] });
        if let Some(reached) = reached.or(self.closed.filter(|_| is_new)) {
            self.closed = Some(reached);
            return Poll::Ready(Err(reached));
        }
        // A new episode leaves room for the started ones to finish and be judged. Otherwise the
        // cap would be spent on many beginnings and no results.
        let fits = (0..left.len()).all(|cap| {
            let typical = amount[cap].max(self.spent[cap] / (self.finished + self.started).max(1));
            let kept_free = if is_new { typical.saturating_mul(self.started) } else { 0 };
            self.held[cap].saturating_add(kept_free) <= left[cap] - amount[cap]
        });
        if !fits {
            self.waiting.push(waker.clone());
            return Poll::Pending;
        }
        self.held = array::from_fn(|cap| self.held[cap] + amount[cap]);
        self.started += u64::from(is_new);
        Poll::Ready(Ok(()))
    }
}

#[cfg(test)]
mod tests {
    use loom::future::block_on;
    use loom::sync::{Arc, Mutex};

    use super::*;

    /// If `LETS_GO`, it does so between reading the books and writing them, as a careless one would.
    struct LoomLock<const LETS_GO: bool>(Mutex<Books>);

    impl<const LETS_GO: bool> Lock for LoomLock<LETS_GO> {
        fn new(books: Books) -> Self {
            Self(Mutex::new(books))
        }

        fn with<T>(&self, change: impl FnOnce(&mut Books) -> T) -> T {
            if !LETS_GO {
                return change(&mut self.0.lock().unwrap());
            }
            let mut copy = self.0.lock().unwrap().clone();
            let result = change(&mut copy);
            *self.0.lock().unwrap() = copy;
            result
        }
    }

    /// Plays episodes of (held, charged) calls on a thread each, in every interleaving, and returns
    /// the lowest and highest bill. Loom itself fails if one waits for ever.
    fn bills<L: Lock + 'static>(
        cap: u64,
        episodes: &'static [&[(u64, Option<u64>)]],
    ) -> (u64, u64) {
        let bills = std::sync::Arc::new(std::sync::Mutex::new((u64::MAX, 0)));
        let seen = bills.clone();
        let mut model = loom::model::Builder::new();
        // Two threads are checked exhaustively. Three would take hours.
        model.preemption_bound = (episodes.len() > 2).then_some(2);
        model.check(move || {
            let ledger = Arc::new(Ledger::<L>::new([u64::MAX, cap]));
            let threads = Vec::from_iter(episodes.iter().map(|calls| {
                let ledger = ledger.clone();
                loom::thread::spawn(move || play(&ledger, calls))
            }));
            let bill: u64 = threads.into_iter().map(|thread| thread.join().unwrap()).sum();
            let mut seen = seen.lock().unwrap();
            *seen = (seen.0.min(bill), seen.1.max(bill));
        });
        *bills.lock().unwrap()
    }

    /// A call with no charge is still in flight at the end, and billed in full.
    fn play<L: Lock>(ledger: &Ledger<L>, calls: &[(u64, Option<u64>)]) -> u64 {
        let mut bill = 0;
        for &(held, charge) in calls {
            let mut hold = std::pin::pin!(ledger.hold([1, held], bill == 0));
            let Some(charge) = charge else {
                let asked = hold.as_mut().poll(&mut std::task::Context::from_waker(Waker::noop()));
                return if matches!(asked, Poll::Ready(Ok(()))) { held } else { 0 };
            };
            if block_on(hold).is_err() {
                break;
            }
            bill += charge;
            ledger.settle([1, held], [1, charge]);
        }
        if bill > 0 {
            ledger.finish_episode();
        }
        bill
    }

    const RIVALS: &[&[(u64, Option<u64>)]] = &[&[(6, None)], &[(6, None)]];

    #[test]
    fn in_no_interleaving_is_the_cap_passed_or_a_call_left_waiting() {
        assert_eq!(bills::<LoomLock<false>>(10, RIVALS), (6, 6));
        assert_eq!(
            bills::<LoomLock<false>>(
                12,
                &[&[(3, Some(3)), (6, Some(2))], &[(3, Some(1)), (6, Some(2))]]
            ),
            (8, 8)
        );
        assert_eq!(
            bills::<LoomLock<false>>(10, &[&[(4, Some(4))], &[(4, Some(4))], &[(4, Some(4))]]),
            (8, 8)
        );
    }

    #[test]
    fn a_lock_that_lets_go_between_check_and_hold_is_caught() {
        assert_eq!(bills::<LoomLock<true>>(10, RIVALS), (6, 12));
    }
}
