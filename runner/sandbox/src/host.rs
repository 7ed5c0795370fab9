//! What a running plugin may ask of its caller.

use std::time::Duration;

use sealbench_record::{
    Breakage, CallOptions, Cause, Check, Episode, Limit, Message, Remaining, TokenLogprob, Tool,
};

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

    /// Told after each stretch of the plugin's own work. An error ends the plugin.
    fn worked(&mut self, cpu: Duration) -> Result<(), Halt>;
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

    fn worked(&mut self, _: Duration) -> Result<(), Halt> {
        match *self {}
    }
}
