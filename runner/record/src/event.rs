//! What the journal says, line by line.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    Aggregated, Amount, Consultation, Counting, Endpoint, Item, Limit, Record, RecordList,
    Remaining, Results, RunLimits, Tool, Usd, is_default,
};

/// Something that happened to the run as a whole.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RunEvent {
    /// `plan` is the hash of `plan.json`. By `owner`, the user who started the run knows it again.
    Opened {
        at_ms: u64,
        plan: String,
        owner: Option<String>,
    },
    /// The run goes on, under these limits and against these endpoints.
    Resumed {
        at_ms: u64,
        seal: Option<EarlierSeal>,
        limits: RunLimits,
        endpoints: BTreeMap<String, Endpoint>,
    },
    Aggregated(Aggregated),
    /// The run ended before its plan did.
    Stopped(Stop),
    Closed {
        at_ms: u64,
        elapsed_ms: u64,
    },
    /// The comparison with a baseline, as the report shows it.
    Compared(Value),
}

/// The `SEAL` that a run had before it was resumed, and how much of the journal that covered.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct EarlierSeal {
    pub text: String,
    pub journal_bytes: u64,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Stop {
    pub reason: StopReason,
    pub detail: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StopReason {
    Tokens,
    Usd,
    Time,
    Interrupted,
    /// No later call could succeed: a bad key, an empty account, a wrong address.
    Endpoint,
    /// Calls time out, and so does a health probe.
    Unresponsive,
}

/// Something that happened in one episode. It belongs to the scenario, or to the judge that the
/// latest `Judging` named.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    /// Begins an attempt at the episode. The last attempt in the journal counts.
    Opened {
        item: Item,
        replicate: u32,
        at_ms: u64,
    },
    /// The stage took place elsewhere, and what follows is a copy. A rescored play has `was`.
    Adopted {
        #[serde(default, skip_serializing_if = "is_default")]
        was: Option<Results>,
    },
    Record(Record),
    /// A set of tools, which requests refer to by its place, counting from 0.
    Tools(Vec<Tool>),
    /// A model call. Calls count from 0.
    Asked(Request),
    /// On disk before each try leaves.
    Reserved {
        call: u32,
        reservation: Reservation,
    },
    /// A call that an earlier attempt or run had paid for. Nothing was sent.
    Recalled {
        call: u32,
        answer: Answer,
    },
    /// A call that was not let through.
    Refused,
    Answered {
        call: u32,
        answer: Answer,
    },
    Lost {
        call: u32,
        fault: Fault,
        ms: u64,
    },
    Reached(Limit),
    /// What the plugin was told is left.
    Read(Remaining),
    Check(Check),
    Consulted {
        what: Box<Consultation>,
        ms: u64,
    },
    /// The scenario's world. The last one stands.
    State(Value),
    /// Why the play ends, in the scenario's word. The last one stands.
    Ending(String),
    Printed(String),
    /// An `output` of `None` is the subject's last reply.
    Played {
        #[serde(default, skip_serializing_if = "is_default")]
        output: Option<String>,
        ms: u64,
    },
    Judging {
        judge: String,
        #[serde(default, skip_serializing_if = "is_default")]
        counting: Counting,
    },
    Judged {
        verdict: Verdict,
        ms: u64,
    },
    Broke {
        breakage: Breakage,
        ms: u64,
    },
    /// Not `finished` when the run stopped first.
    Closed {
        finished: bool,
    },
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Request {
    pub model: String,
    pub messages: RecordList,
    #[serde(default, skip_serializing_if = "is_default")]
    pub tools: Option<u32>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub max_output_tokens: Option<u32>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub options: CallOptions,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CallOptions {
    #[serde(skip_serializing_if = "is_default")]
    pub task: Task,
    /// The one message is a prompt to complete, with no chat template.
    #[serde(skip_serializing_if = "is_default")]
    pub raw: bool,
    /// The JSON Schema that the reply must follow.
    #[serde(skip_serializing_if = "is_default")]
    pub schema: Option<Value>,
    /// Asks for each token's log probability, and for this many alternatives.
    #[serde(skip_serializing_if = "is_default")]
    pub logprobs: Option<u8>,
}

/// What a model is to do with the messages.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Task {
    #[default]
    Chat,
    Embed,
    /// The first message is the query, and the others are the documents.
    Rerank,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Reservation {
    /// The most that the try can cost, where that has a bound.
    pub most: Amount,
    /// The part of that which was added because the server had counted more than was reserved.
    #[serde(default = "Amount::zero", skip_serializing_if = "Amount::is_zero")]
    pub grown: Amount,
    /// The size of the request's body.
    pub bytes: u64,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Answer {
    /// The reply's record. `None` when it came after the episode's time was up.
    pub record: Option<u32>,
    /// Such a reply, which the plugin never saw.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub undelivered: Option<Box<Record>>,
    pub finish: Finish,
    /// `None` when the server reported none.
    pub usage: Option<Usage>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub usd: Option<Usd>,
    /// The model's name as the server gave it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub served_by: Option<String>,
    pub ms: u64,
    /// It was imported without its duration, so `ms` says nothing.
    #[serde(default, skip_serializing_if = "is_default")]
    pub untimed: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub first_token_ms: Option<u64>,
    /// It comes from another run.
    #[serde(default, skip_serializing_if = "is_default")]
    pub reused: bool,
}

impl Answer {
    /// One that is not yet on record, and of which nothing else is known.
    pub fn new(finish: Finish, ms: u64) -> Self {
        let (record, undelivered, usage, usd, served_by, untimed, first_token_ms, reused) =
            Default::default();
        Self {
            record,
            undelivered,
            finish,
            usage,
            usd,
            served_by,
            ms,
            untimed,
            first_token_ms,
            reused,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Finish {
    Stop,
    Length,
    Filtered,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    /// Cached tokens included.
    pub input: u64,
    /// Reasoning included.
    pub output: u64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub cached: Option<u64>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub cache_written: Option<u64>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub reasoning: Option<u64>,
}

impl Usage {
    pub fn total(&self) -> u64 {
        self.input.saturating_add(self.output)
    }
}

/// Why one try of a call got no answer.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Fault {
    pub kind: FaultKind,
    #[serde(default, skip_serializing_if = "is_default")]
    pub status: Option<u16>,
    pub message: String,
    /// What the server says it used all the same, and the cost of that.
    #[serde(default, skip_serializing_if = "is_default")]
    pub used: Option<Amount>,
}

impl Fault {
    /// Only a failed connect or a 4xx shows that nothing was spent.
    pub fn may_be_billed(&self) -> bool {
        self.kind != FaultKind::Unreachable && !matches!(self.status, Some(400..500))
    }
}

impl std::fmt::Display for Fault {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.status {
            Some(status) => write!(f, "HTTP {status}: {}", self.message),
            None => f.write_str(&self.message),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FaultKind {
    /// No connection was made.
    Unreachable,
    /// The connection broke.
    Dropped,
    Timeout,
    RateLimited,
    NoCredit,
    /// The key was refused.
    Denied,
    Server,
    /// The server does not have this model.
    UnknownModel,
    /// The conversation does not fit the model's context.
    Overflow,
    /// The output cap leaves the model no room to answer.
    CapTooSmall,
    /// A content filter refused the request.
    Filtered,
    /// The server will not take this request.
    Rejected,
    /// The reply is no chat completion.
    Malformed,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Check {
    pub name: String,
    pub passed: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub reason: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Verdict {
    pub decision: Decision,
    #[serde(default, skip_serializing_if = "is_default")]
    pub reason: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub checks: Vec<Check>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub metrics: BTreeMap<String, f64>,
    /// Numbers of the play's records.
    #[serde(default, skip_serializing_if = "is_default")]
    pub cites: Vec<u32>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    Passed,
    Failed,
    Abstained,
    Measured,
}

/// Why a play or a judge came to no result.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Breakage {
    pub cause: Cause,
    pub message: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    Endpoint,
    /// The plugin trapped, gave up or broke a rule of the API.
    Plugin,
    /// It asked for something that it was not granted.
    Denied,
    /// The episode's limits leave no room for its first call, or a request is too large to send.
    NoRoom,
    Cpu,
    Memory,
    Stack,
    Output,
}

impl Cause {
    /// Whether a server or the run's set-up, and not the plugin alone, can be what broke it.
    pub fn may_be_outside(self) -> bool {
        matches!(self, Self::Endpoint | Self::NoRoom | Self::Denied)
    }
}
