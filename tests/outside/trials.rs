//! Four trials of one agent on tau-bench: noise that a gate must not call a regression.

use serde_json::json;

use crate::support::*;
use crate::{assert_rounds_to, setting};

/// Plays each trial's recorded rewards as one run of the group `agent`.
fn four_trials() -> Project {
    let rewards = format!("{}/tau-bench/rewards.csv", setting("SHARED_DATA"));
    let rewards = std::fs::read_to_string(rewards).unwrap();
    let rows = Vec::from_iter(rewards.lines().skip(1).map(|row| Vec::from_iter(row.split(','))));
    let task = |n: u32| json!({"id": n, "input": n.to_string(), "target": "1"});
    let project = Project::new(&[DATASET, QA, STUBBED]).rows((0..50).map(task));
    for trial in ["0", "1", "2", "3"] {
        let own = rows.iter().filter(|row| row[1] == trial);
        project
            .write_lines("stub.jsonl", own.map(|row| json!({"prompt": row[0], "reply": row[2]})));
        project.run(&format!("--group agent --out trial{trial}")).exits(0);
    }
    project
}

#[test]
fn the_trials_pool_to_the_published_figures() {
    let summary = four_trials().sealbench("summary agent --json").exits(0).json();
    let pooled = &summary["pooled"];
    for (name, published) in [
        ("pass_all_k", ["0.420", "0.273", "0.220", "0.200"]),
        ("pass_at_k", ["0.420", "0.567", "0.660", "0.720"]),
    ] {
        (0..4).for_each(|k| assert_rounds_to(&pooled[name][k], published[k]));
    }
    assert_rounds_to(&pooled["standard_error"], "0.0522");
}

#[test]
fn no_trial_is_a_regression_from_another() {
    let project = four_trials();
    let compare = |a: u32, b: u32| {
        project.sealbench(&format!("compare trial{a} trial{b} --json")).exits(0).json()
    };
    for (a, b) in (0..4).flat_map(|a| (0..4).map(move |b| (a, b))).filter(|(a, b)| a != b) {
        assert_eq!(compare(a, b)["verdict"], "inconclusive", "{a} and {b}");
    }
    let first_two = compare(0, 1);
    assert_eq!([&first_two["paired"], &first_two["lost"], &first_two["gained"]], [50, 9, 10]);
}
