//! Two runs side by side.

use std::path::Path;

use anstyle::Style;
use sealbench_report::{Change, Comparison, Listed, Mend, Pooled, Resolution, Side, Verdict};

use super::format::{self, grouped, milliseconds, shell_word};
use super::pooled;
use crate::screen::{BAD, BOLD, DOUBT, GOOD, Text, excerpt};

const SHOWN_OF_A_DATASET: usize = 5;
const SHOWN_OF_CASES: usize = 50;
const PAIRS_SHOWN: usize = 9;
const SIGNIFICANT_DIGITS: usize = 6;

pub fn verdict(verdict: Verdict) -> (Style, &'static str) {
    match verdict {
        Verdict::Regressed => (BAD, "regressed"),
        Verdict::Improved => (GOOD, "improved"),
        Verdict::WithinMargin => (GOOD, "within margin"),
        Verdict::Inconclusive => (BOLD, "inconclusive"),
        Verdict::Invalid => (DOUBT, "invalid"),
    }
}

pub fn comparison<'a>(text: &'a mut Text, found: &Comparison) -> &'a mut Text {
    let (style, word) = match found.verdict {
        Verdict::Inconclusive if found.hand_written => (GOOD, "no regression"),
        other => verdict(other),
    };
    // The verdict is of the difference alone, and must not read as if all were well.
    for gate in found.candidate.gates.iter().filter(|gate| gate.held == Some(false)) {
        text.put(BAD, "gate failed: ").line(format!("{}: {}", gate.name, gate.detail));
    }
    text.put(style, format!("{word}: ")).line(&found.reason);
    text.row("baseline", side(&found.baseline)).row("candidate", side(&found.candidate));
    if !found.hand_written {
        tests(text, found);
    }
    found.resolution.iter().for_each(|open| resolution(text, open, &found.candidate.pooled));
    let [before, now] = [&found.baseline, &found.candidate].map(|side| pooled::play(&side.pooled));
    text.row("a play", format!("{}; before: {}", now.join(", "), before.join(", ")));
    super::metrics::changes(text, "metric", &found.metrics);
    super::metrics::changes(text, "aggregate", &found.aggregates);
    pooled::gates(text, &found.gates);
    if found.rechecked > 0 {
        text.row(
            "rechecked",
            format!("{} that got worse", format::counted(found.rechecked, "case")),
        );
    }
    found.mend.iter().for_each(|mend| rescore(text, mend));

    let most = if found.hand_written { SHOWN_OF_CASES } else { SHOWN_OF_A_DATASET };
    let checks = |change: &Change| format!("{}  [{}]", change.id, change.checks.join(", "));
    let explained = |change: &Change| {
        format!("{}  {}", checks(change), change.reason.as_deref().unwrap_or_default())
    };
    list(text, "newly failing", &found.newly_failed, most, explained);
    list(text, "more than twice as slow", &found.slower, most, |slow| {
        format!(
            "{}  {} to {}",
            slow.id,
            milliseconds(slow.baseline_ms),
            milliseconds(slow.candidate_ms)
        )
    });
    if found.hand_written {
        list(text, "flaky", &found.flaky, most, explained);
    }
    list(text, "not confirmed", &found.unconfirmed, most, String::clone);
    list(text, "newly unscored", &found.newly_unscored, most, String::clone);
    list(text, "fixed", &found.fixed, most, checks);
    for (title, ids) in [
        ("added", &found.added),
        ("removed", &found.removed),
        ("changed", &found.changed),
        ("with other judges", &found.rejudged),
    ] {
        list(text, title, ids, most, String::clone);
    }
    text
}

/// A difference of shares, with its interval.
pub fn points(difference: f64, interval: (f64, f64)) -> String {
    format!("{:+.1} points (95% interval {})", difference * 100.0, span(interval))
}

fn span((low, high): (f64, f64)) -> String {
    format!("{:+.1} to {:+.1}", low * 100.0, high * 100.0)
}

