//! The one way out of the sandbox: permit, reserve, perform, journal.

use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use sealbench_endpoint::{Completion, Failure, Next, Retries};
use sealbench_record::{
    Answer, Cause, Check, Episode, EpisodeLimits, Event, Finish, Limit, Message, Record, Recorder,
    Remaining, Request, SUBJECT, Stage, StopReason, Tool, millis, speaker,
};
use sealbench_sandbox::{Chat, Halt, Host, Note, Reply};

use crate::Notice;
use crate::allowance::Allowance;
use crate::budget::{Account, Reservation};
use crate::conversation::{self, Conversation};
use crate::prepare::Role;
use crate::schedule::Run;

/// What a record costs to keep beside its text.
const RECORD_OVERHEAD_BYTES: usize = 128;

/// The door of one plugin instance.
pub struct Door<'a, 'run> {
    run: &'run Run,
    recorder: &'a mut Recorder,
    account: Option<&'a mut Account<'run>>,
    granted: &'run [String],
    allowance: Allowance,
    conversation: Conversation,
    tool_calls_made: u32,
    bytes_sent: usize,
}

/// A call that has been let through and is on record.
struct Admitted<'run> {
    number: u32,
    name: &'run str,
    role: &'run Role,
    likely_input: u64,
    /// The most that it can cost, if there is a most.
    bound: Option<u64>,
    cap_is_shrunk: bool,
}

impl<'a, 'run> Door<'a, 'run> {
    pub fn new(
        run: &'run Run,
        recorder: &'a mut Recorder,
        account: Option<&'a mut Account<'run>>,
        granted: &'run [String],
        limits: EpisodeLimits,
    ) -> Self {
        let (allowance, conversation) = (Allowance::new(limits), Conversation::default());
        Self {
            run,
            recorder,
            account,
            granted,
            allowance,
            conversation,
            tool_calls_made: 0,
            bytes_sent: 0,
        }
    }

    pub fn elapsed_ms(&self) -> u64 {
        millis(self.allowance.time)
    }

    fn stage(&self) -> &Stage {
        self.recorder.episode().current()
    }

    fn permit(&mut self, chat: Chat) -> Result<Result<Admitted<'run>, Limit>, Halt> {
        let run = self.run;
        let granted =
            run.roles.get_key_value(&chat.model).filter(|(name, _)| self.granted.contains(name));
        let Some((name, role)) = granted else {
            let message =
                format!("it asked for model `{}`, which is not in its `models`", chat.model);
            return Err(Halt::broke(Cause::Denied, message));
        };
        let Some(last) = chat.messages.last() else {
            return Err(Halt::broke(Cause::Plugin, "it sent a chat with no messages"));
        };
        if let Some(limit) = self.stage().reached {
            return Ok(Err(limit));
        }
        let is_turn = name == SUBJECT && last.speaker != speaker::TOOL;
        let stage = self.recorder.episode().current();
        let request = self.conversation.resolve(stage, name, chat.messages);
        let input = request.input_size(stage, name, &chat.tools);
        let caps = [role.model.max_output_tokens, chat.max_output_tokens.map(|cap| cap.max(1))];
        let cap =
            match self.allowance.admit(is_turn, input.likely, caps.into_iter().flatten().min()) {
                Ok(cap) => cap,
                Err(limit) if stage.calls.is_empty() => {
                    let message =
                        format!("the limit on {} leaves no room for the first call", limit.name());
                    return Err(Halt::broke(Cause::NoRoom, message));
                }
                Err(limit) => return Ok(Err(self.reach(limit))),
            };

