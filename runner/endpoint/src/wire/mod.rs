//! The wire formats. Each writes a request and reads its reply, as leniently as real servers need.
//! Those for text also put a stream together into the reply that it would have got at once.

pub mod chat;
mod messages;
mod responses;
pub mod vectors;

use std::collections::HashMap;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use sealbench_record::{
    CallOptions, Echo, Finish, Record, Sampling, TokenLogprob, Tool, ToolCall, Usage, Usd,
};
use serde_json::{Map, Value, json};

use crate::Failure;
use crate::provider::Api;

const THINK_OPEN: &str = "<think>";
const THINK_CLOSE: &str = "</think>";

pub struct Chat<'a> {
    pub messages: Vec<&'a Record>,
    pub tools: &'a [Tool],
    pub max_output_tokens: Option<u32>,
    pub options: &'a CallOptions,
    /// The bytes of each image that the messages name.
    pub images: HashMap<&'a str, Vec<u8>>,
}

/// What the role adds to each request.
pub struct Fixed {
    pub model: String,
    pub cap_field: &'static str,
    pub sampling: Sampling,
    pub stream: bool,
}

#[derive(Debug)]
pub struct Completion {
    /// All but its turn and model. The ids of its tool calls are empty, for the host to make.
    pub record: Record,
    pub finish: Finish,
    pub usage: Option<Usage>,
    /// What the server says it cost.
    pub usd: Option<Usd>,
    pub served_by: Option<String>,
    pub first_token: Option<Duration>,
}

impl Api {
    /// The path and the body, or what this API cannot do.
    pub fn request(self, chat: &Chat, fixed: &Fixed) -> Result<(&'static str, Value), String> {
        let lacks = |what| Err(format!("the {} API has no {what}", self.name()));
        let (path, mut body) = match self {
            Self::Chat => chat::request(chat, fixed),
            Self::Embeddings => vectors::embeddings_request(chat),
            Self::Rerank => vectors::rerank_request(chat),
            _ if chat.options.raw => return lacks("raw completions"),
            Self::Responses => responses::request(chat, fixed),
            Self::Messages if chat.options.logprobs.is_some() => return lacks("logprobs"),
            Self::Messages => messages::request(chat, fixed),
        };
        body["model"] = json!(fixed.model);
        if self.writes() {
            put(&mut body, "temperature", fixed.sampling.temperature);
            put(&mut body, "top_p", fixed.sampling.top_p);
            put(&mut body, "stream", fixed.stream.then_some(true));
        }
        merge(&mut body, &fixed.sampling.extra_body);
        Ok((path, body))
    }

    /// Adds one event of a stream to `reply`. Returns whether it held any output.
    pub fn fold(self, reply: &mut Value, event: Value) -> Result<bool, Failure> {
        check_for_error(&event)?;
        Ok(match self {
            Self::Chat => chat::fold(reply, event),
            Self::Responses => responses::fold(reply, event),
            Self::Messages => messages::fold(reply, event),
            Self::Embeddings | Self::Rerank => false,
        })
    }

    /// Whether a stream got as far as saying why it ended.
    pub fn is_whole(self, reply: &Value) -> bool {
        let end = match self {
            Self::Chat => &reply["choices"][0]["finish_reason"],
            Self::Responses => &reply["status"],
            Self::Messages => &reply["stop_reason"],
            Self::Embeddings | Self::Rerank => return false,
        };
        end.as_str().is_some_and(|end| !end.is_empty())
    }

    pub fn usage(self, reply: &Value) -> Option<Usage> {
        // No request is free, so all zeros stand for a count that the server does not have.
        self.counts(reply).filter(|usage| usage.total() > 0)
    }

    fn counts(self, reply: &Value) -> Option<Usage> {
        match self {
            Self::Chat => chat::usage(&reply["usage"]),
            Self::Responses => responses::usage(&reply["usage"]),
            Self::Messages => messages::usage(&reply["usage"]),
            Self::Embeddings | Self::Rerank => vectors::usage(reply),
        }
    }

