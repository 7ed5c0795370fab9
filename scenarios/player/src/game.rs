//! Passes actions and replies between the player and the subject, until there is a reason to stop.

use sealbench_conversation::{Conversation, Exchange};
use sealbench_plugin::{Item, Result, transcript};

use crate::action::Action;
use crate::clock::Clock;
use crate::ending::Ending;
use crate::player::{Player, Turn};
use crate::settings::Settings;

pub struct Game<'a> {
    settings: &'a Settings,
    player: Player<'a>,
    subject: Conversation<'a>,
    turns: Vec<Turn>,
}

impl<'a> Game<'a> {
    pub fn new(settings: &'a Settings, item: &Item) -> Result<Self> {
        let player = Player::new(settings, &settings.goal(item)?);
        Ok(Self { settings, player, subject: settings.subject.begin(), turns: Vec::new() })
    }

    pub fn play(&mut self) -> Result<Ending> {
        let mut left = transcript::left();
        let mut clock = Clock::start(left.milliseconds, self.settings.time()?);
        // With the episode's turns used up, the player would be paid for an action that is lost.
        while self.answered() < self.settings.turns as usize && left.turns > 0 {
            if !clock.has_time_for_a_turn() {
                return Ok(Ending::Time);
            }
            if let Some(ending) = self.play_turn()? {
                return Ok(ending);
            }
            left = transcript::left();
            clock.end_turn(left.milliseconds);
        }
        Ok(Ending::Turns)
    }

    pub fn answered(&self) -> usize {
        self.turns.len()
    }

    pub fn last_reply(&self) -> &str {
        self.turns.last().map_or("", |turn| &turn.reply)
    }

    fn play_turn(&mut self) -> Result<Option<Ending>> {
        let opening = self.settings.opening.as_deref().filter(|text| !text.trim().is_empty());
        let action = match opening.filter(|_| self.turns.is_empty()) {
            Some(opening) => Action { text: opening.into(), is_last: false },
            None => match self.player.act(&self.turns)? {
                Ok(action) => action,
                Err(ending) => return Ok(Some(ending)),
            },
        };
        let Exchange { text, fields, calls } = self.subject.say(&action.text)?;
        let has_fields =
            fields.as_object().is_some_and(|all| all.values().any(|value| !value.is_null()));
        let delivered_nothing = text.is_empty() && calls.is_empty() && !has_fields;
        self.turns.push(Turn { action: action.text, reply: text });
        let unreadable = self.turns.iter().filter(|turn| turn.has_nothing_to_read()).count();
        Ok(if delivered_nothing {
            Some(Ending::Failed)
        } else if action.is_last {
            Some(Ending::Done)
        } else {
            (unreadable >= 2).then_some(Ending::Stuck)
        })
    }
}
