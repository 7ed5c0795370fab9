//! A model's price as the suite gives it.

use sealbench_record::{Price, Rates, Usd};

use crate::document::{Document, child};
use crate::{Problems, file};

pub fn resolve(
    price: &file::Price,
    pointer: &str,
    document: &Document,
    problems: &mut Problems,
) -> Option<Price> {
    let mut rates = |above, quoted: [Option<f64>; 5], pointer: &str| {
        let mut rate = |key: &str, quoted: Option<f64>, default: Option<Usd>| {
            let (rate, pointer) = (quoted.map_or(default, Usd::per_token), child(pointer, key));
            let is_needed = quoted.is_some() || ["input", "output"].contains(&key);
            if rate.is_none() && is_needed && !document.was_dropped(&pointer) {
                let hint = "give dollars per million tokens, 0 or more";
                problems.add(
                    document.place(&pointer),
                    format!("the price has no valid `{key}`"),
                    hint,
                );
            }
            rate
        };
        let (input, output) = (rate("input", quoted[0], None), rate("output", quoted[1], None));
        let (cached_input, cache_write) =
            (rate("cached_input", quoted[2], input), rate("cache_write", quoted[3], input));
        let reasoning = rate("reasoning", quoted[4], output)?;
        Some(Rates {
            above,
            input: input?,
            cached_input: cached_input?,
            cache_write: cache_write?,
            output: output?,
            reasoning,
        })
    };
    let base = rates(
        0,
        [price.input, price.output, price.cached_input, price.cache_write, price.reasoning],
        pointer,
    );
    let mut long_context = Vec::new();
    if let Some(long) = &price.long_context {
        let pointer = child(pointer, "long_context");
        let quoted = [long.input, long.output, long.cached_input, long.cache_write, long.reasoning];
        long_context.extend(rates(long.above.unwrap_or(0), quoted, &pointer));
        if long.above.is_none() {
            problems.add(
                document.place(&pointer),
                "`above` is missing",
                "give the input tokens above which these rates hold",
            );
        }
    }
    Some(Price { source: "suite".into(), base: base?, long_context })
}
