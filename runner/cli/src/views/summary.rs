//! The end of a run: the result first, then what went wrong, then where it is kept.

use sealbench_record::{Outcome, Plan, RunLimits, StopReason, Usd};
use sealbench_report::{Exit, Report, SealedRun, Status, Trouble, UsageTotals};

use super::format::{
    self, counted, dollars, grouped, milliseconds, outcomes, percent, shell_word, style_of,
};
use crate::screen::{BAD, BOLD, DOUBT, GOOD, PLAIN, Text, excerpt};

const SKIPPED_SHOWN: usize = 10;

pub fn summary(run: &SealedRun, plan: &Plan) -> Text {
    let (mut text, report) = (Text::default(), &run.report);
    if let Some(comparison) = &report.baseline {
        super::comparison(&mut text, comparison).line("");
    }
    headline(&mut text, report);
    super::origin::rows(&mut text, report);
    text.row(
        "episodes",
        format!("{}, in {}", outcomes(&report.counts), milliseconds(report.elapsed_ms)),
    );
    if let Some((low, high)) = report.score_range.filter(|_| report.agreement.is_none()) {
        let (unscored, low, high) =
            (grouped(report.counts.outside_score()), percent(low), percent(high));
        text.row("unscored", format!("{unscored}, so the score could have been {low} to {high}"));
    }
    if report.agreement.is_none() {
        super::pooled(&mut text, &report.pooled);
        super::metrics::of_run(&mut text, report);
    }
    accounts(&mut text, report, plan.limits.run);
    super::plan::uncapped(&mut text, &report.uncapped);
    if !report.endings.is_empty() {
        let endings =
            report.endings.iter().map(|(why, plays)| format!("{} {why}", grouped(*plays)));
        text.row("endings", excerpt(&Vec::from_iter(endings).join(", ")));
    }
    if report.filtered > 0 {
        text.row(
            "filtered",
            format!(
                "{} of the replies, by a content filter or a refusal",
                grouped(report.filtered)
            ),
        );
    }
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
    super::gates(&mut text, &report.gates);
    let is_audit = plan.rescoring().is_some_and(|rescoring| rescoring.audit.is_some());
    if !is_audit {
        super::origin::changes(&mut text, report);
    }
    report.agreement.iter().for_each(|found| super::agreement::agreement(&mut text, found));
    // Where there are labels, a failure may be just what was wanted. An audit has listed its own.
    let is_listed = plan.is_labelled() || is_audit;
    let is_shown = |trouble: &&Trouble| !is_listed || trouble.outcome == Outcome::Errored;
    let troubles = Vec::from_iter(report.first_troubles.iter().filter(is_shown));
    if !troubles.is_empty() {
        text.line("");
        let mut has_explained = false;
        for trouble in troubles {
            text.put(style_of(trouble.outcome), format!("  {:<10} ", trouble.outcome.name()));
            text.put(BOLD, excerpt(&trouble.id)).put(PLAIN, "  ");
            let reason = trouble.reason.as_deref().unwrap_or("nothing gave a verdict");
            match trouble.outcome {
                // One traceback is enough to go on.
                Outcome::Errored if !has_explained => text.explained(reason),
                Outcome::Errored => {
                    _ = text.line(excerpt(reason.lines().next().unwrap_or_default()))
                }
                _ => _ = text.line(excerpt(reason)),
            }
            has_explained |= trouble.outcome == Outcome::Errored;
        }
        text.row("see all", format!("sealbench show {} --failed", shell_word(run.folder.path())));
    }
    text.line("");
    if report.has_work_left() {
        let raise = match report.stop.as_ref().map(|stop| stop.reason) {
            Some(StopReason::Tokens) => " --max-tokens N",
            Some(StopReason::Usd) => " --max-usd X",
            _ => "",
        };
        text.row("go on", format!("sealbench resume {}{raise}", shell_word(run.folder.path())));
    }
    closing(&mut text, run);
    text
}

