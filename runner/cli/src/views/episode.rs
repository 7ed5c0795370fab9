//! One episode's transcript and verdicts.

use sealbench_record::{
    Call, Check, Decision, Ending, Episode, Finish, Outcome, Plan, Record, Stage, as_text,
};

use super::format::{counted, milliseconds, style_of};
use crate::screen::{BOLD, DOUBT, FAINT, PLAIN, Text};

pub fn episode(episode: &Episode, plan: &Plan) -> Text {
    let (mut text, outcome) = (Text::default(), episode.outcome());
    text.put(style_of(outcome), format!("{}: ", outcome.name())).put(BOLD, &episode.item.id);
    let which = match plan.is_recheck(episode.index) {
        true => "played again, outside the score; ".into(),
        false if plan.replicates > 1 => format!("replicate {}, ", episode.replicate),
        false => String::new(),
    };
    let (calls, time) =
        (counted(episode.play.calls.len() as u64, "call"), milliseconds(episode.play.ms));
    text.put(FAINT, format!("  ({which}{calls}, {time})")).line("");
    stage(&mut text, &episode.play);
    if let Some(target) = &episode.item.target {
        text.put(BOLD, "  target").line("");
        text.quote(PLAIN, &as_text(target).unwrap_or_else(|| target.to_string().into()));
    }
    for judge in &episode.judges {
        if !judge.records.is_empty() {
            text.put(BOLD, format!("  judge {}'s own records", judge.name)).line("");
        }
        stage(&mut text, judge);
    }
    text.line("");
    text
}

fn stage(text: &mut Text, stage: &Stage) {
    let mut calls = stage.calls.iter().peekable();
    for (number, found) in (1..).zip(&stage.records) {
        let call =
            calls.next_if(|call| call.answer().is_some_and(|answer| answer.record == Some(number)));
        call.into_iter().for_each(|call| lost_tries(text, call));
        record(text, number, found, call);
    }
    calls.for_each(|unanswered| lost_tries(text, unanswered));
    if let Some(limit) = stage.reached {
        text.put(DOUBT, "  stopped ").line(format!("at the limit on {}", limit.name()));
    }
    if let Some(why) = &stage.why_ended {
        text.put(BOLD, "  ended: ").line(why);
    }
    if let Some(state) = &stage.state {
        text.put(BOLD, "  final state").line("").quote(PLAIN, &state.to_string());
    }
    if !stage.printed.is_empty() {
        text.put(BOLD, "  printed").line("");
        text.quote(FAINT, &stage.printed);
    }
    stage.checks.iter().for_each(|found| check(text, found));
    let who = match (&*stage.name, stage.counting.advisory) {
        ("", _) => "scenario".into(),
        (name, false) => format!("judge {name}"),
        (name, true) => format!("advisory judge {name}"),
    };
    match &stage.ending {
        None | Some(Ending::Played(None)) => {}
        Some(Ending::Played(Some(output))) => {
            text.put(BOLD, "  output").line("").quote(PLAIN, output)
        }
        Some(Ending::Broke(breakage)) => result(text, &who, Outcome::Errored, &breakage.message),
        Some(Ending::Judged(verdict)) => {
            let outcome = match verdict.decision {
                Decision::Passed => Outcome::Passed,
                Decision::Failed => Outcome::Failed,
                Decision::Abstained => Outcome::Abstained,
                Decision::Measured => Outcome::Measured,
            };
            let cites =
                String::from_iter(verdict.cites.iter().map(|number| format!(" [{number}]")));
            result(text, &(who + &cites), outcome, &verdict.reason);
            verdict.checks.iter().for_each(|found| check(text, found));
            for (name, value) in &verdict.metrics {
                text.put(BOLD, format!("  metric {name}: ")).line(value.to_string());
            }
        }
    }
}

fn record(text: &mut Text, number: u32, record: &Record, call: Option<&Call>) {
    let message = &record.message;
    let mut notes =
        Vec::from_iter(record.model.iter().map(|model| format!("{model}, turn {}", record.turn)));
    notes.extend(message.tool_call_id.iter().map(|id| format!("for {id}")));
    if !record.perceived_by.is_empty() {
        notes.push(format!("perceived by {}", record.perceived_by.join(", ")));
    }
    if let Some(answer) = call.and_then(Call::answer) {
        notes.extend(
            answer
                .usage
                .map(|usage| format!("{} + {}", usage.input, counted(usage.output, "token"))),
        );
        notes.extend(answer.usd.map(|usd| usd.to_string()));
        notes.extend(answer.reused.then(|| "reused from another run".into()));
        notes.extend(match answer.finish {
            Finish::Stop => None,
            Finish::Length => Some("cut off".into()),
            Finish::Filtered => Some("filtered".into()),
        });
    }
    text.put(BOLD, format!("  [{number}] {}", message.speaker));
    text.put(
        FAINT,
        if notes.is_empty() { String::new() } else { format!("  ({})", notes.join(", ")) },
    )
    .line("");
    if let Some(reasoning) = &record.reasoning {
        text.put(FAINT, "    reasoning").line("").quote(FAINT, reasoning);
        text.put(FAINT, "    answer").line("");
    }
    text.quote(PLAIN, &message.text);
    for (name, value) in record.fields.iter().flat_map(|fields| fields.iter()) {
        text.put(FAINT, format!("    {name}")).line("").quote(PLAIN, &value.to_string());
    }
    for image in &message.images {
        text.put(FAINT, format!("    {image}")).line("");
    }
    for tool in &message.tool_calls {
        text.put(FAINT, format!("    {} calls {}", tool.id, tool.name))
            .line("")
            .quote(PLAIN, &tool.arguments);
    }
}

fn lost_tries(text: &mut Text, call: &Call) {
    if let Some(late) = call.answer().and_then(|answer| answer.undelivered.as_ref()) {
        text.put(DOUBT, "  came too late to count").line("").quote(FAINT, &late.message.text);
    }
    for attempt in &call.attempts {
        match &attempt.result {
            Some(Ok(_)) => {}
            Some(Err(fault)) => _ = text.put(DOUBT, "  no answer: ").line(fault.to_string()),
            None => _ = text.put(DOUBT, "  no answer: ").line("the run stopped first"),
        }
    }
}

fn check(text: &mut Text, check: &Check) {
    let outcome = if check.passed { Outcome::Passed } else { Outcome::Failed };
    result(text, &format!("check {}", check.name), outcome, &check.reason);
}

fn result(text: &mut Text, who: &str, outcome: Outcome, why: &str) {
    text.put(BOLD, format!("  {who}: "))
        .put(style_of(outcome), outcome.name())
        .line("")
        .quote(PLAIN, why);
}
