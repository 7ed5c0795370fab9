//! What a run's calls used. A count that some server did not report is null, never too low.

use std::collections::{BTreeMap, BTreeSet};

use sealbench_record::{Amount, Attempt, Call, Stage, Usd};
use serde::{Deserialize, Serialize};

/// A server could give a new name with every reply.
const MOST_NAMES: usize = 20;

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct UsageTotals {
    /// Answered calls.
    pub calls: u64,
    pub input_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
    pub cost_usd: Option<f64>,
    /// Parts of the input and of the output.
    pub cached_tokens: Option<u64>,
    pub reasoning_tokens: Option<u64>,
    pub calls_without_usage: u64,
    /// Tries that ended in a fault.
    pub failed_tries: u64,
    /// Tries that were in flight when the run stopped or was killed.
    pub unsettled_tries: u64,
    /// Calls for which the server counted more than was reserved.
    pub overruns: u64,
    /// The sum of every try's reservation.
    pub reserved_tokens: Option<u64>,
    pub reserved_usd: Option<f64>,
    /// What counts against the run's limits: what was reported, or else whole reservations.
    pub charged_tokens: Option<u64>,
    pub charged_usd: Option<f64>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RoleUsage {
    #[serde(flatten)]
    pub usage: UsageTotals,
    /// The model's names as its server gave them.
    pub served_by: BTreeSet<String>,
    /// Over every try: the text of each speaker, `tools`, and the `whole` bodies.
    pub request_bytes: BTreeMap<String, u64>,
    /// The mean over streamed replies.
    pub first_token_ms: Option<f64>,
}

impl UsageTotals {
    /// Input and output together.
    pub fn tokens(&self) -> Option<u64> {
        Some(self.input_tokens?.saturating_add(self.output_tokens?))
    }
}

/// Sums in whole numbers, so that the order of episodes changes no digit.
#[derive(Clone)]
pub(crate) struct Meter {
    counts: UsageTotals,
    cost: Option<Usd>,
    reserved: Amount,
    charged: Amount,
}

impl Default for Meter {
    fn default() -> Self {
        let [input_tokens, output_tokens, cached_tokens, reasoning_tokens] = [Some(0); 4];
        let counts = UsageTotals {
            input_tokens,
            output_tokens,
            cached_tokens,
            reasoning_tokens,
            ..Default::default()
        };
        Self { counts, cost: Some(Usd(0)), reserved: Amount::ZERO, charged: Amount::ZERO }
    }
}

impl Meter {
    pub fn add(&mut self, attempt: &Attempt) {
        self.reserved = self.reserved.plus(attempt.reserved.most);
        self.charged = self.charged.plus(attempt.charge());
        let counts = &mut self.counts;
        counts.overruns += u64::from(!attempt.excess().is_zero());
        let answer = match &attempt.result {
            Some(Ok(answer)) => answer,
            Some(Err(_)) => return counts.failed_tries += 1,
            None => return counts.unsettled_tries += 1,
        };
        counts.calls += 1;
        counts.calls_without_usage += u64::from(answer.usage.is_none());
        self.cost = self.cost.zip(answer.usd).map(|(sum, cost)| sum + cost);
        for (total, part) in [
            (&mut counts.input_tokens, answer.usage.map(|usage| usage.input)),
            (&mut counts.output_tokens, answer.usage.map(|usage| usage.output)),
            (&mut counts.cached_tokens, answer.usage.and_then(|usage| usage.cached)),
            (&mut counts.reasoning_tokens, answer.usage.and_then(|usage| usage.reasoning)),
        ] {
            *total = total.zip(part).map(|(total, part)| total.saturating_add(part));
        }
    }

    pub fn totals(&self) -> UsageTotals {
        UsageTotals {
            cost_usd: self.cost.filter(|_| self.counts.calls > 0).map(Usd::dollars),
            reserved_tokens: self.reserved.tokens,
            reserved_usd: self.reserved.usd.map(Usd::dollars),
            charged_tokens: self.charged.tokens,
            charged_usd: self.charged.usd.map(Usd::dollars),
            ..self.counts
        }
    }
}

#[derive(Default)]
pub(crate) struct RoleMeter {
    meter: Meter,
    served_by: BTreeSet<String>,
    request_bytes: BTreeMap<String, u64>,
    /// The sum, and of how many.
    first_token_ms: (u64, u64),
}

impl RoleMeter {
    pub fn add(&mut self, stage: &Stage, call: &Call) {
        let mut count = |part: &str, bytes: u64| match self.request_bytes.get_mut(part) {
            Some(total) => *total = total.saturating_add(bytes),
            None if bytes > 0 => _ = self.request_bytes.insert(part.into(), bytes),
            None => {}
        };
        let tries = call.attempts.len() as u64;
        for message in stage.messages(&call.request).map(|record| &record.message) {
            let calls: usize = message.tool_calls.iter().map(|call| call.arguments.len()).sum();
            count(&message.speaker, (message.text.len() + calls) as u64 * tries);
        }
        if let tools @ [_, ..] = stage.tools(&call.request) {
            count("tools", serde_json::to_vec(tools).map_or(0, |json| json.len() as u64) * tries);
        }
        call.attempts.iter().for_each(|attempt| count("whole", attempt.reserved.bytes));
        call.attempts.iter().for_each(|attempt| self.meter.add(attempt));

        let Some(answer) = call.answer() else { return };
        if let Some(name) = answer.served_by.as_ref().filter(|name| !self.served_by.contains(*name))
        {
            self.served_by.insert(name.clone());
            if self.served_by.len() > MOST_NAMES {
                self.served_by.pop_last();
            }
        }
        if let Some(ms) = answer.first_token_ms.filter(|_| tries > 0) {
            self.first_token_ms =
                (self.first_token_ms.0.saturating_add(ms), self.first_token_ms.1 + 1);
        }
    }

    pub fn usage(&self) -> RoleUsage {
        let (sum, count) = self.first_token_ms;
        RoleUsage {
            usage: self.meter.totals(),
            served_by: self.served_by.clone(),
            request_bytes: self.request_bytes.clone(),
            first_token_ms: (count > 0).then(|| sum as f64 / count as f64),
        }
    }
}
