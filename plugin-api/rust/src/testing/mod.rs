//! A fake host, so that a plugin's tests run natively with `cargo test`.
//!
//! ```
//! use sealbench_plugin::model::{self, Message, SUBJECT};
//! use sealbench_plugin::testing::Host;
//! use sealbench_plugin::{Item, NoSettings, Result, Scenario, files, json, transcript};
//!
//! struct Greet;
//!
//! impl Scenario for Greet {
//!     type Settings = NoSettings;
//!
//!     fn play(_: &NoSettings, item: &Item) -> Result<String> {
//!         let system = Message::system(&files::read_text("persona.txt")?);
//!         let question = Message::user(item.text("input").unwrap_or_default());
//!         let reply = model::chat(SUBJECT, [system, question])?;
//!         transcript::check("greets", reply.text.contains("Hello"), "it should say hello");
//!         Ok(reply.text)
//!     }
//! }
//!
//! let host = Host::new().file("persona.txt", "Be kind.").reply(SUBJECT, "Hello, Ada.");
//! let output = host.play::<Greet>(json!({}), &Item::new("ada").with_field("input", "Hi."));
//!
//! assert_eq!(output.unwrap(), "Hello, Ada.");
//! assert_eq!(host.requests()[0].messages[0].text, "Be kind.");
//! assert!(host.checks()[0].passed);
//! ```
//!
//! It renders no templates, so give settings as the plugin would get them. It counts no tokens,
//! money or time, so a limit is reached only where [`Host::limit`] scripts it. Of a tool's schema
//! it enforces only `required`.

mod builders;
pub(crate) mod calls;
mod encoders;
mod outside;
mod state;

use std::cell::RefCell;
use std::rc::Rc;

use state::State;

use crate::app::Offer;
use crate::model::{Reply, Request, Tool};
use crate::transcript::Remaining;
use crate::{
    Check, Episode, Finding, Item, Judge, Limit, Record, Result, Scenario, Settings, Value, Verdict,
};

/// Answers the host calls of this thread for as long as it lives, and keeps what they said.
pub struct Host(Rc<RefCell<State>>);

impl Default for Host {
    fn default() -> Self {
        Self::new()
    }
}

impl Host {
    pub fn new() -> Self {
        let host = Self(Rc::default());
        calls::answer_from(&host.0);
        host
    }

    /// Scripts the role's next reply: a text, or a [`Reply`] such as [`Reply::calling`] makes.
    pub fn reply(self, role: &str, reply: impl Into<Reply>) -> Self {
        self.0.borrow_mut().script(role, Ok(reply.into()));
        self
    }

    /// Scripts the role's embedding of a text, for any number of calls.
    pub fn embedding(self, role: &str, text: &str, vector: impl Into<Vec<f32>>) -> Self {
        self.0.borrow_mut().encoders.embeddings.insert([role, text].map(Into::into), vector.into());
        self
    }

    /// Scripts the score that the role gives a document for a query.
    pub fn score(self, role: &str, query: &str, document: &str, score: f32) -> Self {
        self.0.borrow_mut().encoders.scores.insert([role, query, document].map(Into::into), score);
        self
    }

    /// Has the role's next call reach a limit. Every later call is refused too.
    pub fn limit(self, role: &str, limit: Limit) -> Self {
        self.0.borrow_mut().script(role, Err(limit));
        self
    }

    pub fn file(self, path: &str, content: impl Into<Vec<u8>>) -> Self {
        self.0.borrow_mut().files.insert(path.into(), content.into());
        self
    }

    /// Grants a tool of an MCP server, which always answers with this text or error.
    pub fn server_tool(self, tool: Tool, outcome: Result<&str, &str>) -> Self {
        self.0.borrow_mut().outside.serve(tool, outcome);
        self
    }

    /// Grants an app.
    pub fn app(self, offer: Offer) -> Self {
        self.0.borrow_mut().outside.apps.push(offer);
        self
    }

