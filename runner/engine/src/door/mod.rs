//! The one way out of the sandbox: permit, reserve, perform, journal.

mod consult;
mod converse;
mod perform;
mod permit;
mod recorded;
mod recover;

use std::time::Duration;

use sealbench_endpoint::{Completion, estimate_tokens};
use sealbench_record::{
    Answer, Check, Episode, EpisodeLimits, Error, Event, Finish, Limit, Message, Record, Recorder,
    Remaining, Stage, Usage, millis,
};
use sealbench_sandbox::{Ask, Chat, Halt, Host, Note, Reply, Told};

use crate::allowance::Allowance;
use crate::budget::Account;
use crate::conversation::{self, Conversation, InputSize};
use crate::outside::Visits;
use crate::prepare::LoadedPlugin;
use crate::recall::Keys;
use crate::role::Role;
use crate::run::Run;

/// The door of one plugin instance.
pub struct Door<'a, 'run> {
    run: &'run Run,
    recorder: &'a mut Recorder,
    /// The episode that is being rescored or replayed.
    recorded: Option<&'a Episode>,
    account: Option<&'a mut Account<'run>>,
    visits: &'a mut Visits,
    plugin: &'run LoadedPlugin,
    allowance: Allowance,
    conversation: Conversation,
    keys: Keys,
    tool_calls_made: u32,
    bytes_sent: usize,
    /// In a replay, the CPU time that counts towards no limit of the episode.
    worked: Duration,
    /// A negated judge's checks are not recorded: they go into the verdict that is turned.
    pub has_failed_check: bool,
}

/// A call that has been let through and is on record.
struct Admitted<'run> {
    number: u32,
    name: &'run str,
    role: &'run Role,
    input: InputSize,
    cap: Option<u32>,
    /// The limit whose remainder the cap is.
    shrunk_by: Option<Limit>,
}

impl<'a, 'run> Door<'a, 'run> {
    pub fn new(
        run: &'run Run,
        recorder: &'a mut Recorder,
        recorded: Option<&'a Episode>,
        account: Option<&'a mut Account<'run>>,
        visits: &'a mut Visits,
        plugin: &'run LoadedPlugin,
        limits: EpisodeLimits,
    ) -> Self {
        let (conversation, keys, tool_calls_made, bytes_sent) = Default::default();
        let allowance = Allowance::new(limits);
        Self {
            run,
            recorder,
            recorded,
            account,
            visits,
            plugin,
            allowance,
            conversation,
            keys,
            tool_calls_made,
            bytes_sent,
            worked: Duration::ZERO,
            has_failed_check: false,
        }
    }

    pub fn elapsed_ms(&self) -> u64 {
        millis(self.allowance.time)
    }

    fn stage(&self) -> &Stage {
        self.recorder.episode().current()
    }

    /// The answer to this call, if it has been paid for before.
    fn recall(&mut self, call: &Admitted) -> Result<Option<(Record, Answer)>, Halt> {
        let (recall, episode) = (&self.run.history.recall, self.recorder.episode());
        if recall.is_empty() {
            return Ok(None);
        }
        let request = &episode.current().calls[call.number as usize].request;
        let key = self.keys.next(&self.run.plan, episode, episode.current(), request);
        self.or_stop(key.map_or(Ok(None), |key| recall.answer(key)).map_err(Error::temporary))
    }

    /// Puts a reply on record and counts it against the episode. `event` says how it came.
    fn deliver(
        &mut self,
        call: &Admitted,
        (mut record, mut answer): (Record, Answer),
        event: fn(u32, Answer) -> Event,
    ) -> Result<Reply, Limit> {
        if record.had_secret {
            self.note_leak("reply");
        }
        for tool_call in &mut record.message.tool_calls {
            self.tool_calls_made += 1;
            tool_call.id = format!("call_{}", self.tool_calls_made);
            // Some servers write nothing for a tool that takes nothing.
            if tool_call.arguments.trim().is_empty() {
                tool_call.arguments = "{}".into();
            }
        }
        (record.model, record.turn) = (Some(call.name.into()), self.allowance.turns);
        let usage = answer.usage.unwrap_or_else(|| {
            let thought = record.reasoning.as_ref().map_or(0, String::len);
            let output = estimate_tokens(conversation::bytes(&record) + thought);
            Usage { input: call.input.likely, output, ..Usage::default() }
        });
        let usd = answer.usd.or_else(|| call.role.cost(&usage));
        let cut_off = answer.finish == Finish::Length;
        if !self.allowance.answered(usage.total(), usd, Duration::from_millis(answer.ms)) {
            (answer.record, answer.undelivered) = (None, Some(record.into()));
            self.recorder.note(event(call.number, answer));
            return Err(self.reach(Limit::Time));
        }
        let (message, logprobs, fields) =
            (record.message.clone(), record.logprobs.clone(), record.fields.clone());
        let vectors = record.vectors.clone();
        let number = *answer.record.insert(self.add_record(record));
        self.recorder.note(event(call.number, answer));
        if let Some(limit) = call.shrunk_by.filter(|_| cut_off) {
            self.reach(limit);
        }
        Ok(Reply { number, message, cut_off, logprobs, fields, vectors, tokens: usage.total() })
    }

