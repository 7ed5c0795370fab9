//! Runs that were made together: a ranking, or a tier's sets.

use sealbench_report::{Exit, Ranked, SealedRun};
use serde_json::{Value, json};

use super::comparison::{p_value, points, verdict};
use super::format::{self, shell_word};
use super::pooled::{self, play};
use crate::screen::{BOLD, FAINT, Text, excerpt};

pub fn ranking(ranking: &[Ranked]) -> Text {
    let row = |(place, Ranked { side, against_best }): (u32, &Ranked)| {
        let gap = against_best.as_ref().map(|gap| {
            let word = match verdict(gap.verdict).1 {
                "regressed" => "worse",
                "improved" => "better",
                word => word,
            };
            format!(
                "{}, p = {}: {word}",
                points(gap.difference, (gap.low, gap.high)),
                p_value(gap.adjusted_p)
            )
        });
        let [cost, _, median, _] = play(&side.pooled);
        let gap = side.flaw.clone().or(gap).unwrap_or_default();
        [
            format!("{place}. {}", excerpt(&side.name)),
            format::short_score(&side.score),
            gap,
            format!("{cost}, {median}"),
        ]
    };
    let heads = ["", "score", "paired with the first", "a play"].map(String::from);
    let mut text = Text::default();
    text.table(2, &Vec::from_iter([heads].into_iter().chain((1..).zip(ranking).map(row))));
    text.put(FAINT, "  Intervals are at 95%. Each p allows for every pair of runs.").line("");
    text
}

pub fn sets(made: &[(String, SealedRun)]) -> Text {
    let row = |(name, run): &(String, SealedRun)| {
        let (report, compared) = (&run.report, run.report.baseline.as_ref());
        let change = compared.and_then(|it| Some(points(it.difference?, it.low.zip(it.high)?)));
        let word = compared.map(|it| verdict(it.verdict).1.into());
        [
            excerpt(name),
            format::short_score(&report.score),
            change.unwrap_or_default(),
            word.unwrap_or_default(),
        ]
    };
    let is_compared = made.iter().any(|(_, run)| run.report.baseline.is_some());
    let heads = ["set", "score", if is_compared { "against the baseline" } else { "" }, ""]
        .map(String::from);
    let mut text = Text::default();
    text.table(2, &Vec::from_iter([heads].into_iter().chain(made.iter().map(row))));
    text
}

/// Where each is kept, and why any did not exit 0.
pub fn runs<'a>(text: &'a mut Text, made: &[(String, SealedRun)]) -> &'a mut Text {
    for (name, run) in made {
        let report = &run.report;
        text.line("")
            .put(BOLD, excerpt(name))
            .line(format!(": {}", format::outcomes(&report.counts)));
        if report.exit() != Exit::Done {
            report.stop.iter().for_each(|stop| _ = text.row("stopped", excerpt(&stop.detail)));
            report.baseline.iter().for_each(|found| _ = super::comparison(text, found));
            pooled::gates(text, &report.gates);
        }
        if report.has_work_left() {
            text.row("go on", format!("sealbench resume {}", shell_word(run.folder.path())));
        }
        super::closing(text, run);
    }
    text
}

pub fn runs_as_json(made: &[(String, SealedRun)]) -> Value {
    let run = |(name, run): &(String, SealedRun)| json!({ "name": name, "path": run.folder.path().to_string_lossy(), "seal": run.seal.to_string(), "report": run.report });
    made.iter().map(run).collect()
}
