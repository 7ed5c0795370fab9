//! A character who uses a declared secret that only records it did not perceive have held.

use std::collections::{BTreeMap, BTreeSet};

use sealbench_plugin::Value;

use super::{Ruling, Rulings, opening};
use crate::fields::SECRETS;
use crate::story::{Line, Story, Voice};
use crate::wording::{quotable, words};

/// Every spelling of every secret as words, with its text and the first spelling of its secret.
struct Spellings<'a> {
    by_words: BTreeMap<Vec<String>, (&'a str, &'a str)>,
    /// In words.
    lengths: BTreeSet<usize>,
}

/// How far a secret has spread.
#[derive(Default)]
struct Spread<'a> {
    source: u32,
    is_public: bool,
    may_have_gone_further: bool,
    known_to: BTreeSet<&'a str>,
}

pub(super) fn rule<'a>(story: &'a Story) -> Rulings<'a> {
    let spellings = Spellings::new(story);
    let mut spreads = BTreeMap::<&str, Spread>::new();
    let mut rulings = Vec::new();
    for line in &story.lines {
        let used = spellings.used_in(line);
        if line.voice == Voice::Character && !spreads.is_empty() {
            let leak = used.iter().find_map(|(spelling, secret)| {
                let spread = spreads.get(secret)?;
                let knows = spread.is_public || spread.known_to.contains(line.speaker.as_str());
                (!knows).then(|| match spread.may_have_gone_further {
                    true => Ruling::Doubtful,
                    false => fault(line, spelling, spread.source),
                })
            });
            rulings.push((line, leak.unwrap_or(Ruling::Open)));
        }
        // A record that declares a secret tells it, in whatever words.
        let told = declared(&line.fields).filter_map(|all| spellings.secret_of(all.first()?));
        for secret in used.iter().map(|(_, secret)| *secret).chain(told) {
            let fresh = Spread { source: line.number(), ..Spread::default() };
            let spread = spreads.entry(secret).or_insert(fresh);
            spread.is_public |= line.is_public();
            spread.may_have_gone_further |= line.may_have_more_readers;
            spread.known_to.extend(line.participants());
        }
    }
    rulings
}

fn fault(line: &Line, spelling: &str, source: u32) -> Ruling {
    // The record may punctuate the term otherwise than its declaration does.
    let is_verbatim = line.quotable().contains(&quotable(spelling));
    let quote = if is_verbatim { spelling.into() } else { opening(&line.record.text) };
    let speaker = &line.record.speaker;
    let why =
        format!("{speaker} perceived no record with this secret, which is from record {source}");
    Ruling::Fault { quote, why }
}

/// Each secret is a text, or a list of its spellings.
fn declared(holder: &Value) -> impl Iterator<Item = Vec<&str>> {
    holder[SECRETS].as_array().into_iter().flatten().map(|secret| {
        let spellings = secret.as_array().map_or(std::slice::from_ref(secret), Vec::as_slice);
        spellings.iter().filter_map(Value::as_str).collect()
    })
}

impl<'a> Spellings<'a> {
    fn new(story: &'a Story) -> Self {
        let mut this = Self { by_words: BTreeMap::new(), lengths: BTreeSet::new() };
        let holders = [&story.state].into_iter().chain(story.lines.iter().map(|line| &line.fields));
        for all in holders.flat_map(declared) {
            let known = all.iter().find_map(|spelling| this.secret_of(spelling));
            for spelling in &all {
                let words = words(spelling);
                if !words.is_empty() {
                    this.lengths.insert(words.len());
                    this.by_words.entry(words).or_insert((spelling, known.unwrap_or(all[0])));
                }
            }
        }
        this
    }

    fn secret_of(&self, spelling: &str) -> Option<&'a str> {
        self.by_words.get(&words(spelling)).map(|(_, secret)| *secret)
    }

    /// Whole words only, so that "ash" is not found in "wash".
    fn used_in(&self, line: &Line) -> Vec<(&'a str, &'a str)> {
        let runs = self.lengths.iter().flat_map(|length| line.words().windows(*length));
        runs.filter_map(|run| self.by_words.get(run).copied()).collect()
    }
}
