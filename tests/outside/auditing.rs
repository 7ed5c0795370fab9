//! `calibrate` and `audit` on public data, and on a real model.

use serde_json::{Value, json};

use crate::model_judges::{llmbar, recorded_gpt4};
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

fn live_flags() -> String {
    format!(
        "--model live --base-url {} --max-output-tokens 160 --concurrency 2",
        setting("LIVE_MODEL_URL")
    )
}

/// A small model may give no valid reply. It must never give a finding that the record lacks.
fn assert_audited(run: &Ran, episodes: usize) {
    println!("{}", run.stdout);
    let report = run.report();
    assert_eq!((run.scores().len(), &report["counts"]["not_run"]), (episodes, &json!(0)));
    assert!(
        report["usage"]["calls"].as_u64() > Some(0) && report["usage"]["failed_tries"] == 0,
        "{report}"
    );
}

#[test]
fn a_real_model_audits_a_conversation() {
    let project = Project::new(&[]).file("small.toml", "window_bytes = 6000");
    let said = [
        ("user", "What colour is the door?"),
        ("assistant", "The door is red."),
        ("user", "Open it."),
        ("assistant", "You open the blue door."),
    ];
    let messages = said.map(|(role, content)| json!({"role": role, "content": content}));
    project.write_lines("log.jsonl", [json!({"messages": messages})]);
    project.sealbench("import log.jsonl --out played").exits(0);
    let _alone = LIVE_MODEL.lock();
    assert_audited(
        &project.sealbench(&format!("audit played --criteria small.toml {}", live_flags())),
        1,
    );
}
