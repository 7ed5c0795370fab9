//! The host side of the `files`, `model` and `transcript` imports.

use sealbench_record::{CallOptions, Cause, Tool, Usd};

use crate::bindings::{files, model, transcript, types};
use crate::instance::{HostCall, State};
use crate::{Chat, Halt, Note, convert};

impl types::Host for State {}

impl files::Host for State {
    fn read(&mut self, path: String) -> wasmtime::Result<Option<Vec<u8>>> {
        Ok(self.files.read(&path).map(Vec::from))
    }

    fn paths(&mut self) -> wasmtime::Result<Vec<String>> {
        Ok(self.files.paths().into())
    }
}

impl model::Host for State {
    async fn chat(
        &mut self,
        request: model::Request,
    ) -> wasmtime::Result<Result<model::Reply, types::Limit>> {
        let parse = |json: &str| {
            let message = |error| format!("it sent a schema that is not JSON: {error}");
            serde_json::from_str(json).map_err(|error| Halt::broke(Cause::Plugin, message(error)))
        };
        let tool = |model::Tool { name, description, parameters }| {
            parse(&parameters).map(|parameters| Tool { name, description, parameters })
        };
        let schema = request.schema.as_deref().map(parse).transpose()?;
        let chat = Chat {
            model: request.model,
            messages: request.messages.into_iter().map(convert::message).collect(),
            tools: request.tools.into_iter().map(tool).collect::<Result<_, _>>()?,
            max_output_tokens: request.max_output_tokens,
            options: CallOptions { raw: request.raw, schema, logprobs: request.logprobs },
        };
        // A conversation is sent whole each time, so it is bounded call by call, not in sum.
        let answer = self.port.ask(0, |answer| HostCall::Chat(chat, answer)).await?;
        Ok(answer.map(convert::reply).map_err(convert::limit))
    }
}

impl transcript::Host for State {
    async fn add(
        &mut self,
        speaker: String,
        text: String,
        turn: Option<u32>,
        perceived_by: Vec<String>,
    ) -> wasmtime::Result<u32> {
        let names: usize = perceived_by.iter().map(|name| name.len() + size_of::<String>()).sum();
        let bytes = speaker.len() + text.len() + names;
        let note = Note { speaker, text, turn, perceived_by };
        self.port.ask(bytes, |answer| HostCall::Add(note, answer)).await
    }

    async fn record_check(&mut self, check: types::Check) -> wasmtime::Result<()> {
        let bytes = check.name.len() + check.reason.len();
        self.port.ask(bytes, |answer| HostCall::Check(convert::check(check), answer)).await
    }

    async fn left(&mut self) -> wasmtime::Result<transcript::Remaining> {
        let left = self.port.ask(0, HostCall::Left).await?;
        Ok(transcript::Remaining {
            turns: left.turns,
            calls: left.calls,
            tokens: left.tokens,
            usd: left.usd.map(Usd::dollars),
            milliseconds: left.time_ms,
        })
    }

    fn print(&mut self, text: String) -> wasmtime::Result<()> {
        Ok(self.port.lock().output.print(text.as_bytes())?)
    }
}
