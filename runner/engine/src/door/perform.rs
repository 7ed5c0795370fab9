//! Sends a call until it is answered. Every try is reserved and on disk before it leaves.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use sealbench_endpoint::{Chat, Client, Request, Retries};
use sealbench_record::{
    Amount, Cause, Event, Fault, FaultKind, Limit, Reservation, RunFolder, millis,
};
use sealbench_sandbox::{Halt, Reply};

use super::{Admitted, Door, answer, recover};
use crate::budget::Hold;
use crate::throttle::Slot;

impl<'run> Door<'_, 'run> {
    pub(super) async fn perform(
        &mut self,
        call: &Admitted<'run>,
        client: &Client,
    ) -> Result<Result<Reply, Limit>, Halt> {
        let request =
            self.request(call, client).inspect_err(|_| self.recorder.note(Event::Refused))?;
        let (role, delivery) = (call.role, &call.role.model.delivery);
        let (mut retries, answers_before) = (Retries::new(delivery), role.answers());
        loop {
            let (hold, slot) = self.reserve(call, &request).await?;
            let deadline =
                Duration::from_millis(delivery.timeout_ms).min(self.allowance.longest_try());
            let sent = Instant::now();
            let send = self.run.control.abort.run_until_cancelled(client.send(&request, deadline));
            let failure = match send.await.ok_or(Halt::RunStopped)? {
                Ok(completion) => {
                    slot.answered(completion.usage.map(|usage| usage.total()));
                    let paid = answer(call, completion, sent.elapsed());
                    let reply =
                        self.deliver(call, paid, |call, answer| Event::Answered { call, answer });
                    return self.settle(call, hold).map(|()| reply);
                }
                Err(failure) => failure,
            };
            if failure.fault.kind == FaultKind::RateLimited {
                slot.rate_limited()
            } else {
                drop(slot)
            }
            let used = failure
                .usage
                .as_ref()
                .map(|usage| Amount { tokens: Some(usage.total()), usd: role.cost(usage) });
            let (fault, ms) = (Fault { used, ..failure.fault.clone() }, millis(sent.elapsed()));
            self.recorder.note(Event::Lost { call: call.number, fault, ms });
            self.settle(call, hold)?;
            if let Some(limit) =
                call.shrunk_by.filter(|_| failure.fault.kind == FaultKind::CapTooSmall)
            {
                return Ok(Err(self.reach(limit)));
            }
            let recovery =
                Box::pin(recover::after(self.run, call, &failure, &mut retries, answers_before));
            self.run
                .control
                .no_more_calls
                .run_until_cancelled(recovery)
                .await
                .ok_or(Halt::RunStopped)?
                .inspect_err(|_| {
                    recover::count_loss(self.run, call, &failure, self.recorder.episode().index);
                })?;
        }
    }

    fn request(&self, call: &Admitted, client: &Client) -> Result<Request, Halt> {
        let stage = self.stage();
        let asked = &stage.calls[call.number as usize].request;
        let ceiling = call.role.model.delivery.max_request_bytes;
        let too_large = || {
            let message = format!(
                "the request is larger than `max_request_bytes` of model `{}`: {ceiling}",
                call.name
            );
            Halt::broke(Cause::NoRoom, message)
        };
        let (mut images, mut image_bytes) = (HashMap::new(), 0);
        for name in stage.messages(asked).flat_map(|record| &record.message.images) {
            let blob = RunFolder::blob_name(name.rsplit(':').next().unwrap_or_default());
            let bytes = self.or_stop(self.run.folder.read(&blob))?;
            // Counted as they are read, since a request may name one image a million times.
            image_bytes += bytes.len() as u64;
            images.insert(
                name.as_str(),
                Some(bytes).filter(|_| image_bytes <= ceiling).ok_or_else(too_large)?,
            );
        }
        let (messages, tools) = (stage.messages(asked).collect(), stage.tools(asked));
        let chat =
            Chat { messages, tools, max_output_tokens: call.cap, options: &asked.options, images };
        let request = client
            .request(&chat, call.input.at_least)
            .map_err(|why| Halt::broke(Cause::Denied, why))?;
        if request.bytes() > ceiling { Err(too_large()) } else { Ok(request) }
    }

    /// The budget comes first: a call that waited for it inside the throttle could block the very
    /// calls that it waits for.
    async fn reserve(
        &mut self,
        call: &Admitted<'run>,
        request: &Request,
    ) -> Result<(Option<Hold<'run>>, Slot<'run>), Halt> {
        let (control, role) = (&self.run.control, call.role);
        let bound = role.bound(&call.input, call.cap);
        let admission = async {
            loop {
                let grown = role.growth();
                let hold = match &mut self.account {
                    Some(account) => Some(account.hold(bound.plus(grown)).await?),
                    None => None,
                };
                let slot =
                    role.throttle.enter(call.input.likely + u64::from(call.cap.unwrap_or(0))).await;
                // What the server counted while this call waited must be covered too.
                if hold.is_none() || role.growth() == grown {
                    return Ok((hold, slot, grown));
                }
            }
        };
        let admitted =
            control.no_more_calls.run_until_cancelled(admission).await.ok_or(Halt::RunStopped)?;
        let (mut hold, slot, grown) = admitted.map_err(|stop| {
            self.recorder.note(Event::Refused);
            control.stop(stop);
            Halt::RunStopped
        })?;
        if control.no_more_calls.is_cancelled() {
            return Err(Halt::RunStopped);
        }
        let reservation = Reservation { most: bound.plus(grown), grown, bytes: request.bytes() };
        self.recorder.note(Event::Reserved { call: call.number, reservation });
        self.flush()?;
        // From here on a provider may bill, even for a reply that never arrives.
        hold.iter_mut().for_each(|hold| hold.charge(reservation.most));
        Ok((hold, slot))
    }

    /// Puts the latest try on disk, and only then lets its hold go.
    fn settle(&mut self, call: &Admitted, mut hold: Option<Hold>) -> Result<(), Halt> {
        self.flush()?;
        if let Some(attempt) = self.stage().calls[call.number as usize].attempts.last() {
            call.role.learn_from(attempt);
            hold.iter_mut().for_each(|hold| hold.charge(attempt.charge()));
        }
        Ok(())
    }

    pub(super) fn flush(&mut self) -> Result<(), Halt> {
        let flushed =
            self.run.journal.as_ref().map_or(Ok(()), |journal| self.recorder.flush(journal));
        self.or_stop(flushed)
    }
}
