//! The example suites that need `python3`.

use std::env;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::*;

/// A copy, so that an app writes nothing in the repository.
fn copy_of(fixture: &str) -> Project {
    let project = Project::new(&[]).env("PATH", &env::var("PATH").unwrap());
    let contents = repository().join("fixtures").join(fixture).join(".");
    assert!(
        Command::new("cp").arg("-R").args([contents, project.path("")]).status().unwrap().success()
    );
    project
}

/// Runs the adventure's suite against an app that is started with these switches.
fn play(project: &Project, switches: &[&str], args: &str) -> Ran {
    let mut python = Command::new("python3");
    python.arg(project.path("app/server.py")).args(["--port", "0"]).args(switches);
    let (_app, url) = Process::announcing(&mut python);
    project.run(&format!("--base-url {url} {args}"))
}

fn adventure_with_a_baseline() -> Project {
    let project = copy_of("adventure");
    play(&project, &[], "--label good").exits(0);
    project
}

fn comparison(project: &Project, run: &Ran) -> Value {
    project.sealbench(&format!("compare good {} --json", run.folder())).exits(1).json()
}

#[test]
fn the_adventure_passes() {
    let project = copy_of("adventure");
    let run = play(&project, &[], "--out run").exits(0).says("6 of 6 passed");
    assert_eq!(run.column("ending").concat(), "done");
    project.sealbench("verify run").exits(0);
}

#[test]
fn a_bug_in_the_adventure_is_named_by_its_check() {
    let project = adventure_with_a_baseline();
    let run = play(&project, &["--bug"], "--baseline good").exits(1).says("the memory is stored");
    let broken = &comparison(&project, &run)["newly_failed"];
    assert_eq!([&broken["count"], &broken["items"][0]["id"]], [&json!(1), &json!("remember")]);
    assert_has(&broken.to_string(), "scenario/the memory is stored");
}

#[test]
fn a_delay_in_the_adventure_is_named_by_its_scenario() {
    let project = adventure_with_a_baseline();
    let run = play(&project, &["--delay", "3"], "--baseline good").exits(1).says("6 of 6 passed");
    assert_has(run.stdout.split_once("twice as slow").expect(&run.stdout).1, "wait-for-hours");
    assert_eq!(comparison(&project, &run)["newly_failed"]["count"], 0);
}

#[test]
fn without_a_player_the_soak_is_skipped_by_name() {
    let project = copy_of("adventure");
    let player = "[models.player]\nstub = \"player.jsonl\"\nmax_output_tokens = 160\n";
    project.write("suite.toml", project.read("suite.toml").replace(player, ""));
    let run = play(&project, &[], "").exits(0).says("5 of 5 passed");
    assert_has(run.stdout.split_once("skipped").expect(&run.stdout).1, "soak");
    assert_eq!(run.report()["counts"]["planned"], 5);
}

#[test]
fn the_retrieval_bot_passes() {
    let project = copy_of("retrieval");
    project
        .run("--out run")
        .exits(0)
        .says("4 of 4 passed")
        .says("recall/reciprocal_rank: mean 1.0");
    project.sealbench("verify run").exits(0);
}

#[test]
fn a_right_answer_from_the_wrong_passage_fails_both_judges_that_read_passages() {
    let bot = "def answer(message):\n    \
        return {'text': 'ten days', 'passages': [{'id': 'hours', 'text': 'It closes at five.'}]}";
    let run = copy_of("retrieval").file("bot.py", bot).run("--only loan-length").exits(1);
    assert_eq!(
        run.scores()[0]["checks"],
        json!({"grounded": false, "match": true, "recall": false})
    );
}

#[test]
fn every_example_replays_offline_to_its_digest() {
    let examples = std::fs::read_dir(repository().join("fixtures")).unwrap();
    for name in examples.map(|entry| entry.unwrap().file_name().into_string().unwrap()) {
        let project = copy_of(&name);
        let run = match &*name {
            "adventure" => play(&project, &[], "--out run"),
            "story" => project.sealbench("calibrate --out run"),
            _ => project.run("--out run"),
        };
        let digest = run.exits(0).report()["digest"].clone();

        // Only the run's folder is left, and there is no program on the path.
        let alone = Project::new(&[]);
        std::fs::rename(project.path("run"), alone.path("run")).unwrap();
        drop(project);
        let replay =
            alone.sealbench("verify run --replay --json").exits(0).json()["replay"].clone();
        // That one judge runs outside the sandbox.
        let taken = if name == "retrieval" { json!({"grounded": 4}) } else { json!({}) };
        assert_eq!(
            (&replay["digest"], &replay["verdicts_not_recomputed"]),
            (&digest, &taken),
            "{name}"
        );
    }
}
