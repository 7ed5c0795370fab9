//! The embeddings and reranker scores of a stub file. One that the file lacks is never made up.

use std::collections::HashMap;
use std::hash::Hash;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use super::quoted;
use super::script::prompt_key;
use crate::wire::list;
use crate::{SetupProblem, estimate_tokens};

const SHAPES: &str = r#"write {"text": "…", "embedding": [0.6, 0.8]} or {"query": "…", "document": "…", "score": 0.9}"#;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Embedding {
    text: String,
    embedding: Vec<f32>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Score {
    query: String,
    document: String,
    score: f32,
}

#[derive(Default)]
pub struct Vectors {
    embeddings: HashMap<String, Vec<f32>>,
    /// By query and document.
    scores: HashMap<[String; 2], Vec<f32>>,
}

impl Vectors {
    /// A recorded reply may have a column named `score` too.
    pub fn is_meant_by(line: &Map<String, Value>) -> bool {
        let has_any = |keys: &[&str]| keys.iter().any(|key| line.contains_key(*key));
        has_any(&["embedding", "score", "document"]) && !has_any(&["prompt", "reply"])
    }

    pub fn add(&mut self, line: Map<String, Value>) -> Result<(), SetupProblem> {
        if line.contains_key("embedding") {
            let Embedding { text, embedding } = read(line)?;
            keep(&mut self.embeddings, prompt_key(&text), embedding)
        } else {
            let Score { query, document, score } = read(line)?;
            keep(&mut self.scores, [prompt_key(&query), prompt_key(&document)], vec![score])
        }
    }

    pub fn embed(&self, request: &Value) -> Result<Value, String> {
        let (mut data, mut tokens) = (Vec::new(), 0);
        for (index, text) in texts(request, "input")?.into_iter().enumerate() {
            let lack = || format!("the stub has no embedding for {}", quoted(text));
            let embedding = self.embeddings.get(&prompt_key(text)).ok_or_else(lack)?;
            data.push(json!({ "object": "embedding", "index": index, "embedding": embedding }));
            tokens += estimate_tokens(text.len());
        }
        Ok(reply(request, "data", data, tokens))
    }

    pub fn rerank(&self, request: &Value) -> Result<Value, String> {
        let query = request["query"].as_str().ok_or("`query` is not text")?;
        let (mut scores, mut tokens) = (Vec::new(), 0);
        for (index, text) in texts(request, "documents")?.into_iter().enumerate() {
            let lack =
                || format!("the stub has no score of {} for {}", quoted(text), quoted(query));
            scores.push((
                index,
                self.scores.get(&[query, text].map(prompt_key)).ok_or_else(lack)?[0],
            ));
            tokens += estimate_tokens(query.len() + text.len());
        }
        scores.sort_by(|a, b| b.1.total_cmp(&a.1));
        let result = |(index, score)| json!({ "index": index, "relevance_score": score });
        Ok(reply(request, "results", scores.into_iter().map(result).collect(), tokens))
    }
}

fn read<T: DeserializeOwned>(line: Map<String, Value>) -> Result<T, SetupProblem> {
    serde_path_to_error::deserialize(Value::Object(line))
        .map_err(|error| SetupProblem::new(error.to_string(), SHAPES))
}

fn keep<K: Hash + Eq>(
    known: &mut HashMap<K, Vec<f32>>,
    key: K,
    numbers: Vec<f32>,
) -> Result<(), SetupProblem> {
    let length = known.values().next().map_or(numbers.len(), Vec::len);
    let (message, hint) = if numbers.is_empty() || !numbers.iter().all(|n| n.is_finite()) {
        ("this line has no numbers, or one that is too large".into(), SHAPES)
    } else if numbers.len() != length {
        let message = format!("this embedding has {} numbers, and others {length}", numbers.len());
        (message, "give them all one length")
    } else if known.get(&key).is_some_and(|earlier| *earlier != numbers) {
        ("an earlier line gives this text other numbers".into(), "keep one of the two")
    } else {
        known.insert(key, numbers);
        return Ok(());
    };
    Err(SetupProblem::new(message, hint))
}

fn texts<'a>(request: &'a Value, field: &str) -> Result<Vec<&'a str>, String> {
    let given = &request[field];
    let given = if given.is_array() { list(given) } else { std::slice::from_ref(given) };
    let texts: Option<_> = given.iter().map(Value::as_str).collect();
    texts.ok_or_else(|| format!("`{field}` is not text or a list of texts"))
}

fn reply(request: &Value, field: &str, entries: Vec<Value>, tokens: u64) -> Value {
    let usage = json!({ "prompt_tokens": tokens, "total_tokens": tokens });
    json!({ "object": "list", "model": request["model"], field: entries, "usage": usage })
}
