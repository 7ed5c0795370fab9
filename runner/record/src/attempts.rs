//! Tells an episode's last attempt from those that a resume played again.

use crate::folder::MAX_EPISODES;
use crate::{Entries, Entry, Episode, Result, RunFolder};

/// How often each episode was attempted.
#[derive(Debug, Clone, Default)]
pub struct Attempts(Vec<u32>);

impl Attempts {
    /// Returns whether this is a first attempt.
    pub fn add(&mut self, episode: &Episode) -> bool {
        // An episode that no plan can have is refused by whoever reads it.
        let index = episode.index.min(MAX_EPISODES) as usize;
        self.0.resize(self.0.len().max(index + 1), 0);
        self.0[index] = self.0[index].saturating_add(1);
        self.0[index] == 1
    }
}

fn episodes(entries: Entries) -> impl Iterator<Item = Result<Episode>> {
    entries.filter_map(|entry| match entry {
        Ok(Entry::Run(_)) => None,
        Ok(Entry::Episode(episode)) => Some(Ok(*episode)),
        Err(error) => Some(Err(error)),
    })
}

impl RunFolder {
    /// Every attempt, in the order in which they ended.
    pub fn episodes(&self) -> Result<impl Iterator<Item = Result<Episode>> + Send + use<>> {
        self.entries().map(episodes)
    }

    /// Every attempt with only its item, which is much quicker to read. A journal that sealbench
    /// did not write may have more, so no check of a run may rest on this.
    pub fn openings(&self) -> Result<impl Iterator<Item = Result<Episode>> + use<>> {
        self.entries().map(Entries::skimmed).map(episodes)
    }

    pub fn attempts(&self) -> Result<Attempts> {
        let mut attempts = Attempts::default();
        self.openings()?.try_for_each(|episode| episode.map(|it| _ = attempts.add(&it)))?;
        Ok(attempts)
    }

    /// Each episode once, in the order in which they ended.
    pub fn last_attempts(
        &self,
        Attempts(mut left): Attempts,
    ) -> Result<impl Iterator<Item = Result<Episode>> + Send + use<>> {
        Ok(self.episodes()?.filter(move |episode| {
            let left = episode.as_ref().ok().and_then(|it| left.get_mut(it.index as usize));
            left.filter(|left| **left > 1).map(|left| *left -= 1).is_none()
        }))
    }
}
