//! The `dialogue` scenario: scripted turns, each with checks.

mod script;
#[cfg(test)]
mod tests;
mod turn;

use sealbench_conversation::Setup;
use sealbench_plugin::{Check, Error, Finding, Item, Result, Scenario, transcript};

struct Dialogue;

impl Scenario for Dialogue {
    type Settings = Setup;
    const MAKES_CHECKS: bool = true;
    const INSPECTS_APPS: bool = true;

    fn play(setup: &Setup, item: &Item) -> Result<String> {
        let turns = script::read(item)?;
        let (mut conversation, mut output) = (setup.begin(), String::new());
        for (at, turn) in turns.iter().enumerate() {
            let exchange = match conversation.say(turn.say()) {
                Err(limit @ Error::Limit(_)) => {
                    let reason = format!("the turn was not answered: {limit}");
                    for check in script::planned_checks(&turns[at..], item)? {
                        transcript::check(&check.name, false, &reason);
                    }
                    return Err(limit);
                }
                answered => answered?,
            };
            for Check { name, passed, reason } in turn.checks(item, &exchange)? {
                transcript::check(&name, passed, &reason);
            }
            output = exchange.text;
        }
        Ok(output)
    }

    fn check_settings(setup: &Setup) -> Vec<Finding> {
        setup.problems()
    }

    fn check_item(_: &Setup, item: &Item) -> Option<Finding> {
        script::problem(item)
    }
}

sealbench_plugin::export_scenario!(Dialogue, name = "dialogue");
