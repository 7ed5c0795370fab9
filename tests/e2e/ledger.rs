use std::collections::BTreeSet;
use std::fs;

use serde_json::{Value, json};

use crate::support::*;

const LEDGER: &str = "results/ledger.jsonl";

fn project(model: &Mock) -> Project {
    Project::new(&["name = 'sums'", DATASET, QA]).numbers(2).against(model)
}

fn listed(project: &Project, filters: &str) -> Vec<Value> {
    let list = project.sealbench(&format!("ledger list --json {filters}")).exits(0).json();
    list["runs"].as_array().unwrap().clone()
}

fn column(project: &Project, filters: &str, name: &str) -> Value {
    listed(project, filters).iter().map(|run| run[name].clone()).collect()
}

fn head(project: &Project) -> String {
    project.sealbench("ledger verify --json").exits(0).json()["head"].as_str().unwrap().into()
}

#[test]
fn a_run_is_filed_with_its_author_group_and_seal() {
    let model = Mock::echo();
    let project = project(&model).env("GITHUB_ACTOR", "ci").env("USER", "runner");
    project.sealbench("ledger list").exits(2).says("there is no ledger");
    project.run("--limit 0").exits(2);
    project.run("--group a/b").exits(2).says("a name is");
    project.run("--no-file --out unfiled").exits(0);
    project.run("--file-to audit/runs.jsonl --out elsewhere").exits(0);
    assert!(!project.path("results").exists());
    assert_eq!(column(&project, "--ledger audit/runs.jsonl", "path"), json!(["elsewhere"]));

    let run = project.run("--group nightly --label first").exits(0);
    project.run("").exits(0);
    let [filed] = &listed(&project, "--group nightly")[..] else { panic!("one run is in it") };
    assert_eq!(filed["seal"], blake3::hash(run.file("SEAL").as_bytes()).to_string());
    assert_eq!((&filed["authors"], &filed["path"]), (&json!(["ci"]), &json!(run.folder())));
    assert_eq!((&filed["status"], &filed["score"]), (&json!("complete"), &json!(1.0)));
    assert_eq!(column(&project, "--suite sums --author CI", "label"), json!(["first", null]));
    assert_eq!(column(&project, "--last 1", "label"), json!([null]));
    assert_eq!(column(&project, "--status invalid", "label"), json!([]));
    project.sealbench("ledger list --label first").exits(0).says("100.0%").says("1 run\n");
}

#[test]
fn twenty_writers_at_once_lose_no_row() {
    // No run ends before all have begun.
    let model = Mock::new(|request| Reply::text(request.prompt()).held_until(20));
    let project = project(&model).numbers(1);
    let runs = Vec::from_iter((0..20).map(|n| project.start_run(&format!("--label r{n}"))));
    runs.into_iter().for_each(|run| _ = run.finish().exits(0));

    let found = project.sealbench("ledger verify --json").exits(0).json();
    assert_eq!((&found["rows"], &found["runs_checked"]), (&json!(40), &json!(20)));
    let runs = listed(&project, "--status complete");
    assert_eq!(BTreeSet::from_iter(runs.iter().map(|run| run["label"].as_str())).len(), 20);
}

