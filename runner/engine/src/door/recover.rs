//! After a failed try: wait, give up on the episode, or stop the run.

use sealbench_endpoint::{Failure, Next, Retries};
use sealbench_record::{Cause, FaultKind, Stop, StopReason};
use sealbench_sandbox::Halt;

use super::Admitted;
use crate::Notice;
use crate::history::Progress;
use crate::run::Run;

/// Returns when it is time to try again. `answers_before` is the role's count at the first try.
pub async fn after(
    run: &Run,
    call: &Admitted<'_>,
    failure: &Failure,
    retries: &mut Retries,
    answers_before: u64,
) -> Result<(), Halt> {
    let (role, kind) = (call.role, failure.fault.kind);
    let what = format!("model `{}`: {failure}", call.name);
    let stop = |reason, detail| {
        run.control.stop(Stop { reason, detail });
        Err(Halt::RunStopped)
    };
    if kind == FaultKind::Timeout && role.is_unresponsive().await {
        return stop(
            StopReason::Unresponsive,
            format!("target unresponsive: {what}, and a health probe failed"),
        );
    }

    // A fault is this call's own as long as the model answers others.
    let is_silent = || role.answers() == answers_before;
    let mut next = retries.after(failure);
    let is_over = matches!(next, Next::OutOfRetries | Next::OutOfPatience);
    let is_down = is_over && is_silent() && failure.may_be_an_outage() && !role.is_alive().await;
    // A server that has worked is worth waiting for. One that never has is a wrong address.
    if is_down && role.answers() > 0 && role.model.delivery.retries > 0 {
        next = retries.wait(failure);
    }
    let too_long = || format!("{what}; waiting longer would pass `retry_for`");
    match next {
        Next::Wait(wait) => {
            run.notify(Notice::Waiting { model: call.name, wait, fault: &failure.fault });
            tokio::time::sleep(wait).await;
            Ok(())
        }
        Next::Hopeless => stop(StopReason::Endpoint, what),
        Next::Futile if kind == FaultKind::UnknownModel && role.answers() == 0 => {
            stop(StopReason::Endpoint, what)
        }
        Next::OutOfRetries if is_down => stop(StopReason::Endpoint, what),
        Next::OutOfPatience if is_down || (kind == FaultKind::RateLimited && is_silent()) => {
            stop(StopReason::Endpoint, too_long())
        }
        Next::OutOfPatience => Err(Halt::broke(Cause::Endpoint, too_long())),
        Next::Futile | Next::OutOfRetries => Err(Halt::broke(Cause::Endpoint, what)),
    }
}

/// Stops a run whose model loses one episode after another, though its server seems alive.
pub fn count_loss(run: &Run, call: &Admitted, failure: &Failure, episode: u64) {
    const FEWEST_LOSSES: u32 = 16;
    // A refusal is quick, free and about one request, unless it is about the key or the model.
    let is_refusal =
        matches!(failure.fault.status, Some(status @ 400..500) if status != 403 && status != 404);
    // One that errored before may always do so, and must not keep a resumed run from the rest.
    if is_refusal || run.history.progress(episode) == Progress::Errored {
        return;
    }
    // More than were in flight together, so some began after others had failed.
    let losses = call.role.lose_episode();
    if losses >= FEWEST_LOSSES.max(2 * run.plan.concurrency) {
        let detail = format!(
            "model `{}` failed {losses} episodes in a row, the last with {failure}",
            call.name
        );
        run.control.stop(Stop { reason: StopReason::Endpoint, detail });
    }
}
