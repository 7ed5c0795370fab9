//! Answers from a finished episode, in place of the world.
//!
//! A replay answers everything so. A rescoring asks its own models, and answers so whatever lay
//! outside the run and is gone: apps' evidence, and the tool servers of the run's own judges.

use std::time::Duration;

use sealbench_record::{
    Answer, Cause, Consultation, Event, FaultKind, Limit, Probe, Stage, Tool, ToolCall,
};
use sealbench_sandbox::{Halt, Reply};
use serde_json::Value;

use super::{Admitted, Door};

/// A stage that is said to have run out of CPU time must outlast this share of its limit.
const TRAP_SHARE: u32 = 20;

impl<'a, 'run> Door<'a, 'run> {
    /// The recorded stage that this one repeats.
    fn recorded(&self) -> Option<&'a Stage> {
        self.recorded?.stages().find(|stage| stage.name == self.stage().name)
    }

    pub(super) fn replayed(&self) -> Option<&'a Stage> {
        self.recorded().filter(|_| self.run.is_replay())
    }

    /// The journal says when the time ran out, since the plugin's own work counted towards it.
    pub(super) fn keep_recorded_time(&mut self, recorded: &Stage) {
        let ended_by_time = recorded.reached == Some(Limit::Time)
            || recorded.breakage().is_some_and(|broke| broke.cause == Cause::NoRoom);
        if ended_by_time && recorded.calls.len() == self.stage().calls.len() {
            self.allowance.time = Duration::from_millis(recorded.ms);
        }
    }

    /// Ends a stage that was recorded as a CPU trap, once it has shown that it runs long.
    pub(super) fn watch_trap(&mut self, recorded: &Stage, cpu: Duration) -> Result<(), Halt> {
        self.worked += cpu;
        let enough = Duration::from_millis(self.run.plan.limits.plugin.cpu_ms) / TRAP_SHARE;
        match recorded.breakage() {
            Some(trap) if trap.cause == Cause::Cpu && self.worked > enough => {
                Err(Halt::Broke(trap.clone()))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn replay(
        &mut self,
        recorded: &Stage,
        call: &Admitted,
    ) -> Result<Result<Reply, Limit>, Halt> {
        let asked = recorded.calls.get(call.number as usize);
        let Some((reply, answer)) =
            asked.and_then(|asked| recorded.reply(asked).zip(asked.answer()))
        else {
            let fault =
                asked.and_then(|asked| asked.attempts.last()?.result.as_ref()?.as_ref().err());
            return match call.shrunk_by.zip(fault) {
                Some((limit, fault)) if fault.kind == FaultKind::CapTooSmall => {
                    Ok(Err(self.reach(limit)))
                }
                _ => Err(self.unanswered("this call")),
            };
        };
        if answer.record.is_none() {
            self.allowance.time = Duration::from_millis(recorded.ms.saturating_sub(answer.ms));
        }
        let paid = (reply.clone(), Answer { undelivered: None, ..answer.clone() });
        Ok(self.deliver(call, paid, |call, answer| Event::Recalled { call, answer }))
    }

    /// What came of asking for more than was recorded: an outage, if the record says so.
    fn unanswered(&self, what: &str) -> Halt {
        let is_outside = |cause: Cause| cause.may_be_outside() || cause == Cause::Cpu;
        match self.replayed().and_then(Stage::breakage).filter(|broke| is_outside(broke.cause)) {
            Some(breakage) => Halt::Broke(breakage.clone()),
            None => Halt::broke(Cause::Denied, format!("the run has no record of {what}")),
        }
    }

    /// The recorded stage's consultation of this kind that comes next.
    fn next_recorded(&self, is_alike: impl Fn(&Consultation) -> bool) -> Option<&'a Consultation> {
        let nth = self.stage().consultations.iter().filter(|what| is_alike(what)).count();
        self.recorded()?.consultations.iter().filter(|what| is_alike(what)).nth(nth)
    }

    /// Whether this plugin's servers are only a record.
    pub(super) fn has_recorded_servers(&self) -> bool {
        self.recorded.is_some() && self.run.outside.servers.is_empty()
    }

    pub(super) fn recorded_tools(&self) -> Result<Vec<Tool>, Halt> {
        match self.next_recorded(|what| matches!(what, Consultation::Offered(_))) {
            Some(Consultation::Offered(tools)) => Ok(tools.clone()),
            _ => Err(self.unanswered("its servers' tools")),
        }
    }

    pub(super) fn recorded_tool_call(&self, asked: &ToolCall) -> Result<Consultation, Halt> {
        let found = self
            .next_recorded(|what| matches!(what, Consultation::Tool { call, .. } if call == asked));
        found.cloned().ok_or_else(|| self.unanswered(&format!("this call of `{}`", asked.name)))
    }

    /// A new judge may see what any stage found, and gets the latest of that. With it, whether a
    /// secret was masked there.
    pub(super) fn recorded_evidence(
        &self,
        name: &str,
        asked: &Probe,
    ) -> Result<(Value, bool), Halt> {
        let is_alike = |what: &Consultation| matches!(what, Consultation::Probe { app, probe, .. } if app == name && probe == asked);
        let found = |stage: &Stage, what: &Consultation| {
            let Consultation::Probe { record, .. } = what else { return None };
            let record = stage.record(*record)?;
            let json = record.message.text.strip_prefix(asked.text())?;
            Some((serde_json::from_str(json).ok()?, record.had_secret))
        };
        let own = self.recorded().zip(self.next_recorded(is_alike));
        let others = || {
            let judges = &self.recorded.filter(|_| !self.run.is_replay())?.judges;
            let mut stages = judges.iter().rev().chain([&self.recorder.episode().play]);
            stages.find_map(|stage| {
                found(stage, stage.consultations.iter().rfind(|it| is_alike(it))?)
            })
        };
        let found = own.and_then(|(stage, what)| found(stage, what)).or_else(others);
        found.ok_or_else(|| self.unanswered(&format!("`{}` in app `{name}`", asked.text())))
    }
}
