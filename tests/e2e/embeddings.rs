//! Embedders and rerankers, and the built-ins that call them.

use std::fs;

use serde_json::{Value, json};

use crate::support::*;

const RANK: &str = "[[judges]]\nuse = 'ranking'\n[scenario]\nuse = 'rank'";
const EMBEDS: &str = "embedder = 'subject'\n[models.subject]";
const RERANKS: &str = "reranker = 'subject'\n[models.subject]";
const SIMILAR: &str = "[scenario]\nuse = 'qa'\n[[judges]]\nuse = 'similar'";

fn example() -> Project {
    let project = Project::new(&[]);
    for name in ["suite.toml", "items.jsonl", "embeddings.jsonl", "scores.jsonl"] {
        project.write(name, fs::read(repository().join("fixtures/ranking").join(name)).unwrap());
    }
    project
}

/// One query with two candidates, of which the second is true.
fn ranking(role: &str, keys: &str, model: &Mock) -> Project {
    let item = json!({"query": "pets", "candidates": ["tax", "cats"], "target": 1});
    Project::new(&[DATASET, RANK, role, keys]).rows([item]).against(model)
}

fn embeddings(vectors: &[(u8, Value)]) -> Reply {
    let data = vectors.iter().map(|(index, vector)| json!({"index": index, "embedding": vector}));
    Reply::raw(
        200,
        json!({"data": Value::from_iter(data), "usage": {"prompt_tokens": 9, "total_tokens": 9}}),
    )
}

fn embedder() -> Mock {
    Mock::playing([embeddings(&[(2, json!([1, 1])), (0, json!([1, 0])), (1, json!([0, 1]))])])
}

#[test]
fn the_example_ranks_alike_on_its_stubs_in_process_and_served() {
    let project = example();
    let run = project.run("--out run").exits(0);
    assert_eq!(run.column("outcome"), ["measured"; 3]);
    assert_eq!(run.metric("ranking/embedder_mrr"), [1.0, 0.5, 0.5]);
    assert_eq!(run.metric("ranking/embedder_recall"), [1.0, 1.0, 0.5]);
    assert_eq!(run.metric("ranking/reranker_hits"), [1.0, 1.0, 2.0]);
    project.sealbench("verify run").exits(0);

    let servers = ["embeddings", "scores"].map(|name| project.serve(&format!("{name}.jsonl")));
    let mut suite = project.read("suite.toml");
    for (name, (_, url)) in ["embeddings", "scores"].iter().zip(&servers) {
        suite = suite.replace(
            &format!("stub = \"{name}.jsonl\""),
            &format!("model = 'm'\nbase_url = '{url}'"),
        );
    }
    project.suite(&[&suite]);
    assert_eq!(project.run("").exits(0).report()["digest"], run.report()["digest"]);
}

#[test]
fn embeddings_are_put_in_order_priced_and_reused_and_need_no_output_cap() {
    let model = embedder();
    let project = ranking(EMBEDS, "api = 'embeddings'\nprice = { input = 2, output = 0 }", &model);
    let run = project.run("--max-usd 0.01 --max-tokens 1000 --out first").exits(0);
    assert_eq!(run.metric("ranking/embedder_mrr"), [1.0]);
    let usage = &run.report()["usage"];
    assert_eq!(
        json!([usage["input_tokens"], usage["output_tokens"], usage["cost_usd"]]),
        json!([9, 0, 0.000018])
    );

    assert_eq!(project.run("--reuse first").exits(0).report()["digest"], run.report()["digest"]);
    assert_eq!(model.count(), 1);
}

#[test]
fn a_chat_model_s_sampling_and_streaming_stay_out_of_a_call_to_embed() {
    let model = embedder();
    let keys = "stream = true\ntemperature = 0\nseed = 1\nextra_body = { dimensions = 2 }";
    ranking(EMBEDS, keys, &model).run("--max-output-tokens 9").exits(0);
    let Request { uri, body, .. } = model.requests().remove(0);
    assert_eq!(uri.path(), "/v1/embeddings");
    assert_eq!(body, json!({"model": "mock", "input": ["pets", "tax", "cats"], "dimensions": 2}));
}

#[test]
fn a_reranker_s_reservation_covers_the_query_once_for_each_document() {
    let (query, documents) = ("q".repeat(1000), vec!["d"; 5]);
    let results = (0..5).rev().map(|index| json!({"index": index, "relevance_score": index}));
    let reply = json!({"results": Value::from_iter(results), "usage": {"total_tokens": 5020}});
    let model = Mock::playing([Reply::raw(200, reply)]);
    let project = ranking(RERANKS, "api = 'rerank'", &model)
        .rows([json!({"query": query, "candidates": documents, "target": 3})]);
    project.run("--max-tokens 5000").exits(3);
    assert_eq!(model.count(), 0);

    let run = project.run("--max-tokens 6000").exits(0);
    assert_eq!(run.metric("ranking/reranker_mrr"), [0.5]);
    assert_eq!(run.report()["models"]["subject"]["overruns"], 0);
    let Request { uri, body, .. } = model.requests().remove(0);
    assert_eq!(uri.path(), "/v1/rerank");
    assert_eq!(body, json!({"model": "mock", "query": query, "documents": documents}));
}

