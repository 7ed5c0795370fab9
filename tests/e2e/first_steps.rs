use crate::support::*;

/// Takes out what differs between runs and builds.
pub fn steady(text: &str) -> String {
    let mut text = String::from(text);
    for (pattern, plain) in [
        (r"\b[0-9a-f]{64}\b|\b[0-9a-f]{12}\b", "HASH"),
        (r"\d{8}-\d{6}", "TIME"),
        (r"(in|calls?,|median|p95) [\d.]+m?s\b", "$1 SOME TIME"),
    ] {
        text = regex::Regex::new(pattern).unwrap().replace_all(&text, plain).into();
    }
    text
}

#[test]
fn init_writes_a_suite_that_runs_offline_and_verifies() {
    let project = Project::new(&[]);
    project.sealbench("init evals").exits(0).says("sealbench run evals/suite.toml");
    insta::assert_snapshot!(steady(&project.sealbench("check evals").exits(0).stdout));
    assert!(!project.path("results").exists());

    let run = project.sealbench("run evals/suite.toml").exits(0).says("3 of 3 passed");
    project.sealbench(&format!("verify {}", run.folder())).exits(0).says("verified");
}

#[test]
fn init_overwrites_nothing() {
    let project = Project::new(&["mine"]);
    project.sealbench("init").exits(2).says("already exists");
    assert_eq!(project.read("suite.toml"), "mine");
    assert!(!project.path("replies.jsonl").exists());
}

#[test]
fn the_readme_example_runs_and_its_worse_model_regresses() {
    let project = Project::new(&[]);
    std::os::unix::fs::symlink(repository().join("fixtures"), project.path("fixtures")).unwrap();
    let base = project.sealbench("run fixtures/arithmetic --label base").exits(0);
    let worse =
        "run fixtures/arithmetic --stub fixtures/arithmetic/replies-worse.jsonl --baseline base";
    let worse = project.sealbench(worse).exits(1);
    let shown = project.sealbench("show base --failed").exits(0);
    insta::assert_snapshot!(steady(&[base.stdout, worse.stdout, shown.stdout].join("=====\n")));
}

#[test]
fn json_output_is_the_report_with_the_fields_that_scripts_rely_on() {
    let model = Mock::new(|request| {
        Reply::text(if request.prompt() == "3" { "no" } else { request.prompt() })
    });
    let run = Project::new(&[DATASET, QA]).numbers(10).against(&model).run("--json").exits(0);
    assert_eq!(run.stdout, run.file("report.json"));

    let report = run.json();
    assert_eq!((&report["format"], &report["status"]), (&1.into(), &"complete".into()));
    for (count, expected) in [
        ("planned", 10),
        ("passed", 9),
        ("failed", 1),
        ("abstained", 0),
        ("errored", 0),
        ("not_run", 0),
    ] {
        assert_eq!(report["counts"][count], expected, "{count}");
    }
    assert_eq!(report["score"]["mean"], 0.9);
    assert!((report["score"]["low"].as_f64().unwrap() - 0.59585).abs() < 1e-5);
    assert!((report["score"]["high"].as_f64().unwrap() - 0.98212).abs() < 1e-5);
    let usage = &report["usage"];
    assert_eq!([&usage["calls"], &usage["input_tokens"], &usage["output_tokens"]], [10, 100, 50]);
    assert!(usage.get("cost_usd").unwrap().is_null());
}

#[test]
fn a_hand_written_case_decides_the_exit_code() {
    let cases = |last: &str| {
        let good = String::from_iter(
            (0..4).map(|n| format!("[[cases]]\nid = {n}\ninput = 'hi'\ntarget = 'hello'\n")),
        );
        let project = Project::new(&[QA, STUBBED, &good, "[[cases]]\nid = 'last'", last]);
        project.stub([serde_json::json!({"prompt": "hi", "reply": "hello"})]).run("")
    };
    cases("input = 'hi'\ntarget = 'hello'").exits(0);
    cases("input = 'hi'\ntarget = 'goodbye'").exits(1);
    cases("input = 'unheard of'\ntarget = 'hello'").exits(3);
}
