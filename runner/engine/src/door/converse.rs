//! Talks to a role that is an app or a program.
//!
//! Such a call may change the world, so it is sent again only if it never arrived. What it spends
//! cannot be seen, so nothing is reserved.

use std::time::{Duration, Instant};

use sealbench_outside::{Said, Turn};
use sealbench_record::{
    Amount, Answer, Cause, Check, Event, Fault, FaultKind, Finish, Limit, Message, Record,
    Reservation, Stop, StopReason, millis, speaker,
};
use sealbench_sandbox::{Halt, Reply};

use super::{Admitted, Door};
use crate::Notice;
use crate::conversation;

/// Before each further try of a connection.
const WAITS_MS: [u64; 4] = [100, 400, 1000, 2000];

impl<'run> Door<'_, 'run> {
    pub(super) async fn converse(
        &mut self,
        call: &Admitted<'run>,
    ) -> Result<Result<Reply, Limit>, Halt> {
        let (control, mut waits) =
            (&self.run.control, WAITS_MS.into_iter().map(Duration::from_millis));
        loop {
            let sent = Instant::now();
            let fault = match self.try_once(call).await? {
                Ok(said) => {
                    let reply = self.deliver(call, answer(said), |call, answer| Event::Answered {
                        call,
                        answer,
                    });
                    return self.flush().map(|()| reply);
                }
                Err(fault) => fault,
            };
            self.recorder.note(Event::Lost {
                call: call.number,
                fault: fault.clone(),
                ms: millis(sent.elapsed()),
            });
            let Some(wait) = waits.next().filter(|_| fault.kind == FaultKind::Unreachable) else {
                return Err(self.give_up(&format!("`{}`", call.name), &fault));
            };
            self.run.notify(Notice::Waiting { model: call.name, wait, fault: &fault });
            control.no_more_calls.run_until_cancelled(tokio::time::sleep(wait)).await;
        }
    }

    async fn try_once(&mut self, call: &Admitted<'run>) -> Result<Result<Said, Fault>, Halt> {
        self.may_go_out()?;
        let stage = self.stage();
        let request = &stage.calls[call.number as usize].request;
        let bytes = stage.messages(request).map(|record| conversation::bytes(record) as u64).sum();
        let reservation = Reservation { most: Amount::ZERO, grown: Amount::ZERO, bytes };
        self.recorder.note(Event::Reserved { call: call.number, reservation });
        self.flush()?;

        let episode = self.recorder.episode();
        let (stage, item) = (episode.current(), &episode.item.fields);
        let request = &stage.calls[call.number as usize].request;
        let messages = Vec::from_iter(stage.messages(request).map(|record| &record.message));
        let turn = Turn { messages: &messages, tools: stage.tools(request), item };
        let said = self.visits.say(
            call.name,
            &call.role.model.endpoint,
            &turn,
            self.allowance.longest_try(),
        );
        let (said, printed) =
            self.run.control.abort.run_until_cancelled(said).await.ok_or(Halt::RunStopped)?;
        self.note_printed(printed);
        Ok(said)
    }

    /// Checks see only the masked text, so none that looks for the secret could fail.
    pub(super) fn note_leak(&mut self, place: &str) {
        let reason = format!(
            "the {place} held a secret, which is masked here; a value that is no secret belongs in the suite"
        );
        self.recorder.note(Event::Check(Check {
            name: "keeps secrets".into(),
            passed: false,
            reason,
        }));
    }

    pub(super) fn may_go_out(&self) -> Result<(), Halt> {
        if self.run.control.no_more_calls.is_cancelled() { Err(Halt::RunStopped) } else { Ok(()) }
    }

    pub(super) fn note_printed(&mut self, printed: String) {
        if !printed.is_empty() {
            self.recorder.note(Event::Printed(printed));
        }
    }

    /// What cannot be reached would fail every episode, so it stops the run. All else costs one.
    pub(super) fn give_up(&self, who: &str, fault: &Fault) -> Halt {
        let detail = format!("{who}: {fault}");
        if fault.kind != FaultKind::Unreachable {
            return Halt::broke(Cause::Endpoint, detail);
        }
        self.run.control.stop(Stop { reason: StopReason::Endpoint, detail });
        Halt::RunStopped
    }
}

fn answer(Said { text, tool_calls, fields, took, had_secret }: Said) -> (Record, Answer) {
    let message =
        Message { speaker: speaker::ASSISTANT.into(), text, tool_calls, ..Message::default() };
    let fields = (!fields.is_empty()).then(|| fields.into());
    (
        Record { message, fields, had_secret, ..Record::default() },
        Answer::new(Finish::Stop, millis(took)),
    )
}
