//! Replicates, groups, clusters, tags and the holdout.

use serde_json::{Value, json};

use crate::support::*;

#[test]
fn each_replicate_is_a_real_call_and_the_summary_pools_them() {
    // In turn: always right, right twice, right once, never right.
    let model = Mock::new(|request| {
        let is_right = request.number % 3 < 3 - request.number / 3;
        Reply::text(if is_right { request.prompt() } else { "no" })
    });
    let project = Project::new(&[DATASET, QA]).numbers(4).against(&model);
    let run = project.run("--replicates 3 --concurrency 1 --out run").exits(0);

    let (report, near) = (run.report(), |found: &Value, wanted: f64| {
        (found.as_f64().unwrap() - wanted).abs() < 1e-12
    });
    let pooled = &report["pooled"];
    assert_eq!(
        (model.count(), &report["counts"]["planned"], &pooled["items"]),
        (12, &json!(12), &json!(4))
    );
    assert!(near(&pooled["between_sd"], 0.25) && near(&pooled["item_agreement"], 0.5));
    for (k, (any, all)) in
        [(0.5, 0.5), (2.0 / 3.0, 1.0 / 3.0), (0.75, 0.25)].into_iter().enumerate()
    {
        assert!(
            near(&pooled["pass_at_k"][k], any) && near(&pooled["pass_all_k"][k], all),
            "{pooled}"
        );
    }
    // The SD of 1, 2/3, 1/3 and 0, over the root of 4.
    assert!(near(&pooled["standard_error"], (5.0_f64 / 27.0).sqrt() / 2.0));
    run.says("3 replicates of 4 items").says("pass^k");
    project.sealbench("show run --item q1").exits(0).says("replicate 3");
    project.sealbench("verify run --dataset data.jsonl").exits(0);
}

#[test]
fn a_resume_and_a_rescoring_keep_the_replicates() {
    let model = Mock::new(|request| Reply::costing(request.prompt(), 60, 5));
    let project = Project::new(&["replicates = 2", DATASET, QA]).numbers(3).against(&model);
    project.run("--replicates 3 --max-output-tokens 9 --max-tokens 300 --out run").exits(3);
    let resumed = project.sealbench("resume run --max-tokens 9000").exits(0).report();
    assert_eq!((model.count(), &resumed["counts"]["passed"]), (9, &json!(9)));
    assert_eq!(
        project.sealbench("rescore run --json").exits(0).json()["pooled"],
        resumed["pooled"]
    );
}

fn passages(top: &str) -> Project {
    let row = |n: u32| json!({"input": if n < 10 { "a" } else { "b" }, "n": n, "target": "a", "passage": n / 5, "tags": if n.is_multiple_of(2) { "even" } else { "odd" }});
    let project = Project::new(&[top, DATASET, QA, STUBBED]).rows((0..20).map(row));
    project.stub(["a", "b"].map(|text| json!({"prompt": text, "reply": text})))
}

#[test]
fn clusters_widen_the_interval_and_tags_break_the_score_down() {
    let plain = passages("").run("").exits(0).says("even: 5 of 10 passed").report();
    let clustered =
        passages("cluster = 'passage'").run("").exits(0).says("over 4 clusters").report();
    assert_eq!(plain["score"]["mean"], clustered["score"]["mean"]);
    // Wilson's bounds for 10 of 20, and for 2 of 4.
    let low = |report: &Value| format!("{:.3}", report["score"]["low"].as_f64().unwrap());
    assert_eq!([low(&plain), low(&clustered)], ["0.299", "0.150"]);
    assert_eq!(clustered["pooled"]["tags"]["odd"]["scored"], 10);
    passages("cluster = 'pasage'").run("").exits(2).says("did you mean `passage`?");
}

#[test]
fn items_that_fall_together_are_one_piece_of_evidence() {
    for (top, verdict, exit) in [("", "regressed", 1), ("cluster = 'passage'", "invalid", 3)] {
        let project = passages(top);
        project.run("--out before").exits(0);
        project.write_lines("stub.jsonl", [json!({"reply": "b"})]);
        let run = project.run("--baseline before").exits(exit);
        assert_eq!(run.report()["baseline"]["verdict"], verdict);
        assert_eq!(run.stdout.contains("too few clusters"), exit == 3);
    }
}