#[test]
fn edited_removed_reordered_and_cut_rows_are_detected() {
    let model = Mock::echo();
    let project = project(&model);
    project.run("--group g").exits(0);
    let early = head(&project);
    project.run("--group g").exits(0);
    let (whole, pin) = (project.read(LEDGER), head(&project));
    let keep = |lines: &[usize]| {
        let all = Vec::from_iter(whole.split_inclusive('\n'));
        project.write(LEDGER, String::from_iter(lines.iter().map(|line| all[*line])));
    };
    project.sealbench(&format!("ledger verify --pin {early}")).exits(0).says("2 since the pinned");

    project.write(LEDGER, whole.replace(r#""score":1.0"#, r#""score":0.9"#));
    project.sealbench("ledger verify").exits(1).says("line 2 was edited").says("line 4 was edited");
    project.sealbench("ledger list").exits(1).says("damaged");
    project.sealbench("summary g").exits(2).says("damaged");
    // A later run neither fails on the edit nor covers it up.
    project.run("").exits(0);
    project.sealbench("ledger verify").exits(1).says("line 4 was edited");

    for (lines, line) in [(&[1, 2, 3][..], 1), (&[0, 2, 3], 2), (&[0, 1, 3, 2], 3)] {
        keep(lines);
        project.sealbench("ledger verify").exits(1).says(&format!("line {line} does not follow"));
    }
    keep(&[0, 1, 2]);
    project.sealbench("ledger verify").exits(0);
    project.sealbench(&format!("ledger verify --pin {pin}")).exits(1).says("cut short");
    fs::remove_file(project.path(LEDGER)).unwrap();
    project.sealbench(&format!("ledger verify --pin {pin}")).exits(1).says("cut short");
}

#[test]
fn a_torn_line_blocks_nobody_and_is_kept() {
    let model = Mock::echo();
    let project = project(&model);
    project.run("").exits(0);
    let pin = head(&project);
    project.write(LEDGER, project.read(LEDGER) + r#"{"row":{"format":1,"previous":"torn here"#);
    project.sealbench("ledger verify").exits(0).says("ends in a torn line");

    project.run("--group g").exits(0);
    project.sealbench(&format!("ledger verify --pin {pin}")).exits(0).says("row 3 keeps");
    let row: Value = serde_json::from_str(project.read(LEDGER).lines().nth(2).unwrap()).unwrap();
    assert_has(row["row"]["torn"].as_str().unwrap(), "torn here");
}

#[test]
fn a_killed_run_stays_visible_and_is_back_in_its_group_once_resumed() {
    let model = Mock::playing([Reply::never(), Reply::text("0")]);
    let project = project(&model).numbers(1);
    let run = project.start_run("--group g --out killed");
    wait_for("the call", || (model.count() == 1).then_some(()));
    run.kill();
    assert_eq!(column(&project, "--group g", "status"), json!(["unfinished"]));
    project.sealbench("summary g").exits(2).says("killed: it is unfinished");

    project.sealbench("resume killed").exits(0);
    assert_eq!(column(&project, "--group g", "status"), json!(["complete"]));
    assert_eq!(column(&project, "", "resumes"), json!([1]));
    project.sealbench("summary g").exits(0);
}

#[test]
fn runs_that_are_no_fair_draw_drop_out_with_the_reason() {
    let (model, broken) = (Mock::echo(), Mock::playing([Reply::error(400, "no")]));
    let project = project(&model);
    for out in ["good", "bad"] {
        project.run(&format!("--group g --out {out}")).exits(0);
    }
    project.run("--group g --out reusing --reuse good").exits(0);
    project.run("--group g --out capped --max-tokens 1 --max-output-tokens 5").exits(3);
    project.sealbench("rescore good --out again").exits(0);
    project.sealbench("rescore again --out thrice").exits(0);
    project.sealbench("rescore bad --out laundered").exits(0);
    project.sealbench("ledger regroup again thrice laundered --group g --reason judged").exits(0);
    project.sealbench("ledger invalidate bad --reason outage").exits(0);
    let project = project.against(&broken);
    project.run("--group g --out errored").exits(3);

    let promoted = project.start_limited("export SEALBENCH_AUTHOR=reviewer", "promote g --json");
    let decision = promoted.finish().exits(1).says("it has 1 replicate").json();
    let left_out = Vec::from_iter(decision["left_out"].as_array().unwrap());
    let reasons = [
        "bad: it was invalidated: outage",
        "reusing: it reused calls",
        "capped: it is incomplete",
        "again: it holds the same plays",
        "thrice: it holds the same plays",
        "laundered: it rescores run",
        "errored: it is in",
    ];
    assert_eq!(left_out.len(), reasons.len());
    left_out.iter().zip(reasons).for_each(|(said, why)| assert_has(said.as_str().unwrap(), why));
    project.sealbench("summary g").exits(0).says(reasons[0]);
}

#[test]
fn regrouping_and_invalidating_need_a_reason_and_only_add_rows() {
    let model = Mock::echo();
    let project = project(&model);
    project.run("--group g --label first").exits(0);
    let (before, id) = (project.read(LEDGER), column(&project, "", "id")[0].clone());
    let id = &id.as_str().unwrap()[..12];
    project.sealbench("ledger regroup first --group h").exits(2).says("--reason");
    project.sealbench("ledger invalidate first").exits(2).says("--reason");
    project.sealbench("ledger invalidate first --reason=").exits(2).says("cannot be empty");
    project.sealbench("ledger invalidate first other --reason x").exits(2).says("no run `other`");
    assert_eq!(project.read(LEDGER), before);

    project.sealbench("ledger regroup first --group h --reason misfiled").exits(0);
    assert_eq!(column(&project, "", "group"), json!(["h"]));
    project.sealbench(&format!("ledger invalidate {id} --reason \x1b[2Jleak")).exits(0);
    project.sealbench("ledger invalidate first --reason again").exits(2).says("already");
    assert!(project.read(LEDGER).starts_with(&before));
    for (list, part) in [("list", "not pooled"), ("list --decisions", "to `h`: misfiled")] {
        let said = project.sealbench(&format!("ledger {list}")).exits(0).says(part);
        assert!(said.says(r"\u{1b}[2Jleak").stdout.chars().all(|c| c != '\x1b'));
    }
}

#[test]
fn a_run_that_is_not_as_it_was_filed_is_named_and_refused() {
    let model = Mock::echo();
    let project = project(&model);
    for out in ["resealed", "edited", "cleared"] {
        project.run(&format!("--group {out}-group --out {out}")).exits(0);
    }
    fs::remove_dir_all(project.path("cleared")).unwrap();
    project.sealbench("ledger verify").exits(0).says("gone       cleared").says("2 runs as filed");
    for run in ["resealed", "edited"] {
        let report = format!("{run}/report.json");
        project.write(&report, project.read(&report) + "\n");
    }
    project.reseal("resealed");
    let found = project.sealbench("ledger verify").exits(1);
    found.says("resealed has another seal").says("edited: report.json was changed");
    project.sealbench("summary resealed-group").exits(2).says("has another seal");
}

#[test]
fn results_can_move_with_their_ledger() {
    let model = Mock::echo();
    let (project, next_job) = (project(&model), project(&model));
    project.run("--group g").exits(0);
    fs::rename(project.path("results"), next_job.path("results")).unwrap();
    next_job.run("--group g").exits(0);
    next_job.sealbench("ledger verify").exits(0).says("2 runs as filed");
}

#[test]
fn a_ledger_that_cannot_be_written_refuses_only_a_run_that_needs_it() {
    let model = Mock::echo();
    // No folder can be made where a file is, not even by root.
    let project = project(&model).file("results", "");
    let data = project.read("data.jsonl");
    project.run("--out a --group g").exits(2).says("cannot file this run");
    project.run("--out a --file-to data.jsonl").exits(2).says("not a row of a ledger");
    assert_eq!((model.count(), project.path("a").exists()), (0, false));
    assert_eq!(project.read("data.jsonl"), data);

    project.run("--out a").exits(0).says("warning: this run is not filed");
    project.run("--out b --file-to a/ledger.jsonl").exits(2).says("inside a sealed run");
    fs::remove_file(project.path("results")).unwrap();
    project.run("--out results").exits(0).says("would lie inside the run");
    project.run("--out b").exits(0).says("would lie inside a sealed run");
    project.sealbench("verify results").exits(0);
}

#[test]
fn a_ledger_as_an_editor_or_git_leaves_it_is_read_and_added_to() {
    let project = Project::new(&[DATASET, QA, STUBBED]).numbers(1).stub([json!({"reply": "0"})]);
    project.run("--group all").exits(0);
    let text = project.read("results/ledger.jsonl");
    project.write("results/ledger.jsonl", format!("\u{feff}{}\r\n\n ", text.replace('\n', "\r\n")));
    project.run("--group all").exits(0).says("2 runs");
    project.sealbench("ledger verify").exits(0);
}
