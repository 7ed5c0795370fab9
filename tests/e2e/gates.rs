//! `[gates]`, margins, and what makes two sides' judges the same.

use serde_json::{Value, json};

use crate::support::*;

/// Passes the target, and measures how long the reply is.
const MEASURING: &str = "[[judges]]\nuse = 'probe-judge.wasm'\nname = 'size'\nact = 'measure'";
const PRICED: &str = "price = { input = 1000, output = 1000 }";

fn gated(items: u32, gates: &str) -> Project {
    Project::new(&[DATASET, QA, "mode = 'number'", MEASURING, STUBBED, PRICED, gates])
        .numbers(items)
}

/// The first `wrong` of 400 replies are, and each has these keys besides.
fn play(project: &Project, wrong: u32, keys: Value, flags: &str) -> Ran {
    let line = |n: u32| {
        let mut line = keys.clone();
        let lead = line.as_object_mut().unwrap().remove("lead").unwrap_or("".into());
        let reply = format!("{}{}", lead.as_str().unwrap(), if n < wrong { n + 1000 } else { n });
        (line["prompt"], line["reply"]) = (n.to_string().into(), reply.into());
        line
    };
    project.write_lines("stub.jsonl", (0..400).map(line));
    project.run(&format!("--concurrency 20 {flags}"))
}

#[test]
fn a_minimum_score_fails_a_run_and_its_group() {
    let project = gated(10, "[gates]\nmin_score = 0.7");
    play(&project, 3, json!({}), "--group all")
        .exits(0)
        .says("gate held  score: 70.00% is at least 70.00%");
    play(&project, 4, json!({}), "--group all --out low").exits(1).says("60.00% is below");
    project.sealbench("summary all").exits(1).says("65.00% is below");
    assert!(project.sealbench("compare low low").exits(1).stdout.starts_with("gate failed: score"));
    play(&project, 9, json!({}), "--max-tokens 85").exits(3);
}

#[test]
fn within_margin_takes_a_narrow_interval_and_otherwise_the_run_says_what_would_settle_it() {
    let project = gated(400, "[gates]\nmargin = 0.05");
    play(&project, 0, json!({}), "--out base").exits(0);
    let verdict = |wrong, flags: &str| {
        play(&project, wrong, json!({}), &format!("--baseline base {flags}")).report()["baseline"]
            .clone()
    };

    let significant = verdict(7, "--out small");
    assert!(significant["verdict"] == "within_margin" && significant["p"].as_f64() < Some(0.05));
    project.sealbench("compare base small --margin 0.01").exits(1).says("regressed");
    assert_eq!(verdict(30, "")["verdict"], "regressed");

    // No pair differs, and yet twenty cannot vouch for five points.
    let few = verdict(0, "--limit 20 --out few");
    assert_eq!(few["verdict"], "inconclusive");
    assert!(
        few["resolution"]["detectable"].as_f64() > Some(0.2)
            && few["resolution"]["items"].as_u64() > Some(20)
    );
    project
        .sealbench("compare base few")
        .exits(0)
        .says("could show")
        .says("to settle  5.0 points")
        .says("not replicated");
}

#[test]
fn a_metric_is_bounded_and_tested_with_the_score_under_holm() {
    let project = gated(30, "[[gates.metrics]]\nname = 'size/length'\nmax = 9\nbetter = 'lower'");
    play(&project, 0, json!({}), "--out base").exits(0);
    let wordy = play(&project, 0, json!({"lead": "So: "}), "--baseline base")
        .exits(1)
        .says("worse in size/length");
    assert_eq!(wordy.report()["baseline"]["metrics"]["size/length"]["difference"], 4.0);
    play(&project, 0, json!({"lead": "The answer is "}), "").exits(1).says("is above 9.0000");

    // Six lost of 30 is p = 0.031 by itself, and so is the length of those six: too little for two tests.
    let both =
        play(&project, 6, json!({}), "--baseline base").exits(0).report()["baseline"].clone();
    assert!(both["p"].as_f64() < Some(0.05) && both["adjusted_p"].as_f64() > Some(0.05), "{both}");

    let slip = gated(3, "[[gates.metrics]]\nname = 'size/lenght'\nbetter = 'lower'");
    play(&slip, 0, json!({}), "").exits(3).says("size/lenght: it is not known");
}