/// Makes a run of 60 items of which the first `right` are.
fn play(project: &Project, right: u32, flags: &str) -> Ran {
    let line = |n: u32| json!({"prompt": n.to_string(), "reply": (if n < right { n } else { 999 }).to_string()});
    project.write_lines("stub.jsonl", (0..60).map(line));
    project.run(flags)
}

#[test]
fn between_groups_the_runs_must_agree_with_the_items() {
    let project = Project::new(&[DATASET, QA, STUBBED]).numbers(60);
    for (group, scores) in [("base", [58, 57]), ("steady", [30, 31]), ("drifting", [15, 55])] {
        scores
            .into_iter()
            .for_each(|right| _ = play(&project, right, &format!("--group {group}")).exits(0));
    }
    let pooled = project.sealbench("summary base --json").exits(0).json();
    assert_eq!([&pooled["pooled"]["runs"], &pooled["counts"]["passed"]], [2, 115]);

    let steady = project.sealbench("compare base steady --json").exits(1).json();
    assert_eq!(steady["replicate_pairs"].as_array().unwrap().len(), 4);
    assert!(steady["two_stage_bootstrap"][1].as_f64() < Some(0.0));
    let drifting = project.sealbench("compare base drifting --json").exits(0).json();
    assert!(
        drifting["permutation_p"].as_f64() < Some(0.001) && drifting["p"].as_f64() > Some(0.05)
    );
    project
        .sealbench("compare base drifting")
        .says("inconclusive")
        .says("between runs p")
        .says("2 runs");

    let third = play(&project, 59, "--group base --out third").exits(0).says("3 runs of 60 items");
    project.sealbench(&format!("compare base {}", third.folder())).exits(3).says("on both sides");
    project.sealbench("summary third").exits(0).says("not replicated");
}

#[test]
fn runs_of_other_items_or_judges_are_not_pooled() {
    let project = Project::new(&[DATASET, QA, STUBBED]).numbers(60);
    play(&project, 9, "--out a").exits(0);
    project.suite(&[DATASET, QA, "mode = 'contains'", STUBBED]);
    play(&project, 9, "--out b").exits(0);
    project.sealbench("summary a b").exits(2).says("has other judges");
    project.sealbench("summary a a").exits(2).says("given twice");
}

#[test]
fn no_command_shows_a_held_out_result_unless_it_is_asked_to() {
    let project = Project::new(&["holdout = true", DATASET, QA, STUBBED]).numbers(60);
    let first = play(&project, 60, "--out first").exits(0);
    let held = Vec::from_iter(
        first
            .scores()
            .iter()
            .filter(|score| score["held_out"] == true)
            .map(|score| score["id"].as_str().unwrap()[1..].to_owned()),
    );
    assert!((20..=40).contains(&held.len()) && first.report()["counts"]["held_out"] == held.len());

    // Only the held-out items go wrong, and another seed moves none of them.
    let line =
        |n: String| json!({"prompt": n, "reply": if held.contains(&n) { "WRONG" } else { &n }});
    project.write_lines("stub.jsonl", (0..60).map(|n| line(n.to_string())));
    project.suite(&["holdout = true\nseed = 5", DATASET, QA, STUBBED]);
    let second = project.run("--out second --baseline first").exits(0);
    assert_eq!(
        [&second.report()["score"], &second.report()["counts"]],
        [&first.report()["score"], &first.report()["counts"]]
    );
    for command in [
        "show second",
        "show second --failed",
        "summary second",
        "compare first second",
        "verify second --replay --report",
        "rescore second",
        "export second --format baseline",
        "sample second --size 60",
    ] {
        let said = project.sealbench(command).exits(0).stdout.replace("nothing failed", "");
        assert!(
            !said.contains("WRONG") && !said.contains(" failed\n") && !said.contains("\"failed\""),
            "{command}: {said}"
        );
    }
    assert!(
        !project.read("sample.csv").contains("WRONG")
            && !project.read("second/report.json").contains("WRONG")
    );

    project.sealbench("show second --failed --holdout").exits(0).says("WRONG");
    project
        .sealbench("compare first second --holdout")
        .exits(1)
        .says(&format!("{} lost", held.len()));
    project.numbers(20).run("").exits(2).says("and needs 20");
}
