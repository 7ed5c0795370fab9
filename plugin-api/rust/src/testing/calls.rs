//! The host's functions in a native build.

use std::cell::RefCell;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::rc::{Rc, Weak};

pub use super::outside::fault;
use super::state::State;
use crate::bindings::app::{Evidence, Offer, Probe};
use crate::host_json::from_host;
use crate::model::{Reply, Request, Tool, ToolCall};
use crate::tools::Outcome;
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

pub fn embed(role: &str, texts: &[String]) -> Result<Vec<Vec<f32>>, Limit> {
    with(|state| state.encode(role, texts, |encoders, text| encoders.embedding(role, text)))
}

pub fn rerank(role: &str, query: &str, documents: &[String]) -> Result<Vec<f32>, Limit> {
    with(|state| state.encode(role, documents, |encoders, text| encoders.score(role, query, text)))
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

pub fn set_state(world: &str) {
    with(|state| state.world = Some(from_host(world)));
}

pub fn set_ending(reason: &str) {
    with(|state| state.ending = Some(reason.into()));
}

pub fn requests(role: &str) -> Vec<String> {
    with(|state| state.sent.get(role).cloned().unwrap_or_default())
}

pub fn offered_tools() -> Vec<Tool> {
    with(|state| state.outside.tools.clone())
}

pub fn call(call: &ToolCall) -> Result<Outcome, Limit> {
    with(|state| state.reached.map_or_else(|| Ok(state.outside.call(call)), Err))
}

pub fn offered_apps() -> Vec<Offer> {
    with(|state| state.outside.apps.clone())
}

pub fn inspect(app: &str, probe: &Probe) -> Evidence {
    with(|state| {
        let found = state.outside.inspect(app, probe);
        let number = state.add(Record { turn: state.turn, ..Record::new("evidence", &found) });
        Evidence { number, found }
    })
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