fn headline(text: &mut Text, report: &Report) {
    let counts = &report.counts;
    let why = match (&report.stop, report.status) {
        (Some(stop), _) => {
            Some(("incomplete: ", format!("the run stopped: {}", excerpt(&stop.detail))))
        }
        (None, Status::Invalid) if counts.scored() + counts.measured + counts.held_out == 0 => {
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
    let result = match report.agreement {
        Some(_) => format!("{} held against their labels", counted(counts.planned, "episode")),
        None => format::score(&report.score, counts),
    };
    text.put(style, format!("{}: ", report.name)).put(BOLD, result).line("");
}

fn used(usage: &UsageTotals) -> String {
    let tokens = match usage.input_tokens.zip(usage.output_tokens) {
        Some((input, output)) => {
            format!("{} input and {} output tokens", grouped(input), grouped(output))
        }
        None => format!("tokens n/a ({} reported none)", grouped(usage.calls_without_usage)),
    };
    let cost = usage.cost_usd.map_or("cost n/a".into(), dollars);
    format!("{}, {tokens}, {cost}", counted(usage.calls, "call"))
}

fn accounts(text: &mut Text, report: &Report, limits: RunLimits) {
    let usage = &report.usage;
    if report.uncapped.iter().any(|role| report.models.contains_key(role)) {
        // The totals are unknown, and each model's own use is not.
        for (role, model) in &report.models {
            let is_model = !report.uncapped.contains(role);
            let used =
                if is_model { used(&model.usage) } else { counted(model.usage.calls, "call") };
            text.row("usage", format!("{role}: {used}"));
        }
    } else if !report.models.is_empty() {
        text.row("usage", used(usage));
    }
    let others = [
        (usage.failed_tries, "failed"),
        (usage.unsettled_tries, "left in flight"),
        (report.refused_calls, "refused"),
    ];
    let others = Vec::from_iter(
        others
            .iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, how)| format!("{} {how}", grouped(*count))),
    );
    if !others.is_empty() {
        text.row("requests", others.join(", "));
    }
    // Where some use is unknown, the limits were charged more than was reported.
    let differs = |usage: &UsageTotals| {
        usage.calls + usage.failed_tries + usage.unsettled_tries > 0
            && (usage.charged_tokens != usage.tokens() || usage.charged_usd != usage.cost_usd)
    };
    if report
        .models
        .iter()
        .any(|(role, model)| !report.uncapped.contains(role) && differs(&model.usage))
    {
        let most = usage
            .charged_tokens
            .map(|tokens| counted(tokens, "token"))
            .into_iter()
            .chain(usage.charged_usd.map(dollars));
        let most = Vec::from_iter(most).join(", ");
        text.row(
            "charged",
            if most.is_empty() {
                "n/a".into()
            } else {
                format!("{most}, with failed tries, and unknown use at its worst case")
            },
        );
    }
    let by_tokens = usage.charged_tokens.zip(limits.tokens).filter(|(used, limit)| used > limit);
    let by_money =
        usage.charged_usd.zip(limits.usd.map(Usd::dollars)).filter(|(used, limit)| used > limit);
    let passed = by_tokens.map(|(used, limit)| counted(used - limit, "token")).into_iter();
    for excess in passed.chain(by_money.map(|(used, limit)| dollars(used - limit))) {
        text.put(BAD, "  over limit ").line(format!("the run passed its limit by {excess}"));
    }
    for (role, model) in &report.models {
        if model.usage.overruns > 0 {
            let calls = counted(model.usage.overruns, "call");
            text.row(
                "overrun",
                format!("the server of `{role}` counted more than was reserved, on {calls}"),
            );
        }
        if let Some(ms) = model.first_token_ms {
            text.row(
                "streaming",
                format!("`{role}` took {} to its first token, on average", milliseconds(ms as u64)),
            );
        }
    }
    if report.reused_calls > 0 {
        text.row("reused", format!("{} from another run", counted(report.reused_calls, "answer")));
    }
}

pub fn closing<'a>(text: &'a mut Text, run: &SealedRun) -> &'a mut Text {
    text.row("run", run.folder.path().to_string_lossy()).row("seal", run.seal.to_hex())
}
