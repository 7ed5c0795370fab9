//! The host side of the WIT's imports.

use sealbench_record::{
    AppUse, CallOptions, Cause, Message, Probe, Task, Tool, ToolCall, Usd, speaker,
};

use crate::bindings::{app, files, model, tools, transcript, types};
use crate::instance::{HostCall, State};
use crate::{Ask, Chat, Halt, Note, Told, convert, tool_fault};

const MAX_ENDING_BYTES: usize = 40;

type Vectors = Result<Vec<Vec<f32>>, types::Limit>;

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
            options: CallOptions {
                raw: request.raw,
                schema,
                logprobs: request.logprobs,
                ..CallOptions::default()
            },
        };
        // A conversation is sent whole each time, so it is bounded call by call, not in sum.
        let answer = self.port.ask(0, |answer| HostCall::Chat(chat, answer)).await?;
        Ok(answer.map(convert::reply).map_err(convert::limit))
    }

    async fn embed(&mut self, model: String, texts: Vec<String>) -> wasmtime::Result<Vectors> {
        self.encode(model, None, texts).await
    }

    async fn rerank(
        &mut self,
        model: String,
        query: String,
        documents: Vec<String>,
    ) -> wasmtime::Result<Result<Vec<f32>, types::Limit>> {
        Ok(self.encode(model, Some(query), documents).await?.map(|scores| scores.concat()))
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

    async fn set_state(&mut self, state: String) -> wasmtime::Result<()> {
        let refuse = |error| Halt::broke(Cause::Plugin, format!("its state is not JSON: {error}"));
        let parsed = serde_json::from_str(&state).map_err(refuse)?;
        self.other(state.len(), Ask::SetState(parsed)).await.map(drop)
    }

    async fn set_ending(&mut self, reason: String) -> wasmtime::Result<()> {
        if !(1..=MAX_ENDING_BYTES).contains(&reason.len()) {
            let message = format!("an ending is a word of at most {MAX_ENDING_BYTES} bytes");
            return Err(Halt::broke(Cause::Plugin, message).into());
        }
        self.other(reason.len(), Ask::SetEnding(reason)).await.map(drop)
    }

    async fn requests(&mut self, role: String) -> wasmtime::Result<Vec<String>> {
        let Told::Requests(requests) = self.other(0, Ask::Requests { role }).await? else {
            unreachable!()
        };
        Ok(requests)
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

impl tools::Host for State {
    async fn offered(&mut self) -> wasmtime::Result<Vec<model::Tool>> {
        if !self.grants.has_servers {
            return Ok(Vec::new());
        }
        let Told::Tools(tools) = self.other(0, Ask::Tools).await? else { unreachable!() };
        let tool = |Tool { name, description, parameters }| model::Tool {
            name,
            description,
            parameters: parameters.to_string(),
        };
        Ok(tools.into_iter().map(tool).collect())
    }

    async fn call(
        &mut self,
        types::ToolCall { id, name, arguments }: types::ToolCall,
    ) -> wasmtime::Result<Result<tools::Outcome, types::Limit>> {
        let bytes = id.len() + name.len() + arguments.len();
        let Told::Outcome(outcome) =
            self.other(bytes, Ask::Call(ToolCall { id, name, arguments })).await?
        else {
            unreachable!()
        };
        Ok(outcome
            .map(|(text, is_error)| tools::Outcome { text, is_error })
            .map_err(convert::limit))
    }

    fn fault(
        &mut self,
        call: types::ToolCall,
        among: Vec<model::Tool>,
    ) -> wasmtime::Result<Option<String>> {
        Ok(tool_fault::find(&call, &among))
    }
}

impl app::Host for State {
    fn offered(&mut self) -> wasmtime::Result<Vec<app::Offer>> {
        let offer = |(name, app): &(String, AppUse)| app::Offer {
            name: name.clone(),
            database: app.database,
            log: app.log,
            get: app.get,
        };
        Ok(self.grants.apps.iter().map(offer).collect())
    }

    async fn inspect(&mut self, app: String, probe: app::Probe) -> wasmtime::Result<app::Evidence> {
        let (bytes, probe) = match probe {
            app::Probe::Sql(query) => (query.len(), Probe::Sql(query)),
            app::Probe::Log(pattern) => (pattern.len(), Probe::Log(pattern)),
            app::Probe::Get(path) => (path.len(), Probe::Get(path)),
        };
        let Told::Evidence { number, found } =
            self.other(bytes, Ask::Inspect { app, probe }).await?
        else {
            unreachable!()
        };
        Ok(app::Evidence { number, found })
    }
}

impl State {
    /// Embeds the texts, or scores them for a query. It goes out as a chat, so that it is limited,
    /// journaled and reused like one.
    async fn encode(
        &mut self,
        model: String,
        query: Option<String>,
        texts: Vec<String>,
    ) -> wasmtime::Result<Vectors> {
        if texts.is_empty() {
            return Ok(Ok(Vec::new()));
        }
        let task = if query.is_some() { Task::Rerank } else { Task::Embed };
        let message = |text| Message { speaker: speaker::USER.into(), text, ..Message::default() };
        let chat = Chat {
            model,
            messages: query.into_iter().chain(texts).map(message).collect(),
            tools: Vec::new(),
            // Nothing is written, but only a call with a cap has a bound.
            max_output_tokens: Some(1),
            options: CallOptions { task, ..CallOptions::default() },
        };
        let answer = self.port.ask(0, |answer| HostCall::Chat(chat, answer)).await?;
        Ok(answer.map(|reply| reply.vectors).map_err(convert::limit))
    }

    /// The host answers each kind of `ask` with its own kind of [`Told`].
    async fn other(&mut self, bytes: usize, ask: Ask) -> wasmtime::Result<Told> {
        self.port.ask(bytes, |answer| HostCall::Other(ask, answer)).await
    }
}
