//! `calibrate` and `audit` on public data, and on a real model.

use serde_json::{Value, json};

use crate::model_judges::{facts, llmbar, recorded_gpt4, role};
use crate::support::*;
use crate::{LIVE_MODEL, assert_rounds_to, setting};

#[test]
fn gpt4_s_recorded_verdicts_are_right_as_often_as_llmbar_reports() {
    let rows = llmbar().into_iter().enumerate().map(|(n, pair)| {
        let label = pair["label"] == 1;
        json!({"id": n, "input": pair["input"], "output": pair["output_1"], "other": pair["output_2"], "label": label})
    });
    let judge = |order: &str| {
        let pair = "question = '{{ input }}'\nagainst = '{{ other }}'";
        format!("[[judges]]\nuse = 'rubric'\nname = '{order}'\norder = 'output_{order}'\n{pair}")
    };
    let (project, gpt4) =
        (Project::new(&[DATASET, &judge("first"), &judge("second")]).rows(rows), recorded_gpt4());
    let run =
        project.sealbench(&format!("calibrate --model gpt-4 --base-url {}", gpt4.url())).exits(0);
    println!("{}", run.stdout);

    let found = &run.report()["agreement"];
    assert_eq!(
        ["first", "second"].map(|order| &found["judges"][order]["all"]["correct"]),
        [95, 96]
    );
    assert_eq!([&found["between"][0]["decided"], &found["between"][0]["agreed"]], [100, 95]);
    assert_rounds_to(&found["between"][0]["kappa"]["value"], "0.897709");
}

fn tau_bench() -> Project {
    let project = Project::new(&[]);
    let log = format!("{}/tau-bench/transcripts.jsonl", setting("SHARED_DATA"));
    project.sealbench(&format!("import {log} --out played")).exits(0);
    project
}

#[test]
fn tau_bench_s_conversations_are_audited_with_quotes_that_are_checked() {
    // Of each window's last reply, one error with a true quote and one with a false one.
    let model = Mock::new(|request| {
        let shown: Value = serde_json::from_str(request.prompt()).unwrap();
        let is_reply = |record: &&Value| record["speaker"] == "assistant" && record["text"] != "";
        let reply = shown["records"].as_array().unwrap().iter().rfind(is_reply).unwrap();
        let claim = |error, quote| json!({"record": reply["record"], "quote": quote, "why": "A test.", "error": error});
        let start = String::from_iter(reply["text"].as_str().unwrap().chars().take(30));
        let errors = [claim("contradiction", &*start), claim("fabrication", "Nobody said this.")];
        let is_asked = request.body.to_string().contains("Dimension: consistency");
        let errors = if is_asked { &errors[..] } else { &[] };
        Reply::text(&json!({"can_judge": true, "errors": errors}).to_string())
    });
    let run = tau_bench().sealbench(&format!("audit played --model m --base-url {}", model.url()));
    let run = run.exits(0).says("imported");

    assert_eq!(run.column("outcome"), ["failed"; 12]);
    for (score, consistency) in run.scores().iter().zip(run.metric("audit/consistency")) {
        let checks = score["checks"].to_string();
        assert!(
            consistency <= 85.0
                && checks.contains("contradiction [")
                && !checks.contains("fabrication")
        );
    }
}

/// Audits a short story, and holds each error that counts against it. Returns their quotes.
fn quotes_of_an_audit(url: &str) -> Vec<String> {
    let project = Project::new(&[]);
    let said = [
        ("user", "What colour is the door?"),
        ("assistant", "The door is red."),
        ("user", "Open it."),
        ("assistant", "You open the blue door."),
    ];
    let messages = said.map(|(role, content)| json!({"role": role, "content": content}));
    project.write_lines("log.jsonl", [json!({"messages": messages})]);
    project.sealbench("import log.jsonl --out played").exits(0);
    project.write("live.toml", role("judge", url, "temperature = 0\nmax_output_tokens = 200"));
    let run = project.sealbench("audit played --models live.toml");
    println!("{}", run.stdout);

    // A model this small may give no valid reply, which must then be no verdict.
    assert!(run.report()["usage"]["calls"].as_u64() >= Some(3));
    assert!(run.breakages().iter().all(|why| why.contains("no valid reply")));
    let letters =
        |text: &str| String::from_iter(text.to_lowercase().chars().filter(|c| c.is_alphanumeric()));
    let mut quotes = Vec::new();
    let judged = run.events("judged");
    assert_eq!(judged.len() + run.breakages().len(), 1);
    for verdict in judged.iter().map(|judged| &judged["verdict"]) {
        let checks = verdict["checks"].as_array().cloned().unwrap_or_default();
        assert_eq!(verdict["decision"] == "failed", !checks.is_empty());
        for check in checks {
            let (_, record) = check["name"].as_str().unwrap().rsplit_once('[').unwrap();
            let record: usize = record.trim_end_matches(']').parse().unwrap();
            let (quote, _) = check["reason"].as_str().unwrap().split_once("\": ").unwrap();
            let ((speaker, text), quote) = (said[record - 1], letters(quote));
            assert!(speaker == "assistant" && !quote.is_empty(), "{check}");
            assert!(letters(text).contains(&quote), "{check}");
            quotes.push(quote);
        }
    }
    quotes
}

#[test]
fn a_real_model_s_audit_counts_only_what_it_can_quote() {
    // A real model may claim nothing, so one that is known to goes first.
    let claim = |record, quote| json!({"record": record, "quote": quote, "why": "A test.", "error": "contradiction"});
    let claims = [json!([claim(4, "blue door"), claim(2, "green door")]), json!([])];
    let known = Mock::playing(
        claims.map(|errors| Reply::text(&json!({"can_judge": true, "errors": errors}).to_string())),
    );
    assert_eq!(quotes_of_an_audit(&known.url()), ["bluedoor"]);

    let url = setting("LIVE_MODEL_URL");
    let _alone = LIVE_MODEL.lock();
    println!("quotes of the real model that were checked: {:?}", quotes_of_an_audit(&url));
}

#[test]
fn real_models_are_calibrated_side_by_side() {
    let row = |(n, mut row): (usize, Value)| {
        (row["output"], row["label"]) = (row["reply"].take(), json!(n % 2 == 0));
        row
    };
    let project = Project::new(&[
        DATASET,
        "[[judges]]\nuse = 'rubric'\n[[judges]]\nuse = 'similar'\nthreshold = 0.7",
        &role("judge", &setting("LIVE_MODEL_URL"), "temperature = 0\nmax_output_tokens = 96"),
        &role("embedder", &setting("LIVE_EMBEDDER_URL"), "api = 'embeddings'"),
    ]);
    let _alone = LIVE_MODEL.lock();
    let run = project
        .rows(facts().into_iter().enumerate().map(row))
        .sealbench("calibrate --concurrency 2")
        .exits(0);
    println!("{}", run.stdout);

    for judge in ["rubric", "similar"] {
        let is_right = |score: &&Value| score["checks"][judge] == score["label"]["passed"];
        let measures = &run.report()["agreement"]["judges"][judge]["all"];
        assert_eq!(measures["correct"], run.scores().iter().filter(is_right).count());
        assert!(measures["cases"] == 8 && measures["ms"]["value"].as_f64() > Some(0.0));
    }
}
