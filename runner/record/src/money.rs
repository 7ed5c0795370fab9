//! Money as an integer, prices, and what a call counts against a cap.

use serde::{Deserialize, Serialize};

use crate::{Usage, is_default};

const PICO_PER_DOLLAR: f64 = 1e12;
const TOKENS_PER_QUOTE: f64 = 1e6;

/// Picodollars, in which a price per token is a whole number.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Usd(pub u64);

impl Usd {
    /// `None` for what is negative, not a number, or too large to count.
    pub fn from_dollars(dollars: f64) -> Option<Self> {
        let pico = (dollars * PICO_PER_DOLLAR).round();
        (dollars >= 0.0 && pico < u64::MAX as f64).then_some(Self(pico as u64))
    }

    /// The price of one token, from dollars per million.
    pub fn per_token(dollars_per_million: f64) -> Option<Self> {
        Self::from_dollars(dollars_per_million / TOKENS_PER_QUOTE)
    }

    pub fn dollars(self) -> f64 {
        self.0 as f64 / PICO_PER_DOLLAR
    }

    pub fn times(self, count: u64) -> Self {
        Self(self.0.saturating_mul(count))
    }
}

impl std::ops::Add for Usd {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl std::fmt::Display for Usd {
    /// Cents, and as many more digits as it takes to show three that count.
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let decimals =
            self.0.checked_ilog10().map_or(2, |power| 14u32.saturating_sub(power).max(2));
        let text = format!("{:.*}", decimals as usize, self.dollars());
        let cents = text.len() + 2 - decimals as usize;
        write!(f, "${}{}", &text[..cents], text[cents..].trim_end_matches('0'))
    }
}

/// What one token of each kind costs, in requests with more than `above` input tokens.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rates {
    pub above: u64,
    pub input: Usd,
    pub cached_input: Usd,
    pub cache_write: Usd,
    pub output: Usd,
    pub reasoning: Usd,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Price {
    /// The suite, or the catalogue's entry.
    pub source: String,
    pub base: Rates,
    /// In rising order of `above`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub long_context: Vec<Rates>,
}

impl Price {
    fn tiers_up_to(&self, input: u64) -> impl Iterator<Item = &Rates> {
        std::iter::once(&self.base)
            .chain(self.long_context.iter().filter(move |tier| input > tier.above))
    }

    pub fn rates(&self, input: u64) -> &Rates {
        self.tiers_up_to(input).last().unwrap_or(&self.base)
    }

    pub fn cost(&self, usage: &Usage) -> Usd {
        let rates = self.rates(usage.input);
        let cached = usage.cached.unwrap_or(0).min(usage.input);
        let written = usage.cache_written.unwrap_or(0).min(usage.input - cached);
        let reasoning = usage.reasoning.unwrap_or(0).min(usage.output);
        rates.input.times(usage.input - cached - written)
            + rates.cached_input.times(cached)
            + rates.cache_write.times(written)
            + rates.output.times(usage.output - reasoning)
            + rates.reasoning.times(reasoning)
    }

    /// The dearest input token and output token of a request with up to `input` input tokens.
    pub fn dearest(&self, input: u64) -> (Usd, Usd) {
        self.tiers_up_to(input).fold(Default::default(), |(input, output), rates| {
            let input = input.max(rates.input).max(rates.cached_input).max(rates.cache_write);
            (input, output.max(rates.output).max(rates.reasoning))
        })
    }

    /// The most that a call of up to these sizes can cost.
    pub fn worst_case(&self, input: u64, output: u64) -> Usd {
        let (input_rate, output_rate) = self.dearest(input);
        input_rate.times(input) + output_rate.times(output)
    }
}

/// Tokens and money. `None` is unknown, which no sum can make known again.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Amount {
    #[serde(default, skip_serializing_if = "is_default")]
    pub tokens: Option<u64>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub usd: Option<Usd>,
}

impl Amount {
    pub const ZERO: Self = Self { tokens: Some(0), usd: Some(Usd(0)) };

    pub fn is_zero(&self) -> bool {
        *self == Self::ZERO
    }

    pub(crate) fn zero() -> Self {
        Self::ZERO
    }

    fn each(self, other: Self, combine: impl Fn(u64, u64) -> u64) -> Self {
        Self {
            tokens: self.tokens.zip(other.tokens).map(|(a, b)| combine(a, b)),
            usd: self.usd.zip(other.usd).map(|(a, b)| Usd(combine(a.0, b.0))),
        }
    }

    pub fn plus(self, other: Self) -> Self {
        self.each(other, u64::saturating_add)
    }

    pub fn larger(self, other: Self) -> Self {
        self.each(other, u64::max)
    }

    /// How far this is above `other`, as far as is known.
    pub fn above(self, other: Self) -> Self {
        let excess = self.each(other, u64::saturating_sub);
        Self { tokens: excess.tokens.or(Some(0)), usd: excess.usd.or(Some(Usd(0))) }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn dollars_read_well_at_any_size() {
        let shown = [0.0, 2.0, 1234.567, 0.5, 0.012345, 0.00000123]
            .map(|d| Usd::from_dollars(d).unwrap().to_string());
        assert_eq!(shown, ["$0.00", "$2.00", "$1234.57", "$0.50", "$0.0123", "$0.00000123"]);
        assert_eq!([-1.0, f64::NAN, 1e30].map(Usd::from_dollars), [None; 3]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn no_call_costs_more_than_the_worst_case_of_a_larger_one(rates: [[u8; 5]; 2], counts: [u8; 7], above: u8) {
            let [base, long] = rates.map(|rates| {
                let [input, cached_input, cache_write, output, reasoning] = rates.map(|rate| Usd(rate.into()));
                Rates { above: above.into(), input, cached_input, cache_write, output, reasoning }
            });
            let price = Price { source: String::new(), base, long_context: vec![long] };
            let [input, output, cached, written, reasoning, more_in, more_out] = counts.map(u64::from);
            let usage = Usage { input, output, cached: Some(cached), cache_written: Some(written), reasoning: Some(reasoning) };
            prop_assert!(price.cost(&usage) <= price.worst_case(input + more_in, output + more_out));
        }
    }
}