    /// Scripts what this query, pattern or path finds in an app.
    pub fn stored(self, app: &str, probe: &str, found: Value) -> Self {
        self.0.borrow_mut().outside.stored.insert((app.into(), probe.into()), found);
        self
    }

    /// Sets the limits that the episode starts with. Turns and calls count down as they are used.
    pub fn left(self, left: Remaining) -> Self {
        self.0.borrow_mut().limits = left;
        self
    }

    /// Plays the item, whose target the scenario does not get to see.
    #[track_caller]
    pub fn play<S: Scenario>(&self, settings: Value, item: &Item) -> Result<String> {
        S::play(&self.begin(settings), &Item { target: None, ..item.clone() })
    }

    #[track_caller]
    pub fn judge<J: Judge>(&self, settings: Value, episode: &Episode) -> Result<Verdict> {
        J::judge(&self.begin(settings), episode)
    }

    /// What the scenario finds in these settings and items before a run.
    #[track_caller]
    pub fn check_scenario<S: Scenario>(&self, settings: Value, items: &[Item]) -> Vec<Finding> {
        let items = Vec::from_iter(items.iter().map(|item| Item { target: None, ..item.clone() }));
        findings(&self.begin(settings), &items, S::check_settings, S::check_item)
    }

    /// What the judge finds in these settings and items before a run.
    #[track_caller]
    pub fn check_judge<J: Judge>(&self, settings: Value, items: &[Item]) -> Vec<Finding> {
        findings(&self.begin(settings), items, J::check_settings, J::check_item)
    }

    /// What has been played so far, as a judge would get it.
    pub fn episode(&self, item: Item, output: &str) -> Episode {
        let state = self.0.borrow();
        let mut episode = Episode::new(item, output);
        episode.usage.calls = state.subject_calls;
        Episode {
            transcript: state.records.clone(),
            stopped_by: state.reached,
            state: state.world.clone(),
            ending: state.ending.clone(),
            ..episode
        }
    }

    /// The role and the texts or documents of every call to embed or rerank.
    pub fn batches(&self) -> Vec<(String, Vec<String>)> {
        self.0.borrow().encoders.batches.clone()
    }

    /// Every chat, answered or refused.
    pub fn requests(&self) -> Vec<Request> {
        self.0.borrow().requests.clone()
    }

    /// The transcript: model messages, and what the plugin added.
    pub fn records(&self) -> Vec<Record> {
        self.0.borrow().records.clone()
    }

    pub fn checks(&self) -> Vec<Check> {
        self.0.borrow().checks.clone()
    }

    pub fn ending(&self) -> Option<String> {
        self.0.borrow().ending.clone()
    }

    pub fn printed(&self) -> String {
        self.0.borrow().printed.clone()
    }

    #[track_caller]
    fn begin<S: Settings>(&self, settings: Value) -> S {
        calls::answer_from(&self.0);
        if let Some(key) = unknown_key::<S>(&settings) {
            panic!("the plugin has no setting `{key}`");
        }
        serde_json::from_value(settings).expect("the settings do not fit the plugin")
    }
}

/// The real host refuses these, so a slip in a test must not go unnoticed either.
fn unknown_key<S: Settings>(settings: &Value) -> Option<&String> {
    let schema = crate::settings::schema::<S>();
    let is_open = ["anyOf", "oneOf", "allOf", "additionalProperties"]
        .iter()
        .any(|keyword| schema.get(keyword).is_some_and(|inner| inner != false));
    settings.as_object()?.keys().find(|key| !is_open && schema["properties"].get(key).is_none())
}

/// As in a run, items are looked at only once the settings are right.
fn findings<S>(
    settings: &S,
    items: &[Item],
    check_settings: fn(&S) -> Vec<Finding>,
    check_item: fn(&S, &Item) -> Option<Finding>,
) -> Vec<Finding> {
    let mut findings = check_settings(settings);
    if findings.is_empty() {
        findings.extend(items.iter().filter_map(|item| check_item(settings, item)));
    }
    findings
}
