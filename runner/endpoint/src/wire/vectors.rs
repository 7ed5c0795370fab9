//! OpenAI's embeddings, and reranking as Cohere, Jina, vLLM and llama.cpp have it.

use sealbench_record::{FaultKind, Finish, Usage};
use serde_json::{Value, json};

use super::{Chat, Completion, list};
use crate::Failure;

fn texts<'a>(chat: &Chat<'a>) -> impl Iterator<Item = &'a str> {
    chat.messages.iter().map(|record| record.message.text.as_str())
}

pub fn embeddings_request(chat: &Chat) -> (&'static str, Value) {
    ("/embeddings", json!({ "input": Value::from_iter(texts(chat)) }))
}

/// Without `top_n`, every document is scored.
pub fn rerank_request(chat: &Chat) -> (&'static str, Value) {
    let documents = Value::from_iter(texts(chat).skip(1));
    ("/rerank", json!({ "query": texts(chat).next(), "documents": documents }))
}

pub fn parse_embeddings(reply: &Value) -> Result<Completion, Failure> {
    parse(reply, "data", "embedding", list)
}

pub fn parse_scores(reply: &Value) -> Result<Completion, Failure> {
    parse(reply, "results", "relevance_score", std::slice::from_ref)
}

/// Puts the entries back in the order of the request, since rerankers give the best first.
fn parse(
    reply: &Value,
    entries: &str,
    field: &str,
    numbers: fn(&Value) -> &[Value],
) -> Result<Completion, Failure> {
    let entries = list(&reply[entries]);
    if entries.is_empty() {
        return Err(Failure::malformed(reply));
    }
    let mut vectors = vec![Vec::new(); entries.len()];
    for entry in entries {
        let index = &entry["index"];
        let place = index.as_u64().and_then(|at| vectors.get_mut(usize::try_from(at).ok()?));
        let Some(place) = place.filter(|place| place.is_empty()) else {
            return Err(malformed(format!("has the index {index} twice or out of range")));
        };
        let finite = |number: &Value| Some(number.as_f64()? as f32).filter(|n| n.is_finite());
        let vector: Option<Vec<f32>> = numbers(&entry[field]).iter().map(finite).collect();
        *place = vector.filter(|vector| !vector.is_empty()).ok_or_else(|| {
            malformed(format!("has no `{field}` of finite numbers at the index {index}"))
        })?;
    }
    if vectors.iter().any(|vector| vector.len() != vectors[0].len()) {
        return Err(malformed("has embeddings of unequal lengths".into()));
    }
    let mut completion = Completion::new(Finish::Stop);
    completion.record.vectors = vectors;
    Ok(completion)
}

pub fn check_count(completion: &Completion, texts: usize) -> Result<(), Failure> {
    match completion.record.vectors.len() {
        given if given == texts => Ok(()),
        given => Err(malformed(format!("answers {given} of {texts} texts"))),
    }
}

fn malformed(fault: String) -> Failure {
    Failure::new(FaultKind::Malformed, format!("the reply {fault}"))
}

/// Nothing is written, so a total is all input.
pub fn usage(reply: &Value) -> Option<Usage> {
    let counts = ["/usage/total_tokens", "/usage/prompt_tokens", "/meta/tokens/input_tokens"];
    let input = counts.into_iter().filter_map(|count| reply.pointer(count)?.as_u64()).max()?;
    Some(Usage { input, ..Usage::default() })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn each_server_s_count_of_tokens_is_read() {
        for (reply, input) in [
            (json!({"usage": {"prompt_tokens": 7, "total_tokens": 7}}), Some(7)),
            (json!({"usage": {"total_tokens": 8}}), Some(8)),
            (json!({"meta": {"tokens": {"input_tokens": 9}}}), Some(9)),
            (json!({"meta": {"billed_units": {"search_units": 1}}}), None),
        ] {
            assert_eq!(usage(&reply).map(|usage| usage.total()), input, "{reply}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn scores_are_put_in_order_if_each_index_comes_once(indexes in prop::collection::vec(0..4u8, 1..5)) {
            let results = indexes.iter().map(|index| json!({"index": index, "relevance_score": index}));
            let parsed = parse_scores(&json!({"results": Value::from_iter(results)}));
            let all = 0..indexes.len() as u8;
            let expected = all.clone().all(|index| indexes.contains(&index)).then(|| Vec::from_iter(all.map(f32::from)));
            prop_assert_eq!(parsed.ok().map(|completion| completion.record.vectors.concat()), expected);
        }
    }
}
