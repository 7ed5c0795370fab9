//! One message of a source, as one record or several.

use sealbench_record::{Answer, Message, Record, SUBJECT, as_text, speaker};
use serde_json::{Map, Value};

use crate::cell::{take_list, unquoted};
use crate::content::Content;
use crate::reply::take_answer;
use crate::tools::{Pairing, read_call};

const MAX_CALLS: usize = 1000;

/// A record whose turn is not yet counted.
pub struct Said {
    pub record: Record,
    /// One of [`speaker`]. A character's line may have none.
    pub role: Option<&'static str>,
    pub turn: Option<u32>,
    /// Set for a reply of the subject.
    pub answer: Option<Answer>,
}

/// Anthropic puts tool results inside the user's message, and here each is a record of its own.
pub fn read_message(message: Value, pairing: &mut Pairing) -> Result<Vec<Said>, String> {
    let Value::Object(mut message) = message else {
        return Err("it is not an object with `role` and `content`".into());
    };
    let had_content = message.contains_key("content");
    message.retain(|_, value| !value.is_null());
    let character = take_name(&mut message, "speaker")?;
    let role = take_name(&mut message, "role")?.as_deref().map(known_role).transpose()?;
    let speaker = character.as_deref().or(role).ok_or("it has neither `role` nor `speaker`")?;
    let turn = take_turn(&mut message)?;
    let perceived_by = take_perceivers(&mut message)?;

    let mut content = take_content(&mut message, role)?;
    if !had_content && content.text.is_empty() && content.calls.is_empty() {
        return Err("it has no `content`".into());
    }
    if content.results.len().max(content.calls.len()) > MAX_CALLS {
        return Err(format!("it has more than {MAX_CALLS} tool calls or results"));
    }
    let is_reply = role == Some(speaker::ASSISTANT);
    let record = |message| Record {
        model: character.is_none().then(|| SUBJECT.into()),
        message,
        perceived_by: perceived_by.clone(),
        ..Record::default()
    };
    // A result may answer a call of its own message, so the calls come first.
    let tool_calls = pairing.calls(content.calls);
    let mut said = Vec::from_iter(content.results.into_iter().map(|(id, text)| {
        let tool_call_id = pairing.answered(id.as_deref(), None);
        let result =
            Message { speaker: speaker::TOOL.into(), text, tool_call_id, ..<_>::default() };
        Said { record: record(result), role: Some(speaker::TOOL), turn, answer: None }
    }));

    let mut own =
        Message { speaker: speaker.into(), text: content.text, tool_calls, ..Message::default() };
    if role == Some(speaker::TOOL) && said.is_empty() {
        let id = take_name(&mut message, "tool_call_id")?;
        let name = take_name(&mut message, "name")?;
        own.tool_call_id = pairing.answered(id.as_deref(), name.as_deref());
    }
    content.reasoning.retain(|reasoning| !reasoning.trim().is_empty());
    let reasoning = (!content.reasoning.is_empty()).then(|| content.reasoning.join("\n"));
    if said.is_empty() || is_reply || !own.text.is_empty() || !own.tool_calls.is_empty() {
        let answer = (is_reply && character.is_none()).then(|| take_answer(&mut message));
        let own = Said { record: Record { reasoning, ..record(own) }, role, turn, answer };
        said.insert(if is_reply { 0 } else { said.len() }, own);
    }
    let bearer = if is_reply { 0 } else { said.len() - 1 };
    said[bearer].record.fields = other_fields(message)?;
    Ok(said)
}

/// What a reply says and calls, however it is spelled.
pub fn gist(reply: &Value) -> Option<Content> {
    let mut reply = reply.as_object()?.clone();
    reply.retain(|_, value| !value.is_null());
    take_content(&mut reply, Some(speaker::ASSISTANT)).ok()
}

fn take_content(message: &mut Map<String, Value>, role: Option<&str>) -> Result<Content, String> {
    let read = if role == Some(speaker::TOOL) { Content::read_result } else { Content::read };
    let mut content = read(&message.shift_remove("content").unwrap_or_default())?;
    if let Some(refusal) = message.shift_remove("refusal") {
        content.add_text(&Content::read(&refusal)?.text);
    }
    for (key, what) in [("audio", "audio"), ("images", "image")] {
        if message.shift_remove(key).is_some_and(|media| media != Value::Array(Vec::new())) {
            content.mark_left_out(what);
        }
    }
    for key in ["reasoning_content", "reasoning", "thinking"] {
        if let Some(reasoning) = message.shift_remove(key) {
            content.reasoning.push(Content::read(&reasoning)?.text);
        }
    }
    content.reasoning.dedup();
    let calls = take_list(message, "tool_calls")?;
    for call in calls.into_iter().chain(message.shift_remove("function_call")) {
        content.calls.push(read_call(&call)?);
    }
    if role == Some(speaker::ASSISTANT) {
        content.set_thinking_apart();
    }
    Ok(content)
}

pub fn known_role(role: &str) -> Result<&'static str, String> {
    match &*role.to_lowercase() {
        "system" | "developer" => Ok(speaker::SYSTEM),
        "user" | "human" => Ok(speaker::USER),
        "assistant" | "ai" | "model" | "bot" | "gpt" => Ok(speaker::ASSISTANT),
        "tool" | "function" => Ok(speaker::TOOL),
        _ => Err(format!(
            "its role `{role:.40}` is not system, user, assistant or tool; a character's name goes in `speaker`"
        )),
    }
}

fn take_name(message: &mut Map<String, Value>, key: &str) -> Result<Option<String>, String> {
    let Some(value) = message.shift_remove(key) else { return Ok(None) };
    let name = as_text(&value).ok_or_else(|| format!("its `{key}` is not text"))?;
    Ok(Some(name.trim().to_owned()).filter(|name| !name.is_empty()))
}

fn take_turn(message: &mut Map<String, Value>) -> Result<Option<u32>, String> {
    let parse = |turn: String| {
        turn.parse().map_err(|_| format!("its `turn` is `{turn:.40}`, and must be a whole number"))
    };
    take_name(message, "turn")?.map(parse).transpose()
}

/// A list, its JSON text, or names with commas between them.
fn take_perceivers(message: &mut Map<String, Value>) -> Result<Vec<String>, String> {
    const KEY: &str = "perceived_by";
    if let Some(Value::String(names)) = message.get(KEY)
        && !names.trim_start().starts_with('[')
    {
        let names = names.split(',').map(str::trim).filter(|name| !name.is_empty());
        message[KEY] = names.collect();
    }
    let names = take_list(message, KEY)?;
    let names = names.iter().map(|name| as_text(name).map(String::from));
    names.collect::<Option<_>>().ok_or_else(|| format!("`{KEY}` is not a list of names"))
}

/// `fields`, and whatever else the message has.
fn other_fields(mut rest: Map<String, Value>) -> Result<Option<Box<Map<String, Value>>>, String> {
    match unquoted(rest.shift_remove("fields").unwrap_or_default(), "fields")? {
        Value::Object(fields) => rest.extend(fields),
        Value::Null => {}
        _ => return Err("its `fields` is not an object".into()),
    }
    Ok((!rest.is_empty()).then(|| rest.into()))
}
