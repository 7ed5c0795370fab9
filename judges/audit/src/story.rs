//! The records of a transcript that make up its story, and whose they are.

use std::cell::OnceCell;

use sealbench_checks::subject;
use sealbench_plugin::{Episode, Record, Value};

use crate::wording::{fold, quotable, words};
use crate::{attribution, fields};

/// The one identity of `user`, `player` and the name of the player's character.
pub const PLAYER: &str = "player";

#[derive(Clone, Copy, PartialEq)]
pub enum Voice {
    Narrator,
    Character,
    Player,
    System,
    Tool,
    /// What a look at an app found.
    Evidence,
}

pub struct Story<'a> {
    pub lines: Vec<Line<'a>>,
    pub player_name: Option<&'a str>,
    /// Null where the play recorded none.
    pub state: Value,
    /// How many the transcript has, in the story or not.
    records: usize,
}

/// One record of the story.
pub struct Line<'a> {
    pub record: &'a Record,
    pub voice: Voice,
    /// The speaker and the audience, as [`Story::identify`] gives them.
    pub speaker: String,
    pub audience: Vec<String>,
    /// The audience by name.
    pub perceived_by: Vec<&'a str>,
    /// A character's prompt, which others may have been sent too.
    pub may_have_more_readers: bool,
    /// An `assistant` message that the scenario wrote.
    pub is_supplied: bool,
    pub fields: Value,
    /// All that can be quoted: the text, the tool calls and the fields.
    pub body: String,
    quotable: OnceCell<String>,
    words: OnceCell<Vec<String>>,
}

impl<'a> Story<'a> {
    pub fn new(episode: &'a Episode, player_name: Option<&'a str>) -> Self {
        let state = episode.state.as_ref().unwrap_or(&Value::Null);
        let player_name = player_name.or(state[PLAYER].as_str());
        let (state, records) = (fields::typed(state.clone()), episode.transcript.len());
        let mut story = Self { lines: Vec::new(), player_name, state, records };
        let supplied = subject::supplied(episode);
        let read = |record: &'a Record| story.read(record, supplied.contains(&record.number));
        story.lines = subject::conversation(episode).map(read).collect();
        attribution::settle(&mut story.lines);
        story
    }

    pub fn has_record(&self, number: i64) -> bool {
        (1..=self.records as i64).contains(&number)
    }

    /// The same for all the ways to write one's name.
    pub fn identify(&self, name: &str) -> String {
        let name = fold(name);
        let is_player = name == "user" || self.player_name.is_some_and(|it| fold(it) == name);
        if is_player { PLAYER.into() } else { name }
    }

    fn read(&self, record: &'a Record, is_supplied: bool) -> Line<'a> {
        let speaker = self.identify(&record.speaker);
        let voice = match speaker.as_str() {
            "assistant" | "narrator" => Voice::Narrator,
            PLAYER => Voice::Player,
            "system" => Voice::System,
            "tool" => Voice::Tool,
            "evidence" => Voice::Evidence,
            _ => Voice::Character,
        };
        let mut audience = Vec::from_iter(record.perceived_by.iter().map(|it| self.identify(it)));
        audience.sort();
        let fields = record.fields.as_deref().and_then(|json| serde_json::from_str(json).ok());
        let fields = fields::typed(fields.unwrap_or_default());

        let mut body = record.text.clone();
        for call in &record.tool_calls {
            body += &format!("\n[calls {} {}]", call.name, call.arguments);
        }
        if fields.as_object().is_some_and(|all| !all.is_empty()) {
            body += &format!("\n[fields {fields}]");
        }
        Line {
            record,
            voice,
            speaker,
            audience,
            perceived_by: record.perceived_by.iter().map(String::as_str).collect(),
            may_have_more_readers: false,
            is_supplied,
            fields,
            body,
            quotable: OnceCell::new(),
            words: OnceCell::new(),
        }
    }
}

impl<'a> Line<'a> {
    pub fn number(&self) -> u32 {
        self.record.number
    }

    /// Whether it is the subject's work, and so can be at fault.
    pub fn is_reply(&self) -> bool {
        matches!(self.voice, Voice::Narrator | Voice::Character) && !self.is_supplied
    }

    /// Whether it is of the subject's conversation, and no record that the scenario added.
    pub fn is_message(&self) -> bool {
        self.record.model.is_some()
    }

    pub fn is_public(&self) -> bool {
        self.audience.is_empty() && self.voice != Voice::Evidence
    }

    /// Those who are named as taking part in it.
    pub fn participants(&self) -> impl Iterator<Item = &str> {
        self.audience.iter().chain([&self.speaker]).map(String::as_str)
    }

    /// Adds one to the audience, by its name and as [`Story::identify`] gives it.
    pub fn tell(&mut self, name: &'a str, who: &str) {
        if let Err(place) = self.audience.binary_search_by(|it| it.as_str().cmp(who)) {
            self.audience.insert(place, who.into());
            self.perceived_by.push(name);
        }
    }

    /// Its body, as quotes are looked for in it.
    pub fn quotable(&self) -> &str {
        self.quotable.get_or_init(|| quotable(&self.body))
    }

    /// The words of its text alone.
    pub fn words(&self) -> &[String] {
        self.words.get_or_init(|| words(&self.record.text))
    }
}
