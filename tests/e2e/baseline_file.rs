//! `export --format baseline`, and comparing with such a file.

use serde_json::json;

use crate::support::*;

fn cases() -> Project {
    let case =
        |id: &str| format!("[[cases]]\nid = '{id}'\ninput = '{id} PRIVATE'\ntarget = 'yes'\n");
    Project::new(&[QA, STUBBED, &["c", "a", "b"].map(case).concat()])
}

fn play(project: &Project, wrong: &str, flags: &str) -> Ran {
    let line = |id: char| json!({"prompt": format!("{id} PRIVATE"), "reply": if wrong.contains(id) { "PRIVATE" } else { "yes" }});
    project.write_lines("stub.jsonl", "abc".chars().map(line));
    project.run(flags)
}

#[test]
fn the_file_has_no_transcript_and_compares_as_its_run_does() {
    let project = cases();
    play(&project, "c", "--out base --replicates 2").exits(1);
    project.sealbench("export base --format baseline --out baseline.jsonl").exits(0);
    let text = project.read("baseline.jsonl");
    assert!(!text.contains("PRIVATE") && text.lines().count() == 7, "{text}");
    assert_eq!(project.sealbench("export base --format baseline").exits(0).stdout, text);

    play(&project, "c", "--baseline baseline.jsonl").exits(0);
    play(&project, "a", "--baseline baseline.jsonl --out new")
        .exits(1)
        .says("newly failing (1)")
        .says("fixed (1)");
    let [by_run, by_file] = ["base", "baseline.jsonl"]
        .map(|side| project.sealbench(&format!("compare {side} new --json")).exits(1).json());
    for key in ["p", "low", "bootstrap", "newly_failed", "fixed", "replicate_pairs"] {
        assert_eq!(by_run[key], by_file[key], "{key}");
    }
}

#[test]
fn an_update_changes_only_the_lines_of_what_changed_or_was_named() {
    let project = cases();
    play(&project, "", "--label latest").exits(0);
    let export = |flags: &str| {
        project
            .sealbench(&format!("export latest --format baseline --out baseline.jsonl {flags}"))
            .exits(0);
        Vec::from_iter(project.read("baseline.jsonl").lines().map(String::from))
    };
    let first = export("");
    let changed = |lines: Vec<String>| Vec::from_iter((0..4).filter(|&at| lines[at] != first[at]));

    play(&project, "ab", "--label latest").exits(1);
    assert_eq!(changed(export("--only b")), [2]);
    assert_eq!(changed(export("")), [1, 2]);

    project
        .sealbench("export latest --format baseline --out baseline.jsonl --only z")
        .exits(2)
        .says("`z`");
    let suite = project.read("suite.toml");
    project
        .sealbench("export latest --format baseline --out suite.toml")
        .exits(2)
        .says("no baseline");
    assert_eq!(project.read("suite.toml"), suite);
}

#[test]
fn a_file_as_git_leaves_it_is_read_or_refused_with_its_line() {
    let project = cases();
    play(&project, "", "--out run").exits(0);
    let text = project.sealbench("export run --format baseline").exits(0).stdout;
    project.write("windows.jsonl", format!("\u{feff}{}\r\n", text.replace('\n', "\r\n")));
    assert_eq!(project.sealbench("compare windows.jsonl run --json").exits(0).json()["paired"], 3);

    project.write("merged.jsonl", format!("{text}<<<<<<< HEAD\n"));
    project.sealbench("compare merged.jsonl run").exits(2).says("line 5: a merge conflict");
    project.write("twice.jsonl", format!("{text}{}", text.lines().last().unwrap()));
    project.sealbench("compare twice.jsonl run").exits(2).says("`c` is there twice");

    play(&project, "", "--max-tokens 80 --out capped").exits(3);
    project.sealbench("export capped --format baseline").exits(2).says("incomplete");
    project.run("--baseline capped").exits(2).says("the baseline is incomplete");
    project.sealbench("compare capped run").exits(3);
}

#[test]
fn a_slice_updates_only_what_it_played_and_a_removal_is_named() {
    let project = cases();
    let export =
        |run: &str| project.sealbench(&format!("export {run} --format baseline --out kept.jsonl"));
    play(&project, "", "--out all").exits(0);
    export("all").exits(0);
    play(&project, "a", "--only a --out one").exits(1);
    export("one").exits(0).says("wrote 3 results");
    export("one --only a,b").exits(2).says("`b`");
    play(&project, "ab", "--baseline kept.jsonl").exits(1).says("newly failing (1)");

    project.write("suite.toml", project.read("suite.toml").replace("id = 'c'", "id = 'd'"));
    play(&project, "", "--out renamed").exits(0);
    export("renamed").exits(0).says("removed 1 item: c");
}

#[test]
fn an_outcome_that_is_edited_by_hand_accepts_the_failure() {
    let project = cases();
    play(&project, "", "--out all").exits(0);
    let text = project.sealbench("export all --format baseline").exits(0).stdout;
    project.write("kept.jsonl", text.replacen(r#""passed""#, r#""failed""#, 1));
    play(&project, "a", "--baseline kept.jsonl").exits(0);
}

#[test]
fn times_that_a_gate_reads_are_always_written() {
    let project = cases();
    project.write(
        "suite.toml",
        project.read("suite.toml") + "[[gates.latency]]\npercentile = 50\nfactor = 1.2",
    );
    play(&project, "", "--out all").exits(0);
    let text = project.sealbench("export all --format baseline").exits(0).stdout;
    let near = regex::Regex::new(r#""ms":\d+"#).unwrap().replace_all(&text, r#""ms":77"#);
    project.write("kept.jsonl", &*near);
    project.sealbench("export all --format baseline --out kept.jsonl").exits(0);
    assert_eq!(project.read("kept.jsonl"), text);
}

#[test]
fn a_label_passes_over_an_invalidated_run() {
    let project = cases();
    play(&project, "", "--label main").exits(0);
    play(&project, "", "--label main --only c --out results/bad").exits(0);
    project.sealbench("ledger invalidate results/bad --reason partial").exits(0);
    play(&project, "a", "--baseline main").exits(1).says("newly failing (1)");
}