fn tests(text: &mut Text, found: &Comparison) {
    let Comparison {
        difference: Some(difference),
        low: Some(low),
        high: Some(high),
        permutation_p: Some(p),
        ..
    } = *found
    else {
        return;
    };
    let sides = [&found.baseline.pooled, &found.candidate.pooled];
    let is_plain = sides.iter().all(|side| side.replicates == 1 && side.clusters == side.items);
    let mut said = format!(
        "{}, {} p = {}",
        points(difference, (low, high)),
        if is_plain { "exact McNemar" } else { "permutation" },
        p_value(p)
    );
    said.extend(found.runs_p.map(|p| format!(", between runs p = {}", p_value(p))));
    said.extend(
        found
            .adjusted_p
            .filter(|it| Some(*it) != found.p)
            .map(|p| format!(", adjusted p = {}", p_value(p))),
    );
    text.row("difference", said);
    if let Some(margin) = found.margin {
        text.row("margin", format!("{:.1} points", margin * 100.0));
    }
    if let Some(interval) = found.bootstrap {
        let two_stage =
            found.two_stage_bootstrap.map(|it| format!("; over runs and items {}", span(it)));
        text.row("bootstrap", span(interval) + &two_stage.unwrap_or_default());
    }
    for pair in found.replicate_pairs.iter().take(PAIRS_SHOWN) {
        let (lost, gained) = (grouped(pair.lost), grouped(pair.gained));
        text.row(
            "McNemar",
            format!(
                "replicate {} to {}: {lost} lost, {gained} gained, p = {}",
                pair.baseline,
                pair.candidate,
                p_value(pair.p)
            ),
        );
    }
    if let Some(more @ 1..) = found.replicate_pairs.len().checked_sub(PAIRS_SHOWN) {
        text.row("McNemar", format!("{} with --json", format::counted(more as u64, "more pair")));
    }
}

fn resolution(text: &mut Text, open: &Resolution, side: &Pooled) {
    let unit = if side.clusters < side.items { "cluster" } else { "item" };
    let lacking = if open.needs_separate_runs { "run" } else { unit };
    let seen = match open.detectable {
        Some(drop) => format!("a drop of {:.1} points or more, four times in five", drop * 100.0),
        None => format!("no drop at all: there are too few {lacking}s"),
    };
    text.row("could show", seen);
    let each = if open.needs_separate_runs { "separate run" } else { "replicate" };
    let ways = [
        open.items.map(|n| format::counted((n * side.clusters).div_ceil(side.items.max(1)), unit)),
        open.replicates.map(|n| format!("{} a side", format::counted(n, each))),
    ];
    if let ways @ [_, ..] = &Vec::from_iter(ways.into_iter().flatten())[..] {
        text.row(
            "to settle",
            format!("{:.1} points: at least about {}", open.target * 100.0, ways.join(", or ")),
        );
    }
}

fn rescore(text: &mut Text, Mend { runs, judges }: &Mend) {
    if runs.is_empty() || judges == Path::new("") {
        text.row("to mend", "rescore the baseline's run with the candidate's judges");
        return;
    }
    let group = if runs.len() > 1 { " --group NAME" } else { "" };
    for run in runs {
        text.row(
            "to mend",
            format!("sealbench rescore {} --judges {}{group}", shell_word(run), shell_word(judges)),
        );
    }
}

fn side(side: &Side) -> String {
    let mut score = format!(
        "{}: {}, {}",
        side.name,
        format::score(&side.score, &side.counts),
        pooled::draws(&side.pooled)
    );
    score.extend(side.mixes_subjects.then_some(", of different subjects"));
    if side.reused_calls > 0 {
        score += &format!(", {} reused", format::counted(side.reused_calls, "answer"));
    }
    match side.counts.unscored() {
        0 => score,
        unscored => format!("{score}, {} unscored", grouped(unscored)),
    }
}

pub fn p_value(p: f64) -> String {
    let scientific = format!("{p:.*e}", SIGNIFICANT_DIGITS - 1);
    if p > 0.0 && p < 1e-4 { scientific } else { scientific.parse().unwrap_or(p).to_string() }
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
