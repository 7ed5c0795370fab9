//! The host's functions in a native build.

use std::cell::RefCell;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::rc::{Rc, Weak};

use super::state::State;
use crate::model::{Reply, Request};
use crate::transcript::Remaining;
use crate::{Check, Limit, Record};

thread_local! {
    /// Weak, so that a dropped host leaves nothing behind for the thread's next test.
    static CURRENT: RefCell<Weak<RefCell<State>>> = RefCell::default();
}

pub(super) fn answer_from(state: &Rc<RefCell<State>>) {
    CURRENT.set(Rc::downgrade(state));
}

fn with<T>(call: impl FnOnce(&mut State) -> T) -> T {
    let state = CURRENT.with_borrow(Weak::upgrade).expect(
        "the plugin called its host, and this thread has none: \
         keep a `sealbench_plugin::testing::Host` in a variable for the length of the test",
    );
    call(&mut state.borrow_mut())
}

pub fn chat(request: &Request) -> Result<Reply, Limit> {
    with(|state| state.chat(request))
}

pub fn add(speaker: &str, text: &str, turn: Option<u32>, perceived_by: &[String]) -> u32 {
    with(|state| {
        let (turn, perceived_by) = (turn.unwrap_or(state.turn), perceived_by.into());
        state.add(Record { turn, perceived_by, ..Record::new(speaker, text) })
    })
}

pub fn record_check(check: &Check) {
    with(|state| state.checks.push(check.clone()));
}

pub fn left() -> Remaining {
    with(|state| state.left())
}

pub fn print(text: &str) {
    with(|state| state.printed.push_str(text));
}

pub fn read(path: &str) -> Option<Vec<u8>> {
    with(|state| state.files.get(path).cloned())
}

/// The same draws in every test.
pub fn get_random_u64() -> u64 {
    with(|state| {
        state.draws += 1;
        BuildHasherDefault::<DefaultHasher>::default().hash_one(state.draws)
    })
}

pub fn paths() -> Vec<String> {
    with(|state| state.files.keys().cloned().collect())
}
