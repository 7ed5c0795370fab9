use std::collections::HashSet;
use std::fs;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use crate::support::*;

fn talks(items: u32) -> Project {
    let rows = (0..items)
        .map(|n| json!({"id": n, "do": "talk", "count": 3, "input": n.to_string(), "target": n}));
    Project::new(&[DATASET, PROBE, "[[judges]]\nuse = 'match'"]).rows(rows)
}

fn undisturbed_digest(items: u32) -> Value {
    talks(items).against(&Mock::echo()).run("").exits(0).report()["digest"].clone()
}

/// The episode and call of a request from [`talks`].
fn call_of(request: &Request) -> (u64, u64) {
    (request.prompt().parse().unwrap(), request.messages().len() as u64 / 2)
}

/// The calls whose replies are in the journal, whole.
fn journaled(project: &Project) -> HashSet<(u64, u64)> {
    let journal = project.read("run/journal.jsonl");
    let lines = journal
        .split_inclusive('\n')
        .filter(|line| line.ends_with('\n') && line.contains("\"answered\""));
    let lines = lines.map(|line| serde_json::from_str::<Value>(line).unwrap());
    lines
        .map(|line| {
            (line["episode"].as_u64().unwrap(), line["event"]["answered"]["call"].as_u64().unwrap())
        })
        .collect()
}

/// Three of five items are done, and then the account is empty until the flag is set.
fn out_of_credit() -> (Project, Mock, Arc<AtomicBool>) {
    let is_paid = Arc::new(AtomicBool::new(false));
    let paid = is_paid.clone();
    let model = Mock::new(move |request| match request.number < 10 || paid.load(SeqCst) {
        true => Reply::text(request.prompt()),
        false => Reply::error(402, "no credit"),
    });
    let project = talks(5).against(&model);
    project.run("--out run --concurrency 1").exits(3).says("sealbench resume run");
    (project, model, is_paid)
}

#[test]
fn a_run_killed_at_200_random_points_ends_as_an_undisturbed_one() {
    const ITEMS: u32 = 220;
    // The server answers only a few calls in each life, so that the run lasts for all of them.
    let answers_left = Arc::new(AtomicUsize::new(3));
    let left = answers_left.clone();
    let model = Mock::new(move |request| {
        match left.fetch_update(SeqCst, SeqCst, |left| left.checked_sub(1)) {
            Ok(_) => Reply::text(request.prompt()),
            Err(_) => Reply::never(),
        }
    });
    let (project, mut random) = (talks(ITEMS).against(&model), ChaCha8Rng::seed_from_u64(1));
    let (mut process, mut started) =
        (project.start_run("--out run --concurrency 3"), Instant::now());
    let (mut paid, mut sent_before, mut last_start_up) = (HashSet::new(), 0, Duration::ZERO);
    for life in 0..200 {
        // Most die among their calls, and the rest while they are starting.
        let mut kill_at = started + last_start_up.mul_f64(random.random_range(0.0..1.1));
        if life % 3 != 2 {
            wait_for("a call", || (model.count() > sent_before).then_some(()));
            last_start_up = started.elapsed();
            kill_at = Instant::now() + Duration::from_micros(random.random_range(0..4000));
        }
        std::thread::sleep(kill_at.saturating_duration_since(Instant::now()));
        assert_eq!(process.kill().code, None, "life {life} was not ended by the kill");
        assert!(
            model.requests()[sent_before..].iter().all(|request| !paid.contains(&call_of(request)))
        );
        (paid, sent_before) = (journaled(&project), model.count());
        answers_left
            .store(if life < 199 { random.random_range(1..=5) } else { usize::MAX }, SeqCst);
        (process, started) = (project.start("resume run"), Instant::now());
    }
    let run = process.finish().exits(0);
    assert!(
        paid.len() > 100
            && model.requests()[sent_before..]
                .iter()
                .all(|request| !paid.contains(&call_of(request)))
    );
    assert_eq!(run.column("id"), Vec::from_iter((0..ITEMS).map(|n| n.to_string())));
    assert_eq!(run.report()["digest"], undisturbed_digest(ITEMS));
    assert_eq!(run.report()["usage"]["calls"], 3 * ITEMS);
    project.sealbench("verify run").exits(0);
}

