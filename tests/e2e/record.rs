use std::fs;
use std::sync::{Arc, OnceLock};

use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRunner};

use crate::support::*;

fn finished() -> (Project, Vec<String>) {
    let model = Mock::new(|request| {
        Reply::text(if request.prompt() == "1" { "no" } else { request.prompt() })
    });
    let project = Project::new(&[DATASET, QA]).numbers(3).against(&model);
    let sealed = project.run("--out run").exits(0).file("SEAL");
    (project, sealed.lines().map(|line| line[66..].into()).collect())
}

#[test]
fn the_digest_is_the_same_at_any_concurrency_label_or_url() {
    let run = |flags: &str, wrong: &'static str| {
        let model = Mock::new(move |request| {
            let reply =
                Reply::text(if request.prompt() == wrong { "no" } else { request.prompt() });
            // Only with many in flight, so that they end out of order.
            reply.after(if request.body["model"] == "slow" {
                150 - request.number as u64 % 7 * 20
            } else {
                0
            })
        });
        let run = Project::new(&[DATASET, QA])
            .numbers(200)
            .run(&format!("--base-url {} {flags}", model.url()))
            .exits(0);
        assert_eq!(model.count(), 200);
        assert_eq!(run.column("id"), Vec::from_iter((0..200).map(|n| format!("q{n}"))));
        run.report()["digest"].clone()
    };
    let digest = run("--model m --concurrency 1", "7");
    assert_eq!(digest, run("--model slow --concurrency 64 --label other", "7"));
    assert_eq!(digest, run("--model slow --concurrency 200", "7"));
    assert_ne!(digest, run("--model m", "8"));
}

#[test]
fn a_conversation_among_hundreds_in_flight_is_the_same_as_alone() {
    let run = |delay: &str, concurrency: u32| {
        let rows = (0..150).map(
            |n| serde_json::json!({"id": n, "do": "talk", "count": 2, "input": n.to_string()}),
        );
        let project = Project::new(&[DATASET, PROBE, STUBBED, &probe_judge("pass")]).rows(rows);
        let project = project
            .stub(["one", "two"].map(|reply| serde_json::json!({"reply": reply, "delay": delay})));
        let report = project.run(&format!("--concurrency {concurrency}")).exits(0).report();
        assert_eq!(report["usage"]["calls"], 300);
        report["digest"].clone()
    };
    assert_eq!(run("0s", 1), run("500ms", 150));
}

#[test]
fn one_changed_byte_in_any_file_fails_verification() {
    let (project, mut files) = finished();
    files.push("SEAL".into());
    assert_eq!(files.len(), 7);
    let config = ProptestConfig {
        cases: 6,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    };
    for name in files {
        let path = project.path("run").join(&name);
        let original = fs::read(&path).unwrap();
        let flip = |(at, bit): (usize, u8)| {
            let mut changed = original.clone();
            changed[at] ^= 1 << bit;
            fs::write(&path, changed).unwrap();
            let failed = project.sealbench("verify run").exits(1);
            let is_named = failed.stdout.contains(&format!("{name} was changed"));
            prop_assert!(is_named || name == "SEAL");
            Ok(())
        };
        TestRunner::new(config.clone()).run(&(0..original.len(), 0..8u8), flip).unwrap();
        fs::write(&path, original).unwrap();
    }
    project.sealbench("verify run").exits(0);
}

#[test]
fn missing_added_and_linked_files_are_named() {
    let (project, _) = finished();
    fs::rename(project.path("run/scores.jsonl"), project.path("run/blobs/notes")).unwrap();
    fs::rename(project.path("run/report.json"), project.path("elsewhere")).unwrap();
    std::os::unix::fs::symlink(project.path("elsewhere"), project.path("run/report.json")).unwrap();
    let failed = project.sealbench("verify run").exits(1);
    failed
        .says("scores.jsonl is missing")
        .says("blobs/notes was added")
        .says("report.json was changed");

    fs::remove_file(project.path("run/SEAL")).unwrap();
    project.sealbench("verify run").exits(1).says("SEAL is missing");
    project.sealbench("verify nowhere").exits(2).says("not a run's folder");
}