        let number = stage.calls.len() as u32;
        for record in request.new {
            self.count_sent(conversation::bytes(&record))?;
            self.add_record(record);
        }
        let tools = self.toolset(chat.tools)?;
        let request = Request {
            model: chat.model,
            messages: request.messages,
            tools,
            max_output_tokens: cap.tokens,
        };
        self.recorder.note(Event::Asked(request));
        let output = cap.tokens.map(u64::from).into_iter().chain(role.client.longest_reply()).min();
        Ok(Ok(Admitted {
            number,
            name,
            role,
            likely_input: input.likely,
            bound: output.map(|output| input.at_most.saturating_add(output)),
            cap_is_shrunk: cap.is_shrunk,
        }))
    }

    async fn reserve(&mut self, call: &Admitted<'run>) -> Result<Option<Reservation<'run>>, Halt> {
        let control = &self.run.control;
        let tokens =
            call.bound.map(|bound| bound.saturating_add(call.role.overshoot.load(Relaxed)));
        let mut reservation = None;
        if let Some(account) = &mut self.account {
            let tokens = tokens.unwrap_or(u64::MAX);
            let held = control.no_more_calls.run_until_cancelled(account.reserve(tokens)).await;
            reservation = Some(held.ok_or(Halt::RunStopped)?.map_err(|reached| {
                let left = reached.left;
                let detail =
                    format!("its token limit has {left} left, and a call could take {tokens}");
                control.stop(StopReason::Tokens, detail);
                Halt::RunStopped
            })?);
        }
        if control.no_more_calls.is_cancelled() {
            return Err(Halt::RunStopped);
        }
        self.recorder.note(Event::Reserved { call: call.number, tokens });
        self.flush()?;
        Ok(reservation)
    }

    async fn perform(&self, call: &Admitted<'_>) -> Result<Result<Completion, Failure>, Halt> {
        let (stage, model) = (self.stage(), &call.role.model);
        let request = &stage.calls[call.number as usize].request;
        let chat = sealbench_endpoint::Chat {
            messages: request.messages.iter().filter_map(|number| stage.record(number)).collect(),
            tools: stage.tools(request),
            max_output_tokens: request.max_output_tokens,
        };
        let deadline = Duration::from_millis(model.timeout_ms).min(self.allowance.longest_try());
        let send = call.role.client.send(&chat, &model.sampling, deadline);
        self.run.control.abort.run_until_cancelled(send).await.ok_or(Halt::RunStopped)
    }

    fn journal_reply(
        &mut self,
        call: &Admitted,
        reply: Completion,
        took: Duration,
    ) -> Result<Reply, Limit> {
        let Completion { text, reasoning, mut tool_calls, echo, finish, usage } = reply;
        for tool_call in &mut tool_calls {
            self.tool_calls_made += 1;
            tool_call.id = format!("call_{}", self.tool_calls_made);
        }
        let message =
            Message { speaker: speaker::ASSISTANT.into(), text, tool_calls, tool_call_id: None };
        let record =
            Record { model: Some(call.name.into()), message, reasoning, echo, ..Record::default() };

        let likely = || {
            let thought = record.reasoning.as_ref().map_or(0, String::len);
            call.likely_input
                + sealbench_endpoint::estimate_tokens(conversation::bytes(&record) + thought)
        };
        let tokens = usage.map_or_else(likely, |usage| usage.total());
        if let Some(bound) = call.bound.filter(|_| usage.is_some()) {
            call.role.overshoot.fetch_max(tokens.saturating_sub(bound), Relaxed);
        }
        call.role.answers.fetch_add(1, Relaxed);
        let reply = self.allowance.answered(tokens, took).then(|| Reply {
            message: record.message.clone(),
            number: self.add_record(record),
            cut_off: finish == Finish::Length,
        });
        let answer =
            Answer { record: reply.as_ref().map(|r| r.number), finish, usage, ms: millis(took) };
        self.recorder.note(Event::Answered { call: call.number, answer });
        let reply = reply.ok_or_else(|| self.reach(Limit::Time))?;
        if reply.cut_off && call.cap_is_shrunk {
            self.reach(Limit::Tokens);
        }
        Ok(reply)
    }

    /// Puts the latest try on disk, and only then lets its reservation go.
    fn settle(&mut self, call: &Admitted, reservation: Option<Reservation>) -> Result<(), Halt> {
        self.flush()?;
        let charge =
            self.stage().calls[call.number as usize].attempts.last().and_then(|a| a.charge());
        if let Some((reservation, charge)) = reservation.zip(charge) {
            reservation.settle(charge);
        }
        Ok(())
    }

    /// Returns when it is time to try again. `is_silent`: no call to this model has been answered
    /// since this one was first tried.
    async fn recover(
        &self,
        call: &Admitted<'_>,
        failure: &Failure,
        next: Next,
        is_silent: bool,
    ) -> Result<(), Halt> {
        let (run, message) = (self.run, format!("model `{}`: {failure}", call.name));
        match next {
            Next::Wait(wait) => {
                run.notify(Notice::Waiting { model: call.name, wait, fault: &failure.fault });
                let waited =
                    run.control.no_more_calls.run_until_cancelled(tokio::time::sleep(wait));
                waited.await.ok_or(Halt::RunStopped)
            }
            Next::GiveUp => Err(Halt::broke(Cause::Endpoint, message)),
            Next::Outage if !is_silent => Err(Halt::broke(Cause::Endpoint, message)),
            Next::Outage | Next::Hopeless => {
                run.control.stop(StopReason::Endpoint, message);
                Err(Halt::RunStopped)
            }
        }
    }

    fn reach(&mut self, limit: Limit) -> Limit {
        self.recorder.note(Event::Reached(limit));
        limit
    }

    fn add_record(&mut self, record: Record) -> u32 {
        let turn = if record.turn == 0 { self.allowance.turns } else { record.turn };
        self.recorder.note(Event::Record(Record { turn, ..record }));
        self.stage().records.len() as u32
    }

    fn toolset(&mut self, tools: Vec<Tool>) -> Result<Option<u32>, Halt> {
        if tools.is_empty() {
            return Ok(None);
        }
        let sets = &self.stage().toolsets;
        let (known, count) = (sets.iter().position(|set| *set == tools), sets.len());
        if known.is_none() {
            self.count_sent(conversation::json_bytes(&tools))?;
            self.recorder.note(Event::Tools(tools));
        }
        Ok(Some(known.unwrap_or(count) as u32))
    }

    /// The sandbox bounds each request; only here is it known how much of one is new.
    fn count_sent(&mut self, bytes: usize) -> Result<(), Halt> {
        self.bytes_sent += bytes + RECORD_OVERHEAD_BYTES;
        let limit_mb = self.run.plan.limits.plugin.output_mb;
        if self.bytes_sent > (limit_mb as usize) << 20 {
            Err(Halt::flooded(limit_mb))
        } else {
            Ok(())
        }
    }

    fn flush(&mut self) -> Result<(), Halt> {
        self.run.or_abort(self.recorder.flush(&self.run.journal)).ok_or(Halt::RunStopped)
    }
}

