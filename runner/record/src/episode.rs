//! An episode as its events leave it.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    Amount, Answer, Breakage, Check, Consultation, Counting, Decision, Event, Fault, Item, Limit,
    Record, Remaining, Request, Reservation, Results, SUBJECT, Tool, Verdict,
};

#[derive(Debug, Clone, Default)]
pub struct Episode {
    /// Its place in the plan, counting from 0.
    pub index: u64,
    pub item: Item,
    pub replicate: u32,
    pub play: Stage,
    pub judges: Vec<Stage>,
    pub finished: bool,
    /// How it came out in the run that this one rescores.
    pub was: Option<Results>,
}

/// What one plugin instance did: the play, or one judge's work.
#[derive(Debug, Clone, Default)]
pub struct Stage {
    /// The judge's name. Empty for the play.
    pub name: String,
    pub counting: Counting,
    /// It is a copy, so this run neither made its calls nor paid for them.
    pub is_adopted: bool,
    pub records: Vec<Record>,
    pub toolsets: Vec<Vec<Tool>>,
    pub calls: Vec<Call>,
    pub checks: Vec<Check>,
    pub reached: Option<Limit>,
    pub refused: u64,
    pub readings: Vec<Remaining>,
    pub consultations: Vec<Consultation>,
    pub state: Option<Value>,
    /// Why the play ended, in the scenario's word.
    pub why_ended: Option<String>,
    pub printed: String,
    pub ending: Option<Ending>,
    /// Answered calls and the plugin's own work; never waits or lost tries.
    pub ms: u64,
}

#[derive(Debug, Clone)]
pub enum Ending {
    Played(Option<String>),
    Judged(Verdict),
    Broke(Breakage),
}

#[derive(Debug, Clone)]
pub struct Call {
    pub request: Request,
    pub attempts: Vec<Attempt>,
    /// An answer that took no try.
    pub recalled: Option<Answer>,
}

/// One try of a call.
#[derive(Debug, Clone)]
pub struct Attempt {
    pub reserved: Reservation,
    /// `None` when the run stopped while it was in flight.
    pub result: Option<Result<Answer, Fault>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    NotRun,
    Failed,
    Errored,
    Abstained,
    Passed,
    Measured,
}

impl Outcome {
    pub fn name(self) -> &'static str {
        match self {
            Self::NotRun => "not run",
            Self::Failed => "failed",
            Self::Errored => "errored",
            Self::Abstained => "abstained",
            Self::Passed => "passed",
            Self::Measured => "measured",
        }
    }

    /// Whether it stands for good. Resuming a run plays the others again.
    pub fn is_final(self) -> bool {
        !matches!(self, Self::NotRun | Self::Errored)
    }

    /// Whether it calls for a look at the transcript.
    pub fn is_trouble(self) -> bool {
        matches!(self, Self::Failed | Self::Errored | Self::Abstained)
    }

    /// Whether it passed, if it counts towards the score.
    pub fn score(self) -> Option<bool> {
        matches!(self, Self::Passed | Self::Failed).then_some(self == Self::Passed)
    }
}

impl Attempt {
    pub fn answer(&self) -> Option<&Answer> {
        self.result.as_ref()?.as_ref().ok()
    }

    /// What the run is charged: what was reported, or else the whole reservation.
    pub fn charge(&self) -> Amount {
        let most = self.reserved.most;
        match &self.result {
            Some(Ok(answer)) => Amount {
                tokens: answer.usage.map(|usage| usage.total()).or(most.tokens),
                usd: answer.usd.or(most.usd),
            },
            Some(Err(Fault { used: Some(used), .. })) => {
                Amount { tokens: used.tokens.or(most.tokens), usd: used.usd.or(most.usd) }
            }
            Some(Err(fault)) if !fault.may_be_billed() => Amount::ZERO,
            _ => most,
        }
    }

    /// How much more the server counted than was reserved.
    pub fn excess(&self) -> Amount {
        self.charge().above(self.reserved.most)
    }
}

impl Call {
    pub fn answer(&self) -> Option<&Answer> {
        self.recalled.as_ref().or_else(|| self.attempts.last()?.answer())
    }
}

impl Stage {
    pub fn record(&self, number: u32) -> Option<&Record> {
        self.records.get((number as usize).checked_sub(1)?)
    }

    /// What came back for the call, whether or not the plugin was given it.
    pub fn reply<'a>(&'a self, call: &'a Call) -> Option<&'a Record> {
        let answer = call.answer()?;
        answer.record.and_then(|number| self.record(number)).or(answer.undelivered.as_deref())
    }

    pub fn messages(&self, request: &Request) -> impl Iterator<Item = &Record> {
        request.messages.iter().filter_map(|number| self.record(number))
    }

    pub fn tools(&self, request: &Request) -> &[Tool] {
        request.tools.and_then(|set| self.toolsets.get(set as usize)).map_or(&[], Vec::as_slice)
    }

    /// The text of the subject's last reply, or nothing.
    pub fn last_reply(&self) -> &str {
        let to_subject = self.calls.iter().rev().filter(|call| call.request.model == SUBJECT);
        let reply = to_subject.filter_map(|call| self.record(call.answer()?.record?)).next();
        reply.map_or("", |record| &record.message.text)
    }

    /// What the judges are given, if the play came to an end.
    pub fn output(&self) -> Option<&str> {
        match &self.ending {
            Some(Ending::Played(output)) => Some(output.as_deref().unwrap_or(self.last_reply())),
            _ => None,
        }
    }

    pub fn verdict(&self) -> Option<&Verdict> {
        match &self.ending {
            Some(Ending::Judged(verdict)) => Some(verdict),
            _ => None,
        }
    }