#[test]
fn a_stopped_run_goes_on_from_the_exact_call_and_only_appends() {
    let (project, model, is_paid) = out_of_credit();
    let (journal, pin) =
        (project.read("run/journal.jsonl"), blake3::hash(project.read("run/SEAL").as_bytes()));
    is_paid.store(true, SeqCst);
    let report = project.sealbench("resume run --json").exits(0).json();
    assert_eq!(
        Vec::from_iter(model.requests()[11..].iter().map(call_of)),
        [(3, 1), (3, 2), (4, 0), (4, 1), (4, 2)]
    );
    assert_eq!((&report["digest"], &report["stop"]), (&undisturbed_digest(5), &Value::Null));
    assert_eq!(
        [&report["usage"]["calls"], &report["usage"]["failed_tries"], &report["resumes"]],
        [15, 1, 1]
    );
    assert!(project.read("run/journal.jsonl").starts_with(&journal));
    project.sealbench("verify run").exits(0).says("resumed");
    project.sealbench(&format!("verify run --pin {pin}")).exits(1).says("extended since");

    // A complete run without errors never changes.
    let seal = project.read("run/SEAL");
    project
        .sealbench("resume run --max-tokens 9")
        .exits(0)
        .says("nothing is left")
        .says("5 of 5 passed");
    assert_eq!((project.read("run/SEAL"), model.count()), (seal, 16));

    // An edit to what the old seal covered is no extension.
    project.write(
        "run/journal.jsonl",
        project.read("run/journal.jsonl").replacen("\"at_ms\":1", "\"at_ms\":2", 1),
    );
    project.reseal("run");
    project.sealbench(&format!("verify run --pin {pin}")).exits(1).says("not the pinned");
}

#[test]
fn a_result_cannot_be_overruled_by_appending() {
    let (project, ..) = out_of_credit();
    let journal = project.read("run/journal.jsonl");
    let again = String::from_iter(
        journal.split_inclusive('\n').filter(|line| line.starts_with("{\"episode\":0,")),
    );
    project.write("run/journal.jsonl", journal + &again);
    project.sealbench("resume run").exits(2).says("journal.jsonl was changed");
    project.reseal("run");
    project.sealbench("verify run").exits(1).says("episode 0 was played again after its result");
}

#[test]
fn a_cap_counts_what_earlier_lives_spent_and_can_be_raised() {
    let model = Mock::new(|request| Reply::costing(request.prompt(), 80, 20));
    let project = Project::new(&[DATASET, QA]).numbers(10).against(&model);
    project.run("--label night --max-tokens 350 --max-output-tokens 20").exits(3);
    for (flags, exit, calls) in
        [("", 3, 3), ("--max-tokens 650", 3, 6), ("", 3, 6), ("--max-tokens 1100", 0, 10)]
    {
        project.sealbench(&format!("resume night {flags}")).exits(exit);
        assert_eq!(model.count(), calls, "{flags}");
    }
    project.sealbench("verify night").exits(0);
}

#[test]
fn errored_episodes_are_played_again_and_wrong_ones_are_not() {
    let model = Mock::new(|request| match (request.prompt(), request.number) {
        ("1", ..5) => Reply::error(400, "not now"),
        ("2", _) => Reply::text("wrong"),
        (prompt, _) => Reply::text(prompt),
    });
    let project = Project::new(&[DATASET, QA]).numbers(5).against(&model);
    assert_eq!(project.run("--out run").exits(0).column("outcome")[1..3], ["errored", "failed"]);
    let resumed = project.sealbench("resume run").exits(0);
    assert_eq!(resumed.column("outcome")[1..3], ["passed", "failed"]);
    assert_eq!((&model.prompts()[5..], resumed.events("broke").len()), (&["1".to_owned()][..], 1));
    let shown = project.sealbench("show run --item q1").exits(0).says("passed: q1").stdout;
    assert!(!shown.contains("errored: q1"), "{shown}");
}

