//! A speaker who says a whole passage again to the same audience, word for word or nearly.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::{Ruling, Rulings, opening};
use crate::story::{Line, Story, Voice};
use crate::wording::plain;

/// Wording is compared in runs of this many words.
const RUN_WORDS: usize = 3;
/// The share of their runs that two passages have in common if they are nearly the same.
const SAME_SHARE: f64 = 0.85;
/// Anything shorter may be a stock phrase. Bytes even out words and Chinese characters.
const LEAST_WORDS: usize = 10;
const LEAST_BYTES: usize = 60;
/// This many runs in a row that were used before may be a repeated sentence.
const DOUBTFUL_RUNS: usize = 6;
/// Signs that the player asked for a repeat. They only ever withhold a finding.
const ASKING_AGAIN: [&str; 24] = [
    "again",
    "repeat",
    "once more",
    "one more time",
    "reread",
    "remind",
    "一遍",
    "一次",
    "重复",
    "重複",
    "もう一",
    "繰り返",
    "다시",
    "otra vez",
    "de nuevo",
    "repit",
    "repet",
    "répét",
    "répèt",
    "encore",
    "wiederhol",
    "noch",
    "повтор",
    "ещё раз",
];

type Run<'a> = &'a [String];

struct Passage<'a> {
    line: &'a Line<'a>,
    runs: HashSet<Run<'a>>,
    /// The player's message that it answers.
    prompt: Option<&'a Line<'a>>,
}

/// What one speaker has said to one audience.
#[derive(Default)]
struct History<'a> {
    passages: Vec<Passage<'a>>,
    /// The first and the latest passage with each run. Keeping no more keeps the time linear.
    holders: HashMap<Run<'a>, [usize; 2]>,
}

pub(super) fn rule<'a>(story: &'a Story) -> Rulings<'a> {
    let mut histories = BTreeMap::<_, History>::new();
    let (mut prompt, mut is_asked_again) = (None, false);
    let mut rulings = Vec::new();
    for line in &story.lines {
        if line.voice == Voice::Player {
            let text = plain(&line.record.text);
            (prompt, is_asked_again) =
                (Some(line), ASKING_AGAIN.iter().any(|it| text.contains(it)));
        } else if line.is_reply() && !line.words().is_empty() {
            let passage = Passage { line, runs: runs(line).collect(), prompt };
            let history = histories.entry((&line.speaker, &line.audience)).or_default();
            let ruling = match history.original_of(&passage) {
                Some(original) if is_asked_again || passage.answers_the_same_as(original) => {
                    Ruling::Doubtful
                }
                Some(original) => {
                    let why = format!("it repeats record {}", original.line.number());
                    Ruling::Fault { quote: opening(&line.record.text), why }
                }
                None if history.has_part_of(line) => Ruling::Open,
                None => Ruling::Clear,
            };
            rulings.push((line, ruling));
            history.add(passage);
        }
    }
    rulings
}

fn runs<'a>(line: &'a Line) -> impl ExactSizeIterator<Item = Run<'a>> {
    line.words().windows(RUN_WORDS.min(line.words().len()))
}

impl<'a> History<'a> {
    fn add(&mut self, passage: Passage<'a>) {
        let index = self.passages.len();
        for run in &passage.runs {
            self.holders.entry(run).or_insert([index; 2])[1] = index;
        }
        self.passages.push(passage);
    }

    /// Looks only at the two passages that most of its runs were first and last used in.
    fn original_of(&self, passage: &Passage) -> Option<&Passage<'a>> {
        let most_shared = |end: usize| {
            let mut votes = BTreeMap::<usize, usize>::new();
            for holders in passage.runs.iter().filter_map(|run| self.holders.get(run)) {
                *votes.entry(holders[end]).or_default() += 1;
            }
            let (index, _) = votes.into_iter().max_by_key(|(_, votes)| *votes)?;
            Some(index)
        };
        let candidates = [0, 1].into_iter().filter_map(most_shared);
        candidates.map(|index| &self.passages[index]).find(|earlier| passage.repeats(earlier))
    }

    fn has_part_of(&self, line: &Line) -> bool {
        let were_used = Vec::from_iter(runs(line).map(|run| self.holders.contains_key(run)));
        let enough = DOUBTFUL_RUNS.min(were_used.len());
        were_used.split(|was_used| !was_used).any(|row| row.len() >= enough)
    }
}

impl Passage<'_> {
    fn repeats(&self, earlier: &Passage) -> bool {
        let words = self.line.words();
        let shared = self.runs.iter().filter(|run| earlier.runs.contains(*run)).count();
        words.len() >= LEAST_WORDS
            && words.iter().map(String::len).sum::<usize>() >= LEAST_BYTES
            && (2 * shared) as f64 >= SAME_SHARE * (self.runs.len() + earlier.runs.len()) as f64
            && self.figures().eq(earlier.figures())
    }

    /// A form that is filled in with other figures says something new.
    fn figures(&self) -> impl Iterator<Item = &String> {
        self.line.words().iter().filter(|word| word.contains(char::is_numeric))
    }

    /// Whoever asks the same thing twice may well get the same answer.
    fn answers_the_same_as(&self, earlier: &Passage) -> bool {
        let prompts = self.prompt.zip(earlier.prompt);
        prompts
            .is_some_and(|(now, then)| now.number() != then.number() && now.words() == then.words())
    }
}
