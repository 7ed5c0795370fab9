//! Asks the models, in batches, for one score for each entry of a pool.

use sealbench_checks::pool::pairs;
use sealbench_plugin::{Error, Result, model};

pub struct Work<'a> {
    /// Without one, every pair of the texts is scored.
    pub query: Option<&'a str>,
    pub texts: &'a [&'a str],
    pub batch: usize,
}

impl Work<'_> {
    pub fn by_embeddings(&self, role: &str) -> Result<Vec<f32>> {
        let texts = Vec::from_iter(self.query.iter().chain(self.texts));
        let mut vectors = Vec::new();
        for batch in texts.chunks(self.batch) {
            vectors.extend(model::embed(role, batch)?);
        }
        let cosine = |(a, b): (usize, usize)| {
            let fault =
                || format!("model `{role}` gave an embedding of all zeros, or of another length");
            Ok(model::cosine(&vectors[a], &vectors[b]).ok_or_else(|| Error::Broken(fault()))?
                as f32)
        };
        match self.query {
            Some(_) => (1..vectors.len()).map(|candidate| cosine((0, candidate))).collect(),
            None => pairs(vectors.len()).map(cosine).collect(),
        }
    }

    pub fn by_reranker(&self, role: &str) -> Result<Vec<f32>> {
        if let Some(query) = self.query {
            return self.rerank(role, query, self.texts);
        }
        // A reranker is not symmetric. Asked one way only, the order of the texts would count.
        let mut against_others = Vec::new();
        for (place, query) in self.texts.iter().enumerate() {
            let others = [&self.texts[..place], &self.texts[place + 1..]].concat();
            against_others.push(self.rerank(role, query, &others)?);
        }
        let both_ways =
            |(a, b): (usize, usize)| against_others[a][b - 1].midpoint(against_others[b][a]);
        Ok(pairs(self.texts.len()).map(both_ways).collect())
    }

    fn rerank(&self, role: &str, query: &str, documents: &[&str]) -> Result<Vec<f32>> {
        let mut scores = Vec::new();
        for batch in documents.chunks(self.batch) {
            scores.extend(model::rerank(role, query, batch)?);
        }
        Ok(scores)
    }
}
