//! What the fake host's embedders and rerankers answer.

use std::collections::BTreeMap;

#[derive(Default)]
pub(super) struct Encoders {
    /// By role and text.
    pub embeddings: BTreeMap<[String; 2], Vec<f32>>,
    /// By role, query and document.
    pub scores: BTreeMap<[String; 3], f32>,
    pub batches: Vec<(String, Vec<String>)>,
}

impl Encoders {
    pub fn embedding(&self, role: &str, text: &str) -> Vec<f32> {
        self.embeddings.get(&[role, text].map(String::from)).cloned().unwrap_or_else(|| {
            panic!("the role `{role}` cannot embed {text:?}: script it with `Host::embedding`")
        })
    }

    pub fn score(&self, role: &str, query: &str, document: &str) -> f32 {
        *self.scores.get(&[role, query, document].map(String::from)).unwrap_or_else(|| {
            panic!(
                "the role `{role}` cannot score {document:?} for {query:?}: \
                 script it with `Host::score`"
            )
        })
    }
}
