//! What a run starts from: nothing, or what its journal says, and any run that it reuses.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use sealbench_record::{Amount, Entry, Episode, Error, Outcome, Plan, Result, RunFolder};

use crate::aggregate::Rows;
use crate::recall::Recall;
use crate::role::growth_after;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Progress {
    NotInJournal,
    NotRun,
    Errored,
    Final,
}

pub struct History {
    progress: Vec<Progress>,
    /// Everything that earlier attempts were charged.
    pub spent: Amount,
    /// By role.
    pub(crate) growth: BTreeMap<String, Amount>,
    pub(crate) recall: Recall,
    /// The run adds to these.
    rows: Mutex<Rows>,
}

impl Default for History {
    fn default() -> Self {
        Self {
            progress: Vec::new(),
            spent: Amount::ZERO,
            growth: BTreeMap::new(),
            recall: Recall::default(),
            rows: Mutex::default(),
        }
    }
}

impl History {
    /// Takes in an attempt from this run's journal. Its index must be one of the plan's.
    pub fn add(&mut self, plan: &Plan, episode: &Episode) -> Result<()> {
        let charged = self.learn_from(episode);
        self.spent = self.spent.plus(charged);
        self.rows().add(plan, episode);
        let (index, outcome) = (episode.index as usize, episode.outcome());
        self.progress.resize(self.progress.len().max(index + 1), Progress::NotInJournal);
        self.progress[index] = match outcome {
            Outcome::NotRun => Progress::NotRun,
            Outcome::Errored => Progress::Errored,
            _ => Progress::Final,
        };
        if outcome.is_final() {
            Ok(())
        } else {
            self.recall.add_attempt(plan, episode).map_err(Error::temporary)
        }
    }

    /// Notes by how much servers counted more than was reserved, and returns what was charged.
    fn learn_from(&mut self, episode: &Episode) -> Amount {
        let mut charged = Amount::ZERO;
        for call in episode.stages().flat_map(|stage| &stage.calls) {
            let growth = self.growth.entry(call.request.model.clone()).or_insert(Amount::ZERO);
            for attempt in &call.attempts {
                charged = charged.plus(attempt.charge());
                *growth = growth.larger(growth_after(attempt));
            }
        }
        charged
    }

    /// Takes in another run's answers. Those of this run's own attempts come first.
    pub fn reuse(&mut self, other: &RunFolder) -> Result<()> {
        self.take_answers(other, |_, _| {})
    }

    /// Gets ready for the next run of a series that shares a cap, and returns what `last` cost.
    pub fn follow(&mut self, last: &RunFolder) -> Result<Amount> {
        let mut charged = Amount::ZERO;
        self.take_answers(last, |history, episode| {
            charged = charged.plus(history.learn_from(episode))
        })?;
        *self.rows() = Rows::default();
        Ok(charged)
    }

    fn take_answers(
        &mut self,
        other: &RunFolder,
        mut also: impl FnMut(&mut Self, &Episode),
    ) -> Result<()> {
        let plan = other.plan()?;
        for entry in other.entries()? {
            if let Entry::Episode(episode) = entry? {
                self.recall.add_answers(&plan, &episode, true).map_err(Error::temporary)?;
                also(self, &episode);
            }
        }
        Ok(())
    }

    pub(crate) fn rows(&self) -> MutexGuard<'_, Rows> {
        self.rows.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn progress(&self, index: u64) -> Progress {
        self.progress.get(index as usize).copied().unwrap_or(Progress::NotInJournal)
    }
}
