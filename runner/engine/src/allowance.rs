//! What one play, or one judge, has used of its limits.

use std::time::Duration;

use sealbench_record::{EpisodeLimits, Limit, Remaining, Usd, millis};

use crate::role::Role;

/// The least that a reply may overrun the time limit by and still show a slow model, not an outage.
const SHORTEST_GRACE: Duration = Duration::from_secs(5);

pub struct Allowance {
    limits: EpisodeLimits,
    pub turns: u32,
    calls: u32,
    tokens: u64,
    usd: Usd,
    /// Answered calls and the plugin's own work. Waits and lost tries are the run's.
    pub time: Duration,
}

impl Allowance {
    pub fn new(limits: EpisodeLimits) -> Self {
        Self { limits, turns: 0, calls: 0, tokens: 0, usd: Usd(0), time: Duration::ZERO }
    }

    pub fn left(&self) -> Remaining {
        Remaining {
            turns: self.limits.turns - self.turns,
            calls: self.limits.calls - self.calls,
            tokens: self.limits.tokens.map(|limit| limit.saturating_sub(self.tokens)),
            usd: self.limits.usd.map(|limit| Usd(limit.0.saturating_sub(self.usd.0))),
            time_ms: self.limits.time_ms.saturating_sub(millis(self.time)),
        }
    }

    /// Takes one call, and one turn if it begins one, or names the limit that is in the way.
    /// Returns the output cap, and the limit that it was shrunk to fit.
    pub fn admit(
        &mut self,
        is_turn: bool,
        input: u64,
        cap: Option<u32>,
        role: &Role,
    ) -> Result<(Option<u32>, Option<Limit>), Limit> {
        let (left, price) = (self.left(), role.model.price.as_ref());
        let by_tokens = left.tokens.map(|left| (left.saturating_sub(input), Limit::Tokens));
        let by_money = left.usd.zip(price.map(|price| price.rates(input))).map(|(left, rates)| {
            let for_output = left.0.checked_sub(rates.input.times(input).0);
            let tokens = |left: u64| {
                left.checked_div(rates.output.max(rates.reasoning).0).unwrap_or(u64::MAX)
            };
            (for_output.map_or(0, tokens), Limit::Usd)
        });
        let tightest = by_tokens.into_iter().chain(by_money).min();
        let reached = [
            (is_turn && left.turns == 0).then_some(Limit::Turns),
            (left.calls == 0).then_some(Limit::Calls),
            tightest
                .filter(|(room, _)| {
                    *room < role.model.least_cap.min(cap.unwrap_or(u32::MAX)).into()
                })
                .map(|(_, limit)| limit),
            (left.time_ms == 0).then_some(Limit::Time),
        ];
        if let Some(limit) = reached.into_iter().flatten().next() {
            return Err(limit);
        }
        self.turns += u32::from(is_turn);
        self.calls += 1;
        Ok(match tightest.filter(|(room, _)| *room < cap.unwrap_or(u32::MAX).into()) {
            Some((room, limit)) => (Some(room as u32), Some(limit)),
            None => (cap, None),
        })
    }

    /// Only an answer tells a slow model from a dead one, so a try may overrun the time that is
    /// left by the limit again.
    pub fn longest_try(&self) -> Duration {
        let limit = Duration::from_millis(self.limits.time_ms);
        limit.saturating_sub(self.time) + limit.max(SHORTEST_GRACE)
    }

    /// Counts an answered call. Returns whether it came in time.
    pub fn answered(&mut self, tokens: u64, usd: Option<Usd>, took: Duration) -> bool {
        self.usd = self.usd + usd.unwrap_or_default();
        self.tokens = self.tokens.saturating_add(tokens);
        self.time += took;
        millis(self.time) <= self.limits.time_ms
    }
}