#[test]
fn an_edit_under_a_fresh_seal_is_caught_by_the_journal() {
    let (project, files) = finished();
    for (name, from, to, failure) in [
        (
            "report.json",
            "\"passed\": 2",
            "\"passed\": 3",
            "report.json is not what the journal gives",
        ),
        ("scores.jsonl", "\"failed\"", "\"passed\"", "scores.jsonl is not what the journal gives"),
        ("journal.jsonl", "\"failed\"", "\"passed\"", "report.json is not what the journal gives"),
        ("journal.jsonl", "\"record\":2", "\"record\":9", "its reply is not on record"),
        ("journal.jsonl", "\"episode\":2", "\"episode\":99999999999", "is not in the plan"),
        (
            "plan.json",
            "\"mock\"",
            "\"better\"",
            "plan.json is not the plan that the journal began with",
        ),
        (
            "plan.json",
            "\"planned\": 3",
            "\"planned\": 99999999999",
            "more episodes than a run can have",
        ),
    ] {
        let path = format!("run/{name}");
        let original = project.read(&path);
        assert_has(&original, from);
        project.write(&path, original.replace(from, to));
        project.reseal("run");
        project.sealbench("verify run").exits(1).says(failure);
        project.write(&path, original);
    }
    project.write(&format!("run/{}", files[0]), "another plugin");
    project.reseal("run");
    project.sealbench("verify run").exits(1).says("is not the plugin");
}

#[test]
fn a_pin_catches_what_is_consistent_with_itself() {
    let (project, _) = finished();
    let pinned = format!("verify run --pin {}", blake3::hash(project.read("run/SEAL").as_bytes()));
    project.sealbench(&pinned).exits(0);

    project.write(
        "run/journal.jsonl",
        project.read("run/journal.jsonl").replace("\"at_ms\":1", "\"at_ms\":2"),
    );
    project.reseal("run");
    project.sealbench("verify run").exits(0);
    project.sealbench(&pinned).exits(1).says("not the pinned");
    project.sealbench("verify run --pin abc").exits(2);
}

#[test]
fn a_run_of_a_later_format_is_refused_by_name() {
    let (project, _) = finished();
    project.write(
        "run/plan.json",
        project.read("run/plan.json").replace("\"format\": 1", "\"format\": 99"),
    );
    project.reseal("run");
    project.sealbench("verify run").exits(2).says("has format 99");
}

#[test]
fn runs_never_overwrite_one_another() {
    let model = Mock::echo();
    let project = Project::new(&[DATASET, QA]).numbers(1).against(&model);
    let started = [(); 4].map(|()| project.start_run("--label ../same"));
    let folders = std::collections::HashSet::from(
        started.map(|run| run.finish().exits(0).folder().to_owned()),
    );
    let made = fs::read_dir(project.path("results")).unwrap();
    let made = made.filter(|entry| entry.as_ref().unwrap().path().is_dir());
    assert_eq!((folders.len(), made.count()), (4, 4));

    project.run(&format!("--out {}", folders.iter().next().unwrap())).exits(2).says("is not empty");
    assert_eq!(model.count(), 4);
}

#[test]
fn the_plan_and_a_reservation_are_on_disk_before_a_request_arrives_and_survive_a_kill() {
    let folder = Arc::new(OnceLock::<std::path::PathBuf>::new());
    let seen = folder.clone();
    let model = Mock::new(move |request| {
        let journal = fs::read_to_string(seen.get().unwrap().join("journal.jsonl")).unwrap();
        let is_ready = seen.get().unwrap().join("plan.json").exists()
            && journal.matches("reserved").count() > request.number;
        if request.number == 1 {
            Reply::never()
        } else {
            Reply::text(if is_ready { "0" } else { "too early" })
        }
    });
    let project = Project::new(&[DATASET, QA]).numbers(3).against(&model);
    folder.set(project.path("run")).unwrap();
    let process = project.start_run("--concurrency 1 --out run");
    wait_for("the second call", || (model.count() == 2).then_some(()));
    assert_eq!(process.kill().events("reserved").len(), 2);

    project.write("run/journal.jsonl", project.read("run/journal.jsonl") + "{\"episode\":1,\"ev");
    project
        .sealbench("show run")
        .exits(0)
        .says("not sealed")
        .says("passed: q0")
        .says("not run: q1");
    project.sealbench("verify run").exits(1);
}

#[test]
fn a_label_finds_its_latest_run_even_when_that_one_is_damaged() {
    let model = Mock::echo();
    let project = Project::new(&[DATASET, QA]).numbers(1).against(&model);
    project.run("--label nightly").exits(0);
    let plan = format!("{}/plan.json", project.run("--label nightly").exits(0).folder());
    let original = project.read(&plan);
    for changed in [original.replacen('{', "x", 1), original.replace("nightly", "nightlx")] {
        project.write(&plan, changed);
        project.sealbench("verify nightly").exits(1).says("plan.json was changed");
    }
}
