//! One model of a run, with what the run has learnt about its server.

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use sealbench_endpoint::Client;
use sealbench_record::{Amount, Attempt, FaultKind, Model, Usage, Usd};

use crate::conversation::{InputSize, json_bytes};
use crate::throttle::Throttle;

const TIMEOUTS_BEFORE_A_PROBE: u32 = 2;

pub struct Role {
    /// `None` for an app or a program, which [`crate::outside`] has, and in a replay.
    client: Option<Client>,
    pub model: Model,
    pub throttle: Throttle,
    /// The most that its server has counted above a call's bound. Later reservations add it.
    growth: Mutex<Amount>,
    answers: AtomicU64,
    timeouts_in_a_row: AtomicU32,
    /// Episodes that errored since it last answered.
    losses: AtomicU32,
    probing: tokio::sync::Mutex<()>,
}

impl Role {
    pub fn new(client: Option<Client>, model: Model) -> Self {
        let (answers, timeouts_in_a_row, losses, probing) = Default::default();
        let throttle = Throttle::new(&model.delivery);
        Self {
            client,
            model,
            throttle,
            growth: Amount::ZERO.into(),
            answers,
            timeouts_in_a_row,
            losses,
            probing,
        }
    }

    pub fn client(&self) -> Option<&Client> {
        self.client.as_ref()
    }

    pub fn image_tokens(&self) -> u64 {
        self.model.delivery.image_tokens.unwrap_or(0)
    }

    /// `None` if the model has no price.
    pub fn cost(&self, usage: &Usage) -> Option<Usd> {
        self.model.price.as_ref().map(|price| price.cost(usage))
    }

    /// The most that a call can cost, as far as it has a bound.
    pub fn bound(&self, input: &InputSize, cap: Option<u32>) -> Amount {
        let (script, extra) =
            (self.client().and_then(Client::largest_usage), &self.model.sampling.extra_body);
        // Extra fields may be text that the model reads.
        let extra = if extra.is_empty() { 0 } else { json_bytes(extra) as u64 };
        let input = input.at_most.saturating_add(extra).max(script.map_or(0, |usage| usage.input));
        let output = cap.map(u64::from).into_iter().chain(script.map(|usage| usage.output)).min();
        Amount {
            tokens: output.map(|output| input.saturating_add(output)),
            usd: self
                .model
                .price
                .as_ref()
                .zip(output)
                .map(|(price, output)| price.worst_case(input, output)),
        }
    }

    pub fn growth(&self) -> Amount {
        *self.growth.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn grow_to(&self, growth: Amount) {
        let mut own = self.growth.lock().unwrap_or_else(PoisonError::into_inner);
        *own = own.larger(growth);
    }

    pub fn learn_from(&self, attempt: &Attempt) {
        self.grow_to(growth_after(attempt));
        if attempt.answer().is_some() {
            self.answers.fetch_add(1, Relaxed);
            self.losses.store(0, Relaxed);
        }
        match &attempt.result {
            Some(Err(fault)) if fault.kind == FaultKind::Timeout => {
                _ = self.timeouts_in_a_row.fetch_add(1, Relaxed)
            }
            _ => self.timeouts_in_a_row.store(0, Relaxed),
        }
    }

    /// Returns how many that makes in a row.
    pub fn lose_episode(&self) -> u32 {
        self.losses.fetch_add(1, Relaxed) + 1
    }

    /// How many calls it has answered to this process.
    pub fn answers(&self) -> u64 {
        self.answers.load(Relaxed)
    }

    pub async fn is_alive(&self) -> bool {
        let Some(client) = self.client() else { return true };
        client.is_alive(Duration::from_millis(self.model.delivery.timeout_ms)).await
    }

    /// Probes once enough calls in a row have timed out. Of many that ask at once, one probes.
    pub async fn is_unresponsive(&self) -> bool {
        let _alone = self.probing.lock().await;
        if self.timeouts_in_a_row.load(Relaxed) < TIMEOUTS_BEFORE_A_PROBE {
            return false;
        }
        let is_alive = self.is_alive().await;
        if is_alive {
            self.timeouts_in_a_row.store(0, Relaxed);
        }
        !is_alive
    }
}

/// What a reservation would have had to add to cover this try.
pub fn growth_after(attempt: &Attempt) -> Amount {
    attempt.reserved.grown.plus(attempt.excess())
}
