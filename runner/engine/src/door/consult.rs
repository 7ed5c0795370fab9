//! Tool servers, evidence, and judges outside the sandbox.

use std::sync::Arc;
use std::time::{Duration, Instant};

use sealbench_outside::Program;
use sealbench_record::{
    Cause, Consultation, Event, Fault, Limit, Message, Probe, Record, Tool, ToolCall, Verdict,
    millis, speaker,
};
use sealbench_sandbox::{Ask, Halt, Told, facts_for_program, verdict_of_program};
use serde_json::json;

use super::Door;

/// Their time is not the subject's, so no limit of the episode bounds them.
const MAX_PROBES: usize = 1000;

impl Door<'_, '_> {
    pub(super) async fn consult(&mut self, ask: Ask) -> Result<Told, Halt> {
        match ask {
            Ask::SetState(state) => self.recorder.note(Event::State(state)),
            Ask::SetEnding(why) => self.recorder.note(Event::Ending(why)),
            Ask::Requests { role } => return self.requests(&role).map(Told::Requests),
            Ask::Tools => {
                let tools = self.tools().await?;
                self.count_sent(crate::conversation::json_bytes(&tools))?;
                self.consulted(Consultation::Offered(tools.clone()), Duration::ZERO)?;
                return Ok(Told::Tools(tools));
            }
            Ask::Call(call) => return self.call_tool(call).await.map(Told::Outcome),
            Ask::Inspect { app, probe } => return self.inspect(app, probe).await,
        }
        Ok(Told::Nothing)
    }

    fn consulted(&mut self, what: Consultation, took: Duration) -> Result<(), Halt> {
        self.recorder.note(Event::Consulted { what: what.into(), ms: millis(took) });
        self.flush()
    }

    fn requests(&self, role: &str) -> Result<Vec<String>, Halt> {
        // For a name with a slip in it, "none" would show that no secret was sent.
        let names = self.run.plan.fields_sent_to(role).ok_or_else(|| {
            Halt::broke(
                Cause::Plugin,
                format!("it asked what `{role}` was sent, and the run has no such role"),
            )
        })?;
        let episode = self.recorder.episode();
        let (play, mut bytes) = (&episode.play, 0);
        let item = serde_json::Map::from_iter(
            episode
                .item
                .fields
                .iter()
                .filter(|(name, _)| names.contains(name))
                .map(|(name, value)| (name.clone(), value.clone())),
        );
        let request = |call: &sealbench_record::Call| {
            let message = |Record { message, .. }: &Record| json!({ "role": message.speaker, "content": message.text, "tool_calls": message.tool_calls });
            let messages = Vec::from_iter(play.messages(&call.request).map(message));
            let json =
                json!({ "messages": messages, "tools": play.tools(&call.request), "item": item })
                    .to_string();
            bytes += json.len();
            let limit_mb = self.run.plan.limits.plugin.memory_mb;
            (bytes < (limit_mb as usize) << 20).then_some(json).ok_or_else(|| {
                Halt::broke(
                    Cause::Memory,
                    format!("what `{role}` was sent is more than {limit_mb} MB"),
                )
            })
        };
        play.calls.iter().filter(|call| call.request.model == role).map(request).collect()
    }

    /// Connects to the granted servers, if this episode has not yet.
    async fn tools(&mut self) -> Result<Vec<Tool>, Halt> {
        if self.has_recorded_servers() {
            return self.recorded_tools();
        }
        self.may_go_out()?;
        let mut tools = Vec::<Tool>::new();
        for name in &self.plugin.pinned.servers {
            let connected = self
                .run
                .control
                .abort
                .run_until_cancelled(self.visits.session(&self.run.outside, name))
                .await;
            let offered =
                connected.ok_or(Halt::RunStopped)?.map(|session| session.tools().to_vec());
            for tool in offered.map_err(|fault| self.server_broke(name, &fault))? {
                if tools.iter().any(|known| known.name == tool.name) {
                    let message = format!(
                        "two servers have a tool `{}`: leave one out with `tools`",
                        tool.name
                    );
                    return Err(Halt::broke(Cause::Endpoint, message));
                }
                tools.push(tool);
            }
        }
        Ok(tools)
    }

    fn server_broke(&self, name: &str, fault: &Fault) -> Halt {
        self.give_up(&format!("server `{name}`"), fault)
    }

