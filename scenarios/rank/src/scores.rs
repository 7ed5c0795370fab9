//! Asks the models, in batches, for one score for each entry of a pool.

use sealbench_checks::pool::pairs;
use sealbench_checks::workload::Workload;
use sealbench_plugin::{Error, Result, model};

pub struct Work<'a> {
    /// Without one, every pair of the texts is scored.
    pub query: Option<&'a str>,
    pub texts: &'a [&'a str],
    pub batch: usize,
}

impl<'a> Work<'a> {
    pub fn load(&self, embeds: bool, reranks: bool) -> Workload {
        let mut workload = Workload::default();
        let mut add = |query: &str, texts: &[&str]| {
            for batch in texts.chunks(self.batch) {
                workload.add_call(query.len() + batch.iter().map(|it| it.len()).sum::<usize>());
            }
        };
        if embeds {
            add("", &self.to_embed());
        }
        if reranks {
            self.to_rerank().iter().for_each(|(query, documents)| add(query, documents));
        }
        workload
    }

    fn to_embed(&self) -> Vec<&'a str> {
        self.query.iter().chain(self.texts).copied().collect()
    }

    /// Each query with its documents.
    fn to_rerank(&self) -> Vec<(&'a str, Vec<&'a str>)> {
        let texts = self.texts;
        match self.query {
            Some(query) => vec![(query, texts.to_vec())],
            // A reranker is not symmetric. Asked one way only, the order of the texts would count.
            None => (0..texts.len())
                .map(|place| (texts[place], [&texts[..place], &texts[place + 1..]].concat()))
                .collect(),
        }
    }

    pub fn by_embeddings(&self, role: &str) -> Result<Vec<f32>> {
        let mut vectors = Vec::new();
        for batch in self.to_embed().chunks(self.batch) {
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
        let mut scores = Vec::new();
        for (query, documents) in self.to_rerank() {
            scores.push(self.rerank(role, query, &documents)?);
        }
        if self.query.is_some() {
            return Ok(scores.concat());
        }
        let both_ways = |(a, b): (usize, usize)| scores[a][b - 1].midpoint(scores[b][a]);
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
