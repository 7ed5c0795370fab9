//! Works out whose a subject's messages are, where a scenario has it play several characters.
//!
//! A message has no audience of its own. A scenario gives a reply one by adding a note with the
//! same words, and the prompts that led to that reply are then that character's.

use std::collections::{BTreeMap, BTreeSet};

use sealbench_plugin::model::SUBJECT;
use sealbench_plugin::transcript;

use crate::story::{Line, Voice};

/// Each request may hold all that came before it, and together they must fit a plugin's memory.
const MOST_REQUEST_BYTES: usize = 32 << 20;

/// Leaves each reply in the lines once. Kept beside its note or its copy, it would count each error
/// twice and make a whisper public.
pub fn settle(lines: &mut Vec<Line>) {
    let notes = notes_on_replies(lines);
    let mut by_character = notes.clone();
    by_character.retain(|_, note| lines[*note].voice == Voice::Character);
    if !by_character.is_empty() {
        let prompts = give_prompts(lines, &mut by_character);
        if share_prompts(lines, &by_character, &prompts).is_none() {
            prompts.iter().for_each(|prompt| lines[*prompt].may_have_more_readers = true);
        }
    }
    let replaced = BTreeSet::from_iter(notes.keys().map(|reply| lines[*reply].number()));
    lines.retain(|line| !replaced.contains(&line.number()));
    drop_copies(lines);
}

fn is_models_reply(line: &Line) -> bool {
    line.is_message() && line.is_reply()
}

/// The place of each reply that has a note, and that of the note. A scenario may make several
/// calls before it adds their notes.
fn notes_on_replies(lines: &[Line]) -> BTreeMap<usize, usize> {
    let (mut notes, mut waiting) = (BTreeMap::new(), BTreeMap::<_, Vec<usize>>::new());
    let mut has_noted = false;
    for (place, line) in lines.iter().enumerate() {
        if line.is_message() && std::mem::take(&mut has_noted) {
            waiting.clear();
        }
        let text = line.record.text.trim();
        if is_models_reply(line) && line.record.tool_calls.is_empty() {
            waiting.entry(text).or_default().push(place);
        } else if !line.is_message() && line.is_reply() {
            has_noted = true;
            notes.extend(waiting.get_mut(text).and_then(Vec::pop).map(|reply| (reply, place)));
        }
    }
    notes
}

/// Gives a character the messages of its reply's turn, and returns their places. The tool calls
/// among them are its replies too.
fn give_prompts(lines: &mut [Line], notes: &mut BTreeMap<usize, usize>) -> Vec<usize> {
    let mut prompts = Vec::new();
    for (reply, note) in notes.clone() {
        let (name, who) = (&lines[note].record.speaker, lines[note].speaker.clone());
        let turn = lines[reply].record.turn;
        for (place, line) in lines[..reply].iter_mut().enumerate().rev() {
            let ends_other_call = is_models_reply(line) && line.record.tool_calls.is_empty();
            if line.is_message() && (line.record.turn != turn || ends_other_call) {
                break;
            }
            if line.is_message() && line.audience.is_empty() {
                line.tell(name, &who);
                prompts.push(place);
            }
            if is_models_reply(line) {
                line.speaker = who.clone();
                notes.insert(place, note);
            }
        }
    }
    prompts
}

/// A message is recorded once, however many characters are sent it: only the requests show who
/// else was. None if they cannot be read or matched with the replies.
fn share_prompts(
    lines: &mut [Line],
    notes: &BTreeMap<usize, usize>,
    prompts: &[usize],
) -> Option<()> {
    let replies = Vec::from_iter((0..lines.len()).filter(|place| is_models_reply(&lines[*place])));
    let bytes: usize = lines.iter().filter(|it| it.is_message()).map(|it| it.body.len()).sum();
    let fits = bytes.saturating_mul(replies.len()) / 2 <= MOST_REQUEST_BYTES;
    let requests = fits.then(|| transcript::requests(SUBJECT))?;
    if requests.len() != replies.len() {
        return None;
    }
    let mut by_words = BTreeMap::<_, Vec<usize>>::new();
    for &prompt in prompts {
        let record = lines[prompt].record;
        by_words.entry((record.speaker.as_str(), record.text.as_str())).or_default().push(prompt);
    }
    for (reply, request) in replies.iter().zip(&requests) {
        let Some(&note) = notes.get(reply) else { continue };
        let (name, who) = (&lines[note].record.speaker, lines[note].speaker.clone());
        for message in request["messages"].as_array()? {
            let words = message["role"].as_str().zip(message["content"].as_str());
            let mut same = words.and_then(|words| by_words.get(&words)).into_iter().flatten();
            // Of equal messages, one is enough: the others may belong to other conversations.
            if let Some(&prompt) = same.rfind(|prompt| *prompt < reply) {
                lines[prompt].tell(name, &who);
            }
        }
    }
    Some(())
}

/// Drops the last reply where it comes back in a prompt with something added, and tells no one
/// anything new.
fn drop_copies(lines: &mut Vec<Line>) {
    let mut last = None;
    lines.retain(|line| {
        let text = line.record.text.trim();
        if line.is_reply() && !text.is_empty() {
            last = Some((text, line.is_public()));
        }
        !(line.is_supplied
            && last.is_some_and(|(reply, is_public)| is_public && text.contains(reply)))
    });
}
