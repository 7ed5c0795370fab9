//! The checks that need no model. Each finds only what the structure of the records proves.

mod clock;
mod facts;
mod player_lines;
mod repeats;
mod secrets;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::scope::View;
use crate::story::Line;
use crate::tally::Claim;

/// Of a passage that is at fault as a whole.
const QUOTED_CHARS: usize = 80;

#[derive(Clone, Copy, Deserialize, JsonSchema, PartialEq)]
#[serde(rename_all = "snake_case")]
pub enum Check {
    Facts,
    Clock,
    Secrets,
    PlayerLines,
    Repeats,
}

/// What a check makes of a line that it has the material for.
#[derive(PartialEq)]
enum Ruling {
    /// There is provably no such error in it.
    Clear,
    /// The check found none, but the prose may still hold one.
    Open,
    /// It has the form of the error, and may have a good reason that the check cannot weigh.
    Doubtful,
    Fault {
        quote: String,
        why: String,
    },
}

type Rulings<'a> = Vec<(&'a Line<'a>, Ruling)>;

/// What a check shows within a scope.
#[derive(Default)]
pub struct Proof {
    pub claims: Vec<Claim>,
    /// It found an error, or had the material to and saw no sign of one.
    pub has_result: bool,
    /// Nothing is left for a model to look for.
    pub is_complete: bool,
}

impl Check {
    /// Reads the whole story, since the proof of an error in scope may lie outside it.
    pub fn run(self, view: &View, error: &str) -> Proof {
        let mut rulings = match self {
            Self::Facts => facts::rule(view.story),
            Self::Clock => clock::rule(view.story),
            Self::Secrets => secrets::rule(view.story),
            Self::PlayerLines => player_lines::rule(view.story),
            Self::Repeats => repeats::rule(view.story),
        };
        rulings.retain(|(line, _)| view.citable(line.number().into()).is_ok());
        let has = |wanted: Ruling| rulings.iter().any(|(_, ruling)| *ruling == wanted);
        let (is_open, is_doubtful) = (has(Ruling::Open), has(Ruling::Doubtful));
        let can_tell = !rulings.is_empty() && !is_doubtful;
        let claims = Vec::from_iter(rulings.into_iter().filter_map(|(line, ruling)| {
            let Ruling::Fault { quote, why } = ruling else { return None };
            Some(Claim { error: error.into(), record: line.number().into(), quote, why })
        }));
        Proof {
            has_result: can_tell || !claims.is_empty(),
            // The other checks read only what is marked up, and say nothing of the prose around it.
            is_complete: self == Self::Repeats && can_tell && !is_open,
            claims,
        }
    }
}

/// The start of a passage, with nothing added that is not in it.
fn opening(passage: &str) -> String {
    let passage = passage.trim();
    let Some((end, _)) = passage.char_indices().nth(QUOTED_CHARS) else { return passage.into() };
    let start = &passage[..end];
    start.rsplit_once(' ').map_or(start, |(whole_words, _)| whole_words).into()
}

/// A key and its value, as they stand in a line's body.
fn field_quote(key: &str, value: &serde_json::Value) -> String {
    format!("{}:{value}", serde_json::Value::from(key))
}
