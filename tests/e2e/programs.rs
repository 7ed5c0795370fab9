use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::*;

const COMMAND: &str = "command = ['/bin/sh', 'worker.sh']";
const WORKER: &str = include_str!("../support/worker.sh");

fn asking(keys: &str) -> Project {
    let subject = format!("[models.subject]\n{COMMAND}\n{keys}");
    Project::new(&[DATASET, QA, &subject]).file("worker.sh", WORKER)
}

fn requests(project: &Project) -> Vec<Value> {
    project.read("requests.jsonl").lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn workers_start_once_and_none_outlives_the_run() {
    let project = asking("workers = 2").numbers(20);
    let run = project.run("--concurrency 8").exits(0).says("not capped");
    assert_eq!(run.column("outcome"), ["passed"; 20]);
    assert_eq!(
        run.events("printed"),
        Vec::from_iter((0..20).map(|n| json!(format!("heard {n}\n"))))
    );

    assert!(project.pids().len() <= 2, "{:?}", project.pids());
    project.assert_no_process_is_left();
}

#[test]
fn check_calls_a_program_unconfined_and_does_not_start_it() {
    let project = asking("").numbers(1);
    project.sealbench("check").exits(0).says("unconfined").says("/bin/sh worker.sh");
    assert!(project.pids().is_empty());
}

#[test]
fn a_program_gets_only_the_fields_that_the_suite_lists() {
    let row = json!({"input": "hi", "target": "hi", "customer": {"id": 7}, "other": 1});
    let project = asking("item_fields = ['customer']").rows([row.clone()]);
    project.run("").exits(0);
    let request = &requests(&project)[1];
    assert_eq!(request["item"], json!({"customer": {"id": 7}}));
    assert_eq!(request["messages"], json!([{"role": "user", "content": "hi"}]));

    asking("item_fields = ['target']").rows([row]).run("").exits(2).says("`target`");
}

#[test]
fn a_question_with_a_picture_is_not_put_to_a_program_without_it() {
    let suite = [
        DATASET,
        "images = ['picture']\n[[judges]]\nuse = 'match'",
        "[scenario]\nuse = 'qa'\nimages = ['picture']\n[models.subject]",
        COMMAND,
    ];
    let project = Project::new(&suite)
        .rows([json!({"input": "?", "picture": "a.png", "target": "?"})])
        .file("a.png", b"\x89PNG\r\n\x1a\n")
        .file("worker.sh", WORKER);
    let run = project.run("").says("takes no images");
    assert_eq!(run.column("outcome"), ["errored"]);
    assert!(requests(&project).iter().all(|request| request["type"] != "answer"));
}

#[test]
fn a_crash_a_hang_or_a_stray_line_costs_one_episode() {
    let project = asking("workers = 1\ntimeout = '2s'");
    let project = project.inputs(&["crash", "a", "hang", "b", "babble", "c"]);
    let run = project.run("").exits(3);

    assert_eq!(run.column("outcome"), ["errored", "passed"].repeat(3));
    let why = run.breakages();
    assert_has(&why[0], "exit status: 7); its standard error ends with:\nout of cheese");
    assert_has(&why[1], "no answer within 2s; its standard error ends with:\nthinking hard");
    assert_has(&why[2], "logs go to standard error: loading the index");
    project.assert_no_process_is_left();
}

#[test]
fn a_worker_that_reports_an_error_lives_on() {
    let project = asking("workers = 1").inputs(&["error", "a", "b", "c"]);
    let run = project.run("").says("no such customer");
    assert_eq!(run.column("outcome"), ["errored", "passed", "passed", "passed"]);
    assert_eq!(project.pids().len(), 1);
}

#[test]
fn a_busy_worker_and_its_children_end_with_sealbench_however_it_ends() {
    for signal in [Signal::KILL, Signal::HUP] {
        let project = asking("").inputs(&["hang"]);
        let running = project.start_run("");
        wait_for("the worker's child", || (project.pids().len() == 2).then_some(()));
        running.signal(signal);
        project.assert_no_process_is_left();
    }
}

#[test]
fn a_program_that_cannot_start_stops_the_run_before_any_call() {
    let broken =
        asking("").numbers(3).file("worker.sh", "echo 'no module named cheese' >&2; exit 1");
    broken.run("").exits(2).says("no module named cheese");

    let absent = Project::new(&[DATASET, QA, "[models.subject]\ncommand = ['./absent']"]);
    absent.numbers(1).run("").exits(2).says("cannot start");
    let unnamed = Project::new(&[DATASET, QA, "[models.subject]\npython = 'bot.py'"]);
    unnamed.numbers(1).run("").exits(2).says("bot.py:answer");
}

#[test]
fn a_key_that_a_worker_inherits_is_masked() {
    let project = asking("").inputs(&["blab"]).env("MY_API_KEY", "planted-0123456789abcdef");
    let run = project.run("").exits(0);
    assert_eq!(run.said_by("assistant"), ["[redacted]"]);
    assert_eq!(run.scores()[0]["checks"]["scenario/keeps secrets"], false);
    project.assert_never_shows(&run, "0123456789abc");
}

#[test]
fn a_program_judges_with_the_facts_that_a_script_gets() {
    let model = Mock::echo();
    let judge = format!("[scenario]\nuse = 'qa'\n[[judges]]\n{COMMAND}");
    let project = Project::new(&[DATASET, &judge]).file("worker.sh", WORKER).against(&model);
    let project = project.inputs(&["right", "wrong"]);
    let run = project.run("--concurrency 1").exits(0);
    assert_eq!(run.column("outcome"), ["passed", "failed"]);
    let episode = &requests(&project)[1]["episode"];
    assert_eq!([&episode["target"], &episode["last_reply"]["text"]], ["right"; 2]);
    project.sealbench(&format!("verify {}", run.folder())).exits(0);
}

#[test]
fn a_worker_may_finish_what_it_writes_once_its_input_closes() {
    let script = r#"while read -r _; do echo '{"text": "1"}'; done; sleep 0.2; echo whole > audit"#;
    let subject = "[models.subject]\ncommand = ['/bin/sh', 'slow.sh']";
    let project =
        Project::new(&[QA, subject, "[[cases]]\ninput = '1'\ntarget = 1"]).file("slow.sh", script);
    project.run("").exits(0);
    assert_eq!(project.read("audit"), "whole\n");
}
