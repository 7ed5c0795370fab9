//! What a run starts from: nothing, or what its journal says, and any run that it reuses.

use std::collections::BTreeMap;

use sealbench_record::{Amount, Entry, Episode, Error, Outcome, Plan, Result, RunFolder};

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
}

impl Default for History {
    fn default() -> Self {
        Self {
            progress: Vec::new(),
            spent: Amount::ZERO,
            growth: BTreeMap::new(),
            recall: Recall::default(),
        }
    }
}

impl History {
    /// Takes in an attempt from this run's journal. Its index must be one of the plan's.
    pub fn add(&mut self, plan: &Plan, episode: &Episode) -> Result<()> {
        for call in episode.stages().flat_map(|stage| &stage.calls) {
            let growth = self.growth.entry(call.request.model.clone()).or_insert(Amount::ZERO);
            for attempt in &call.attempts {
                self.spent = self.spent.plus(attempt.charge());
                *growth = growth.larger(growth_after(attempt));
            }
        }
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

    /// Takes in another run's answers. Those of this run's own attempts come first.
    pub fn reuse(&mut self, other: &RunFolder) -> Result<()> {
        let plan = other.plan()?;
        for entry in other.entries()? {
            if let Entry::Episode(episode) = entry? {
                self.recall.add_answers(&plan, &episode, true).map_err(Error::temporary)?;
            }
        }
        Ok(())
    }

    pub(crate) fn progress(&self, index: u64) -> Progress {
        self.progress.get(index as usize).copied().unwrap_or(Progress::NotInJournal)
    }
}
