//! Finds which messages of a request are already on record, and sizes the rest in tokens.

use std::collections::HashMap;
use std::hash::BuildHasher;

use sealbench_endpoint::estimate_tokens;
use sealbench_record::{CallOptions, Message, Model, Record, RecordList, Stage, Task, Tool};

/// What a chat template adds to each message: usually, and at most.
const USUAL_PER_MESSAGE: u64 = 4;
const MOST_PER_MESSAGE: u64 = 16;
/// Room for a system message that the server adds, and for its preamble on tools or a schema.
const MOST_PER_REQUEST: u64 = 64;
const MOST_FOR_TOOLS: u64 = 384;
/// Room for the instruction that a server puts around each text to embed, or each pair to score.
const MOST_PER_TEXT: u64 = 128;

const USUAL_PER_IMAGE: u64 = 1500;
/// No tokenizer gets this much ordinary text into each token.
const MOST_BYTES_PER_TOKEN: u64 = 12;

#[derive(Default)]
pub struct Conversation {
    /// Record numbers by the hash of their model and message.
    by_content: HashMap<u64, Vec<u32>>,
    indexed: usize,
}

/// A request, in terms of the records.
pub struct Resolved {
    pub messages: RecordList,
    /// The records that `messages` needs added, in order. Their turn is not yet set.
    pub new: Vec<Record>,
}

pub struct InputSize {
    pub at_least: u64,
    pub likely: u64,
    pub at_most: u64,
}

impl Conversation {
    /// The nth of equal messages in a request is the nth such record, so repeats stay apart.
    pub fn resolve(&mut self, stage: &Stage, model: &str, messages: Vec<Message>) -> Resolved {
        let hasher = self.by_content.hasher().clone();
        for (number, record) in (1..).zip(&stage.records).skip(self.indexed) {
            let hash = hasher.hash_one((record.model.as_deref(), &record.message));
            self.by_content.entry(hash).or_default().push(number);
        }
        self.indexed = stage.records.len();

        let mut occurrences = HashMap::<u64, usize>::new();
        let mut find = |message: &Message| {
            let hash = hasher.hash_one((Some(model), message));
            let numbers = self.by_content.get(&hash)?;
            let nth = occurrences.entry(hash).and_modify(|nth| *nth += 1).or_default();
            numbers
                .get(*nth)
                .copied()
                .filter(|&n| stage.record(n).is_some_and(|r| r.message == *message))
        };
        let mut found = Vec::from_iter(messages.iter().map(&mut find));
        // Unless the whole request is a repeat, its last message is being said now, even if the
        // same words were said before and have since dropped out of the plugin's window.
        let known: Option<RecordList> = found.iter().copied().collect();
        let is_repeat =
            stage.calls.iter().any(|call| Some(&call.request.messages) == known.as_ref());
        let was_sent = |n: &mut u32| {
            stage.calls.iter().any(|call| call.request.messages.iter().any(|m| m == *n))
        };
        if let Some(last) = found.last_mut().filter(|_| !is_repeat) {
            last.take_if(was_sent);
        }

        let mut new = Vec::new();
        let number = |(message, found): (Message, Option<u32>)| {
            found.unwrap_or_else(|| {
                new.push(Record { model: Some(model.into()), message, ..Record::default() });
                (stage.records.len() + new.len()) as u32
            })
        };
        Resolved { messages: messages.into_iter().zip(found).map(number).collect(), new }
    }
}

impl Resolved {
    /// What the server reported for the start of this conversation, plus the size of what is new.
    /// No token is shorter than a byte, which makes `at_most` a bound.
    pub fn input_size(
        &self,
        stage: &Stage,
        model: &str,
        tools: &[Tool],
        options: &CallOptions,
        image_tokens: u64,
    ) -> InputSize {
        let numbers = Vec::from_iter(self.messages.iter());
        if options.task != Task::Chat {
            let lengths = numbers.iter().map(|&number| bytes(self.record(stage, number)));
            return InputSize::of_separate_texts(lengths, options.task);
        }
        let earlier =
            stage.calls.iter().rfind(|call| call.request.model == model).and_then(|call| {
                let sent = Vec::from_iter(call.request.messages.iter());
                let continues = numbers.starts_with(&sent)
                    && stage.tools(&call.request) == tools
                    && call.request.options.task == Task::Chat
                    && call.request.options.raw == options.raw;
                continues.then_some((sent.len(), call.answer()?.usage?.input))
            });
        let (counted, reported) = earlier.unwrap_or_default();
        let mut size = InputSize {
            at_least: reported,
            likely: reported,
            at_most: reported.saturating_add(MOST_PER_REQUEST),
        };
        for &number in &numbers[counted..] {
            let record = self.record(stage, number);
            let images = record.message.images.len() as u64;
            size.add(bytes(record));
            size.at_least = size
                .at_least
                .saturating_add(record.message.text.len() as u64 / MOST_BYTES_PER_TOKEN);
            size.likely = size.likely.saturating_add(images * image_tokens.min(USUAL_PER_IMAGE));
            size.at_most = size.at_most.saturating_add(images.saturating_mul(image_tokens));
        }
        let new_tools = Some(tools).filter(|tools| earlier.is_none() && !tools.is_empty());
        for bytes in
            new_tools.map(json_bytes).into_iter().chain(options.schema.as_ref().map(json_bytes))
        {
            size.add(bytes);
            size.at_most =
                size.at_most.saturating_add(MOST_FOR_TOOLS + MOST_PER_MESSAGE * tools.len() as u64);
        }
        size
    }

    fn record<'a>(&'a self, stage: &'a Stage, number: u32) -> &'a Record {
        stage.record(number).unwrap_or_else(|| &self.new[number as usize - stage.records.len() - 1])
    }
}

impl InputSize {
    /// Such a call goes on with no earlier one, and a reranker reads the query with each document.
    fn of_separate_texts(mut lengths: impl Iterator<Item = usize>, task: Task) -> Self {
        let query = if task == Task::Rerank { lengths.next().unwrap_or(0) } else { 0 };
        let mut size = Self { at_least: 0, likely: 0, at_most: 0 };
        for length in lengths {
            size.add(query + length);
            size.at_least += length as u64 / MOST_BYTES_PER_TOKEN;
            size.at_most = size.at_most.saturating_add(MOST_PER_TEXT);
        }
        size
    }

    fn add(&mut self, bytes: usize) {
        self.likely = self.likely.saturating_add(estimate_tokens(bytes) + USUAL_PER_MESSAGE);
        self.at_most = self.at_most.saturating_add(bytes as u64 + MOST_PER_MESSAGE);
    }
}

/// A plugin may lower the suite's cap, never raise it.
pub fn output_cap(model: &Model, asked: Option<u32>) -> Option<u32> {
    model.max_output_tokens.into_iter().chain(asked.map(|cap| cap.max(1))).min()
}

/// About what a record takes in a request.
pub fn bytes(record: &Record) -> usize {
    let message = &record.message;
    let calls = if message.tool_calls.is_empty() { 0 } else { json_bytes(&message.tool_calls) };
    let call_id = message.tool_call_id.as_ref().map_or(0, String::len);
    let images: usize = message.images.iter().map(String::len).sum();
    message.text.len() + calls + call_id + images + record.echo.as_ref().map_or(0, json_bytes)
}

pub fn json_bytes(value: &(impl serde::Serialize + ?Sized)) -> usize {
    serde_json::to_vec(value).map_or(0, |json| json.len())
}
