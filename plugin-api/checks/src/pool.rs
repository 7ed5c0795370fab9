//! What `rank` ranks and `ranking` counts: an item's texts, and the form of the result.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use sealbench_plugin::{Finding, Item, Value};
use serde::{Deserialize, Serialize};

/// The pairs of so many are a few megabytes of output.
const MOST_PAIRED: usize = 400;

/// The fields of an item that hold its texts.
#[derive(Deserialize, JsonSchema)]
pub struct PoolFields {
    /// The field with the candidates to rank against a query. Default: "candidates".
    candidates: Option<String>,
    /// The field with the texts of which every pair is ranked. Default: "texts".
    texts: Option<String>,
}

pub struct Pool<'a> {
    pub ids: Vec<String>,
    pub texts: Vec<&'a str>,
    /// Whether its pairs are ranked, and not the texts themselves.
    pub is_paired: bool,
}

/// What has a place in a ranking.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Entry {
    Candidate(String),
    /// The lower id comes first.
    Pair([String; 2]),
}

/// For each method, every entry with its score, the best first.
pub type Rankings = BTreeMap<String, Vec<(Entry, f32)>>;

impl Entry {
    pub fn pair(a: &str, b: &str) -> Self {
        Self::Pair([a.min(b).into(), a.max(b).into()])
    }
}

/// An id is text or a whole number, and `7` is `"7"`.
pub fn id(value: &Value) -> Option<String> {
    value.as_str().map(String::from).or_else(|| Some(value.as_i64()?.to_string()))
}

impl PoolFields {
    pub fn read<'a>(&self, item: &'a Item) -> Result<Pool<'a>, Finding> {
        let candidates = self.candidates.as_deref().unwrap_or("candidates");
        let texts = self.texts.as_deref().unwrap_or("texts");
        let given = |field| item.fields.get(field).filter(|value| !value.is_null());
        let (field, list, is_paired) = match (given(candidates), given(texts)) {
            (Some(list), None) => (candidates, list, false),
            (None, Some(list)) => (texts, list, true),
            _ => {
                let message = format!("it must have either `{candidates}` or `{texts}`");
                let hint =
                    "name its field with `candidates` or `texts`, for both `rank` and `ranking`";
                return Err(Finding::problem(message).hint(hint));
            }
        };
        let refuse = |fault: String| {
            let hint = "give a list of texts, or of { id, text } with ids that differ";
            Finding::problem(format!("`{field}` {fault}")).hint(hint)
        };
        let list = list.as_array().filter(|list| list.len() >= 2);
        let list = list.ok_or_else(|| refuse("is not a list of at least two".into()))?;
        if is_paired && list.len() > MOST_PAIRED {
            let message =
                format!("`{field}` has {} texts, and at most {MOST_PAIRED} are paired", list.len());
            return Err(Finding::problem(message).hint("split them among several items"));
        }
        let (mut pool, mut seen) =
            (Pool { ids: Vec::new(), texts: Vec::new(), is_paired }, BTreeSet::new());
        for (place, member) in list.iter().enumerate() {
            let (id, text) = match member {
                Value::String(text) => (Some(place.to_string()), Some(text.as_str())),
                _ => (id(&member["id"]), member["text"].as_str()),
            };
            let Some((id, text)) = id.zip(text.filter(|text| !text.trim().is_empty())) else {
                return Err(refuse(format!("has no id or no text at position {place}")));
            };
            if !seen.insert(id.clone()) {
                return Err(refuse(format!("has the id `{id}` twice")));
            }
            pool.ids.push(id);
            pool.texts.push(text);
        }
        Ok(pool)
    }
}

/// The places of every pair among so many, the lower first.
pub fn pairs(count: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..count).flat_map(move |a| (a + 1..count).map(move |b| (a, b)))
}

impl Pool<'_> {
    /// In the order of the texts, or of [`pairs`].
    pub fn entries(&self) -> Vec<Entry> {
        if self.is_paired {
            pairs(self.ids.len()).map(|(a, b)| Entry::pair(&self.ids[a], &self.ids[b])).collect()
        } else {
            self.ids.iter().cloned().map(Entry::Candidate).collect()
        }
    }
}
