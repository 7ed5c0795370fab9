//! The episodes that a run is to play, in the order of its plan.

use std::collections::HashSet;

use sealbench_record::{Episode, Error, Item, Plan, Result, Selection};
use sealbench_suite::Items;

/// Each has its item, and its play if that is adopted.
pub type Episodes = Box<dyn Iterator<Item = Result<Episode>> + Send>;

pub fn of_items(items: Items, replicates: u32) -> (Episodes, Selection) {
    let selection = items.selection().clone();
    let due = |(index, row): (u64, std::io::Result<_>)| {
        let (_, item) = row.map_err(Error::temporary)?;
        Ok(Episode { index, item, replicate: 1, ..Episode::default() })
    };
    let planned = selection.planned * u64::from(replicates);
    (replicated((0..).zip(items).map(due), replicates), Selection { planned, ..selection })
}

/// An item's replicates follow one another.
pub fn replicated(
    once: impl Iterator<Item = Result<Episode>> + Send + 'static,
    times: u32,
) -> Episodes {
    if times == 1 {
        return Box::new(once);
    }
    Box::new(once.flat_map(move |episode| match episode {
        Ok(episode) => Vec::from_iter(copies(episode, 0, times).map(Ok)),
        Err(error) => vec![Err(error)],
    }))
}

/// Further plays of the named cases. Each case has its own indexes, past the plan's, so that a
/// resume finds them again.
pub fn rechecks(plan: &Plan, cases: Vec<Item>, named: HashSet<String>) -> Episodes {
    let (first, replicate, times) =
        (plan.selection.planned, plan.replicates + 1, plan.gates.rechecks);
    let due = (0..).zip(cases).filter(move |(_, item)| named.contains(&item.id));
    let due =
        due.map(move |(index, item)| Episode { index, item, replicate, ..Episode::default() });
    Box::new(due.flat_map(move |episode| copies(episode, first, times)).map(Ok))
}

fn copies(episode: Episode, first_index: u64, times: u32) -> impl Iterator<Item = Episode> {
    (0..).zip(std::iter::repeat_n(episode, times as usize)).map(move |(nth, episode): (u32, _)| {
        let index = first_index + episode.index * u64::from(times) + u64::from(nth);
        Episode { index, replicate: episode.replicate.saturating_add(nth), ..episode }
    })
}
