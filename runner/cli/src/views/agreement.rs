//! Judges beside their labels.

use sealbench_report::{Agreement, Calibration, Figure, Measures};

use super::format::{grouped, percent};
use crate::screen::{BOLD, FAINT, Text, excerpt};

const GROUPS_SHOWN: usize = 12;
const SLIPS_SHOWN: usize = 5;

pub fn agreement(text: &mut Text, agreement: &Agreement) {
    for (name, judge) in &agreement.judges {
        calibration(text.line(""), name, judge);
    }
    if !agreement.between.is_empty() {
        text.line("").put(BOLD, "  between judges").line(", where both gave a verdict");
    }
    for pair in &agreement.between {
        let ((a, b), agreed, decided) = (&pair.judges, grouped(pair.agreed), grouped(pair.decided));
        text.line(format!(
            "    {a} and {b}: alike on {agreed} of {decided}, kappa {}",
            kappa(pair.kappa)
        ));
    }
    text.put(FAINT, "  Intervals are at 95%.").line("");
}

fn calibration(text: &mut Text, name: &str, judge: &Calibration) {
    let all = &judge.all;
    let mut gist = format!(
        ": {} of {} verdicts agree with the labels",
        grouped(all.correct),
        grouped(all.cases - all.errored)
    );
    for (count, what) in [(all.abstained, "abstained"), (all.errored, "more errored")] {
        gist.extend((count > 0).then(|| format!(", {} {what}", grouped(count))));
    }
    text.put(BOLD, format!("  {name}")).line(gist);

    let tags = judge.tags.iter().map(|(tag, measures)| (format!("{tag:.16}"), measures));
    let repeats = judge.repeats.iter().map(|(nth, measures)| (format!("repeat {nth}"), measures));
    let groups = tags.take(GROUPS_SHOWN).chain(repeats.take(GROUPS_SHOWN));
    let heads = ["", "exact", "precision", "recall", "false alarms", "kappa"].map(String::from);
    let rows = [("all".to_owned(), all)].into_iter().chain(groups).map(row);
    text.table(4, &Vec::from_iter([heads].into_iter().chain(rows)));
    if judge.tags.len().max(judge.repeats.len()) > GROUPS_SHOWN {
        text.line("    report.json has the other tags and repeats");
    }

    for (what, effort) in [("retries", all.retries), ("fallbacks", all.fallbacks)] {
        let cases = effort
            .cases
            .filter(|_| effort.count > 0)
            .map(|it| format!(", in {} of the cases", share(Some(it))));
        text.put(FAINT, "  ").row(what, grouped(effort.count) + &cases.unwrap_or_default());
    }
    if let Some(Figure { value, low, high }) = all.ms {
        text.put(FAINT, "  ").row("time", format!("{value:.0} ms a case ({low:.0} to {high:.0})"));
    }
    if judge.steady.is_some() {
        text.put(FAINT, "  ")
            .row("steady", format!("the same in every repeat on {}", share(judge.steady)));
    }
    for slip in judge.slips.items.iter().take(SLIPS_SHOWN) {
        let lists = [("missed", &slip.missed), ("wrongly found", &slip.spurious)];
        let lists = lists.iter().filter(|(_, list)| !list.is_empty());
        let what = Vec::from_iter(lists.map(|(how, list)| format!("{how} {}", list.join(", "))));
        text.line(format!("    - {}", excerpt(&format!("{}: {}", slip.id, what.join("; ")))));
    }
    if let Some(more @ 1..) = judge.slips.count.checked_sub(SLIPS_SHOWN as u64) {
        text.line(format!("    and {} more in scores.jsonl", grouped(more)));
    }
}

fn row((name, of): (String, &Measures)) -> [String; 6] {
    let exact = format!("{}/{}", grouped(of.exact), grouped(of.cases - of.errored));
    [name, exact, share(of.precision), share(of.recall), share(of.false_alarms), kappa(of.kappa)]
}

fn share(figure: Option<Figure>) -> String {
    figure.map_or("n/a".into(), |Figure { value, low, high }| {
        format!("{} ({:.0} to {:.0})", percent(value), low * 100.0, high * 100.0)
    })
}

fn kappa(figure: Option<Figure>) -> String {
    figure.map_or("n/a".into(), |Figure { value, low, high }| {
        format!("{value:.2} ({low:.2} to {high:.2})")
    })
}
