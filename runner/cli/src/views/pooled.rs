//! Figures over replicates and by tag, and gates.

use sealbench_report::{GateResult, Pooled, Side};

use super::format::{self, counted, dollars, grouped, milliseconds, outcomes, percent};
use crate::screen::{BAD, BOLD, DOUBT, GOOD, Text, excerpt};

const TAGS_SHOWN: usize = 12;
const K_SHOWN: usize = 8;

/// What `summary` prints.
pub fn side<'a>(text: &'a mut Text, side: &Side) -> &'a mut Text {
    side.flaw.iter().for_each(|flaw| _ = text.put(DOUBT, "a run is ").line(flaw));
    text.put(GOOD, format!("{}: ", side.name))
        .put(BOLD, format::score(&side.score, &side.counts))
        .line("");
    text.row("episodes", outcomes(&side.counts));
    if side.pooled.replicates < 2 {
        text.row("replicates", "not replicated");
    }
    if side.mixes_subjects {
        text.put(DOUBT, "  subjects   ").line("these runs had different subjects");
    }
    pooled(text, &side.pooled);
    super::metrics::means(text, &side.metrics, &side.aggregates);
    text.row("a play", play(&side.pooled).join(", "));
    gates(text, &side.gates)
}

pub fn draws(pooled: &Pooled) -> String {
    match (pooled.runs, pooled.replicates) {
        (_, ..2) => "not replicated".into(),
        (..2, replicates) => counted(replicates.into(), "replicate"),
        (runs, replicates) if runs == replicates => counted(runs.into(), "run"),
        (runs, replicates) => format!(
            "{} in {}",
            counted(replicates.into(), "replicate"),
            counted(runs.into(), "run")
        ),
    }
}

pub fn pooled<'a>(text: &'a mut Text, pooled: &Pooled) -> &'a mut Text {
    let points = |share: f64| format!("{:.1} points", share * 100.0);
    if pooled.replicates > 1 {
        let mut parts = vec![format!("{} of {}", draws(pooled), counted(pooled.items, "item"))];
        parts.extend(pooled.between_sd.map(|sd| format!("SD {} between them", points(sd))));
        parts.extend(
            pooled.item_agreement.map(|share| format!("{} of items always alike", percent(share))),
        );
        text.row("replicates", parts.join("; "));
    }
    for (name, chances) in [("pass@k", &pooled.pass_at_k), ("pass^k", &pooled.pass_all_k)] {
        let each = (1..)
            .zip(chances)
            .take(K_SHOWN)
            .map(|(k, chance): (u32, _)| format!("{k}: {}", percent(*chance)));
        if !chances.is_empty() {
            text.row(name, Vec::from_iter(each).join("  "));
        }
    }
    let is_clustered = pooled.replicates > 1 || pooled.clusters < pooled.items;
    if let Some(error) = pooled.standard_error.filter(|_| is_clustered) {
        let by = if pooled.clusters < pooled.items { "cluster" } else { "item" };
        text.row("error", format!("{}, over {}", points(error), counted(pooled.clusters, by)));
    }
    for (tag, of) in pooled.tags.iter().take(TAGS_SHOWN) {
        text.row(
            "tag",
            format!("{}: {}", excerpt(tag), format::share(of.passed, of.scored, &of.score)),
        );
    }
    if let Some(more @ 1..) = pooled.tags.len().checked_sub(TAGS_SHOWN) {
        text.row("tag", format!("{} more with --json", grouped(more as u64)));
    }
    text
}

/// What one play takes: its cost, tokens, and median and 95th percentile time.
pub fn play(pooled: &Pooled) -> [String; 4] {
    let time = |ms: Option<f64>| ms.map_or("n/a".into(), |ms| milliseconds(ms as u64));
    [
        pooled.play_usd.map_or("cost n/a".into(), dollars),
        pooled
            .play_tokens
            .map_or("tokens n/a".into(), |tokens| counted(tokens.round() as u64, "token")),
        format!("median {}", time(pooled.p50_ms)),
        format!("p95 {}", time(pooled.p95_ms)),
    ]
}

pub fn gates<'a>(text: &'a mut Text, gates: &[GateResult]) -> &'a mut Text {
    for GateResult { name, held, detail, .. } in gates {
        let (style, word) = match held {
            Some(true) => (GOOD, "held"),
            Some(false) => (BAD, "failed"),
            None => (DOUBT, "unknown"),
        };
        text.put(style, format!("  gate {word:<5} ")).line(format!("{name}: {detail}"));
    }
    text
}