#[test]
fn cost_and_latency_are_held_to_a_bound_and_to_the_baseline() {
    let gates = "[gates]\ncost = { max = 1.00, factor = 1.5, slack = 0.01 }\n\
        [[gates.latency]]\npercentile = 50\nmax = '1m'\nfactor = 2\nslack = '400ms'";
    let (project, tokens) =
        (gated(10, gates), |output: u32| json!({"usage": {"input": 0, "output": output}}));
    play(&project, 0, tokens(20), "--out base").exits(0).says("cost: $0.20 is at most $1.00");
    play(&project, 0, tokens(31), "--baseline base --replicates 2").exits(0);
    play(&project, 0, tokens(32), "--baseline base")
        .exits(1)
        .says("$0.32 is above $0.31 (the baseline's $0.20 × 1.5 + $0.01)");
    play(&project, 0, tokens(101), "").exits(1).says("$1.01 is above $1.00");
    play(&project, 0, json!({"delay": "2s"}), "--baseline base")
        .exits(1)
        .says("worse in latency p50");

    // A figure that is not known passes no gate.
    play(&project, 0, tokens(20), "--reuse base").exits(3).says("cost: it is not known");
}

#[test]
fn faulty_gates_are_reported_together_before_any_call() {
    let gates = "[gates]\nmin_score = 80\ncost = {}\n[[gates.metrics]]\nname = 'sise/length'\nmin = 1\n\
        [[gates.metrics]]\nname = 'size/length'\n[[gates.latency]]\nmax = 'soon'";
    let refused = play(&gated(1, gates), 0, json!({}), "").exits(2).says("5 problems");
    refused
        .says("from 0 to 1")
        .says("has no bound")
        .says("did you mean `size`?")
        .says("which way is better")
        .says("\"soon\"");
}

#[test]
fn other_judges_make_it_invalid_and_the_printed_command_mends_it() {
    let project = gated(10, "");
    play(&project, 0, json!({}), "--out base").exits(0);
    project.write("suite.toml", project.read("suite.toml").replace("'number'", "'contains'"));
    let run =
        play(&project, 0, json!({}), "--baseline base --out new").exits(3).says("different judges");

    let command =
        run.stdout.lines().find_map(|line| line.split("to mend    sealbench ").nth(1)).unwrap();
    project.sealbench(&format!("{command} --out mended")).exits(0);
    assert_eq!(project.sealbench("compare mended new --json").exits(0).json()["paired"], 10);
}

#[test]
fn an_advisory_judge_or_a_new_build_of_a_built_in_is_no_other_judge() {
    let project = gated(4, "");
    play(&project, 0, json!({}), "--out base").exits(0);
    project.forge("base", "older", |plan, _| plan["plugins"][1]["blake3"] = "0".repeat(64).into());
    project.forge("base", "other", |plan, _| plan["plugins"][1]["version"] = "0.0.1".into());
    project.write(
        "suite.toml",
        format!("{}\n{}advisory = true", project.read("suite.toml"), probe_judge("fail")),
    );
    play(&project, 0, json!({}), "--baseline older").exits(0);
    play(&project, 0, json!({}), "--baseline other").exits(3);
}

#[test]
fn a_changed_judge_of_one_case_unpairs_only_that_case() {
    let case = |id: &str, act: &str| {
        format!(
            "[[cases]]\nid = '{id}'\ninput = '0'\ntarget = 0\n{}",
            probe_judge(act).replace("[[", "[[cases.")
        )
    };
    let project = Project::new(&[QA, STUBBED, &case("a", "pass"), &case("b", "pass")]);
    play(&project, 0, json!({}), "--out base").exits(0);
    project.suite(&[QA, STUBBED, &case("a", "pass"), &case("b", "fail")]);
    let found = play(&project, 0, json!({}), "--baseline base")
        .exits(0)
        .says("with other judges (1)")
        .report();
    assert_eq!(
        [&found["baseline"]["paired"], &found["baseline"]["rejudged"]["items"][0]],
        [&json!(1), &json!("b")]
    );
}

#[test]
fn a_fixed_bound_on_cost_covers_the_holdout() {
    let run = |top: &str| {
        let project =
            Project::new(&[top, DATASET, QA, STUBBED, PRICED, "[gates]\ncost = { max = 9 }"]);
        let report = play(&project.numbers(60), 0, json!({}), "").exits(0).report();
        format!("{:.6}", report["gates"][0]["value"].as_f64().unwrap())
    };
    assert_eq!(run("holdout = true"), run(""));
}
