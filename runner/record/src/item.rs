use std::borrow::Cow;

use blake3::Hasher;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{Label, is_default};

/// A dataset row or a hand-written case.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Item {
    pub id: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub tags: Vec<String>,
    /// What the scenario sees.
    pub fields: Map<String, Value>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub target: Option<Value>,
    /// Fields that only judges see, by their dotted paths.
    #[serde(default, skip_serializing_if = "is_default")]
    pub hidden: Map<String, Value>,
    /// An index into the plan's casts.
    #[serde(default, skip_serializing_if = "is_default")]
    pub cast: usize,
    #[serde(default, skip_serializing_if = "is_default")]
    pub label: Option<Box<Label>>,
    /// Items that share one are no independent evidence.
    #[serde(default, skip_serializing_if = "is_default")]
    pub cluster: Option<String>,
    /// A case of which one failure is a regression.
    #[serde(default, skip_serializing_if = "is_default")]
    pub critical: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub held_out: bool,
}

impl Item {
    /// What a judge sees.
    pub fn all_fields(&self) -> Cow<'_, Map<String, Value>> {
        if self.hidden.is_empty() {
            return Cow::Borrowed(&self.fields);
        }
        let mut all = self.fields.clone();
        for (path, value) in &self.hidden {
            restore(&mut all, path, value);
        }
        Cow::Owned(all)
    }

    /// Changes when the question or its answer does. Tags do not count.
    pub fn fingerprint(&self) -> blake3::Hash {
        let mut hasher = Hasher::new();
        hash_fields(&mut hasher, self.fields.iter().filter(|(name, _)| *name != "tags"));
        hash_value(&mut hasher, self.target.as_ref().unwrap_or(&Value::Null));
        hash_fields(&mut hasher, self.hidden.iter());
        hasher.finalize()
    }
}

fn restore(fields: &mut Map<String, Value>, path: &str, value: &Value) {
    if let Some((head, rest)) = path.split_once('.')
        && let Some(Value::Object(inner)) = fields.get_mut(head)
    {
        return restore(inner, rest, value);
    }
    fields.insert(path.into(), value.clone());
}

/// A string, number or boolean as it reads.
pub fn as_text(value: &Value) -> Option<Cow<'_, str>> {
    match value {
        Value::String(text) => Some(text.into()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string().into()),
        _ => None,
    }
}

/// The same for the same data in another column order or file format.
pub fn hash_content(fields: &Map<String, Value>) -> blake3::Hash {
    let mut hasher = Hasher::new();
    hash_fields(&mut hasher, fields.iter());
    hasher.finalize()
}

fn hash_fields<'a>(hasher: &mut Hasher, fields: impl Iterator<Item = (&'a String, &'a Value)>) {
    let mut sorted = Vec::from_iter(fields);
    sorted.sort_unstable_by_key(|(name, _)| *name);
    hash_header(hasher, b'{', sorted.len());
    for (name, value) in sorted {
        hash_header(hasher, b':', name.len()).update(name.as_bytes());
        hash_value(hasher, value);
    }
}

fn hash_value(hasher: &mut Hasher, value: &Value) {
    match value {
        Value::Object(fields) => hash_fields(hasher, fields.iter()),
        Value::Array(values) => {
            hash_header(hasher, b'[', values.len());
            values.iter().for_each(|value| hash_value(hasher, value));
        }
        scalar => {
            let text = as_text(scalar).unwrap_or_default();
            hash_header(hasher, b'"', text.len()).update(text.as_bytes());
        }
    }
}

fn hash_header(hasher: &mut Hasher, kind: u8, length: usize) -> &mut Hasher {
    hasher.update(&[kind]).update(&(length as u64).to_le_bytes())
}
