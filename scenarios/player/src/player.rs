//! The model that plays: what it is sent, and what it may spend.

use sealbench_plugin::Limit;
use sealbench_plugin::model::{Message, Request};

use crate::action::Action;
use crate::ending::Ending;
use crate::settings::{Sees, Settings};

pub const PLAYER: &str = "player";

const DEFAULT_PERSONA: &str = "You are playing a text game. You type one action at a time.";
const BEGIN: &str = "Begin.";
const NOTHING_TO_READ: &str = "(There is nothing to read.)";

/// What a chat template may add to the text.
const TOKENS_PER_MESSAGE: u64 = 16;
const TOKENS_PER_REQUEST: u64 = 64;
/// A smaller cap holds no action, and some servers refuse it.
const SMALLEST_CAP: u32 = 16;

pub struct Turn {
    pub action: String,
    pub reply: String,
}

impl Turn {
    pub fn has_nothing_to_read(&self) -> bool {
        self.reply.trim().is_empty()
    }

    fn narration(&self) -> Message {
        Message::user(if self.has_nothing_to_read() { NOTHING_TO_READ } else { &self.reply })
    }
}

pub struct Player<'a> {
    settings: &'a Settings,
    instructions: String,
    tokens_left: u64,
}

impl<'a> Player<'a> {
    pub fn new(settings: &'a Settings, goal: &str) -> Self {
        let Settings { action_chars, stop_mark, .. } = settings;
        let persona = settings.persona.as_deref().unwrap_or(DEFAULT_PERSONA);
        let instructions = format!(
            "{persona}\n\nYour goal: {goal}\n\n\
             Write only what you say or do next, in your own words and in at most {action_chars} \
             characters. Do not repeat yourself, and do not start with \"/\". Once you have \
             reached your goal, or see that you cannot, write {stop_mark}"
        );
        Self { settings, instructions, tokens_left: settings.tokens.into() }
    }

    /// The next action, or why there is none.
    pub fn act(&mut self, turns: &[Turn]) -> Result<Result<Action, Ending>, Limit> {
        let first_recent = turns.len().saturating_sub(self.settings.recent_actions as usize);
        let recent = Vec::from_iter(turns[first_recent..].iter().map(|turn| turn.action.as_str()));
        let messages = self.messages(turns, &recent);

        let full_cap = self.settings.reply_tokens;
        let room = self.tokens_left.saturating_sub(most_input_tokens(&messages));
        let cap = room.min(full_cap.into()) as u32;
        if cap < SMALLEST_CAP.min(full_cap) {
            return Ok(Err(Ending::Tokens));
        }
        let reply = Request::new(PLAYER, messages).max_output_tokens(cap).send()?;
        self.tokens_left = self.tokens_left.saturating_sub(reply.tokens);
        if reply.cut_off && cap < full_cap {
            return Ok(Err(Ending::Tokens));
        }
        Ok(Action::read(&reply.text, &recent, self.settings))
    }

    /// The latest reply is always a message of its own, so that a stub can answer it by `prompt`.
    fn messages(&self, turns: &[Turn], recent: &[&str]) -> Vec<Message> {
        match self.settings.sees {
            Sees::Latest => {
                let mut system = self.instructions.clone();
                if !recent.is_empty() {
                    system +=
                        &format!("\n\nYour last actions, oldest first:\n- {}", recent.join("\n- "));
                }
                vec![
                    Message::system(&system),
                    turns.last().map_or(Message::user(BEGIN), Turn::narration),
                ]
            }
            Sees::Conversation => {
                let start = [Message::system(&self.instructions), Message::user(BEGIN)];
                let said = turns
                    .iter()
                    .flat_map(|turn| [Message::assistant(&turn.action), turn.narration()]);
                start.into_iter().chain(said).collect()
            }
        }
    }
}

/// No token is shorter than a byte, so this is an upper bound, which keeps the limit hard.
pub fn most_input_tokens(messages: &[Message]) -> u64 {
    let each = messages.iter().map(|message| message.text.len() as u64 + TOKENS_PER_MESSAGE);
    TOKENS_PER_REQUEST + each.sum::<u64>()
}
