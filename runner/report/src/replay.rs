//! Holds a replay against the run that it repeats.

use std::collections::BTreeMap;
use std::io;

use sealbench_record::{Aggregated, Episode, Plan};
use serde::Serialize;

use crate::aggregates::Aggregates;
use crate::{Tally, difference};

pub struct ReplayCheck {
    tally: Tally,
    /// With the episode's index.
    first: Option<(u64, String)>,
    found: Replay,
}

#[derive(Debug, Clone, Default, Serialize)]
pub struct Replay {
    pub digest: String,
    /// Plays and verdicts that a plugin gave again.
    pub plays: u64,
    pub verdicts: u64,
    /// Those that could only be taken from the journal. The verdicts are by judge.
    pub plays_not_recomputed: u64,
    pub verdicts_not_recomputed: BTreeMap<String, u64>,
    /// Plays and judges that broke on something outside, as far as the journal says.
    pub outages: u64,
    pub episodes_that_differ: u64,
    pub first_difference: Option<String>,
}

impl ReplayCheck {
    pub fn new(plan: &Plan) -> Self {
        Self { tally: Tally::new(plan), first: None, found: Replay::default() }
    }

    /// Takes the episodes in any order.
    pub fn add(&mut self, recorded: &Episode, replayed: &Episode) -> io::Result<()> {
        let found = &mut self.found;
        if let Some(what) = difference::first(recorded, replayed) {
            found.episodes_that_differ += 1;
            let here = (recorded.index, format!("item `{}`, {what}", recorded.item.id));
            self.first = self.first.take().into_iter().chain([here]).min();
        }
        for stage in replayed.stages().filter(|_| replayed.finished) {
            found.outages += u64::from(
                !stage.is_adopted && stage.breakage().is_some_and(|it| it.cause.may_be_outside()),
            );
            *match (stage.name.is_empty(), stage.is_adopted) {
                (true, false) => &mut found.plays,
                (true, true) => &mut found.plays_not_recomputed,
                (false, false) => &mut found.verdicts,
                (false, true) => {
                    found.verdicts_not_recomputed.entry(stage.name.clone()).or_default()
                }
            } += 1;
        }
        self.tally.add_episode(replayed)
    }

    pub fn finish(
        &mut self,
        plan: &Plan,
        recorded: &Aggregates,
        replayed: &[Aggregated],
    ) -> io::Result<Replay> {
        let first = self.first.take().map(|(_, what)| what);
        Ok(Replay {
            digest: self.tally.report(plan, &mut io::sink())?.digest,
            first_difference: first.or_else(|| recorded.first_difference(replayed)),
            ..std::mem::take(&mut self.found)
        })
    }
}
