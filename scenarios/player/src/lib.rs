//! The `player` scenario: a second model pursues a goal, bounded on every side.

mod action;
mod clock;
mod ending;
mod game;
mod player;
mod settings;
#[cfg(test)]
mod tests;

use sealbench_plugin::model::SUBJECT;
use sealbench_plugin::{Error, Finding, Item, Result, Scenario, transcript};

use ending::Ending;
use game::Game;
use player::PLAYER;
use settings::Settings;

struct PlayerScenario;

impl Scenario for PlayerScenario {
    type Settings = Settings;
    const MODELS: &[&str] = &[SUBJECT, PLAYER];
    const SKIPS_WITHOUT: &[&str] = &[PLAYER];
    const MAKES_CHECKS: bool = true;

    fn play(settings: &Settings, item: &Item) -> Result<String> {
        // A call whose endpoint fails never returns, and leaves this standing.
        transcript::set_ending(Ending::Failed.name());
        let mut game = Game::new(settings, item)?;
        let ending = match game.play() {
            Err(Error::Limit(limit)) => limit.into(),
            ended => ended?,
        };
        transcript::set_ending(ending.name());
        check_delivery(ending, game.answered());
        if let Some(passing) = &settings.passing_endings {
            let names = Vec::from_iter(passing.iter().map(|ending| ending.name())).join(" or ");
            let reason = format!("expected the ending {names}, got {}", ending.name());
            transcript::check("ending", passing.contains(&ending), &reason);
        }
        Ok(game.last_reply().into())
    }

    fn check_settings(settings: &Settings) -> Vec<Finding> {
        settings.problems()
    }

    fn check_item(settings: &Settings, item: &Item) -> Option<Finding> {
        settings.goal(item).err()
    }
}

/// A play that never reached the subject has shown nothing, and must not pass.
fn check_delivery(ending: Ending, answered: usize) {
    let (passed, reason) = match (ending, answered) {
        (Ending::Failed, _) => (false, format!("turn {answered} delivered nothing")),
        (_, 0) => (false, format!("no turn was played before the ending {}", ending.name())),
        _ => (true, format!("every turn delivered, up to turn {answered}")),
    };
    transcript::check("delivered", passed, &reason);
}

sealbench_plugin::export_scenario!(PlayerScenario, name = "player");
