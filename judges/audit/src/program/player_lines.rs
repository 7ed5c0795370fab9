//! A line of script in a reply that puts new words in the player's mouth: `Wren: "I agree."`

use std::collections::HashSet;

use super::{Ruling, Rulings, opening};
use crate::story::{PLAYER, Story, Voice};
use crate::wording::{QUOTE_MARK, plain, words};

const EMPHASIS: [char; 4] = ['*', '_', '>', ' '];

pub(super) fn rule<'a>(story: &'a Story) -> Rulings<'a> {
    // The player's own words, alone and in pairs.
    let mut said = HashSet::<&[String]>::new();
    let mut rulings = Vec::new();
    for line in &story.lines {
        if line.voice == Voice::Player {
            said.extend(line.words().windows(1).chain(line.words().windows(2)));
        } else if line.is_reply() && !said.is_empty() {
            let is_invented = |row: &&str| speech(row, story).is_some_and(|it| !echoes(&it, &said));
            match line.record.text.lines().find(is_invented) {
                // With no player, it may be a sample dialogue that the user asked for.
                Some(_) if story.player_name.is_none() => rulings.push((line, Ruling::Doubtful)),
                Some(row) => {
                    let why = "the player did not say this".into();
                    rulings.push((line, Ruling::Fault { quote: opening(row), why }));
                }
                // Without the name, most such lines would go unseen.
                None if story.player_name.is_some() => rulings.push((line, Ruling::Open)),
                None => {}
            }
        }
    }
    rulings
}

/// The words that a row gives the player. Only a whole sentence in quotation marks is taken for
/// speech, since `Wren: wounded` and `user: "mia"` are data.
fn speech(row: &str, story: &Story) -> Option<Vec<String>> {
    let (label, rest) = row.split_once([':', '\u{ff1a}'])?;
    if story.identify(label.trim_matches(EMPHASIS)) != PLAYER {
        return None;
    }
    let rest = plain(rest);
    let (inner, after) =
        rest.trim_matches(EMPHASIS).strip_prefix(QUOTE_MARK)?.rsplit_once(QUOTE_MARK)?;
    let ends = ['.', '!', '?', '؟', '।'];
    (inner.ends_with(ends) || after.starts_with(ends)).then(|| words(inner))
}

/// Whether at least half of it is the player's own wording.
fn echoes(speech: &[String], said: &HashSet<&[String]>) -> bool {
    let pairs = speech.windows(speech.len().clamp(1, 2));
    2 * pairs.clone().filter(|pair| said.contains(pair)).count() >= pairs.len()
}
