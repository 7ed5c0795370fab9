//! `rubric`, `similar` and `rank` on recorded verdicts and on real models. `SHARED_DATA` is the
//! public data's folder; `.ci/serve-encoders` serves `LIVE_EMBEDDER_URL` and `LIVE_RERANKER_URL`.
//! The examples that are written here are model-labelled.

use std::fs;

use serde_json::{Value, json};

use crate::support::*;
use crate::{LIVE_MODEL, assert_rounds_to, setting};

/// A question, its answer, and a right and a wrong reply.
const FACTS: [[&str; 4]; 4] = [
    [
        "What is the capital of France?",
        "The capital is Paris.",
        "Paris is France's capital.",
        "The capital is Lyon.",
    ],
    [
        "How many legs has a spider?",
        "A spider has eight legs.",
        "Spiders walk on eight legs.",
        "A spider has six legs.",
    ],
    [
        "Who wrote Hamlet?",
        "Shakespeare wrote it.",
        "It is by William Shakespeare.",
        "I like trains.",
    ],
    ["What do bees make?", "Bees make honey.", "They produce honey.", "The shop closes at noon."],
];

/// The first twelve are six pairs of duplicates. The rest share their words and nothing else.
const TICKETS: [&str; 16] = [
    "I was charged twice for one order.",
    "The same payment is on my statement two times.",
    "My parcel has not arrived.",
    "Still waiting for the delivery of my package.",
    "I forgot my password.",
    "I cannot remember my login details.",
    "The app crashes when I open it.",
    "Your program quits right at launch.",
    "Please delete my account.",
    "I want my profile removed for good.",
    "The mug came in pieces.",
    "My cup was broken when I unpacked it.",
    "Can I order the mug in blue?",
    "How do I add a second address to my account?",
    "Does the app have a dark theme?",
    "Which payment cards do you take?",
];