    pub fn parse(self, reply: &Value) -> Result<Completion, Failure> {
        check_for_error(reply)?;
        let mut completion = match self {
            Self::Chat => chat::parse(reply),
            Self::Responses => responses::parse(reply),
            Self::Messages => messages::parse(reply),
            Self::Embeddings => vectors::parse_embeddings(reply),
            Self::Rerank => vectors::parse_scores(reply),
        }?;
        let record = &mut completion.record;
        // An empty answer counts only if the server says that it ended, and not that it did no work.
        let is_empty = record.message.text.is_empty() && record.message.tool_calls.is_empty();
        let did_nothing = completion.finish == Finish::Stop
            && self.counts(reply).is_some_and(|usage| usage.total() == 0);
        if self.writes() && is_empty && (did_nothing || !self.is_whole(reply)) {
            return Err(Failure::malformed(reply));
        }
        let (thinking, answer) = split_thinking(&record.message.text);
        if thinking.is_some() {
            let reasoning =
                Vec::from_iter(record.reasoning.as_deref().into_iter().chain(thinking)).join("\n");
            (record.message.text, record.reasoning) = (answer.into(), Some(reasoning));
        }
        record.reasoning.take_if(|reasoning| reasoning.trim().is_empty());
        record.echo.take_if(|echo| **echo == Echo::default());
        completion.usage = self.usage(reply);
        completion.served_by = reply["model"].as_str().map(|name| name.chars().take(200).collect());
        Ok(completion)
    }
}

impl Completion {
    fn new(finish: Finish) -> Self {
        let mut record = Record::default();
        record.message.speaker = sealbench_record::speaker::ASSISTANT.into();
        Self { record, finish, usage: None, usd: None, served_by: None, first_token: None }
    }

    fn echo(&mut self) -> &mut Echo {
        self.record.echo.get_or_insert_default()
    }

    fn add_reasoning(&mut self, text: &Value) {
        self.record.reasoning.get_or_insert_default().push_str(text.as_str().unwrap_or_default());
    }

    /// `kept` goes back to the provider with the call.
    fn add_tool_call(&mut self, name: &Value, arguments: &Value, kept: Map<String, Value>) {
        let arguments = match arguments {
            Value::String(text) if !text.is_empty() => text.clone(),
            Value::String(_) | Value::Null => "{}".into(),
            object => object.to_string(),
        };
        let name = name.as_str().unwrap_or_default().into();
        self.record.message.tool_calls.push(ToolCall { id: String::new(), name, arguments });
        self.echo().tool_calls.push(kept);
    }

    fn add_logprobs(&mut self, tokens: &Value) {
        let pair =
            |entry: &Value| Some((entry["token"].as_str()?.to_owned(), entry["logprob"].as_f64()?));
        self.record.logprobs.extend(list(tokens).iter().filter_map(|entry| {
            let (token, logprob) = pair(entry)?;
            Some(TokenLogprob {
                token,
                logprob,
                top: list(&entry["top_logprobs"]).iter().filter_map(pair).collect(),
            })
        }));
    }
}

fn check_for_error(value: &Value) -> Result<(), Failure> {
    let places = [&value["error"], &value["choices"][0]["error"], &value[0]["error"]];
    let error = places
        .into_iter()
        .find(|error| error.is_object() || error.as_str().is_some_and(|e| !e.is_empty()));
    error
        .or((value["type"] == "error").then_some(value))
        .map_or(Ok(()), |error| Err(Failure::inside_reply(error)))
}

/// A server without a reasoning parser leaves the tags in, and its template may hold the first.
pub fn split_thinking(content: &str) -> (Option<&str>, &str) {
    let opened = content.trim_start().strip_prefix(THINK_OPEN);
    match opened.unwrap_or(content).split_once(THINK_CLOSE) {
        Some((thinking, answer)) if opened.is_some() || !thinking.contains(THINK_OPEN) => {
            (Some(thinking.trim()), answer.trim_start())
        }
        _ => opened.map_or((None, content), |unfinished| (Some(unfinished.trim()), "")),
    }
}

/// Gives tool calls their providers' ids back, and their results the same.
#[derive(Default)]
struct CallIds<'a>(HashMap<&'a str, Value>);

struct SentCall<'a> {
    id: Value,
    name: &'a str,
    /// Always an object: servers fail a turn that echoes arguments which the output cap cut.
    arguments: &'a str,
    kept: Map<String, Value>,
}