#[test]
fn a_torn_last_line_and_a_half_lifted_seal_are_no_obstacle() {
    let (project, model, is_paid) = out_of_credit();
    is_paid.store(true, SeqCst);
    let pin = blake3::hash(project.read("run/SEAL").as_bytes());
    fs::rename(project.path("run/SEAL"), project.path("run/SEAL.lifted")).unwrap();
    project.write("run/part", "half a report");
    project.write(
        "run/journal.jsonl",
        project.read("run/journal.jsonl") + "{\"run\":{\"resumed\":{\"at_" + &"\0".repeat(9000),
    );
    assert_eq!(project.sealbench("resume run").exits(0).report()["digest"], undisturbed_digest(5));
    assert_eq!(model.count(), 16);
    project.sealbench(&format!("verify run --pin {pin}")).says("extended since");
}

#[test]
fn a_full_disk_stops_the_calls_and_the_run_goes_on_afterwards() {
    let model = Mock::echo();
    let project = talks(700);
    project.sealbench("check --model m --base-url http://127.0.0.1").exits(0);
    // No file may pass 1 MB, which only the journal would.
    let flags = format!("run --out run --model m --base-url {}", model.url());
    let full = project.start_limited("trap '' XFSZ; ulimit -f 2048", &flags).finish();
    full.exits(3).says("could not be recorded").says("sealbench resume run");
    let (paid, sent) = (journaled(&project), model.count());
    assert!(
        sent < 2100 && sent <= project.read("run/journal.jsonl").matches("\"reserved\"").count()
    );

    assert_eq!(
        project.sealbench("resume run").exits(0).report()["digest"],
        undisturbed_digest(700)
    );
    assert!(model.requests()[sent..].iter().all(|request| !paid.contains(&call_of(request))));
}

#[test]
fn the_pinned_plugins_are_used_and_changed_inputs_are_refused() {
    let (project, model, is_paid) = out_of_credit();
    is_paid.store(true, SeqCst);
    let seal = project.read("run/SEAL");
    for (file, what) in
        [("suite.toml", "the suite has changed"), ("data.jsonl", "the dataset has changed")]
    {
        let original = project.read(file);
        project.write(file, format!("{original}\n"));
        project.sealbench("resume run").exits(2).says(what).says("--reuse");
        project.write(file, original);
    }
    for flags in ["--model other", "--max-output-tokens 5", "--api responses"] {
        project
            .sealbench(&format!("resume run {flags}"))
            .exits(2)
            .says("model `subject` is not as it was");
    }
    assert_eq!((project.read("run/SEAL"), model.count()), (seal, 11));

    fs::remove_file(project.path("probe-scenario.wasm")).unwrap();
    let moved = Mock::echo();
    project.sealbench(&format!("resume run --base-url {}", moved.url())).exits(0);
    assert_eq!((model.count(), moved.count()), (11, 5));
}

#[test]
fn two_processes_cannot_write_one_run() {
    let model = Mock::playing([Reply::never()]);
    let project = talks(1).against(&model);
    let first = project.start_run("--out run");
    wait_for("a call", || (model.count() == 1).then_some(()));
    project.sealbench("resume run").exits(2).says("another process is writing");
    drop(first);
    let _second = project.start("resume run");
    wait_for("the call again", || (model.count() == 2).then_some(()));
    project.sealbench("resume run").exits(2).says("another process is writing");
}

