//! What the model is shown. All of it goes into one JSON object, and none into the instructions.

use sealbench_checks::path;
use sealbench_plugin::model::SUBJECT;
use sealbench_plugin::{Episode, Finding, Item, Record, Value, json};

use crate::settings::{Scope, Settings};

const PASSAGES: &str = "passages";

/// Everything but the answers.
pub fn background(settings: &Settings, episode: &Episode) -> Result<Value, Finding> {
    let whole =
        (settings.scope == Scope::Conversation).then(|| conversation(episode).map(entry).collect());
    let question =
        settings.question.as_deref().or_else(|| question(episode).filter(|_| whole.is_none()));
    let parts = [
        ("question", question.map(Value::from)),
        ("conversation", whole),
        (PASSAGES, passages(settings, episode)?),
        ("reference", reference(settings, &episode.item)?),
    ];
    Ok(Value::Object(
        parts.into_iter().filter_map(|(name, part)| Some((name.into(), part?))).collect(),
    ))
}

/// The subject's messages and the scenario's records. What another role was told, such as a
/// simulated user's brief, the subject never saw.
pub fn conversation(episode: &Episode) -> impl DoubleEndedIterator<Item = &Record> {
    episode
        .transcript
        .iter()
        .filter(|record| record.model.as_deref().is_none_or(|role| role == SUBJECT))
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

/// An imported conversation may end on a message that nothing answered.
fn question(episode: &Episode) -> Option<&str> {
    let end = episode.last_reply().map_or(u32::MAX, |reply| reply.number);
    let asked =
        conversation(episode).rfind(|record| record.speaker == "user" && record.number < end);
    asked.map(|record| record.text.as_str()).or_else(|| episode.item.text("input"))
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

fn entry(record: &Record) -> Value {
    let mut entry =
        json!({ "record": record.number, "speaker": record.speaker, "text": record.text });
    if !record.tool_calls.is_empty() {
        let calls = record.tool_calls.iter();
        entry["tool_calls"] =
            calls.map(|call| json!({ "name": call.name, "arguments": call.arguments })).collect();
    }
    entry
}