impl Host for Door<'_, '_> {
    fn episode(&self) -> &Episode {
        self.recorder.episode()
    }

    async fn chat(&mut self, chat: Chat) -> Result<Result<Reply, Limit>, Halt> {
        let call = match self.permit(chat)? {
            Ok(call) => call,
            Err(limit) => return Ok(Err(limit)),
        };
        let mut retries = Retries::new(&call.role.model);
        let answers_before = call.role.answers.load(Relaxed);
        loop {
            let reservation = self.reserve(&call).await?;
            let sent = Instant::now();
            let failure = match self.perform(&call).await? {
                Ok(completion) => {
                    let reply = self.journal_reply(&call, completion, sent.elapsed());
                    return self.settle(&call, reservation).map(|()| reply);
                }
                Err(failure) => failure,
            };
            let (fault, ms) = (failure.fault.clone(), millis(sent.elapsed()));
            self.recorder.note(Event::Lost { call: call.number, fault, ms });
            self.settle(&call, reservation)?;
            let is_silent = call.role.answers.load(Relaxed) == answers_before;
            self.recover(&call, &failure, retries.after(&failure), is_silent).await?;
        }
    }

    fn add(&mut self, Note { speaker, text, turn, perceived_by }: Note) -> u32 {
        let message = Message { speaker, text, ..Message::default() };
        self.add_record(Record {
            turn: turn.unwrap_or(0),
            message,
            perceived_by,
            ..Record::default()
        })
    }

    fn check(&mut self, check: Check) {
        self.recorder.note(Event::Check(check));
    }

    fn left(&mut self) -> Remaining {
        let left = self.allowance.left();
        self.recorder.note(Event::Read(left));
        left
    }

    fn worked(&mut self, cpu: Duration) -> Result<(), Halt> {
        self.allowance.time += cpu;
        if self.run.control.abort.is_cancelled() { Err(Halt::RunStopped) } else { Ok(()) }
    }
}
