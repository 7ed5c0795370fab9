use sealbench_plugin::testing::Host;
use sealbench_plugin::transcript::{self, Remaining};
use sealbench_plugin::{Limit, Value, json};

use super::*;

fn host() -> Host {
    let vectors = [("q", [1.0, 0.0]), ("a", [0.0, 2.0]), ("b", [3.0, 4.0]), ("c", [4.0, 3.0])];
    let mut host = vectors
        .into_iter()
        .fold(Host::new(), |host, (text, vector)| host.embedding("e", text, vector));
    for (query, scores) in [
        ("q", [2.0, -1.0, 0.5]),
        ("a", [0.0, 9.0, 1.0]),
        ("b", [-9.0, 0.0, 3.0]),
        ("c", [2.0, 4.0, 0.0]),
    ] {
        for (document, score) in ["a", "b", "c"].into_iter().zip(scores) {
            host = host.score("r", query, document, score);
        }
    }
    host
}

fn play(host: &Host, item: &Item) -> Value {
    let output = host.play::<Rank>(json!({"embedder": "e", "reranker": "r", "batch": 2}), item);
    serde_json::from_str(&output.unwrap()).unwrap()
}

fn with_candidates(candidates: Value) -> Item {
    Item::new("x").with_field("query", "q").with_field("candidates", candidates)
}

#[test]
fn candidates_are_ranked_by_each_model_apart_and_in_batches() {
    let host = host();
    let expected = json!({
        "embedder": [["2", 0.8], ["1", 0.6], ["0", 0.0]],
        "reranker": [["0", 2.0], ["2", 0.5], ["1", -1.0]],
    });
    assert_eq!(play(&host, &with_candidates(json!(["a", "b", "c"]))), expected);
    let batches =
        host.batches().into_iter().map(|(role, texts)| format!("{role}:{}", texts.concat()));
    assert_eq!(Vec::from_iter(batches), ["e:qa", "e:bc", "r:ab", "r:c"]);
}

#[test]
fn pairs_rank_the_same_in_any_order_of_the_texts() {
    let expected = json!({
        "embedder": [[["b", "c"], 0.96], [["a", "b"], 0.8], [["a", "c"], 0.6]],
        "reranker": [[["b", "c"], 3.5], [["a", "c"], 1.5], [["a", "b"], 0.0]],
    });
    for order in ["abc", "acb", "bac", "bca", "cab", "cba"] {
        let texts = Value::from_iter(order.chars().map(|text| json!({"id": text, "text": text})));
        assert_eq!(play(&host(), &Item::new("x").with_field("texts", texts)), expected, "{order}");
    }
}

#[test]
fn a_limit_leaves_no_partial_ranking() {
    let host = host().limit("r", Limit::Calls);
    let output = host.play::<Rank>(
        json!({"embedder": "e", "reranker": "r"}),
        &with_candidates(json!(["a", "b"])),
    );
    assert_eq!(output, Err(Error::Limit(Limit::Calls)));
}

#[test]
fn a_ranking_that_cannot_fit_the_limits_is_not_begun() {
    let item = Item::new("x").with_field("texts", json!(["a", "b", "c"]));
    let with = |calls, tokens| {
        let host = host().left(Remaining { calls, tokens, ..transcript::left() });
        let output =
            host.play::<Rank>(json!({"embedder": "e", "reranker": "r", "batch": 2}), &item);
        (output.map(drop).map_err(|error| error.to_string()), host.batches().len())
    };
    let refusal = |excess| {
        (
            Err(format!(
                "nothing was sent, since the ranking takes at least {excess} under [limits.episode]"
            )),
            0,
        )
    };

    assert_eq!(with(5, None), (Ok(()), 5));
    assert_eq!(with(4, None), refusal("5 calls, and the limit leaves 4: raise `calls`"));
    assert_eq!(with(5, Some(1)), refusal("2 tokens, and the limit leaves 1: raise `tokens`"));
}

#[test]
fn items_that_cannot_be_ranked_are_refused() {
    for (item, message) in [
        (Item::new("x"), "either `candidates` or `texts`"),
        (with_candidates(json!(["a", "b"])).with_field("texts", json!(["a", "b"])), "either"),
        (with_candidates(json!(["a"])), "at least two"),
        (with_candidates(json!(["a", " "])), "no text at position 1"),
        (with_candidates(json!(["a", {"text": "b"}])), "no id or no text at position 1"),
        (with_candidates(json!(["a", {"id": 0, "text": "b"}])), "the id `0` twice"),
        (with_candidates(json!(["a", "b"])).with_field("query", ""), "no query"),
        (Item::new("x").with_field("texts", vec!["a"; 401]), "at most 400"),
    ] {
        let findings = Host::new().check_scenario::<Rank>(json!({"embedder": "e"}), &[item]);
        assert!(findings[0].to_string().contains(message), "{findings:?}");
    }
    assert!(Host::new().check_scenario::<Rank>(json!({}), &[])[0].to_string().contains("no model"));
}
