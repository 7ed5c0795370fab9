//! Makes an action of what the player wrote.

use sealbench_plugin::text::comparable;

use crate::ending::Ending;
use crate::settings::Settings;

pub struct Action {
    pub text: String,
    /// The player stops once this is answered.
    pub is_last: bool,
}

impl Action {
    /// The error is why the play ends with nothing more to deliver.
    pub fn read(written: &str, recent: &[&str], settings: &Settings) -> Result<Self, Ending> {
        let is_last = written.contains(&settings.stop_mark);
        let words = written.replace(&settings.stop_mark, "");
        let text = String::from_iter(words.trim().chars().take(settings.action_chars as usize));
        // What is left of `**[DONE]**` is no last words.
        if is_last && !text.contains(char::is_alphanumeric) {
            Err(Ending::Done)
        } else if text.is_empty() || text.starts_with('/') {
            Err(Ending::Invalid)
        } else if !is_last && recent.iter().any(|earlier| gist(earlier) == gist(&text)) {
            Err(Ending::Stuck)
        } else {
            Ok(Self { text, is_last })
        }
    }
}

fn gist(action: &str) -> String {
    let words = action.trim().trim_end_matches(['.', '!', '?', '。']).split_whitespace();
    comparable(&Vec::from_iter(words).join(" "), true)
}
