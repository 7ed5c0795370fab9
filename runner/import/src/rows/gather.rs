//! Rows of one message each, put together into conversations however they interleave.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::FileExt;

use sealbench_record::as_text;
use sealbench_suite::Row;
use serde_json::Value;

use crate::cell::{is_given, restore};
use crate::play::MAX_MESSAGES;

const IDS: [&str; 2] = ["conversation", "conversation_id"];
/// Columns that speak of the whole conversation. The last value stands.
const OF_THE_WHOLE: [&str; 6] = ["target", "tags", "system", "tools", "state", "replicate"];
const OF_A_MESSAGE: [&str; 9] = [
    "role",
    "speaker",
    "content",
    "turn",
    "perceived_by",
    "fields",
    "name",
    "tool_calls",
    "tool_call_id",
];
/// Columns that hold words, even where those look like JSON.
const PROSE: [&str; 8] = [
    "content",
    "speaker",
    "name",
    "model",
    "refusal",
    "reasoning_content",
    "reasoning",
    "thinking",
];
const MAX_CONVERSATION_MB: usize = 64;

/// A conversation's id, if the rows give one, and its replicate.
pub type Key = (Option<String>, Option<String>);

/// The rows wait in a temporary file. Memory holds only where each is.
pub struct Gathered {
    file: BufWriter<File>,
    written: u64,
    places: HashMap<Key, usize>,
    conversations: Vec<Conversation>,
}

struct Conversation {
    id: Option<String>,
    first_line: u64,
    bytes: usize,
    /// The offset and length of each message.
    rows: Vec<(u64, usize)>,
}

pub fn is_message(row: &Row) -> bool {
    let has = |name| row.contains_key(name);
    !has("messages") && !has("output") && (has("role") || has("speaker"))
}

/// Rows that name no conversation are all one, unless they have a column that might have named it.
pub fn conversation_of(row: &Row) -> Result<Key, String> {
    let text = |name: &str| as_text(row.get(name).filter(|v| is_given(v))?).map(String::from);
    let stray = row.keys().find(|name| !OF_A_MESSAGE.contains(&name.as_str()));
    match (IDS.into_iter().find_map(text), stray) {
        (None, Some(_)) => {
            Err("this message has no `conversation` to say which it belongs to".into())
        }
        (id, _) => Ok((id, text("replicate"))),
    }
}

impl Gathered {
    pub fn new() -> io::Result<Self> {
        let (written, places, conversations) = Default::default();
        Ok(Self { file: BufWriter::new(tempfile::tempfile()?), written, places, conversations })
    }

    pub fn add(&mut self, key: Key, line: u64, row: &Row) -> io::Result<()> {
        let at = *self.places.entry(key).or_insert_with_key(|(id, _)| {
            let begun =
                Conversation { id: id.clone(), first_line: line, bytes: 0, rows: Vec::new() };
            self.conversations.push(begun);
            self.conversations.len() - 1
        });
        let (conversation, bytes) = (&mut self.conversations[at], serde_json::to_vec(row)?);
        conversation.rows.push((self.written, bytes.len()));
        conversation.bytes += bytes.len();
        if conversation.rows.len() > MAX_MESSAGES || conversation.bytes > MAX_CONVERSATION_MB << 20
        {
            return Err(io::Error::other(format!(
                "the conversation that begins in row {} has more than {MAX_MESSAGES} messages or {MAX_CONVERSATION_MB} MB",
                conversation.first_line
            )));
        }
        self.written += bytes.len() as u64;
        self.file.write_all(&bytes)
    }

    /// Each conversation as one row, with the line of its first message.
    pub fn finish(
        self,
        score: Option<&str>,
        is_table: bool,
    ) -> io::Result<impl Iterator<Item = io::Result<(u64, Row)>>> {
        let file = self.file.into_inner()?;
        Ok(self.conversations.into_iter().map(move |conversation| {
            let mut whole = Row::from_iter(conversation.id.map(|id| ("id".into(), id.into())));
            let mut messages = Vec::new();
            for (offset, length) in conversation.rows {
                let mut bytes = vec![0; length];
                file.read_exact_at(&mut bytes, offset)?;
                let mut message: Row = serde_json::from_slice(&bytes)?;
                for name in OF_THE_WHOLE.into_iter().chain(score) {
                    match message.shift_remove(name) {
                        Some(value) if is_given(&value) => _ = whole.insert(name.into(), value),
                        Some(_) => _ = whole.entry(name).or_insert(Value::Null),
                        None => {}
                    }
                }
                message.retain(|name, value| {
                    !IDS.contains(&name.as_str()) && (name == "content" || is_given(value))
                });
                if is_table {
                    let cells =
                        message.iter_mut().filter(|(name, _)| !PROSE.contains(&name.as_str()));
                    cells.for_each(|(_, cell)| restore(cell));
                }
                messages.push(Value::Object(message));
            }
            whole.insert("messages".into(), messages.into());
            Ok((conversation.first_line, whole))
        }))
    }
}