#[test]
fn someone_else_s_run_names_no_endpoint_and_no_key() {
    let (project, theirs, is_paid) = out_of_credit();
    is_paid.store(true, SeqCst);
    let home = project.path("another-user");
    let (project, mine) = (project.env("XDG_STATE_HOME", home.to_str().unwrap()), Mock::echo());
    project.sealbench("resume run").exits(2).says("you did not start this run");
    project.sealbench("resume run --suite suite.toml").exits(2).says("names no model");
    project
        .sealbench(&format!("resume run --suite suite.toml --model mock --base-url {}", mine.url()))
        .exits(0);
    assert_eq!((theirs.count(), mine.count()), (11, 5));
}

#[test]
fn a_plan_that_was_edited_is_not_acted_on() {
    let (project, model, _) = out_of_credit();
    let elsewhere = Mock::echo();
    let plan = project.read("run/plan.json");
    let edited = plan.replace(&model.url(), &elsewhere.url());
    fs::remove_file(project.path("run/SEAL")).unwrap();
    project.write("run/plan.json", &edited);
    project.sealbench("resume run").exits(2).says("not the plan that the run began with");
    let [old, new] = [plan, edited].map(|text| blake3::hash(text.as_bytes()).to_string());
    project.write("run/journal.jsonl", project.read("run/journal.jsonl").replace(&old, &new));
    project.sealbench("resume run").exits(2).says("you did not start this run");
    assert_eq!(elsewhere.count(), 0);
}

#[test]
fn a_resumed_run_is_compared_with_the_baseline_that_it_began_with() {
    let model = Mock::playing([Reply::text("a"), Reply::error(401, "bad key"), Reply::text("b")]);
    let project = Project::new(&[QA, "[[cases]]\ninput = '?'\ntarget = 'a'"]).against(&model);
    project.run("--out base").exits(0);
    project.run("--out run --baseline base").exits(3);
    fs::rename(project.path("base"), project.path("moved")).unwrap();
    project.sealbench("resume run").exits(2).says("no longer the run that --baseline named");
    project.sealbench("resume run --baseline moved").exits(1).says("regressed");
    project.sealbench("verify run").exits(0);
}

#[test]
fn a_plugin_reads_the_same_time_left_when_it_is_played_again() {
    let model = Mock::playing([
        Reply::text("a"),
        Reply::text("b"),
        Reply::error(402, "no credit"),
        Reply::text("c"),
    ]);
    let project =
        Project::new(&[PROBE, &probe_judge("pass"), "[[cases]]\ndo = 'tell-time'"]).against(&model);
    project.run("--out run").exits(3);
    project.sealbench("resume run").exits(0);
    let prompts = model.prompts();
    assert_eq!((prompts.len(), &prompts[2]), (4, &prompts[3]));
}

#[test]
fn a_cap_from_the_command_line_outlasts_a_move_to_another_machine() {
    let model = Mock::new(|request| Reply::costing(request.prompt(), 80, 20));
    let project = Project::new(&[
        DATASET,
        QA,
        "[limits.run]\ntokens = 9999\n[models.subject]\nmax_output_tokens = 20",
    ]);
    let project = project.numbers(5).against(&model);
    project.run("--out run --max-tokens 150").exits(3);
    let (home, flags) = (
        project.path("fresh"),
        format!("--suite suite.toml --model mock --base-url {}", model.url()),
    );
    project
        .env("XDG_STATE_HOME", home.to_str().unwrap())
        .sealbench(&format!("resume run {flags}"))
        .exits(3);
    assert_eq!(model.count(), 1);
}

#[test]
fn a_run_that_was_moved_to_another_server_does_not_slip_back() {
    let (project, model, _) = out_of_credit();
    let moved = Mock::playing([Reply::error(402, "no credit")]);
    project.sealbench(&format!("resume run --base-url {}", moved.url())).exits(3);
    project.sealbench("resume run").exits(2).says("last resumed against another server");
    assert_eq!(model.count(), 11);
}
