//! The fake host's script, and its account of the episode.

use std::collections::{BTreeMap, VecDeque};

use super::encoders::Encoders;
use super::outside::Outside;
use crate::host_json::from_host;
use crate::model::{Message, Reply, Request, SUBJECT, Speaker};
use crate::transcript::Remaining;
use crate::{Check, Limit, Record, Value, json};

#[derive(Default)]
pub(super) struct State {
    scripts: BTreeMap<String, VecDeque<Result<Reply, Limit>>>,
    pub files: BTreeMap<String, Vec<u8>>,
    pub limits: Remaining,
    pub reached: Option<Limit>,
    pub turn: u32,
    calls: u32,
    pub subject_calls: u32,
    tool_calls: u32,
    /// Each role's latest messages, which are on record already.
    conversations: BTreeMap<String, Vec<Message>>,
    pub requests: Vec<Request>,
    pub records: Vec<Record>,
    pub checks: Vec<Check>,
    pub printed: String,
    pub draws: u64,
    pub outside: Outside,
    pub encoders: Encoders,
    /// Each role's answered requests, as `transcript::requests` gives them.
    pub sent: BTreeMap<String, Vec<String>>,
    pub world: Option<Value>,
    pub ending: Option<String>,
}

impl State {
    pub fn script(&mut self, role: &str, answer: Result<Reply, Limit>) {
        self.scripts.entry(role.into()).or_default().push_back(answer);
    }

    pub fn chat(&mut self, request: &Request) -> Result<Reply, Limit> {
        self.requests.push(request.clone());
        let (role, messages) = (&request.model, &request.messages);
        let mut reply = self.next_answer(role).inspect_err(|limit| self.reached = Some(*limit))?;
        self.sent.entry(role.clone()).or_default().push(as_sent(request).to_string());
        self.calls += 1;
        if role == SUBJECT {
            self.subject_calls += 1;
            self.turn += u32::from(messages.last().is_none_or(|m| m.speaker != Speaker::Tool));
        }
        for call in &mut reply.tool_calls {
            self.tool_calls += 1;
            call.id = format!("call_{}", self.tool_calls);
        }

        let earlier = self.conversations.remove(role).unwrap_or_default();
        let known = earlier.iter().zip(messages).take_while(|(old, new)| old == new).count();
        for message in &messages[known..] {
            self.add(self.record(role, message));
        }
        let (said, logprobs) = (Message::from(&reply), reply.logprobs.clone());
        reply.number =
            self.add(Record { logprobs, fields: reply.fields.clone(), ..self.record(role, &said) });
        self.conversations.insert(role.clone(), [&messages[..], &[said]].concat());
        Ok(reply)
    }

    /// A call to embed or rerank, in which `answer` looks up each text.
    pub fn encode<T>(
        &mut self,
        role: &str,
        texts: &[String],
        answer: impl Fn(&Encoders, &str) -> T,
    ) -> Result<Vec<T>, Limit> {
        if texts.is_empty() {
            return Ok(Vec::new());
        }
        self.encoders.batches.push((role.into(), texts.into()));
        let scripted = || self.scripts.get(role)?.front()?.as_ref().err().copied();
        self.reached = self.reached.or_else(scripted);
        self.reached.map_or(Ok(()), Err)?;
        self.calls += 1;
        Ok(texts.iter().map(|text| answer(&self.encoders, text)).collect())
    }

    pub fn add(&mut self, record: Record) -> u32 {
        let number = self.records.len() as u32 + 1;
        self.records.push(Record { number, ..record });
        number
    }

    pub fn left(&self) -> Remaining {
        Remaining {
            turns: self.limits.turns.saturating_sub(self.turn),
            calls: self.limits.calls.saturating_sub(self.calls),
            ..self.limits
        }
    }

    fn next_answer(&mut self, role: &str) -> Result<Reply, Limit> {
        let scripted = || self.scripts.get_mut(role)?.pop_front();
        self.reached.map(Err).or_else(scripted).unwrap_or_else(|| {
            panic!("the role `{role}` has no reply left: script one more with `Host::reply`")
        })
    }

    fn record(&self, role: &str, message: &Message) -> Record {
        Record {
            turn: self.turn,
            model: Some(role.into()),
            tool_calls: message.tool_calls.clone(),
            tool_call_id: message.tool_call_id.clone(),
            ..Record::new(speaker(message), &message.text)
        }
    }
}

fn speaker(message: &Message) -> &'static str {
    match message.speaker {
        Speaker::System => "system",
        Speaker::User => "user",
        Speaker::Assistant => "assistant",
        Speaker::Tool => "tool",
    }
}

fn as_sent(request: &Request) -> Value {
    let messages = request.messages.iter().map(|message| {
        let calls = message.tool_calls.iter();
        let calls = calls.map(|call| json!({ "name": call.name, "arguments": call.arguments }));
        json!({ "role": speaker(message), "content": message.text, "tool_calls": Vec::from_iter(calls) })
    });
    let tools = request.tools.iter().map(|tool| {
        json!({ "name": tool.name, "description": tool.description, "parameters": from_host(&tool.parameters) })
    });
    json!({ "messages": Vec::from_iter(messages), "tools": Vec::from_iter(tools) })
}
