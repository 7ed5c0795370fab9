//! The end of a run: the result first, then what went wrong, then where it is kept.

use sealbench_record::Plan;
use sealbench_report::{Exit, Report, SealedRun, Status, UsageTotals};

use super::format::{
    self, counted, grouped, milliseconds, outcomes, percent, shell_word, style_of,
};
use crate::screen::{BAD, BOLD, DOUBT, GOOD, PLAIN, Text, excerpt};

const SKIPPED_SHOWN: usize = 10;

pub fn summary(run: &SealedRun, plan: &Plan) -> Text {
    let (mut text, report) = (Text::default(), &run.report);
    if let Some(comparison) = &report.baseline {
        super::comparison(&mut text, comparison).line("");
    }
    headline(&mut text, report);
    text.row(
        "episodes",
        format!("{}, in {}", outcomes(&report.counts), milliseconds(report.elapsed_ms)),
    );
    if let Some((low, high)) = report.score_range {
        let (unscored, low, high) =
            (grouped(report.counts.unscored()), percent(low), percent(high));
        text.row("unscored", format!("{unscored}, so the score could have been {low} to {high}"));
    }
    for (name, mean) in &report.metrics {
        text.row("metric", format!("{name}: mean {mean:.4}"));
    }
    text.row("usage", usage(&report.usage));
    if report.cut_off > 0 {
        text.row(
            "cut off",
            format!("{} of the replies, by the output cap", grouped(report.cut_off)),
        );
    }
    for (limit, episodes) in &report.stopped_by {
        text.row(
            "stopped",
            format!("{} at the limit on {}", counted(*episodes, "episode"), limit.name()),
        );
    }
    let skipped = &plan.selection.skipped;
    for item in skipped.iter().take(SKIPPED_SHOWN) {
        text.row("skipped", format!("{}: {}", item.id, excerpt(&item.reason)));
    }
    if skipped.len() > SKIPPED_SHOWN {
        text.row("skipped", format!("{} more, named in plan.json", skipped.len() - SKIPPED_SHOWN));
    }
    if !report.first_troubles.is_empty() {
        text.line("");
        for trouble in &report.first_troubles {
            text.put(style_of(trouble.outcome), format!("  {:<10} ", trouble.outcome.name()));
            text.put(BOLD, excerpt(&trouble.id)).put(PLAIN, "  ");
            text.line(excerpt(trouble.reason.as_deref().unwrap_or("nothing gave a verdict")));
        }
        text.row("see all", format!("sealbench show {} --failed", shell_word(run.folder.path())));
    }
    closing(text.line(""), run);
    text
}

fn headline(text: &mut Text, report: &Report) {
    let counts = &report.counts;
    let why = match (&report.stop, report.status) {
        (Some(stop), _) => {
            Some(("incomplete: ", format!("the run stopped: {}", excerpt(&stop.detail))))
        }
        (None, Status::Invalid) if counts.scored() + counts.measured == 0 => {
            Some(("invalid: ", "no episode was scored or measured".into()))
        }
        (None, Status::Invalid) => {
            Some(("invalid: ", "more than a quarter of the episodes errored".into()))
        }
        (None, _) => None,
    };
    if let Some((lead, why)) = why {
        text.put(DOUBT, lead).line(why);
    }
    let style = match report.exit() {
        Exit::Done => GOOD,
        Exit::Failed => BAD,
        _ => DOUBT,
    };
    text.put(style, format!("{}: ", report.name))
        .put(BOLD, format::score(&report.score, counts))
        .line("");
}

fn usage(usage: &UsageTotals) -> String {
    let mut said = counted(usage.calls, "call");
    said += &match usage.input_tokens.zip(usage.output_tokens) {
        Some((input, output)) => {
            format!(", {} input and {} output tokens", grouped(input), grouped(output))
        }
        None => format!(", tokens n/a ({} reported none)", grouped(usage.calls_without_usage)),
    };
    if usage.lost_tries > 0 {
        said += &format!("; {} unanswered", counted(usage.lost_tries, "request"));
    }
    if let Some(charged) = usage.charged_tokens.filter(|charged| Some(*charged) != usage.tokens()) {
        said += &format!("; at most {} in all", counted(charged, "token"));
    }
    said
}

pub fn closing<'a>(text: &'a mut Text, run: &SealedRun) -> &'a mut Text {
    text.row("run", run.folder.path().to_string_lossy()).row("seal", run.seal.to_hex())
}