impl<'a> CallIds<'a> {
    fn calls(&mut self, record: &'a Record) -> Vec<SentCall<'a>> {
        let sent = record.message.tool_calls.iter().enumerate().map(|(index, call)| {
            let kept = record
                .echo
                .as_ref()
                .and_then(|echo| echo.tool_calls.get(index))
                .cloned()
                .unwrap_or_default();
            let id = kept.get("id").cloned().unwrap_or_else(|| json!(call.id));
            self.0.insert(&call.id, id.clone());
            let is_whole = serde_json::from_str::<Map<_, _>>(&call.arguments).is_ok();
            SentCall {
                id,
                name: &call.name,
                arguments: if is_whole { &call.arguments } else { "{}" },
                kept,
            }
        });
        sent.collect()
    }

    fn answered_by(&self, record: &Record) -> Option<Value> {
        let id = record.message.tool_call_id.as_deref()?;
        Some(self.0.get(id).cloned().unwrap_or_else(|| json!(id)))
    }
}

impl Chat<'_> {
    /// The media type and base64 of each of a record's images.
    fn images_of<'a>(&self, record: &'a Record) -> impl Iterator<Item = (&'a str, String)> {
        let images = record.message.images.iter();
        images.filter_map(|name| {
            Some((name.split_once(':')?.0, BASE64_STANDARD.encode(self.images.get(&**name)?)))
        })
    }

    fn image_urls(&self, record: &Record) -> impl Iterator<Item = String> {
        self.images_of(record).map(|(media_type, data)| format!("data:{media_type};base64,{data}"))
    }
}

/// A field of what must go back with a reply.
fn echoed<'a>(record: &'a Record, field: &str) -> &'a [Value] {
    record.echo.as_ref().and_then(|echo| echo.message.get(field)).map_or(&[], list)
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn put(object: &mut Value, key: &str, value: Option<impl Into<Value>>) {
    if let Some(value) = value {
        object[key] = value.into();
    }
}

/// Tables are merged, so that `extra_body` can add to one that sealbench has begun.
fn merge(body: &mut Value, extra: &Map<String, Value>) {
    for (key, value) in extra {
        match (&mut body[key], value) {
            (own @ Value::Object(_), Value::Object(more)) => merge(own, more),
            (slot, _) => *slot = value.clone(),
        }
    }
}

/// Adds a piece of text or of a list. Returns whether there was any.
fn append(whole: &mut Value, piece: Value) -> bool {
    let is_something =
        piece.as_str().is_some_and(|text| !text.is_empty()) || !list(&piece).is_empty();
    match (whole, piece) {
        (Value::String(whole), Value::String(piece)) => *whole += &piece,
        (Value::Array(whole), Value::Array(piece)) => whole.extend(piece),
        (whole, piece) if is_something => *whole = piece,
        _ => {}
    }
    is_something
}

/// Takes a part out of an event, whatever shape the server gave that.
fn take(event: &mut Value, pointer: &str) -> Value {
    event.pointer_mut(pointer).map(Value::take).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn thinking_is_set_apart_however_it_is_tagged() {
        assert_eq!(split_thinking("\n<think>5?</think>\n7"), (Some("5?"), "7"));
        assert_eq!(split_thinking("5?</think>7"), (Some("5?"), "7"));
        assert_eq!(split_thinking("<think>maybe 5"), (Some("maybe 5"), ""));
        let about_tags = "Wrap it in <think> and </think>.";
        assert_eq!(split_thinking(about_tags), (None, about_tags));
    }

    /// JSON of any shape, made of the words that the formats use.
    fn any_event() -> impl Strategy<Value = Value> {
        let words = "choices delta message content tool_calls function arguments index id usage type \
                     content_block content_block_start content_block_delta message_start message_delta \
                     response response.completed output text partial_json logprobs finish_reason stop_reason";
        let word = prop::sample::select(Vec::from_iter(words.split_whitespace().map(String::from)));
        let leaf = prop_oneof![
            word.clone().prop_map(Value::from),
            (0..3u64).prop_map(Value::from),
            Just(Value::Null)
        ];
        leaf.prop_recursive(5, 200, 12, move |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..2).prop_map(Value::from),
                prop::collection::vec((word.clone(), inner), 0..12).prop_map(Value::from_iter),
            ]
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn no_stream_of_any_shape_panics_or_gives_an_answer_that_it_did_not_end(events in prop::collection::vec(any_event(), 0..6)) {
            for api in Api::ALL.into_iter().filter(|api| api.writes()) {
                let mut reply = Value::Null;
                events.iter().for_each(|event| _ = api.fold(&mut reply, event.clone()));
                if let Ok(Completion { record, .. }) = api.parse(&reply) {
                    prop_assert!(api.is_whole(&reply) || !record.message.text.is_empty() || !record.message.tool_calls.is_empty());
                }
            }
        }
    }
}