    fn reach(&mut self, limit: Limit) -> Limit {
        self.recorder.note(Event::Reached(limit));
        limit
    }

    fn add_record(&mut self, record: Record) -> u32 {
        self.recorder.note(Event::Record(record));
        self.stage().records.len() as u32
    }

    fn or_stop<T>(&self, result: sealbench_record::Result<T>) -> Result<T, Halt> {
        self.run.or_abort(result).ok_or(Halt::RunStopped)
    }
}

/// A fresh reply, as the journal keeps it.
fn answer(call: &Admitted, completion: Completion, took: Duration) -> (Record, Answer) {
    let Completion { record, finish, usage, usd, served_by, first_token } = completion;
    let usd = usd.or_else(|| call.role.cost(&usage?));
    let first_token_ms = first_token.map(millis);
    (record, Answer { usage, usd, served_by, first_token_ms, ..Answer::new(finish, millis(took)) })
}

impl Host for Door<'_, '_> {
    fn episode(&self) -> &Episode {
        self.recorder.episode()
    }

    async fn chat(&mut self, chat: Chat) -> Result<Result<Reply, Limit>, Halt> {
        // A plugin that keeps asking past a limit must not fill the journal.
        let is_repeat = self.stage().refused > 0;
        let replayed = self.replayed();
        replayed.into_iter().for_each(|recorded| self.keep_recorded_time(recorded));
        let permitted = self.permit(chat);
        if !is_repeat && !matches!(permitted, Ok(Ok(_))) {
            self.recorder.note(Event::Refused);
        }
        let call = match permitted? {
            Ok(call) => call,
            Err(limit) => return Ok(Err(limit)),
        };
        if let Some(recorded) = replayed {
            return self.replay(recorded, &call);
        }
        let Some(client) = call.role.client() else { return Box::pin(self.converse(&call)).await };
        match self.recall(&call)? {
            Some(paid) => {
                Ok(self.deliver(&call, paid, |call, answer| Event::Recalled { call, answer }))
            }
            None => self.perform(&call, client).await,
        }
    }

    fn add(&mut self, Note { speaker, text, turn, perceived_by }: Note) -> u32 {
        let (message, turn) =
            (Message { speaker, text, ..Message::default() }, turn.unwrap_or(self.allowance.turns));
        self.add_record(Record { turn, message, perceived_by, ..Record::default() })
    }

    fn check(&mut self, check: Check) {
        self.has_failed_check |= !check.passed;
        if !self.plugin.pinned.negated {
            self.recorder.note(Event::Check(check));
        }
    }

    fn left(&mut self) -> Remaining {
        let earlier =
            self.run.history.recall.next_reading(self.recorder.episode()).map_err(Error::temporary);
        let replayed =
            self.replayed().and_then(|stage| stage.readings.get(self.stage().readings.len()));
        let earlier = self.run.or_abort(earlier).flatten().or(replayed.copied());
        let left = earlier.unwrap_or_else(|| self.allowance.left());
        self.recorder.note(Event::Read(left));
        left
    }

    async fn ask(&mut self, ask: Ask) -> Result<Told, Halt> {
        self.consult(ask).await
    }

    fn worked(&mut self, cpu: Duration) -> Result<(), Halt> {
        if let Some(recorded) = self.replayed() {
            return self.watch_trap(recorded, cpu);
        }
        self.allowance.time += cpu;
        if self.run.control.abort.is_cancelled() { Err(Halt::RunStopped) } else { Ok(()) }
    }
}
