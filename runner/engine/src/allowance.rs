//! What one play, or one judge, has used of its limits.

use std::time::Duration;

use sealbench_record::{EpisodeLimits, Limit, Remaining, millis};

/// The least that a reply may overrun the time limit by and still show a slow model, not an outage.
const SHORTEST_GRACE: Duration = Duration::from_secs(5);

pub struct Allowance {
    limits: EpisodeLimits,
    pub turns: u32,
    calls: u32,
    tokens: u64,
    /// Answered calls and the plugin's own work. Waits and lost tries are the run's.
    pub time: Duration,
}

/// The output cap of a call that may go ahead.
#[derive(Clone, Copy)]
pub struct OutputCap {
    pub tokens: Option<u32>,
    /// It is all that the token limit has left.
    pub is_shrunk: bool,
}

impl Allowance {
    pub fn new(limits: EpisodeLimits) -> Self {
        Self { limits, turns: 0, calls: 0, tokens: 0, time: Duration::ZERO }
    }

    pub fn left(&self) -> Remaining {
        Remaining {
            turns: self.limits.turns - self.turns,
            calls: self.limits.calls - self.calls,
            tokens: self.limits.tokens.map(|limit| limit.saturating_sub(self.tokens)),
            time_ms: self.limits.time_ms.saturating_sub(millis(self.time)),
        }
    }

    /// Takes one call, and one turn if it begins one, or names the limit that is in the way.
    pub fn admit(
        &mut self,
        is_turn: bool,
        input: u64,
        cap: Option<u32>,
    ) -> Result<OutputCap, Limit> {
        let left = self.left();
        let room =
            left.tokens.map(|left| u32::try_from(left.saturating_sub(input)).unwrap_or(u32::MAX));
        let reached = [
            (is_turn && left.turns == 0, Limit::Turns),
            (left.calls == 0, Limit::Calls),
            (room == Some(0), Limit::Tokens),
            (left.time_ms == 0, Limit::Time),
        ];
        if let Some((_, limit)) = reached.into_iter().find(|(is_reached, _)| *is_reached) {
            return Err(limit);
        }
        self.turns += u32::from(is_turn);
        self.calls += 1;
        let is_shrunk = room.is_some_and(|room| cap.is_none_or(|cap| room < cap));
        Ok(OutputCap { tokens: if is_shrunk { room } else { cap }, is_shrunk })
    }

    /// Only an answer tells a slow model from a dead one, so a try may overrun the time that is
    /// left by the limit again.
    pub fn longest_try(&self) -> Duration {
        let limit = Duration::from_millis(self.limits.time_ms);
        limit.saturating_sub(self.time) + limit.max(SHORTEST_GRACE)
    }

    /// Counts an answered call. Returns whether it came in time.
    pub fn answered(&mut self, tokens: u64, took: Duration) -> bool {
        self.tokens = self.tokens.saturating_add(tokens);
        self.time += took;
        millis(self.time) <= self.limits.time_ms
    }
}
