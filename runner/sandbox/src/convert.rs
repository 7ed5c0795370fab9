//! Between the record's types and the WIT's.

use sealbench_record::{
    Answer, Call, Cause, Check, Decision, Direction, Episode, Item, Limit, Message, SUBJECT, Stage,
    TokenLogprob, ToolCall, Usd, Verdict, speaker,
};
use serde_json::{Map, Value};

use crate::bindings::{self, model, types};
use crate::{Aggregates, Halt, Kind, Reply};

fn object(fields: &Map<String, Value>) -> String {
    serde_json::to_string(fields).expect("keys are strings")
}

/// The one place that decides what of an item a plugin sees.
pub fn item(item: &Item, viewer: Kind) -> types::Item {
    let (fields, target) = match viewer {
        Kind::Scenario => (object(&item.fields), None),
        Kind::Judge => (object(&item.all_fields()), item.target.as_ref().map(Value::to_string)),
    };
    types::Item { id: item.id.clone(), fields, target }
}

pub fn episode(episode: &Episode) -> bindings::Episode {
    let entries = (1..).zip(&episode.play.records).map(|(number, record)| types::Entry {
        number,
        turn: record.turn,
        speaker: record.message.speaker.clone(),
        model: record.model.clone(),
        text: record.message.text.clone(),
        tool_calls: record.message.tool_calls.iter().cloned().map(tool_call).collect(),
        tool_call_id: record.message.tool_call_id.clone(),
        logprobs: record.logprobs.iter().cloned().map(logprob).collect(),
        perceived_by: record.perceived_by.clone(),
        fields: record.fields.as_deref().map(object),
    });
    bindings::Episode {
        item: item(&episode.item, Kind::Judge),
        output: episode.play.output().unwrap_or_default().into(),
        transcript: entries.collect(),
        stopped_by: episode.play.reached.map(limit),
        usage: usage(&episode.play),
        state: episode.play.state.as_ref().map(Value::to_string),
        ending: episode.play.why_ended.clone(),
    }
}

fn usage(play: &Stage) -> types::Usage {
    let to_subject = play.calls.iter().filter(|call| call.request.model == SUBJECT);
    let answers = || to_subject.clone().filter_map(Call::answer);
    let total = |part: fn(&Answer) -> Option<u64>| {
        answers().try_fold(0, |sum: u64, answer| Some(sum.saturating_add(part(answer)?)))
    };
    types::Usage {
        calls: answers().count() as u32,
        input_tokens: total(|answer| Some(answer.usage?.input)),
        output_tokens: total(|answer| Some(answer.usage?.output)),
        usd: total(|answer| Some(answer.usd?.0)).map(|usd| Usd(usd).dollars()),
        milliseconds: total(|answer| (!answer.untimed).then_some(answer.ms)),
    }
}

pub fn aggregates(given: Vec<types::Aggregate>) -> Result<Aggregates, String> {
    let convert = |types::Aggregate { name, value, better }| match better {
        _ if !value.is_finite() => Err(format!("the aggregate `{name}` is {value}")),
        types::Direction::Up => Ok((name, (value, Direction::Higher))),
        types::Direction::Down => Ok((name, (value, Direction::Lower))),
    };
    given.into_iter().map(convert).collect()
}

pub fn message(message: model::Message) -> Message {
    let speaker = match message.speaker {
        model::Speaker::System => speaker::SYSTEM,
        model::Speaker::User => speaker::USER,
        model::Speaker::Assistant => speaker::ASSISTANT,
        model::Speaker::Tool => speaker::TOOL,
    };
    let call = |types::ToolCall { id, name, arguments }| ToolCall { id, name, arguments };
    Message {
        speaker: speaker.into(),
        text: message.text,
        tool_calls: message.tool_calls.into_iter().map(call).collect(),
        tool_call_id: message.tool_call_id,
        images: message.images,
    }
}

pub fn reply(
    Reply { number, message, cut_off, logprobs, fields, tokens, .. }: Reply,
) -> model::Reply {
    let tool_calls = message.tool_calls.into_iter().map(tool_call).collect();
    model::Reply {
        number,
        text: message.text,
        tool_calls,
        cut_off,
        logprobs: logprobs.into_iter().map(logprob).collect(),
        fields: fields.as_deref().map(object),
        tokens,
    }
}

fn logprob(TokenLogprob { token, logprob, top }: TokenLogprob) -> types::TokenLogprob {
    types::TokenLogprob { token, logprob, top }
}

pub fn tool_call(ToolCall { id, name, arguments }: ToolCall) -> types::ToolCall {
    types::ToolCall { id, name, arguments }
}

pub fn limit(limit: Limit) -> types::Limit {
    match limit {
        Limit::Turns => types::Limit::Turns,
        Limit::Calls => types::Limit::Calls,
        Limit::Tokens => types::Limit::Tokens,
        Limit::Usd => types::Limit::Usd,
        Limit::Time => types::Limit::Time,
    }
}

pub fn check(types::Check { name, passed, reason }: types::Check) -> Check {
    Check { name, passed, reason }
}

/// Refuses a verdict that cannot stand, on a play of `records` records.
pub fn verdict(verdict: types::Verdict, records: usize) -> Result<Verdict, Halt> {
    let refuse = |message| Err(Halt::broke(Cause::Plugin, message));
    if let Some(number) = verdict.cites.iter().find(|&&n| n == 0 || n as usize > records) {
        return refuse(format!("the judge cited record {number}, which it was not shown"));
    }
    if let Some((name, value)) = verdict.metrics.iter().find(|(_, value)| !value.is_finite()) {
        return refuse(format!("the judge's metric `{name}` is {value}"));
    }
    let decision = match verdict.decision {
        types::Decision::Passed => Decision::Passed,
        types::Decision::Failed => Decision::Failed,
        types::Decision::Abstained => Decision::Abstained,
        types::Decision::Measured if verdict.metrics.is_empty() => {
            return refuse("the judge gave neither a verdict nor a metric".into());
        }
        types::Decision::Measured => Decision::Measured,
    };
    Ok(Verdict {
        decision,
        reason: verdict.reason,
        checks: verdict.checks.into_iter().map(check).collect(),
        metrics: verdict.metrics.into_iter().collect(),
        cites: verdict.cites,
    })
}
