//! What a running plugin may ask of its caller.

use std::time::Duration;

use sealbench_record::{
    AppUse, Breakage, CallOptions, Cause, Check, Episode, Limit, Message, Probe, Remaining,
    TokenLogprob, Tool, ToolCall,
};
use serde_json::{Map, Value};

pub trait Host: Send {
    /// The episode that is being played or judged.
    fn episode(&self) -> &Episode;

    fn chat(
        &mut self,
        chat: Chat,
    ) -> impl Future<Output = Result<Result<Reply, Limit>, Halt>> + Send;

    /// Returns the record's number.
    fn add(&mut self, note: Note) -> u32;

    fn check(&mut self, check: Check);

    fn left(&mut self) -> Remaining;

    fn ask(&mut self, ask: Ask) -> impl Future<Output = Result<Told, Halt>> + Send;

    /// Told after each stretch of the plugin's own work. An error ends the plugin.
    fn worked(&mut self, cpu: Duration) -> Result<(), Halt>;
}

/// What a plugin may know of its grants without asking.
#[derive(Default)]
pub struct Grants {
    pub apps: Vec<(String, AppUse)>,
    pub has_servers: bool,
}

/// The calls that most episodes never make.
pub enum Ask {
    SetState(Value),
    SetEnding(String),
    Requests { role: String },
    Tools,
    Call(ToolCall),
    Inspect { app: String, probe: Probe },
}

/// The answer to each [`Ask`].
pub enum Told {
    Nothing,
    Requests(Vec<String>),
    Tools(Vec<Tool>),
    /// Its text, and whether it is an error.
    Outcome(Result<(String, bool), Limit>),
    Evidence {
        number: u32,
        found: String,
    },
}

pub struct Chat {
    pub model: String,
    pub messages: Vec<Message>,
    pub tools: Vec<Tool>,
    pub max_output_tokens: Option<u32>,
    pub options: CallOptions,
}

pub struct Reply {
    pub number: u32,
    pub message: Message,
    pub cut_off: bool,
    pub logprobs: Vec<TokenLogprob>,
    pub fields: Option<Box<Map<String, Value>>>,
    pub vectors: Vec<Vec<f32>>,
    pub tokens: u64,
}

/// A record of the plugin's own.
pub struct Note {
    pub speaker: String,
    pub text: String,
    pub turn: Option<u32>,
    pub perceived_by: Vec<String>,
}

/// Why a plugin was ended. It is never told, so it cannot turn this into a result.
#[derive(Debug, thiserror::Error)]
pub enum Halt {
    #[error("{}", .0.message)]
    Broke(Breakage),
    #[error("the run stopped")]
    RunStopped,
}

impl Halt {
    pub fn broke(cause: Cause, message: impl Into<String>) -> Self {
        Self::Broke(Breakage { cause, message: message.into() })
    }

    pub fn flooded(limit_mb: u32) -> Self {
        Self::broke(Cause::Output, format!("the plugin put out more than {limit_mb} MB"))
    }
}

/// Names the type of a host that is not there.
pub(crate) enum NoHost {}

impl Host for NoHost {
    fn episode(&self) -> &Episode {
        match *self {}
    }

    async fn chat(&mut self, _: Chat) -> Result<Result<Reply, Limit>, Halt> {
        match *self {}
    }

    fn add(&mut self, _: Note) -> u32 {
        match *self {}
    }

    fn check(&mut self, _: Check) {}

    fn left(&mut self) -> Remaining {
        match *self {}
    }

    async fn ask(&mut self, _: Ask) -> Result<Told, Halt> {
        match *self {}
    }

    fn worked(&mut self, _: Duration) -> Result<(), Halt> {
        match *self {}
    }
}
