use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::support::*;

fn probing(settings: &str, rows: impl IntoIterator<Item = Value>) -> Project {
    Project::new(&[settings, DATASET, PROBE, STUBBED, &probe_judge("pass")])
        .rows(rows)
        .stub([json!({"reply": "hi"})])
}

#[test]
fn a_plugin_that_runs_wild_costs_one_episode() {
    let wild = [
        ("loop", "cpu"),
        ("allocate", "memory"),
        ("recurse", "stack"),
        ("flood-records", "output"),
        ("flood-readings", "output"),
        ("flood-prints", "output"),
        ("flood-output", "output"),
        ("flood-handles", "plugin"),
        ("flood-random", "plugin"),
        ("exit", "plugin"),
        ("panic", "plugin"),
        ("fail", "plugin"),
    ];
    let rows = wild.iter().flat_map(|(doing, _)| [json!({"do": doing}), json!({"do": "ask"})]);
    let project = probing("[limits.plugin]\ncpu = '2s'\noutput_mb = 1", rows);
    let run = project.run("--concurrency 2").exits(3);
    assert_eq!(run.column("outcome"), ["errored", "passed"].repeat(wild.len()));
    let causes =
        Vec::from_iter(run.events("broke").iter().map(|broke| broke["breakage"]["cause"].clone()));
    assert_eq!(causes, wild.map(|(_, cause)| cause));
    assert_eq!(run.events("judged").len(), wild.len(), "a play that broke is not judged");
    assert!(run.file("journal.jsonl").len() < 5 << 20);
    project.sealbench(&format!("verify {}", run.folder())).exits(0);
}

#[test]
fn a_judge_that_loops_is_an_error_and_no_verdict() {
    let project = Project::new(&[
        DATASET,
        PROBE,
        STUBBED,
        &probe_judge("{{ act }}"),
        "[limits.plugin]\ncpu = '200ms'",
    ]);
    let run = project
        .rows([json!({"act": "loop"}), json!({"act": "pass"})])
        .stub([json!({"reply": "hi"})])
        .run("");
    assert_eq!(run.says("more than 200ms of CPU").column("outcome"), ["errored", "passed"]);
}

#[test]
fn a_plugin_that_reaches_outside_gets_nothing() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let port = listener.local_addr().unwrap().port().to_string();
    let rows = ["files", "variables", "stdin", "tcp", "udp", "lookup"]
        .map(|doing| json!({"do": doing, "input": port}));
    let run = probing("", rows).env("SECRET", "planted").run("").exits(0);
    assert_eq!(run.outputs(), ["0 folders", "[] []", "denied", "denied", "denied", "denied"]);
    assert_eq!(listener.accept().unwrap_err().kind(), std::io::ErrorKind::WouldBlock);
}

#[test]
fn time_is_virtual_and_no_state_passes_between_episodes() {
    let rows =
        ["clock", "sleep", "clock", "count-plays", "count-plays"].map(|doing| json!({"do": doing}));
    let run = probing("", rows).run("--concurrency 1").exits(0);
    assert_eq!(run.outputs(), ["946684800 1000000", "86400 s", "946684800 1000000", "1", "1"]);
}

#[test]
fn randomness_follows_the_seed_and_the_item() {
    let draws = |seed| {
        probing(seed, ["a", "b"].map(|id| json!({"id": id, "do": "random"}))).run("").outputs()
    };
    let first = draws("");
    assert_eq!(first, draws(""));
    for other in [&first[1], &draws("seed = 1")[0]] {
        assert!(
            first[0].split(' ').zip(other.split(' ')).all(|(a, b)| a != b),
            "{first:?} {other}"
        );
    }
}

#[test]
fn what_a_plugin_prints_is_kept_with_its_episode_up_to_a_bound() {
    let project = probing(
        "",
        [
            json!({"id": "short", "do": "print", "input": "to stdout"}),
            json!({"id": "panic", "do": "panic", "input": "out of ideas"}),
            json!({"id": "long", "do": "flood-prints"}),
        ],
    );
    let run = project.run("--label it");
    assert!(!run.stdout.contains("to stdout") && !run.stderr.contains("to stdout"));
    project.sealbench("show it --item short").says("to stdout and to stderr");
    project.sealbench("show it --item panic").says("out of ideas");
    assert!(
        project.sealbench("show it --item long").says("more bytes were not kept").stdout.len()
            < 17_000
    );
}

#[test]
fn compiled_code_is_cached_privately_and_a_bad_cache_does_no_harm() {
    let project = probing("", [json!({})]);
    let home = project.path("cache");
    let project = project.env("XDG_CACHE_HOME", home.to_str().unwrap());
    let cache = home.join("sealbench/compiled");
    let entries = || {
        let entries = fs::read_dir(&cache).unwrap().map(|entry| entry.unwrap());
        std::collections::BTreeMap::from_iter(
            entries.map(|e| (e.path(), e.metadata().unwrap().modified().unwrap())),
        )
    };
    project.run("").exits(0);
    let first = entries();
    assert_eq!(
        (first.len(), fs::metadata(&cache).unwrap().permissions().mode() & 0o777),
        (2, 0o700)
    );
    project.run("").exits(0);
    assert_eq!(entries(), first);

    first.keys().for_each(|path| fs::write(path, "torn").unwrap());
    project.run("").exits(0);
    assert!(first.keys().all(|path| fs::metadata(path).unwrap().len() > 1000));

    first.keys().for_each(|path| fs::remove_file(path).unwrap());
    fs::set_permissions(&cache, fs::Permissions::from_mode(0o777)).unwrap();
    project.run("").exits(0);
    assert!(entries().is_empty(), "a folder that others can write to is not used");
}