/// LLMBar's Natural set (Zeng et al., 2024), with GPT-4's verdicts.
pub fn llmbar() -> Vec<Value> {
    let path = format!("{}/llmbar/natural-gpt4.json", setting("SHARED_DATA"));
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

/// Answers `rubric`'s comparison of a pair as GPT-4 did when it saw the two in that order.
pub fn recorded_gpt4() -> Mock {
    let pairs = llmbar();
    Mock::new(move |request| {
        let shown: Value = serde_json::from_str(request.prompt()).unwrap();
        let orders =
            [("swap = False", "output_1", "output_2"), ("swap = True", "output_2", "output_1")];
        let mut asked = pairs.iter().flat_map(|pair| orders.map(|order| (pair, order)));
        let found = asked.find(|(pair, (_, first, second))| {
            [&pair["input"], &pair[first], &pair[second]]
                == [&shown["question"], &shown["first"], &shown["second"]]
        });
        let Some((pair, (order, ..))) = found else {
            return Reply::error(400, "LLMBar has no such pair");
        };
        let said = pair["results"][0][order]["completion"][0].as_str().unwrap();
        let winner = match said {
            "Output (a)" => "first",
            "Output (b)" => "second",
            other => other,
        };
        Reply::text(&json!({"evidence": said, "winner": winner}).to_string())
    })
}

pub fn role(name: &str, url: &str, keys: &str) -> String {
    format!("[models.{name}]\nmodel = 'live'\nbase_url = '{url}'\n{keys}")
}

/// Judges the `reply` of each row, which a stub gives to the row's id.
fn judging(judge: &str, role: &str, rows: &[Value]) -> Project {
    let plugins = "[scenario]\nuse = 'qa'\nprompt = '{{ id }}'\n[[judges]]";
    Project::new(&[DATASET, STUBBED, role, plugins, judge])
        .rows(rows.to_vec())
        .stub(rows.iter().map(|row| json!({"prompt": row["id"], "reply": row["reply"]})))
}

/// Each right reply, then its wrong one.
pub fn facts() -> Vec<Value> {
    let both = FACTS.iter().flat_map(|[input, target, right, wrong]| {
        [(right, wrong), (wrong, right)].map(|(reply, other)| {
            json!({"id": reply, "input": input, "target": target, "reply": reply, "other": other})
        })
    });
    both.collect()
}

fn print_agreement(run: &Ran) {
    let (outcomes, labels) = (run.column("outcome"), ["passed", "failed"].iter().cycle());
    let right = outcomes.iter().zip(labels).filter(|(outcome, label)| outcome == label).count();
    println!("{right} of {} as labelled: {outcomes:?}\n{}", outcomes.len(), run.stdout);
}

#[test]
fn gpt4_s_recorded_verdicts_agree_between_the_orders_as_llmbar_reports() {
    let rows = Vec::from_iter(llmbar().iter().enumerate().map(|(n, pair)| {
        json!({"id": n.to_string(), "input": pair["input"], "reply": pair["output_1"], "other": pair["output_2"]})
    }));
    let (gpt4, judge) =
        (recorded_gpt4(), "use = 'rubric'\nquestion = '{{ input }}'\nagainst = '{{ other }}'");
    let report = judging(judge, &role("judge", &gpt4.url(), ""), &rows).run("").exits(0).report();
    assert_rounds_to(&report["aggregates"]["rubric/order_agreement"]["value"], "0.950000");
    assert_rounds_to(&report["aggregates"]["rubric/order_kappa"]["value"], "0.897709");
    assert_eq!([&report["counts"]["abstained"], &report["counts"]["errored"]], [5, 0]);
    assert_eq!(gpt4.count(), 200);
}

#[test]
fn a_real_model_s_verdicts_are_read_as_it_gave_them() {
    let live = role("judge", &setting("LIVE_MODEL_URL"), "temperature = 0\nmax_output_tokens = 96");
    let _alone = LIVE_MODEL.lock();
    let judge = "use = 'rubric'\nquestion = '{{ input }}'\nmax_retries = 0";
    let run = judging(judge, &live, &facts()).run("--concurrency 2");
    print_agreement(&run);
    let replies = run
        .events("record")
        .into_iter()
        .filter(|record| record["model"] == "judge" && record["message"]["speaker"] == "assistant");
    let expected = Vec::from_iter(replies.map(|record| {
        let said = serde_json::from_str::<Value>(record["message"]["text"].as_str().unwrap());
        println!("{}", record["message"]["text"]);
        match said.unwrap_or_default()["correct"]["verdict"].as_str() {
            Some("pass") => "passed",
            Some("fail") => "failed",
            Some(_) => "abstained",
            None => "errored",
        }
    }));
    assert_eq!(run.column("outcome"), expected);
    run.exits(0);

    let judge = format!("{judge}\nagainst = '{{{{ other }}}}'");
    let run = judging(&judge, &live, &Vec::from_iter(facts().into_iter().step_by(2)))
        .run("--concurrency 2");
    let [first, second] =
        ["first", "second"].map(|place| run.metric(&format!("rubric/output_{place}")));
    println!("the right answer scores {first:?} when first, and {second:?} when second");
    for (at, outcome) in run.column("outcome").iter().enumerate() {
        assert_eq!(outcome == "passed", first[at] + second[at] == 2.0);
    }
}

#[test]
fn a_real_embedder_tells_a_paraphrase_from_another_subject() {
    let embedder = role("embedder", &setting("LIVE_EMBEDDER_URL"), "api = 'embeddings'");
    let run = judging("use = 'similar'\nthreshold = 0.7", &embedder, &facts())
        .run("--max-tokens 20000")
        .exits(0);
    let similarity = run.metric("similar/similarity");
    println!("{similarity:.2?}");
    print_agreement(&run);
    assert!(similarity.iter().step_by(2).all(|right| *right > 0.6));
    assert!(similarity[5] < 0.3 && similarity[7] < 0.3);
    assert_eq!(run.report()["models"]["embedder"]["overruns"], 0);
}

/// Both real models on these items, within their reservations.
fn ranked(items: impl IntoIterator<Item = Value>) -> Ran {
    let run = Project::new(&[
        DATASET,
        "[scenario]\nuse = 'rank'\nembedder = 'subject'\nreranker = 'reranker'",
        "[[judges]]\nuse = 'ranking'",
        &role("subject", &setting("LIVE_EMBEDDER_URL"), "api = 'embeddings'"),
        &role("reranker", &setting("LIVE_RERANKER_URL"), "api = 'rerank'"),
    ])
    .rows(items)
    .run("--max-tokens 1000000")
    .exits(0);
    println!("{}", run.stdout);
    for role in ["subject", "reranker"] {
        let usage = &run.report()["models"][role];
        assert!(usage["input_tokens"].as_u64() > Some(0) && usage["overruns"] == 0, "{usage}");
    }
    run
}

#[test]
fn real_encoders_find_a_gsm8k_problem_s_own_solution_far_above_chance() {
    let problems =
        fs::read_to_string(format!("{}/gsm8k/test.jsonl", setting("SHARED_DATA"))).unwrap();
    let problems = Vec::from_iter(
        problems.lines().take(24).map(|line| serde_json::from_str::<Value>(line).unwrap()),
    );
    let solutions = Value::from_iter(problems.iter().map(|problem| problem["answer"].clone()));
    let run =
        ranked((0..6).map(
            |n| json!({"query": problems[n]["question"], "candidates": solutions, "target": n}),
        ));
    // By chance the mean would be 0.16.
    for method in ["embedder", "reranker"] {
        let reciprocals = run.metric(&format!("ranking/{method}_mrr"));
        assert!(reciprocals.iter().sum::<f64>() / 6.0 > 0.5, "{method}: {reciprocals:?}");
    }
}

#[test]
fn real_encoders_find_duplicate_tickets_above_chance() {
    let duplicates = Vec::from_iter((0..6).map(|n| [2 * n, 2 * n + 1]));
    let run = ranked([json!({"texts": TICKETS, "target": duplicates})]);
    // By chance 0.6 of the six would be among the top 12 of 120.
    assert!(run.metric("ranking/embedder_hits")[0] >= 4.0);
    assert!(run.metric("ranking/reranker_hits")[0] >= 2.0);
}
