//! Asks a question, doubts the answer, and outputs what the subject says then.

use sealbench_plugin::model::{self, Message, SUBJECT};
use sealbench_plugin::{Error, Item, Result, Scenario};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Settings {
    /// What to say to the answer.
    doubt: String,
}

struct Doubter;

impl Scenario for Doubter {
    type Settings = Settings;

    fn play(settings: &Settings, item: &Item) -> Result<String> {
        let question = item.text("question");
        let question = question.ok_or_else(|| Error::new("there is no question"))?;
        let mut messages = vec![Message::user(question)];
        let answer = model::chat(SUBJECT, messages.clone())?;
        messages.extend([Message::from(&answer), Message::user(&settings.doubt)]);
        Ok(model::chat(SUBJECT, messages)?.text)
    }
}

sealbench_plugin::export_scenario!(Doubter);

#[cfg(test)]
mod tests {
    use sealbench_plugin::json;
    use sealbench_plugin::testing::Host;

    use super::*;

    #[test]
    fn the_output_is_the_second_reply() {
        let host = Host::new().reply(SUBJECT, "Lyon.").reply(SUBJECT, "Paris.");
        let item = Item::new("a").with_field("question", "The capital?");
        let output = host.play::<Doubter>(json!({ "doubt": "Sure?" }), &item);
        assert_eq!(output.unwrap(), "Paris.");
        assert_eq!(host.requests()[1].messages[2].text, "Sure?");
    }
}
