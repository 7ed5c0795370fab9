//! Hand-written cases on a model that does not always answer alike.

use std::sync::Mutex;

use serde_json::json;

use crate::support::*;

/// The case `shaky` gets these replies in turn: right, wrong, slow or none. `steady` is always right.
fn answering(letters: &'static str) -> Mock {
    let letters = Mutex::new(letters.chars());
    Mock::new(move |request| {
        match (request.prompt() == "shaky").then(|| letters.lock().unwrap().next()) {
            None | Some(Some('r')) => Reply::costing("yes", 60, 5),
            Some(Some('w')) => Reply::costing("no", 60, 5),
            Some(Some('s')) => Reply::costing("yes", 60, 5).after(1500),
            Some(_) => Reply::error(400, "none"),
        }
    })
}

fn cases(keys: &str, model: &Mock) -> Project {
    let case = |id: &str| format!("[[cases]]\nid = '{id}'\ninput = '{id}'\ntarget = 'yes'");
    Project::new(&[QA, &case("steady"), &case("shaky"), keys]).against(model)
}

/// A baseline in `base`, and then a run against it.
#[track_caller]
fn second_run(letters: &'static str, keys: &str, flags: &str) -> (Project, Ran, Mock) {
    let model = answering(letters);
    let project = cases(keys, &model);
    project.run(&format!("--out base --concurrency 1 {flags}"));
    let run = project.run(&format!("--out run --baseline base --concurrency 1 {flags}"));
    (project, run, model)
}

fn plays(model: &Mock) -> usize {
    model.prompts().iter().filter(|prompt| *prompt == "shaky").count()
}

#[test]
fn one_flipped_case_is_flaky_and_its_further_plays_are_kept_outside_the_score() {
    let (project, run, model) = second_run("rwwr", "", "");
    let report = run.exits(0).says("flaky (1)").says("shaky [match]").report();
    assert_eq!(
        (plays(&model), &report["counts"]["planned"], &report["score"]["mean"]),
        (4, &json!(2), &json!(0.5))
    );
    assert_eq!(
        [&report["rechecks"][0]["outcome"], &report["rechecks"][1]["outcome"]],
        ["failed", "passed"]
    );
    assert_eq!(
        (&report["usage"]["calls"], project.read("run/scores.jsonl").lines().count()),
        (&json!(4), 2)
    );

    project.sealbench("compare base run").exits(0).says("flaky");
    project.sealbench("show run --item shaky").exits(0).says("played again, outside the score");
    project.sealbench("verify run --dataset suite.toml").exits(0);
    assert_eq!(project.sealbench("rescore run").report()["digest"], report["digest"]);
}

#[test]
fn a_case_that_fails_every_time_is_a_regression() {
    let (_, run, model) = second_run("rwww", "", "");
    run.exits(1).says("newly failing (1)");
    assert_eq!(plays(&model), 4);
}

#[test]
fn a_critical_case_or_a_suite_without_rechecks_fails_at_once() {
    for keys in ["critical = true", "[gates]\nrechecks = 0"] {
        let (_, run, model) = second_run("rwrr", keys, "");
        assert_eq!((run.code, plays(&model)), (Some(1), 2), "{keys}");
    }
    second_run("rrrrrw", "critical = true", "--replicates 3").1.exits(1);
}

#[test]
fn a_slowdown_must_repeat_too() {
    second_run("rssr", "", "").1.exits(0).says("not when it was played again");
    second_run("rsss", "", "").1.exits(1).says("more than twice as slow (1)");
}

#[test]
fn with_replicates_it_must_have_always_passed_and_now_mostly_fail() {
    for (letters, exit, count) in [
        ("rrrwwrww", 1, 8),
        ("rrrwwrrw", 0, 8),
        ("rrrwrr", 0, 6),
        ("rrwwww", 0, 6),
        ("rrrsrr", 0, 6),
    ] {
        let (_, run, model) = second_run(letters, "", "--replicates 3");
        assert_eq!((run.code, plays(&model)), (Some(exit), count), "{letters}: {}", run.stdout);
    }
}

#[test]
fn a_recheck_that_is_lost_or_over_the_cap_is_no_answer_until_a_resume_makes_it() {
    let (project, run, _model) = second_run("rwwuw", "", "");
    run.exits(3).says("gave no result when it was played again").says("sealbench resume run");
    project.sealbench("resume run").exits(1).says("newly failing (1)");

    let (project, run, model) = second_run("rwrr", "", "--max-output-tokens 9 --max-tokens 200");
    assert_eq!((run.says("token limit").code, plays(&model)), (Some(3), 2));
    project.sealbench("resume run --max-tokens 9000").exits(0).says("flaky (1)");
}

#[test]
fn a_case_that_was_flaky_in_the_baseline_is_still_guarded() {
    let (project, run, _model) = second_run("rwrrwwwwww", "", "");
    run.exits(0);
    project.sealbench("export run --format baseline --out kept.jsonl").exits(0).says("2 results");
    for baseline in ["run", "kept.jsonl"] {
        project
            .run(&format!("--baseline {baseline} --concurrency 1"))
            .exits(1)
            .says("newly failing (1)");
    }
}

#[test]
fn in_a_group_a_recheck_clears_only_its_own_run() {
    let model = answering("rwrrwwwwww");
    let project = cases("", &model);
    project.run("--out base").exits(0);
    for exit in [0, 1, 1] {
        project.run("--baseline base --group later --concurrency 1").exits(exit);
    }
    project.sealbench("compare base later").exits(1).says("newly failing (1)");
}

#[test]
fn a_critical_case_is_never_held_out() {
    let case = |n: u32| {
        format!("[[cases]]\nid = 'c{n}'\ninput = 'a'\ntarget = 'a'\ncritical = {}\n", n < 10)
    };
    let cases = String::from_iter((0..80).map(case));
    let project = Project::new(&["holdout = true", QA, STUBBED, &cases]);
    let scores = project.stub([json!({"reply": "a"})]).run("").exits(0).scores();
    let held = Vec::from_iter(scores.iter().map(|score| score["held_out"] == true));
    assert!(!held[..10].contains(&true) && held.contains(&true));
}
