//! Which records of a transcript are the subject's conversation, and which of them it wrote.

use std::collections::BTreeSet;

use sealbench_plugin::model::SUBJECT;
use sealbench_plugin::{Episode, Record};

/// The subject's messages and the scenario's records. What another role was told, such as a
/// simulated user's brief, the subject never saw.
pub fn conversation(episode: &Episode) -> impl DoubleEndedIterator<Item = &Record> {
    let is_of_subject = |record: &&Record| record.model.as_deref().is_none_or(|it| it == SUBJECT);
    episode.transcript.iter().filter(is_of_subject)
}

/// The numbers of the `assistant` messages that the scenario put into a prompt: examples, and
/// replies that it sent back in other words.
///
/// A call's new messages are recorded just before its reply, and only tool results go on with a
/// turn. So no reply has a user message after it in its turn, or another reply next to it.
pub fn supplied(episode: &Episode) -> BTreeSet<u32> {
    let mut supplied = BTreeSet::new();
    // An imported log has turns of its own making, and counts every such message as a call.
    if episode.replies().count() <= episode.usage.calls as usize {
        return supplied;
    }
    let messages = Vec::from_iter(conversation(episode).filter(|record| record.model.is_some()));
    let mut call_ids = BTreeSet::new();
    for turn in messages.chunk_by(|a, b| a.turn == b.turn) {
        let asked = turn.iter().rposition(|record| record.speaker == "user").unwrap_or(0);
        for (place, record) in turn.iter().enumerate().filter(|(_, it)| it.speaker == "assistant") {
            let is_prefill = record.tool_calls.is_empty()
                && turn.get(place + 1).is_some_and(|next| next.speaker == "assistant");
            let has_old_call = record.tool_calls.iter().any(|call| !call_ids.insert(&call.id));
            if place < asked || is_prefill || has_old_call {
                supplied.insert(record.number);
            }
        }
    }
    supplied
}
