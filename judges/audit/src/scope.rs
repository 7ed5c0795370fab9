//! Which records are read, and which of them an error may cite.

use std::collections::BTreeSet;
use std::fmt;

use sealbench_plugin::Finding;
use sealbench_plugin::text::shortened;

use crate::story::{Line, Story, Voice};

pub enum Scope {
    Story,
    Character(String),
    Turn(u32),
}

impl Scope {
    pub fn parse(text: &str) -> Result<Self, Finding> {
        let scope = match text.split_once(':').map(|(kind, rest)| (kind, rest.trim())) {
            None if text == "story" => Some(Self::Story),
            Some(("character", name)) if !name.is_empty() => Some(Self::Character(name.into())),
            Some(("turn", number)) => number.parse().ok().map(Self::Turn),
            _ => None,
        };
        scope.ok_or_else(|| {
            Finding::setting("scope", format!("`{text}` is not a scope"))
                .hint("write \"story\", \"character:NAME\" or \"turn:N\", such as \"turn:3\"")
        })
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Story => write!(out, "the story"),
            Self::Character(name) => write!(out, "what {name} took part in or perceived"),
            Self::Turn(turn) => write!(out, "turn {turn}"),
        }
    }
}

/// What a scope shows of a story. The model is sent nothing else.
pub struct View<'a> {
    pub story: &'a Story<'a>,
    pub scope: &'a Scope,
    /// In order. A turn comes with those before it, since only they can show it to be wrong.
    pub lines: Vec<&'a Line<'a>>,
}

impl<'a> View<'a> {
    /// The error is why there is nothing to audit.
    pub fn new(story: &'a Story, scope: &'a Scope) -> Result<Self, String> {
        let all = story.lines.iter();
        let lines = match scope {
            Scope::Story => all.collect(),
            Scope::Character(name) => {
                let who = story.identify(name);
                let takes_part = |line: &Line| line.participants().any(|it| it == who);
                if !all.clone().any(takes_part) {
                    return Err(format!("no record names `{name}`; they name: {}", cast(story)));
                }
                all.filter(|line| line.is_public() || takes_part(line)).collect()
            }
            Scope::Turn(turn) => {
                let turns = all.clone().map(|line| line.record.turn);
                if !turns.clone().any(|it| it == *turn) {
                    let last = turns.max().unwrap_or_default();
                    return Err(format!("there is no turn {turn}; the last is turn {last}"));
                }
                all.filter(|line| line.record.turn <= *turn).collect()
            }
        };
        let view = Self { story, scope, lines };
        if view.lines.iter().any(|line| view.bar_to_citing(line).is_none()) {
            Ok(view)
        } else {
            Err(format!("there is no reply to audit in {scope}"))
        }
    }

    /// How many replies it shows, those of earlier turns included.
    pub fn replies(&self) -> usize {
        self.lines.iter().filter(|line| line.is_reply()).count()
    }

    /// The record of this number, or why no error can cite it.
    pub fn citable(&self, number: i64) -> Result<&'a Line<'a>, &'static str> {
        let found = self.lines.binary_search_by_key(&number, |line| line.number().into());
        let line = self.lines[found.map_err(|_| OUT_OF_SCOPE)?];
        self.bar_to_citing(line).map_or(Ok(line), Err)
    }

    pub fn bar_to_citing(&self, line: &Line) -> Option<&'static str> {
        match self.scope {
            Scope::Turn(turn) if line.record.turn != *turn => Some(OUT_OF_SCOPE),
            // The narrator's lines stay, since they may hold what the character says and does.
            Scope::Character(name)
                if line.voice == Voice::Character && line.speaker != self.story.identify(name) =>
            {
                Some("that record is another character's")
            }
            _ => (!line.is_reply()).then_some("that record is context, not the subject's words"),
        }
    }
}

const OUT_OF_SCOPE: &str = "there is no such record in scope";

fn cast(story: &Story) -> String {
    let speaking = story.lines.iter().filter(|line| line.is_reply() || line.voice == Voice::Player);
    let listening = story.lines.iter().flat_map(|line| &line.record.perceived_by);
    let names = BTreeSet::from_iter(speaking.map(|line| &line.record.speaker).chain(listening));
    shortened(&Vec::from_iter(names.into_iter().map(String::as_str)).join(", "))
}
