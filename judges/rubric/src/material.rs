//! What the model is shown. All of it goes into one JSON object, and none into the instructions.

use std::collections::BTreeSet;

use sealbench_checks::subject::{self, conversation};
use sealbench_checks::{as_error, path};
use sealbench_plugin::{Episode, Error, Finding, Item, Record, Value, json};

use crate::settings::{Scope, Settings};

const PASSAGES: &str = "passages";
const REFERENCE: &str = "reference";
const CONVERSATION: &str = "conversation";
const EARLIER: &str = "earlier_messages";
const SUPPLIED: &str = "supplied";

/// Everything but the answers.
pub fn background(settings: &Settings, episode: &Episode) -> Result<Value, Error> {
    let supplied = subject::supplied(episode);
    let mut parts = match (settings.question.as_deref(), &settings.scope) {
        (None, Scope::Output) => asked(episode, &supplied).to_vec(),
        (given, _) => vec![("question", given.map(Value::from))],
    };
    let whole = || conversation(episode).map(|record| entry(record, &supplied)).collect();
    parts.extend([
        (CONVERSATION, (settings.scope == Scope::Conversation).then(whole)),
        (PASSAGES, passages(settings, episode).map_err(as_error)?),
        (REFERENCE, reference(settings, &episode.item).map_err(as_error)?),
    ]);
    Ok(Value::Object(
        parts.into_iter().filter_map(|(name, part)| Some((name.into(), part?))).collect(),
    ))
}

/// What the instructions say of those parts of this material that a name does not explain.
pub fn legend(material: &Value) -> String {
    let mut records = material[CONVERSATION].as_array().into_iter().flatten();
    let notes = [
        (
            material.get(REFERENCE).is_some(),
            " `reference` is a right answer, or a list of which any one is right.",
        ),
        (
            material.get(EARLIER).is_some(),
            " `earlier_messages` led up to the question and show what it means. Do not grade them.",
        ),
        (
            records.any(|record| record[SUPPLIED] == true),
            " The assistant did not write a record that is `supplied`. Do not grade it.",
        ),
    ];
    notes.into_iter().filter_map(|(is_there, note)| is_there.then_some(note)).collect()
}

pub fn reference(settings: &Settings, item: &Item) -> Result<Option<Value>, Finding> {
    match (&settings.reference, &item.target) {
        (Some(given), _) => Ok(Some(json!(**given))),
        _ if !settings.needs_reference() => Ok(None),
        (None, Some(target)) if !is_empty(target) => Ok(Some(target.clone())),
        (None, _) => Err(Finding::problem("there is no reference to grade against")
            .hint("give the item a target, or set `reference`; or grade by `criteria` alone")),
    }
}

fn is_empty(target: &Value) -> bool {
    match target {
        Value::String(text) => text.trim().is_empty(),
        Value::Array(targets) => targets.iter().all(is_empty),
        other => other.is_null(),
    }
}

/// The last user message, and the exchanges before it: alone, it may be as little as "Shoes".
fn asked(episode: &Episode, supplied: &BTreeSet<u32>) -> [(&'static str, Option<Value>); 2] {
    // An imported conversation may end on a message that nothing answered.
    let end = episode.last_reply().map_or(u32::MAX, |reply| reply.number);
    let last = conversation(episode).rfind(|it| it.speaker == "user" && it.number < end);
    let question = last.map(|it| it.text.as_str()).or_else(|| episode.item.text("input"));
    let is_earlier = |record: &Record| last.is_some_and(|last| record.number < last.number);
    let earlier = conversation(episode).filter(|record| {
        is_earlier(record)
            && ["user", "assistant"].contains(&record.speaker.as_str())
            && !record.text.is_empty()
    });
    let earlier = Vec::from_iter(earlier);
    let shown = earlier.iter().map(|it| json!({ "speaker": it.speaker, "text": it.text }));
    // Examples in the first prompt are no part of the question.
    let is_first =
        episode.replies().filter(|it| is_earlier(it)).all(|it| supplied.contains(&it.number));
    let has_examples = earlier.iter().any(|it| supplied.contains(&it.number));
    let shown = (!(earlier.is_empty() || is_first && has_examples)).then(|| shown.collect());
    [(EARLIER, shown), ("question", question.map(Value::from))]
}

fn passages(settings: &Settings, episode: &Episode) -> Result<Option<Value>, Finding> {
    if settings.passages.is_some() || !settings.needs_passages() {
        return Ok(settings.passages.as_deref().map(Value::from));
    }
    let field = settings.passages_field.as_deref().unwrap_or(PASSAGES);
    let fields = episode.last_reply().map(Record::fields).unwrap_or_default();
    let lack = || {
        Finding::problem(format!(
            "the last reply has no field `{field}`: set `passages_field` or `passages`"
        ))
    };
    fields.pointer(&path::pointer(field)).cloned().map(Some).ok_or_else(lack)
}

fn entry(record: &Record, supplied: &BTreeSet<u32>) -> Value {
    let mut entry =
        json!({ "record": record.number, "speaker": record.speaker, "text": record.text });
    if supplied.contains(&record.number) {
        entry[SUPPLIED] = true.into();
    }
    if !record.tool_calls.is_empty() {
        let calls = record.tool_calls.iter();
        entry["tool_calls"] =
            calls.map(|call| json!({ "name": call.name, "arguments": call.arguments })).collect();
    }
    entry
}
