use serde_json::{Value, json};

use crate::support::*;

/// Runs one item for each letter: right, wrong, unanswered or slow.
fn play(project: &Project, letters: &str, flags: &str) -> Ran {
    let line = |(n, letter): (usize, char)| match letter {
        'w' => json!({"prompt": n.to_string(), "reply": "no"}),
        'u' => json!({"prompt": n.to_string(), "status": 400}),
        's' => json!({"prompt": n.to_string(), "reply": n.to_string(), "delay": "1500ms"}),
        'j' => json!({"prompt": n.to_string(), "reply": n.to_string(), "delay": "60ms"}),
        _ => json!({"prompt": n.to_string(), "reply": n.to_string()}),
    };
    project.write_lines("stub.jsonl", letters.chars().enumerate().map(line));
    project.run(flags)
}

fn dataset(items: u32) -> Project {
    Project::new(&[DATASET, QA, STUBBED]).numbers(items)
}

fn cases(count: u32) -> Project {
    let cases = String::from_iter(
        (0..count).map(|n| format!("[[cases]]\nid = 'q{n}'\ninput = '{n}'\ntarget = {n}\n")),
    );
    Project::new(&[QA, STUBBED, &cases])
}

/// Checks that `run --baseline` and `compare` agree, and returns the comparison.
#[track_caller]
fn compared(project: &Project, before: &str, after: &str, verdict: &str, exit: i32) -> Value {
    let baseline = play(project, before, "");
    let run = play(project, after, &format!("--baseline {}", baseline.folder())).exits(exit);
    project.sealbench(&format!("verify {}", run.folder())).exits(0);
    let mut found = project
        .sealbench(&format!("compare {} {} --json", baseline.folder(), run.folder()))
        .exits(exit)
        .json();
    assert_eq!(found["verdict"], verdict, "{found:#}");
    found["candidate"]["seal"] = Value::Null;
    assert_eq!(found, run.report()["baseline"]);
    found
}

fn ids(listed: &Value) -> Vec<&str> {
    listed["items"]
        .as_array()
        .unwrap()
        .iter()
        .map(|item| item.get("id").unwrap_or(item).as_str().unwrap())
        .collect()
}

#[test]
fn for_a_dataset_the_exact_mcnemar_test_decides() {
    let project = dataset(10);
    let found = compared(&project, "rrrrrrrrrw", "wwwwwwrrrw", "regressed", 1);
    assert_eq!((&found["paired"], &found["difference"]), (&json!(10), &json!(-0.6)));
    assert!((found["p"].as_f64().unwrap() - 0.03125).abs() < 1e-12);
    assert!(found["low"].as_f64().unwrap() < -0.6 && found["high"].as_f64().unwrap() < 0.0);
    compared(&project, "wwwwwwrrrw", "rrrrrrrrrw", "improved", 0);

    let found = compared(&project, "rrrrrrrrrw", "wwwwwwrrsr", "inconclusive", 0);
    assert_eq!(
        (&found["newly_failed"]["count"], ids(&found["fixed"]), ids(&found["slower"])),
        (&json!(6), vec!["q9"], vec!["q8"])
    );
}

#[test]
fn only_items_scored_on_both_sides_are_paired() {
    let found = compared(&dataset(10), "urrrrrrrrr", "rurrrrrrrr", "inconclusive", 0);
    assert_eq!((&found["paired"], ids(&found["newly_unscored"])), (&json!(8), vec!["q1"]));
}

#[test]
fn a_candidate_with_significantly_more_unscored_episodes_is_invalid() {
    let (project, all_right) = (dataset(40), "r".repeat(40));
    compared(&project, &all_right, &format!("uuuuu{}", &all_right[5..]), "inconclusive", 0);
    compared(&project, &all_right, &format!("uuuuuu{}", &all_right[6..]), "invalid", 3);
}