#[test]
fn a_reply_that_does_not_fit_the_texts_is_tried_again_and_then_an_error() {
    let with_last =
        |index, vector| embeddings(&[(0, json!([1])), (1, json!([1])), (index, vector)]);
    for (reply, said) in [
        (embeddings(&[(0, json!([1])), (1, json!([1]))]), "answers 2 of 3 texts"),
        (with_last(1, json!([1])), "the index 1 twice or out of range"),
        (with_last(3, json!([1])), "the index 3 twice or out of range"),
        (with_last(2, json!([1, 2])), "unequal lengths"),
        (with_last(2, json!([null])), "finite numbers"),
        (with_last(2, json!([1e300])), "finite numbers"),
        (Reply::text("hello"), "holds no answer"),
    ] {
        let model = Mock::playing([reply]);
        let run = ranking(EMBEDS, "retries = 1", &model).run("").exits(3).says(said);
        assert_eq!((run.column("outcome"), model.count()), (vec!["errored".into()], 2));
    }
}

#[test]
fn a_model_is_sent_nothing_that_its_api_cannot_take() {
    let model = embedder();
    let chats = Project::new(&[DATASET, QA]).numbers(1).against(&model);
    chats.run("--api embeddings").exits(3).says("a model with api = \"embeddings\" cannot chat");
    ranking(EMBEDS, "api = 'rerank'", &model).run("").exits(3).says("cannot embed");
    ranking(EMBEDS, "api = 'embeddings'\ntemperature = 0", &model)
        .run("")
        .exits(2)
        .says("the embeddings API has no `temperature`");
    assert_eq!(model.count(), 0);
}

#[test]
fn a_bad_label_is_found_before_any_call() {
    let model = embedder();
    let item = json!({"id": "pets", "query": "pets", "candidates": ["tax", "cats"], "target": [2]});
    let run = ranking(EMBEDS, "", &model).rows([item]).run("").exits(2);
    run.says("item `pets`, for `ranking`: the target names 2, which is the id of no text");
    assert_eq!(model.count(), 0);
}

#[test]
fn a_ranking_that_cannot_fit_its_limit_sends_nothing_and_names_it() {
    let (model, texts) = (embedder(), Vec::from_iter((0..130).map(|n| format!("ticket {n}"))));
    let project = ranking(RERANKS, "api = 'rerank'", &model);
    let run = project.rows([json!({"texts": texts, "target": [[0, 1]]})]).run("").exits(3);
    run.says("at least 650 calls, and the limit leaves 500: raise `calls` under [limits.episode]");
    assert_eq!(model.count(), 0);
}

#[test]
fn the_largest_set_of_pairs_fits_a_plugin_s_limits() {
    let texts = Vec::from_iter((0..400).map(|n| format!("ticket {n}")));
    let lines = (0..)
        .zip(&texts)
        .map(|(n, text)| json!({"text": text, "embedding": [(n / 2) as f64, 200.0]}));
    let project = Project::new(&[DATASET, RANK, EMBEDS, "stub = 'stub.jsonl'"]).stub(lines);
    let run =
        project.rows([json!({"texts": texts, "target": [[0, 1], [0, 399]]})]).run("").exits(0);
    assert_has(
        run.events("judged")[0]["verdict"]["reason"].as_str().unwrap(),
        "0 of 2 in the top 12 of 79800, the first at 200, with 2 placed after",
    );
}

#[test]
fn similar_passes_what_is_close_and_the_stub_makes_up_no_embedding() {
    let said = ["A kitten.", "A tax.", "A dog."];
    let replies = said.map(|text| json!({"prompt": text, "reply": text}));
    let vectors = [("A cat.", [3, 4]), ("A kitten.", [4, 3]), ("A tax.", [-4, 3])]
        .map(|(text, vector)| json!({"text": text, "embedding": vector}));
    let keys =
        "threshold = 0.9\nreference = ['{{ target }}']\n[models.embedder]\nstub = 'stub.jsonl'";
    let run = Project::new(&[DATASET, STUBBED, SIMILAR, keys])
        .rows(said.map(|text| json!({"input": text, "target": "A cat."})))
        .stub(replies.into_iter().chain(vectors))
        .run("")
        .says("the stub has no embedding for \"A dog.\"");
    assert_eq!(run.column("outcome"), ["passed", "failed", "errored"]);
    assert_eq!(run.scores()[0]["metrics"]["similar/similarity"], 0.96);
}

#[test]
fn a_stub_s_faulty_numbers_are_refused() {
    for (line, said) in [
        (json!({"text": "b", "embedding": [1]}), "has 1 numbers, and others 2"),
        (
            json!({"text": "a ", "embedding": [0, 1]}),
            "an earlier line gives this text other numbers",
        ),
        (json!({"text": "b", "embedding": []}), "has no numbers"),
        (json!({"query": "a", "score": 1}), "missing field `document`"),
    ] {
        let project = Project::new(&[DATASET, QA, STUBBED]).numbers(1);
        project.stub([json!({"text": "a", "embedding": [1, 0]}), line]).run("").exits(2).says(said);
    }
}