    async fn call_tool(&mut self, call: ToolCall) -> Result<Result<(String, bool), Limit>, Halt> {
        if let Some(limit) = self.stage().reached {
            return Ok(Err(limit));
        }
        let (what, took) = match self.has_recorded_servers() {
            true => (self.recorded_tool_call(&call)?, Duration::ZERO),
            false => self.ask_server(call).await?,
        };
        let Consultation::Tool { text, is_error, is_late, .. } = what.clone() else {
            unreachable!("it is a tool's")
        };
        self.count_sent(text.len())?;
        self.consulted(what, took)?;
        Ok(if is_late { Err(self.reach(Limit::Time)) } else { Ok((text, is_error)) })
    }

    async fn ask_server(&mut self, call: ToolCall) -> Result<(Consultation, Duration), Halt> {
        let servers = &self.plugin.pinned.servers;
        if self.visits.offering(servers, &call.name).is_none() {
            self.tools().await?;
        }
        self.may_go_out()?;
        let (server, session) = self.visits.offering(servers, &call.name).ok_or_else(|| {
            Halt::broke(
                Cause::Denied,
                format!("it called `{}`, which none of its `servers` offers", call.name),
            )
        })?;
        let sent = Instant::now();
        let outcome = session.call(&call.name, &call.arguments, self.allowance.longest_try());
        let outcome =
            self.run.control.abort.run_until_cancelled(outcome).await.ok_or(Halt::RunStopped)?;
        let ((text, is_error), took) =
            (outcome.map_err(|fault| self.server_broke(server, &fault))?, sent.elapsed());
        let (server, is_late) = (server.clone(), !self.allowance.answered(0, None, took));
        Ok((Consultation::Tool { server, call, text, is_error, is_late }, took))
    }

    async fn inspect(&mut self, app: String, probe: Probe) -> Result<Told, Halt> {
        self.may_go_out()?;
        let made = self
            .stage()
            .consultations
            .iter()
            .filter(|what| matches!(what, Consultation::Probe { .. }));
        if made.count() == MAX_PROBES {
            return Err(Halt::broke(
                Cause::Output,
                format!("it inspected apps more than {MAX_PROBES} times"),
            ));
        }
        if !self.plugin.pinned.apps.contains(&app) {
            return Err(Halt::broke(
                Cause::Denied,
                format!("it inspected app `{app}`, which is not in its `apps`"),
            ));
        }
        let sent = Instant::now();
        let (found, had_secret) = if self.recorded.is_some() {
            self.recorded_evidence(&app, &probe)?
        } else {
            let found =
                self.run.control.abort.run_until_cancelled(self.visits.probe(&app, &probe)).await;
            found
                .ok_or(Halt::RunStopped)?
                .map_err(|fault| self.give_up(&format!("app `{app}`"), &fault))?
        };
        let found = found.to_string();
        if had_secret {
            self.note_leak("evidence");
        }
        let message = Message {
            speaker: speaker::EVIDENCE.into(),
            text: format!("{}\n{found}", probe.text()),
            ..Message::default()
        };
        self.count_sent(message.text.len())?;
        let number = self.add_record(Record {
            turn: self.allowance.turns,
            message,
            had_secret,
            ..Record::default()
        });
        self.consulted(Consultation::Probe { app, probe, record: number }, sent.elapsed())?;
        Ok(Told::Evidence { number, found })
    }

    pub async fn judge_by(
        &mut self,
        program: &Arc<Program>,
        settings: &str,
    ) -> Result<Verdict, Halt> {
        self.may_go_out()?;
        let (facts, deadline) =
            (facts_for_program(self.recorder.episode(), settings), self.allowance.longest_try());
        let judged = self.run.control.abort.run_until_cancelled(async {
            let mut lease = program.lease().await;
            (lease.judge(facts, deadline).await, lease.take_printed())
        });
        let (answer, printed) = judged.await.ok_or(Halt::RunStopped)?;
        self.note_printed(printed);
        let (value, took) =
            answer.map_err(|fault| self.give_up(&self.plugin.pinned.source, &fault))?;
        self.allowance.time += took;
        self.consulted(Consultation::Program(value.clone()), took)?;
        verdict_of_program(value, self.recorder.episode().play.records.len())
    }
}
