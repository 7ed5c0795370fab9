//! How far a cohort has come.

use sealbench_ledger::{Cohort, CohortSuite, FORMAT, Ledger, Run, State};
use sealbench_record::{Amount, RunFolder, RunLimits, StopReason, Usd};
use sealbench_report::Exit;
use serde_json::json;

use crate::commands::ledger::list;
use crate::failure::{Failure, printed};
use crate::filing::cohort::{find, spent};
use crate::screen::{self, BOLD, Text};
use crate::views::{counted, grouped};

pub struct Standing {
    pub cohort: Cohort,
    ledger: Ledger,
    state: State,
    spent: Amount,
}

impl Standing {
    pub fn read(ledger: &Ledger, name: &str) -> Result<Self, Failure> {
        let (cohort, state) = find(ledger, name)?;
        let spent = spent(ledger, state.attempts(name));
        Ok(Self { cohort, ledger: ledger.clone(), state, spent })
    }

    fn attempts(&self) -> impl Iterator<Item = &Run> {
        self.state.attempts(&self.cohort.declared.name)
    }

    /// An attempt counts from its start, however it ends, so that none is ever replaced.
    fn due_of(&self, suite: &CohortSuite) -> u64 {
        let made = self.attempts().filter(|run| run.filed.suite == suite.name).count();
        u64::from(self.cohort.declared.repetitions).saturating_sub(made as u64)
    }

    fn due(&self) -> u64 {
        self.cohort.declared.suites.iter().map(|suite| self.due_of(suite)).sum()
    }

    /// The index of the suite to play. They take turns, so that a cap cuts them all alike.
    pub fn next(&self) -> Option<usize> {
        let due = self.cohort.declared.suites.iter().map(|suite| self.due_of(suite)).enumerate();
        let most = due.rev().max_by_key(|(_, due)| *due);
        most.filter(|(_, due)| *due > 0 && !self.is_spent()).map(|(index, _)| index)
    }

    pub fn left(&self) -> RunLimits {
        self.cohort.declared.total.less(self.spent, 0)
    }

    /// Whether no more is left than some attempt had when its next call did not fit.
    fn is_spent(&self) -> bool {
        let left = self.left();
        let had_no_less = |run: &Run| {
            let Some(ended) = &run.ended else { return false };
            let unused = run.filed.cap.less(ended.charged, 0);
            match ended.stop {
                Some(StopReason::Tokens) => left.tokens.is_some() && left.tokens <= unused.tokens,
                Some(StopReason::Usd) => left.usd.is_some() && left.usd <= unused.usd,
                _ => false,
            }
        };
        left.tokens == Some(0) || left.usd == Some(Usd(0)) || self.attempts().any(had_no_less)
    }

    pub fn exit(&self) -> Exit {
        let code = |run: &Run| run.ended.as_ref().map(|ended| ended.exit_code);
        if self.due() > 0 || self.attempts().any(|run| self.state.flaw_of(run).is_some()) {
            Exit::NoAnswer
        } else if self.attempts().any(|run| code(run) == Some(Exit::Failed as u8)) {
            Exit::Failed
        } else if self.attempts().all(|run| code(run) == Some(Exit::Done as u8)) {
            Exit::Done
        } else {
            Exit::NoAnswer
        }
    }

    pub fn print(&self, json: bool) -> Result<(), Failure> {
        let attempts = list::listed(&self.ledger, &self.state, self.attempts().collect());
        let declared = &self.cohort.declared;
        if !json {
            return printed(list::table(&mut self.text(), &attempts).print());
        }
        let amount =
            |tokens, usd: Option<Usd>| json!({"tokens": tokens, "usd": usd.map(Usd::dollars)});
        let suite = |it: &CohortSuite| json!({"name": it.name, "subject": it.subject, "due": self.due_of(it), "pins": it.pins});
        printed(screen::print_json(&RunFolder::json_text(&json!({
            "format": FORMAT,
            "name": declared.name,
            "repetitions": declared.repetitions,
            "runtime": declared.runtime,
            "suites": Vec::from_iter(declared.suites.iter().map(suite)),
            "total": amount(declared.total.tokens, declared.total.usd),
            "spent": amount(self.spent.tokens, self.spent.usd),
            "is_spent": self.is_spent(),
            "due": self.due(),
            "attempts": attempts,
        }))))
    }

    fn text(&self) -> Text {
        let (mut text, declared) = (Text::default(), &self.cohort.declared);
        text.put(BOLD, format!("cohort {}: ", declared.name)).line(match self.due() {
            0 => "every attempt was made".into(),
            due if self.is_spent() => {
                format!("the total cap is used up, with {} not made", counted(due, "attempt"))
            }
            due => format!("{} due", counted(due, "attempt")),
        });
        for suite in &declared.suites {
            let (all, name, subject) = (declared.repetitions, &suite.name, &suite.subject);
            let made = u64::from(all) - self.due_of(suite);
            text.row("suite", format!("{name} on {subject}: {made} of {all} attempts made"));
        }
        if let Some(cap) = declared.total.tokens {
            let spent = self.spent.tokens.map_or("an unknown part".into(), grouped);
            text.row("tokens", format!("{spent} of {}", grouped(cap)));
        }
        if let Some(cap) = declared.total.usd {
            let spent = self.spent.usd.map_or("an unknown part".into(), |usd| usd.to_string());
            text.row("cost", format!("{spent} of {cap}"));
        }
        text.row("runtime", &declared.runtime);
        text
    }
}
