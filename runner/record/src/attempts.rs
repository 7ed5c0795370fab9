//! Tells an episode's last attempt from those that a resume played again.

use std::collections::HashMap;

use crate::{Entry, Episode, Result, RunFolder};

/// For each episode whose first attempt did not stand, how many came after it.
#[derive(Debug, Clone, Default)]
pub struct Attempts(HashMap<u64, u32>);

impl Attempts {
    /// Takes the journal's episodes in its order. Returns whether this is a first attempt.
    pub fn add(&mut self, episode: &Episode) -> bool {
        if let Some(later) = self.0.get_mut(&episode.index) {
            *later += 1;
            return false;
        }
        if !episode.outcome().is_final() {
            self.0.insert(episode.index, 0);
        }
        true
    }
}

impl RunFolder {
    /// Every attempt, in the order in which they ended.
    pub fn episodes(&self) -> Result<impl Iterator<Item = Result<Episode>> + Send + use<>> {
        Ok(self.entries()?.filter_map(|entry| match entry {
            Ok(Entry::Run(_)) => None,
            Ok(Entry::Episode(episode)) => Some(Ok(*episode)),
            Err(error) => Some(Err(error)),
        }))
    }

    pub fn attempts(&self) -> Result<Attempts> {
        let mut attempts = Attempts::default();
        self.episodes()?.try_for_each(|episode| episode.map(|it| _ = attempts.add(&it)))?;
        Ok(attempts)
    }

    /// Each episode once, in the order in which they ended.
    pub fn last_attempts(
        &self,
        Attempts(mut later): Attempts,
    ) -> Result<impl Iterator<Item = Result<Episode>> + Send + use<>> {
        Ok(self.episodes()?.filter(move |episode| {
            let left = episode.as_ref().ok().and_then(|episode| later.get_mut(&episode.index));
            left.filter(|left| **left > 0).map(|left| *left -= 1).is_none()
        }))
    }
}
