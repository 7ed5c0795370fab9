use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::is_default;

/// The speakers of model messages.
pub mod speaker {
    pub const SYSTEM: &str = "system";
    pub const USER: &str = "user";
    pub const ASSISTANT: &str = "assistant";
    pub const TOOL: &str = "tool";
    /// Not of a message: what a look at an app found.
    pub const EVIDENCE: &str = "evidence";
}

/// One entry of a transcript. Its number is its place, counting from 1.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Record {
    pub turn: u32,
    /// The role whose conversation holds it; `None` for a plugin's own record.
    #[serde(default, skip_serializing_if = "is_default")]
    pub model: Option<String>,
    pub message: Message,
    #[serde(default, skip_serializing_if = "is_default")]
    pub reasoning: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub perceived_by: Vec<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub echo: Option<Box<Echo>>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub logprobs: Vec<TokenLogprob>,
    /// What an app or function returned beside its text.
    #[serde(default, skip_serializing_if = "is_default")]
    pub fields: Option<Box<Map<String, Value>>>,
    /// A secret was masked in it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub had_secret: bool,
    /// For each text that was sent, its embedding, or a reranker's one score.
    #[serde(default, skip_serializing_if = "is_default")]
    pub vectors: Vec<Vec<f32>>,
}

/// The part of a record that a plugin sees and may send again.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Message {
    pub speaker: String,
    pub text: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub tool_calls: Vec<ToolCall>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub tool_call_id: Option<String>,
    /// Each is `MEDIA TYPE:HASH`, for a file in `blobs/`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub images: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TokenLogprob {
    pub token: String,
    pub logprob: f64,
    /// The likeliest tokens in its place.
    #[serde(default, skip_serializing_if = "is_default")]
    pub top: Vec<(String, f64)>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ToolCall {
    /// Made by the host. The provider's own is in the [`Echo`].
    pub id: String,
    pub name: String,
    pub arguments: String,
}

/// Provider fields that must go back with a reply. Plugins and the digest never see them.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Echo {
    #[serde(default, skip_serializing_if = "is_default")]
    pub message: Map<String, Value>,
    /// One for each tool call.
    #[serde(default, skip_serializing_if = "is_default")]
    pub tool_calls: Vec<Map<String, Value>>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Tool {
    pub name: String,
    pub description: String,
    pub parameters: Value,
}

/// Record numbers as inclusive ranges, so that a long conversation's journal grows linearly.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct RecordList(Vec<(u32, u32)>);

impl RecordList {
    pub fn iter(&self) -> impl Iterator<Item = u32> {
        self.0.iter().flat_map(|&(first, last)| first..=last)
    }

    pub(crate) fn is_within(&self, records: usize) -> bool {
        self.0.iter().all(|&(first, last)| first >= 1 && last as usize <= records)
    }
}

impl FromIterator<u32> for RecordList {
    fn from_iter<I: IntoIterator<Item = u32>>(numbers: I) -> Self {
        let mut ranges: Vec<(u32, u32)> = Vec::new();
        for number in numbers {
            match ranges.last_mut() {
                Some((_, last)) if last.checked_add(1) == Some(number) => *last = number,
                _ => ranges.push((number, number)),
            }
        }
        Self(ranges)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::RecordList;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn ranges_give_back_their_numbers(numbers in prop::collection::vec(1..6u32, 0..30)) {
            let list = RecordList::from_iter(numbers.clone());
            prop_assert_eq!(Vec::from_iter(list.iter()), numbers);
        }
    }
}
