//! Plugins in JavaScript and Python.
//!
//! Their SDKs only pass JSON along. Here it is checked and turned into the types of the WIT, so
//! that from there on a script is like any component.

mod asks;
mod facts;
mod interpreter;
mod results;

use sealbench_package::Language;
use sealbench_record::{Cause, Verdict};
use serde_json::{Value, json};
use wasmtime::{Result, Store};

use crate::bindings::runtime::{Runtime, RuntimePre};
use crate::bindings::{Episode, types};
use crate::instance::State;
use crate::plugin::Sampled;
use crate::{Halt, convert};
pub use interpreter::Interpreter;
use results::{Answer, Checked};

pub struct Scripted {
    /// Its instances start with the script loaded.
    linked: RuntimePre<State>,
    pub language: Language,
    functions: Vec<String>,
}

impl Scripted {
    pub fn has(&self, function: &str) -> bool {
        self.functions.iter().any(|name| name == function)
    }

    pub fn checks(&self) -> bool {
        ["checkSettings", "checkItem", "check_settings", "check_item"]
            .iter()
            .any(|name| self.has(name))
    }

    pub async fn check(
        &self,
        mut store: Store<State>,
        settings: &str,
        items: &[types::Item],
    ) -> Result<Vec<types::Finding>> {
        let items = Value::from_iter(items.iter().map(facts::item));
        let request = json!({ "check": { "settings": facts::parse(settings), "items": items } });
        let answer = self.ask(&mut store, &request).await?;
        Ok(answer.read::<Checked>(&store.data().files, "what its check returned")?.findings()?)
    }

    pub async fn play(
        &self,
        mut store: Store<State>,
        settings: &str,
        item: &types::Item,
    ) -> Result<Option<String>> {
        let request =
            json!({ "play": facts::played(item, settings, store.data().seed, self.language) });
        Ok(match self.ask(&mut store, &request).await? {
            Answer::Limit(_) => None,
            answer => answer.read(&store.data().files, "its output")?,
        })
    }

    pub async fn judge(
        &self,
        mut store: Store<State>,
        settings: &str,
        episode: &Episode,
    ) -> Result<types::Verdict> {
        let request =
            json!({ "judge": facts::judged(episode, settings, store.data().seed, self.language) });
        let answer = self.ask(&mut store, &request).await?;
        Ok(results::verdict(answer.read(&store.data().files, "its verdict")?)?)
    }

    pub async fn aggregate(
        &self,
        mut store: Store<State>,
        settings: &str,
        rows: &[String],
        samples: &[Vec<u32>],
    ) -> Result<Vec<Sampled>> {
        // Written out, since the rows are many and already JSON.
        let (rows, samples) = (rows.join(","), serde_json::to_string(samples)?);
        let request = format!(
            r#"{{"aggregate":{{"settings":{settings},"rows":[{rows}],"samples":{samples}}}}}"#
        );
        let answer = self.ask(&mut store, &request).await?;
        let files = &store.data().files;
        let answers: Vec<Answer> = answer.read(files, "what `aggregate` returned")?;
        let sampled = |answer: Answer| {
            answer.read(files, "what `aggregate` returned").and_then(results::aggregates)
        };
        Ok(answers
            .into_iter()
            .map(|answer| sampled(answer).map_err(|halt| halt.to_string()))
            .collect())
    }

    async fn ask(
        &self,
        store: &mut Store<State>,
        request: &(impl ToString + Sync),
    ) -> Result<Answer> {
        let runtime = self.linked.instantiate_async(&mut *store).await?;
        send(store, &runtime, request).await
    }
}

async fn send(
    store: &mut Store<State>,
    runtime: &Runtime,
    request: &(impl ToString + Sync),
) -> Result<Answer> {
    let answer = runtime.call_call(store, &request.to_string()).await?.map_err(broke)?;
    Ok(serde_json::from_str(&answer)
        .map_err(|error| broke(format!("it returned what cannot be read: {error}")))?)
}

/// What a judge outside the sandbox is told: the same as one in Python.
pub fn facts_for_program(episode: &sealbench_record::Episode, settings: &str) -> Value {
    let mut facts = facts::judged(&convert::episode(episode), settings, [0; 32], Language::Python);
    facts.as_object_mut().map(|facts| facts.shift_remove("seed"));
    let mut records = facts["transcript"].as_array().into_iter().flatten();
    let last = records.rfind(|it| it["speaker"] == "assistant" && it["model"] == "subject");
    facts["last_reply"] = last.cloned().into();
    facts
}

/// Reads what such a judge returned, of a play that has this many records.
pub fn verdict_of_program(value: Value, records: usize) -> std::result::Result<Verdict, Halt> {
    convert::verdict(results::verdict(value)?, records)
}

fn broke(message: impl Into<String>) -> Halt {
    Halt::broke(Cause::Plugin, message)
}

/// Names the key that is wrong, which serde alone does not.
fn read<T: serde::de::DeserializeOwned>(value: Value) -> std::result::Result<T, String> {
    serde_path_to_error::deserialize(value).map_err(|error| match error.path().iter().len() {
        0 => error.into_inner().to_string(),
        _ => format!("`{}`: {}", error.path(), error.inner()),
    })
}