    pub fn breakage(&self) -> Option<&Breakage> {
        match &self.ending {
            Some(Ending::Broke(breakage)) => Some(breakage),
            _ => None,
        }
    }

    /// What the episode's outcome would be if this stage alone counted.
    pub fn outcome(&self) -> Outcome {
        if self.ending.is_some() { outcome_of([self].into_iter()) } else { Outcome::NotRun }
    }

    fn check_reply(&self, answer: &Answer) -> Result<(), &'static str> {
        let is_known = answer.record.is_none_or(|number| self.record(number).is_some());
        is_known.then_some(()).ok_or("its reply is not on record")
    }

    fn call_mut(&mut self, call: u32) -> Result<&mut Call, &'static str> {
        self.calls.get_mut(call as usize).ok_or("it names a call that was never asked")
    }

    fn settle(&mut self, call: u32, result: Result<Answer, Fault>) -> Result<(), &'static str> {
        let open = self.call_mut(call)?.attempts.last_mut().filter(|a| a.result.is_none());
        open.ok_or("it settles a call that was not reserved")?.result = Some(result);
        Ok(())
    }

    fn end(&mut self, ending: Ending, ms: u64) -> Result<(), &'static str> {
        self.ms = ms;
        self.ending.replace(ending).map_or(Ok(()), |_| Err("it ends what had already ended"))
    }
}

fn outcome_of<'a>(stages: impl Iterator<Item = &'a Stage> + Clone) -> Outcome {
    let decided = |wanted| stages.clone().filter_map(Stage::verdict).any(|v| v.decision == wanted);
    let checks = || stages.clone().flat_map(|stage| &stage.checks);
    if decided(Decision::Failed) || checks().any(|check| !check.passed) {
        Outcome::Failed
    } else if stages.clone().any(|stage| stage.breakage().is_some()) {
        Outcome::Errored
    } else if decided(Decision::Abstained) {
        Outcome::Abstained
    } else if decided(Decision::Passed) || checks().next().is_some() {
        Outcome::Passed
    } else if decided(Decision::Measured) {
        Outcome::Measured
    } else {
        Outcome::Abstained
    }
}

impl Episode {
    pub fn stages(&self) -> impl Iterator<Item = &Stage> + Clone {
        std::iter::once(&self.play).chain(&self.judges)
    }

    /// Those that have a part in the outcome.
    pub fn counted(&self) -> impl Iterator<Item = &Stage> + Clone {
        self.stages().filter(|stage| !stage.counting.advisory)
    }

    /// The stage that events now go to.
    pub fn current(&self) -> &Stage {
        self.judges.last().unwrap_or(&self.play)
    }

    pub fn outcome(&self) -> Outcome {
        // Against a label each judge is measured apart, so another's verdict settles nothing.
        let is_open = |judge: &Stage| judge.breakage().is_some() && !judge.is_adopted;
        match self.finished {
            false => Outcome::NotRun,
            true if self.item.label.is_some() && self.judges.iter().any(is_open) => {
                Outcome::Errored
            }
            true => outcome_of(self.counted()),
        }
    }

    /// Takes in the next event. A journal is not trusted, so every reference is checked.
    pub(crate) fn apply(&mut self, event: Event) -> Result<(), &'static str> {
        let stage = self.judges.last_mut().unwrap_or(&mut self.play);
        match event {
            Event::Opened { item, replicate, .. } => {
                (self.item, self.replicate) = (item, replicate)
            }
            Event::Adopted { was } => {
                stage.is_adopted = true;
                self.was = self.was.take().or(was);
            }
            Event::Record(record) => stage.records.push(record),
            Event::Tools(tools) => stage.toolsets.push(tools),
            Event::Asked(request) => {
                let known = request.messages.is_within(stage.records.len())
                    && request.tools.is_none_or(|set| (set as usize) < stage.toolsets.len());
                known.then_some(()).ok_or("it sends something that is not on record")?;
                stage.calls.push(Call { request, attempts: Vec::with_capacity(1), recalled: None });
            }
            Event::Reserved { call, reservation } => {
                (!stage.is_adopted).then_some(()).ok_or("it sends a call of a copied stage")?;
                stage
                    .call_mut(call)?
                    .attempts
                    .push(Attempt { reserved: reservation, result: None });
            }
            Event::Answered { call, answer } => {
                stage.check_reply(&answer)?;
                stage.settle(call, Ok(answer))?;
            }
            Event::Recalled { call, answer } => {
                stage.check_reply(&answer)?;
                stage.call_mut(call)?.recalled = Some(answer);
            }
            Event::Lost { call, fault, .. } => stage.settle(call, Err(fault))?,
            Event::Reached(limit) => stage.reached = Some(limit),
            Event::Refused => stage.refused += 1,
            Event::Read(left) => stage.readings.push(left),
            Event::Check(check) => stage.checks.push(check),
            Event::Consulted { what, .. } => stage.consultations.push(*what),
            Event::State(state) => stage.state = Some(state),
            Event::Ending(why) => stage.why_ended = Some(why),
            Event::Printed(text) => stage.printed += &text,
            Event::Played { output, ms } => stage.end(Ending::Played(output), ms)?,
            Event::Judging { judge, counting } => {
                (!judge.is_empty()).then_some(()).ok_or("its judge has no name")?;
                self.judges.push(Stage { name: judge, counting, ..Stage::default() })
            }
            Event::Judged { verdict, ms } => stage.end(Ending::Judged(verdict), ms)?,
            Event::Broke { breakage, ms } => stage.end(Ending::Broke(breakage), ms)?,
            Event::Closed { finished } => self.finished = finished,
        }
        Ok(())
    }
}
