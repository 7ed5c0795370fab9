//! Decides whether another turn fits. Every reading is the episode's milliseconds left.

use std::time::Duration;

pub struct Clock {
    /// The reading at which the player's time or the episode's is up, whichever is first.
    deadline: u64,
    latest: u64,
    /// Shortest first.
    turn_times: Vec<u64>,
}

impl Clock {
    pub fn start(reading: u64, allowed: Duration) -> Self {
        let deadline = reading.saturating_sub(allowed.as_millis() as u64);
        Self { deadline, latest: reading, turn_times: Vec::new() }
    }

    pub fn end_turn(&mut self, reading: u64) {
        self.turn_times.push(self.latest.saturating_sub(reading));
        self.turn_times.sort_unstable();
        self.latest = reading;
    }

    pub fn has_time_for_a_turn(&self) -> bool {
        self.latest > self.deadline && self.median() <= self.latest - self.deadline
    }

    fn median(&self) -> u64 {
        match &self.turn_times[..] {
            [] => 0,
            times => times[(times.len() - 1) / 2].midpoint(times[times.len() / 2]),
        }
    }
}