#[test]
fn added_removed_and_changed_rows_are_listed_and_not_paired() {
    let project = dataset(4);
    play(&project, "rrrrr", "--label base");
    let row =
        |id: &str, input: &str, target: u32| json!({"id": id, "input": input, "target": target});
    project.write_lines(
        "data.jsonl",
        [row("new", "4", 4), row("q2", "2", 2), row("q1", "1", 99), row("q0", "0", 0)],
    );
    let found = &project.run("--baseline base").exits(0).says("removed (1)").report()["baseline"];
    assert_eq!(
        [ids(&found["added"]), ids(&found["removed"]), ids(&found["changed"])],
        [["new"], ["q3"], ["q1"]]
    );
    assert_eq!([&found["paired"], &found["lost"]], [2, 0]);

    project.write_lines("data.jsonl", [row("other", "0", 0)]);
    let found = &project.run("--baseline base").exits(3).says("no item is scored in both").report()
        ["baseline"];
    assert!(found["verdict"] == "invalid" && found["p"].is_null());
}

#[test]
fn for_cases_one_new_failure_or_slowdown_is_a_regression() {
    let project = cases(5);
    let found = compared(&project, "rrwrr", "rwrrr", "regressed", 1);
    assert_eq!((ids(&found["newly_failed"]), ids(&found["fixed"])), (vec!["q1"], vec!["q2"]));
    assert_eq!(ids(&compared(&project, "rrrrr", "rrrsr", "regressed", 1)["slower"]), ["q3"]);
    compared(&project, "rrrrr", "jjjjj", "inconclusive", 0);
    compared(&project, "rrwrr", "rrwrr", "inconclusive", 0);
    compared(&project, "rrwrr", "rrrrr", "improved", 0);
    compared(&project, "rrrrr", "rrurr", "inconclusive", 3);
}

#[test]
fn the_check_that_broke_is_named_even_in_a_case_that_failed_before() {
    let project = Project::new(&[PROBE, STUBBED, "[[cases]]\nid = 'cave'\ndo = 'checks'"]);
    project.write_lines("stub.jsonl", [json!({"reply": "north"})]);
    project.run("--out before").exits(1);
    project.write_lines("stub.jsonl", [json!({"reply": "lamp"})]);
    let found = &project.run("--baseline before").exits(1).says("cave [scenario/north]").report()["baseline"];
    assert_eq!(found["fixed"]["items"][0]["checks"], json!(["scenario/lamp"]));
}

#[test]
fn a_run_stopped_by_its_cap_is_no_regression() {
    let project = dataset(30);
    play(&project, &"r".repeat(30), "--label base");
    let run =
        play(&project, &"w".repeat(30), "--baseline base --max-tokens 130 --label capped").exits(3);
    assert!(run.report()["counts"]["failed"].as_u64().unwrap() > 10);
    assert_eq!(run.report()["baseline"]["verdict"], "invalid");
    project.sealbench("compare base capped").exits(3).says("incomplete");
}

#[test]
fn a_label_as_a_baseline_is_its_latest_run_that_exited_0() {
    let project = cases(2);
    play(&project, "rr", "--label nightly --baseline nightly")
        .exits(2)
        .says("no run has that label");
    play(&project, "rr", "--label nightly --out kept/elsewhere").exits(0);
    for _ in 0..2 {
        play(&project, "rw", "--label nightly --baseline nightly").exits(1);
    }
    project.sealbench("show nightly --failed").exits(0).says("failed: q1");
    project.sealbench("compare nightly nightly").exits(1).says("regressed");
}

#[test]
fn a_damaged_baseline_is_refused_before_any_call() {
    let model = Mock::echo();
    let project = Project::new(&[DATASET, QA]).numbers(1).against(&model);
    project.run("--out base").exits(0);
    project
        .write("base/scores.jsonl", project.read("base/scores.jsonl").replace("passed", "failed"));
    project.run("--baseline base").exits(2).says("scores.jsonl was changed");
    project.sealbench("compare base base").exits(2);
    assert_eq!(model.count(), 1);
}

#[test]
fn a_baseline_that_covers_little_vouches_for_nothing() {
    let project = cases(5);
    play(&project, "rrrrr", "--label base --only q0").exits(0);
    play(&project, "rwwww", "--baseline base").exits(3).says("covers only 1 of the 5");
    play(&project, "wwwww", "--baseline base").exits(1);
}
