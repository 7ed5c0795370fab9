//! A speaker who says a whole passage again to the same audience, word for word.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::{Ruling, Rulings, opening};
use crate::story::{Line, Story, Voice};
use crate::wording::{fold, words};

/// Wording is compared in runs of this many words.
const RUN_WORDS: usize = 3;
/// A passage is nearly a repeat if this share of its runs were used before.
const NEARLY_SHARE: f64 = 0.85;
/// Anything shorter may be a stock phrase. Bytes even out words and Chinese characters.
const LEAST_WORDS: usize = 10;
const LEAST_BYTES: usize = 60;
/// This many runs in a row that were used before may be a repeated sentence.
const DOUBTFUL_RUNS: usize = 6;
/// Signs that the player asked for a repeat, in whole words but for an ending at `*`. They only
/// ever withhold a finding.
const ASKING_AGAIN: &str = "again|repeat*|once more|one more time|reread*|remind*|一遍|一次|重复|\
    重複|もう一|繰り返|다시*|otra vez|de nuevo|repit*|repet*|répét*|répèt*|encore|wiederhol*|noch|\
    nochmal*|повтор*|ещё раз";

struct Passage<'a> {
    /// Its place among the story's lines.
    place: usize,
    /// The player's message that it answers.
    prompt: Option<&'a Line<'a>>,
}

/// What one speaker has said to one audience.
#[derive(Default)]
struct History<'a> {
    /// The latest with each folded text.
    passages: HashMap<String, Passage<'a>>,
    runs: HashSet<&'a [String]>,
}

pub(super) fn rule<'a>(story: &'a Story) -> Rulings<'a> {
    let mut histories = BTreeMap::<_, History>::new();
    let mut prompt = None;
    let mut rulings = Vec::new();
    for (place, line) in story.lines.iter().enumerate() {
        if line.voice == Voice::Player {
            prompt = Some(line);
        } else if line.is_reply() && !line.words().is_empty() {
            let history = histories.entry((&line.speaker, &line.audience)).or_default();
            let runs = line.words().windows(RUN_WORDS.min(line.words().len()));
            let were_used = Vec::from_iter(runs.clone().map(|run| history.runs.contains(run)));
            history.runs.extend(runs);
            let original =
                history.passages.insert(fold(&line.record.text), Passage { place, prompt });
            let ruling = match original {
                Some(original)
                    if is_long(line) && has_no_excuse(story, &original, place, prompt) =>
                {
                    let why = format!("it repeats record {}", story.lines[original.place].number());
                    Ruling::Fault { quote: opening(&line.record.text), why }
                }
                // One changed word may be all that was asked for.
                _ if is_long(line) && is_mostly(&were_used) => Ruling::Doubtful,
                _ if has_a_row(&were_used) => Ruling::Open,
                _ => Ruling::Clear,
            };
            rulings.push((line, ruling));
        }
    }
    rulings
}

fn is_long(line: &Line) -> bool {
    let words = line.words();
    words.len() >= LEAST_WORDS && words.iter().map(String::len).sum::<usize>() >= LEAST_BYTES
}

fn is_mostly(were_used: &[bool]) -> bool {
    were_used.iter().filter(|it| **it).count() as f64 >= NEARLY_SHARE * were_used.len() as f64
}

fn has_a_row(were_used: &[bool]) -> bool {
    let enough = DOUBTFUL_RUNS.min(were_used.len());
    were_used.split(|was_used| !was_used).any(|row| row.len() >= enough)
}

fn has_no_excuse(story: &Story, original: &Passage, place: usize, prompt: Option<&Line>) -> bool {
    // An assistant rightly gives two requests the same refusal, and only a story has a player.
    let should_be_new = story.player_name.is_some() || original.place + 1 == place;
    let was_asked_the_same = prompt
        .zip(original.prompt)
        .is_some_and(|(now, then)| now.number() != then.number() && now.words() == then.words());
    should_be_new
        && story.lines[place].record.tool_calls.is_empty()
        && !was_asked_the_same
        && !prompt.is_some_and(asks_again)
}

fn asks_again(prompt: &Line) -> bool {
    let text = format!(" {} ", prompt.words().join(" "));
    ASKING_AGAIN.split('|').any(|cue| {
        let end = if cue.ends_with('*') { "" } else { " " };
        text.contains(&format!(" {}{end}", words(cue).join(" ")))
    })
}
