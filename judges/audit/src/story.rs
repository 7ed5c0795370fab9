//! The records of a transcript that make up its story, and whose they are.

use std::cell::OnceCell;

use sealbench_plugin::model::SUBJECT;
use sealbench_plugin::{Episode, Record, Value};

use crate::wording::{fold, words};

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
    pub state: &'a Value,
}

/// One record of the story.
pub struct Line<'a> {
    pub record: &'a Record,
    pub voice: Voice,
    /// The speaker and the audience, as [`Story::identify`] gives them.
    pub speaker: String,
    pub audience: Vec<String>,
    pub fields: Value,
    /// All that can be quoted: the text, the tool calls and the fields.
    pub body: String,
    folded_body: OnceCell<String>,
    words: OnceCell<Vec<String>>,
}

impl<'a> Story<'a> {
    pub fn new(episode: &'a Episode, player_name: Option<&'a str>) -> Self {
        let state = episode.state.as_ref().unwrap_or(&Value::Null);
        let player_name = player_name.or(state[PLAYER].as_str());
        let mut story = Self { lines: Vec::new(), player_name, state };
        // Another role's conversation holds the same words again, and instructions of its own.
        let is_of_story = |record: &&Record| record.model.as_deref().is_none_or(|it| it == SUBJECT);
        for record in episode.transcript.iter().filter(is_of_story) {
            let line = story.read(record);
            story.lines.pop_if(|reply| line.attributes(reply));
            story.lines.push(line);
        }
        story
    }

    /// The same for all the ways to write one's name.
    pub fn identify(&self, name: &str) -> String {
        let name = fold(name);
        let is_player = name == "user" || self.player_name.is_some_and(|it| fold(it) == name);
        if is_player { PLAYER.into() } else { name }
    }

    fn read(&self, record: &'a Record) -> Line<'a> {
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
        let fields: Value = fields.unwrap_or_default();

        let mut body = record.text.clone();
        for call in &record.tool_calls {
            body += &format!("\n[calls {} {}]", call.name, call.arguments);
        }
        if fields.as_object().is_some_and(|all| !all.is_empty()) {
            body += &format!("\n[fields {fields}]");
        }
        let (folded_body, words) = Default::default();
        Line { record, voice, speaker, audience, fields, body, folded_body, words }
    }
}

impl Line<'_> {
    pub fn number(&self) -> u32 {
        self.record.number
    }

    /// Whether it is the subject's work, and so can be at fault.
    pub fn is_reply(&self) -> bool {
        matches!(self.voice, Voice::Narrator | Voice::Character)
    }

    pub fn is_public(&self) -> bool {
        self.audience.is_empty() && self.voice != Voice::Evidence
    }

    /// Those who are named as taking part in it.
    pub fn participants(&self) -> impl Iterator<Item = &str> {
        self.audience.iter().chain([&self.speaker]).map(String::as_str)
    }

    pub fn folded_body(&self) -> &str {
        self.folded_body.get_or_init(|| fold(&self.body))
    }

    /// The words of its text alone.
    pub fn words(&self) -> &[String] {
        self.words.get_or_init(|| words(&self.record.text))
    }

    /// Whether this is a scenario's note that gives the reply before it a speaker and an audience.
    /// Kept beside it, the reply would count each error twice and make a whisper public.
    fn attributes(&self, reply: &Line) -> bool {
        let is_note_on_reply = self.record.model.is_none() && reply.record.model.is_some();
        is_note_on_reply
            && self.is_reply()
            && reply.voice == Voice::Narrator
            && reply.record.turn == self.record.turn
            && reply.body.trim() == self.record.text.trim()
    }
}
