//! Takes a model's rates out of the genai-prices catalogue, so that a plan can pin them.
//!
//! The catalogue only prices calls, so each rate is read off a call of one kind of token.

use std::time::{Duration, SystemTime};

use genai_prices::{PriceCalculation, PriceRequest, Usage, UsageKey};
use sealbench_record::{Price, Rates, Usd};

const LONGEST_CONTEXT: u64 = 1 << 24;
const HOUR: Duration = Duration::from_secs(3600);

pub fn look_up(provider: &str, model: &str) -> Option<Price> {
    // Some providers charge by the time of day, and a run may last into the dear hours.
    let hours = (0..24).map(|hour| Entry { provider, model, at: SystemTime::now() + HOUR * hour });
    let priced = hours.filter_map(|entry| Some((entry.rates(1)?, entry)));
    let (base, entry) = priced.max_by_key(|(rates, _)| rates.input + rates.output)?;
    let found = entry.price(&[(UsageKey::INPUT_TOKENS, 1)])?;
    let mut long_context = Vec::new();
    entry.find_tiers(
        (1, base),
        (LONGEST_CONTEXT, entry.rates(LONGEST_CONTEXT)?),
        &mut long_context,
    )?;
    Some(Price {
        source: format!("genai-prices: {}/{}", found.provider_id, found.model_id),
        base,
        long_context,
    })
}

struct Entry<'a> {
    provider: &'a str,
    model: &'a str,
    at: SystemTime,
}

impl Entry<'_> {
    fn price(&self, counts: &[(UsageKey, u64)]) -> Option<PriceCalculation> {
        let usage =
            Usage::from_iter(counts.iter().map(|(key, count)| (key.clone(), *count as f64)));
        let request = PriceRequest::new(self.model, &usage).with_provider_id(self.provider);
        genai_prices::calculate(&request.with_timestamp(self.at)).ok()
    }

    fn rates(&self, input: u64) -> Option<Rates> {
        let rates_with = |part: Option<(UsageKey, u64)>| {
            let whole = [(UsageKey::INPUT_TOKENS, input), (UsageKey::OUTPUT_TOKENS, 1)];
            let price = self.price(&Vec::from_iter(whole.into_iter().chain(part)))?;
            Usd::from_dollars(price.input_price / input as f64)
                .zip(Usd::from_dollars(price.output_price))
        };
        let (plain_input, output) = rates_with(None)?;
        Some(Rates {
            above: 0,
            input: plain_input,
            cached_input: rates_with(Some((UsageKey::CACHE_READ_TOKENS, input)))?.0,
            cache_write: rates_with(Some((UsageKey::CACHE_WRITE_TOKENS, input)))?.0,
            output,
            reasoning: rates_with(Some((UsageKey::OUTPUT_REASONING_TOKENS, 1)))?.1,
        })
    }

    /// Bisects for the input sizes at which the rates change.
    fn find_tiers(
        &self,
        low: (u64, Rates),
        high: (u64, Rates),
        tiers: &mut Vec<Rates>,
    ) -> Option<()> {
        if low.1 != high.1 && low.0 + 1 == high.0 {
            tiers.push(Rates { above: low.0, ..high.1 });
        } else if low.1 != high.1 {
            let size = low.0.midpoint(high.0);
            let middle = (size, self.rates(size)?);
            self.find_tiers(low, middle, tiers)?;
            self.find_tiers(middle, high, tiers)?;
        }
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pinned_rates_price_a_call_as_the_catalogue_does() {
        let mut has_tiers = false;
        for (provider, model) in [
            ("openai", "gpt-4o-mini"),
            ("anthropic", "claude-sonnet-4-5"),
            ("google", "gemini-2.5-pro"),
        ] {
            let price = look_up(provider, model).unwrap();
            has_tiers |= !price.long_context.is_empty();
            for input in [1000, 200_000, 200_001, 900_000] {
                let (cached, cache_written, reasoning) = (Some(300), Some(200), Some(70));
                let ours = price.cost(&sealbench_record::Usage {
                    input,
                    output: 90,
                    cached,
                    cache_written,
                    reasoning,
                });
                let theirs = Entry { provider, model, at: SystemTime::now() }.price(&[
                    (UsageKey::INPUT_TOKENS, input),
                    (UsageKey::CACHE_READ_TOKENS, 300),
                    (UsageKey::CACHE_WRITE_TOKENS, 200),
                    (UsageKey::OUTPUT_TOKENS, 90),
                    (UsageKey::OUTPUT_REASONING_TOKENS, 70),
                ]);
                assert_eq!(
                    Some(ours),
                    Usd::from_dollars(theirs.unwrap().total_price),
                    "{model} at {input}"
                );
            }
        }
        assert!(has_tiers);
        assert_eq!(look_up("openai", "no-such-model"), None);
    }
}
