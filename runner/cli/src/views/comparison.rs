//! Two runs side by side.

use sealbench_report::{Change, Comparison, Listed, Side, Verdict};

use super::format::{self, grouped, milliseconds};
use crate::screen::{BAD, BOLD, DOUBT, GOOD, Text, excerpt};

const SHOWN_OF_A_DATASET: usize = 5;
const SHOWN_OF_CASES: usize = 50;
const SIGNIFICANT_DIGITS: usize = 6;

pub fn comparison<'a>(text: &'a mut Text, found: &Comparison) -> &'a mut Text {
    let (style, verdict) = match found.verdict {
        Verdict::Regressed => (BAD, "regressed: "),
        Verdict::Improved => (GOOD, "improved: "),
        Verdict::Inconclusive if found.hand_written => (GOOD, "no regression: "),
        Verdict::Inconclusive => (BOLD, "inconclusive: "),
        Verdict::Invalid => (DOUBT, "invalid: "),
    };
    text.put(style, verdict).line(&found.reason);
    text.row("baseline", side(&found.baseline)).row("candidate", side(&found.candidate));
    if let Comparison {
        difference: Some(d),
        low: Some(low),
        high: Some(high),
        p: Some(p),
        hand_written: false,
        ..
    } = *found
    {
        let [d, low, high] = [d, low, high].map(|share| format!("{:+.1}", share * 100.0));
        text.row(
            "difference",
            format!("{d} points (95% interval {low} to {high}), exact McNemar p = {}", p_value(p)),
        );
    }

    super::metrics::changes(text, &found.aggregates);

    let most = if found.hand_written { SHOWN_OF_CASES } else { SHOWN_OF_A_DATASET };
    let checks = |change: &Change| format!("{}  [{}]", change.id, change.checks.join(", "));
    list(text, "newly failing", &found.newly_failed, most, |change| {
        format!("{}  {}", checks(change), change.reason.as_deref().unwrap_or_default())
    });
    list(text, "more than twice as slow", &found.slower, most, |slow| {
        format!(
            "{}  {} to {}",
            slow.id,
            milliseconds(slow.baseline_ms),
            milliseconds(slow.candidate_ms)
        )
    });
    list(text, "newly unscored", &found.newly_unscored, most, String::clone);
    list(text, "fixed", &found.fixed, most, checks);
    for (title, ids) in
        [("added", &found.added), ("removed", &found.removed), ("changed", &found.changed)]
    {
        list(text, title, ids, most, String::clone);
    }
    text
}

fn side(side: &Side) -> String {
    let name = side.label.as_ref().unwrap_or(&side.name);
    let mut score = format!("{name}: {}", format::score(&side.score, &side.counts));
    if side.reused_calls > 0 {
        score += &format!(", {} reused", format::counted(side.reused_calls, "answer"));
    }
    match side.counts.unscored() {
        0 => score,
        unscored => format!("{score}, {} unscored", grouped(unscored)),
    }
}

fn p_value(p: f64) -> String {
    let scientific = format!("{p:.*e}", SIGNIFICANT_DIGITS - 1);
    if p < 1e-4 { scientific } else { scientific.parse().unwrap_or(p).to_string() }
}

fn list<T>(
    text: &mut Text,
    title: &str,
    listed: &Listed<T>,
    most: usize,
    word: impl Fn(&T) -> String,
) {
    if listed.count == 0 {
        return;
    }
    text.line("").put(BOLD, format!("  {title} ({})", grouped(listed.count))).line("");
    for item in listed.items.iter().take(most) {
        text.line(format!("    - {}", excerpt(&word(item))));
    }
    if listed.count > most as u64 {
        text.line(format!(
            "    and {} more: compare --json lists them",
            grouped(listed.count - most as u64)
        ));
    }
}
