//! One episode's hold on a worker.

use std::sync::Arc;
use std::time::{Duration, Instant};

use sealbench_record::{Fault, FaultKind, ToolCall};
use serde_json::{Map, Value, json};
use tokio::sync::OwnedSemaphorePermit;

use super::Program;
use super::worker::Worker;
use crate::process::{keep_end, with_last_words};
use crate::turn::{into_text, mask, new_conversation_id};
use crate::{Said, Turn, fault};

type Reply = Map<String, Value>;

/// Dropping it gives the worker back.
pub struct Lease {
    program: Arc<Program>,
    /// A call takes it out while it lasts, so that dropping the call kills it.
    worker: Option<Worker>,
    conversation: String,
    printed: String,
    _slot: OwnedSemaphorePermit,
}

impl Lease {
    pub(super) fn new(program: Arc<Program>, slot: OwnedSemaphorePermit) -> Self {
        let conversation = new_conversation_id();
        Self { program, worker: None, conversation, printed: String::new(), _slot: slot }
    }

    pub async fn say(&mut self, turn: &Turn<'_>, deadline: Duration) -> Result<Said, Fault> {
        let passed = turn.item.iter().filter(|(name, _)| self.program.item_fields.contains(name));
        let request = json!({
            "type": "answer",
            "message": turn.last_text(),
            "messages": turn.history(),
            "conversation": self.conversation,
            "item": Map::from_iter(passed.map(|(name, value)| (name.clone(), value.clone()))),
            "tools": turn.tools,
        });
        let (mut fields, took) = self.call(&request, &["text", "tool_calls"], deadline).await?;
        let had_secret = fields
            .values_mut()
            .map(|value| mask(value, &self.program.secrets))
            .filter(|had| *had)
            .count()
            > 0;
        let text = into_text(fields.shift_remove("text").unwrap_or_default());
        let calls = fields.shift_remove("tool_calls").unwrap_or_default();
        let tool_calls = tool_calls(calls, turn.messages.len()).ok_or_else(|| {
            fault::malformed("`tool_calls` must be a list of objects with `name` and `arguments`")
        })?;
        Ok(Said { text, tool_calls, fields, had_secret, took })
    }

    /// Returns the verdict as the program gave it, and how long that took.
    pub async fn judge(
        &mut self,
        facts: Value,
        deadline: Duration,
    ) -> Result<(Value, Duration), Fault> {
        let request = json!({ "type": "judge", "episode": facts });
        let (mut reply, took) = self.call(&request, &["verdict"], deadline).await?;
        mask(&mut reply["verdict"], &self.program.secrets);
        Ok((reply["verdict"].take(), took))
    }

    /// The end of what the worker has printed in calls since this was last asked.
    pub fn take_printed(&mut self) -> String {
        std::mem::take(&mut self.printed)
    }

    pub(super) async fn warm(&mut self) -> Result<(), Fault> {
        self.worker = Some(self.take_worker(self.program.timeout).await?);
        Ok(())
    }

    /// A proper reply has one of the `expected` keys.
    async fn call(
        &mut self,
        request: &Value,
        expected: &[&str],
        deadline: Duration,
    ) -> Result<(Reply, Duration), Fault> {
        let limit = deadline.min(self.program.timeout);
        let mut worker = self.take_worker(limit).await?;
        let sent = Instant::now();
        let reply = fault::within(limit, worker.exchange(request)).await;
        let took = sent.elapsed();
        let secrets = &self.program.secrets;
        let printed = worker.process.take_printed(secrets);
        keep_end(&mut self.printed, &printed);
        let fault = match reply {
            Ok(reply) if let Some(error) = error_in(&reply, expected) => {
                self.worker = Some(worker);
                error
            }
            Ok(reply) if expected.iter().any(|key| reply.contains_key(*key)) => {
                self.worker = Some(worker);
                return Ok((reply, took));
            }
            Ok(reply) => {
                fault::malformed(format!("the reply has no `{}`: {}", expected[0], json!(reply)))
            }
            Err(fault) => with_last_words(fault, &printed),
        };
        Err(fault::presentable(fault, secrets))
    }

    async fn take_worker(&mut self, limit: Duration) -> Result<Worker, Fault> {
        // Within an episode it stays the same one, which may hold the conversation's state.
        if let Some(worker) = self.worker.take() {
            return Ok(worker);
        }
        while let Some(mut worker) = self.next_idle() {
            if worker.is_ready() {
                return Ok(worker);
            }
        }
        let mut worker = Worker::start(&self.program.launch)?;
        let greeting = fault::within(limit, worker.exchange(&json!({ "type": "start" }))).await;
        let printed = worker.process.take_printed(&self.program.secrets);
        let Some(why) = greeting.map_or_else(Some, |reply| error_in(&reply, &[])) else {
            return Ok(worker);
        };
        let message = format!("`{}` did not start: {}", self.program.shown, why.message);
        let fault = with_last_words(fault::new(FaultKind::Unreachable, message), &printed);
        Err(fault::presentable(fault, &self.program.secrets))
    }

    fn next_idle(&self) -> Option<Worker> {
        self.program.idle().pop()
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.program.idle().extend(self.worker.take());
    }
}

/// Beside an answer, `error` is just one more field.
fn error_in(reply: &Reply, answers: &[&str]) -> Option<Fault> {
    let given = |key: &str| reply.get(key).filter(|value| !value.is_null());
    let error = given("error").filter(|_| answers.iter().all(|key| given(key).is_none()))?;
    Some(fault::broke(into_text(error.clone())))
}

/// `place` is that of the reply in its conversation, which keeps the ids apart.
fn tool_calls(calls: Value, place: usize) -> Option<Vec<ToolCall>> {
    let call = |(index, call): (usize, &Value)| {
        let arguments = call.get("arguments").filter(|arguments| !arguments.is_null());
        Some(ToolCall {
            id: format!("call_{place}_{index}"),
            name: call["name"].as_str()?.into(),
            arguments: arguments.cloned().map_or("{}".into(), into_text),
        })
    };
    match calls {
        Value::Null => Some(Vec::new()),
        calls => calls.as_array()?.iter().enumerate().map(call).collect(),
    }
}
