use std::collections::HashMap;
use std::io::Read;
use std::net::TcpListener;
use std::sync::Mutex;
use std::sync::atomic::Ordering::SeqCst;

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use rustix::process::Signal;
use serde_json::json;

use crate::support::*;

const NO_RETRIES: &str = "[models.subject]\nretries = 0";

#[test]
fn episodes_that_meet_a_500_every_time_are_errored_not_wrong_or_dropped() {
    let model = Mock::new(|request| match request.prompt() {
        "1" | "4" | "7" => Reply::error(500, "down"),
        prompt => Reply::text(prompt),
    });
    let run = Project::new(&[DATASET, QA, "[models.subject]\nretries = 3"])
        .numbers(10)
        .against(&model)
        .run("")
        .exits(3)
        .says("HTTP 500: down");
    let report = run.report();
    assert_eq!(
        [&report["counts"]["passed"], &report["counts"]["failed"], &report["counts"]["errored"]],
        [7, 0, 3]
    );
    assert_eq!(
        (&report["status"], &report["score_range"]),
        (&json!("invalid"), &json!([0.7, 1.0]))
    );
    assert_eq!(run.scores().len(), 10);
    // Three retries each, and none by a library behind the budget's back.
    assert_eq!((model.count(), run.events("reserved").len()), (7 + 3 * 4, 7 + 3 * 4));
}

#[test]
fn a_passing_fault_is_retried_and_leaves_the_digest_alone() {
    let flaky = Mock::new(|request| match request.number {
        0 => Reply::raw(502, "<html>Bad Gateway</html>"),
        1 => Reply::raw(200, json!({"error": {"message": "upstream failed"}})),
        2 => Reply::raw(200, "{\"choices\": ["),
        _ => Reply::text(request.prompt()),
    });
    let digest = |model| {
        Project::new(&[DATASET, QA]).numbers(3).against(model).run("").exits(0).report()["digest"]
            .clone()
    };
    assert_eq!(digest(&flaky), digest(&Mock::echo()));
    assert_eq!(flaky.count(), 6);
}

#[test]
fn a_request_that_cannot_succeed_is_not_sent_again() {
    let model = Mock::new(|_| Reply::error(400, "maximum context length"));
    let run = Project::new(&[DATASET, QA]).numbers(2).against(&model).run("").exits(3);
    assert_eq!(
        run.column("reason"),
        ["scenario: model `subject`: HTTP 400: maximum context length"; 2]
    );
    assert_eq!(model.count(), 2);
}

#[test]
fn an_empty_account_or_a_bad_key_stops_the_run_and_says_why() {
    let no_credit =
        json!({"error": {"message": "You have no credit", "type": "insufficient_quota"}});
    for (status, body, why) in
        [(429, no_credit, "You have no credit"), (401, json!({"error": "Bad key"}), "Bad key")]
    {
        let model = Mock::new(move |r| {
            if r.number == 0 { Reply::text(r.prompt()) } else { Reply::raw(status, &body) }
        });
        let project = Project::new(&[DATASET, QA]).numbers(4).against(&model);
        let run = project.run("--concurrency 1").exits(3).says("incomplete: ").says(why);
        assert_eq!(run.column("outcome"), ["passed", "not_run", "not_run", "not_run"]);
        assert_eq!(model.count(), 2);
        project.sealbench(&format!("verify {}", run.folder())).exits(0);
    }
}

#[test]
fn an_endless_rate_limit_shows_its_waits_and_ends_at_a_deadline() {
    let model = Mock::new(|_| Reply::error(429, "slow down").header("retry-after", "0.4"));
    let project = Project::new(&[DATASET, QA, "[models.subject]\nretry_for = '1s'"])
        .numbers(50)
        .against(&model);
    let run = project.run("--concurrency 1").exits(3);
    assert_has(&run.stderr, "waiting: 400ms to try `subject` again, after HTTP 429: slow down");
    assert_eq!(run.report()["counts"]["not_run"], 50);
    assert!((2..=3).contains(&model.count()));
}

#[test]
fn waiting_out_a_rate_limit_does_not_count_against_the_episode() {
    let model = Mock::new(|request| match request.number {
        0 => Reply::error(429, "slow down").header("retry-after-ms", "2500"),
        _ => Reply::text(request.prompt()),
    });
    let run = Project::new(&[DATASET, QA, "[limits.episode]\ntime = '2s'"])
        .numbers(1)
        .against(&model)
        .run("");
    assert_eq!(run.column("outcome"), ["passed"]);
    assert!(run.report()["elapsed_ms"].as_u64().unwrap() >= 2500);
    assert!(run.scores()[0]["ms"].as_u64().unwrap() < 2000);
}

#[test]
fn a_server_that_never_answers_meets_the_deadline() {
    let model = Mock::new(|_| Reply::never());
    let project =
        Project::new(&[DATASET, QA, NO_RETRIES, "timeout = '200ms'"]).numbers(1).against(&model);
    assert_eq!(project.run("").exits(3).says("no reply in 200").column("outcome"), ["errored"]);
}

#[test]
fn a_server_that_hangs_up_or_is_gone_gives_no_wrong_answer() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let flags = format!(
        "--model m --concurrency 1 --base-url http://{}/v1",
        listener.local_addr().unwrap()
    );
    let project = Project::new(&[DATASET, QA, NO_RETRIES]).numbers(3);
    let process = project.start_run(&flags);
    let (mut connection, _) = listener.accept().unwrap();
    drop(listener);
    connection.read_exact(&mut [0]).unwrap();
    drop(connection);
    let run = process.finish().exits(3).says("the connection broke");
    assert_eq!(run.column("outcome"), ["not_run"; 3]);
    project.run(&flags).exits(3).says("incomplete: ").says("cannot connect");
}

#[test]
fn an_endless_reply_is_not_read_to_its_end() {
    let model = Mock::new(|_| Reply::raw(200, " ".repeat(17 << 20)));
    Project::new(&[DATASET, QA])
        .numbers(1)
        .against(&model)
        .run("")
        .exits(3)
        .says("larger than 16 MB");
}

#[test]
fn an_interrupt_keeps_the_calls_in_flight_and_a_second_drops_them() {
    let model = Mock::new(|request| match request.prompt() {
        "0" => Reply::text("0").after(1500),
        _ => Reply::never(),
    });
    let project = Project::new(&[DATASET, QA]).numbers(4).against(&model);
    let process = project.start_run("--concurrency 2 --out run");
    wait_for("two calls", || (model.count() >= 2).then_some(()));
    process.signal(Signal::INT);
    wait_for("the notice", || process.stderr_so_far().contains("stopping").then_some(()));
    wait_for("the first reply", || {
        project.read("run/journal.jsonl").contains("judged").then_some(())
    });
    process.signal(Signal::TERM);
    let run = process.finish().exits(130);
    assert_eq!(run.column("outcome"), ["passed", "not_run", "not_run", "not_run"]);
    assert_eq!(run.report()["usage"]["unsettled_tries"], 1);
    project.sealbench("verify run").exits(0);
}

#[test]
fn with_a_fifth_of_requests_failing_every_item_finishes_and_none_is_wrong() {
    let tries = Mutex::new(HashMap::<String, u64>::new());
    let model = Mock::new(move |request| {
        let nth = *tries
            .lock()
            .unwrap()
            .entry(request.prompt().into())
            .and_modify(|nth| *nth += 1)
            .or_default();
        // Drawn from the item and the try, so that the order of requests changes nothing.
        let seed = request.prompt().parse::<u64>().unwrap() * 100 + nth;
        match ChaCha8Rng::seed_from_u64(seed).random_range(0..25) {
            0 => Reply::error(500, "broke"),
            1 => Reply::error(429, "slow down"),
            2 => Reply::raw(502, "<html>"),
            3 => Reply::raw(200, "{\"choices\": [{\"message\": {\"content\": \"1"),
            4 => Reply::completion(json!({"content": "half"}), "error", json!(null)),
            _ => Reply::text(request.prompt()),
        }
    });
    let report = Project::new(&[DATASET, QA])
        .numbers(2000)
        .against(&model)
        .run("--concurrency 64")
        .exits(0)
        .report();
    assert_eq!(report["counts"]["passed"], 2000);
    assert!((400..600).contains(&report["usage"]["failed_tries"].as_u64().unwrap()));
}

#[test]
fn two_time_outs_and_a_failed_probe_end_the_run_as_unresponsive() {
    let model = Mock::playing([Reply::never()]);
    let project =
        Project::new(&[DATASET, QA, "[models.subject]\ntimeout = '1s'"]).numbers(1).against(&model);
    assert_eq!(project.run("").exits(3).column("outcome"), ["errored"]);
    assert_eq!((model.count(), model.state.probes.load(SeqCst)), (3, 1));

    model.state.is_down.store(true, SeqCst);
    let report =
        project.numbers(9).run("--concurrency 1").exits(3).says("target unresponsive").report();
    assert_eq!(
        (&report["counts"]["not_run"], &report["stop"]["reason"], model.count()),
        (&json!(9), &json!("unresponsive"), 5)
    );
}

#[test]
fn an_outage_of_a_server_that_has_worked_is_waited_out() {
    let down = || Reply::error(503, "restarting");
    let model = Mock::playing([Reply::text("0"), down(), down(), down(), down(), Reply::text("1")]);
    model.state.is_down.store(true, SeqCst);
    let project =
        Project::new(&[DATASET, QA, "[models.subject]\nretries = 1"]).numbers(2).against(&model);
    assert_eq!(project.run("--concurrency 1").exits(0).column("outcome"), ["passed"; 2]);

    let never_up = Mock::playing([down()]);
    never_up.state.is_down.store(true, SeqCst);
    let run = project.numbers(50).against(&never_up).run("--concurrency 1").exits(3);
    assert_eq!((&run.report()["counts"]["not_run"], never_up.count()), (&json!(50), 2));
}

#[test]
fn a_model_that_fails_every_episode_stops_the_run_and_a_resume_gets_past_them() {
    let model = Mock::new(|request| match request.prompt().parse().unwrap() {
        0..20 => Reply::error(500, "broken"),
        _ => Reply::text(request.prompt()),
    });
    let project = Project::new(&[DATASET, QA, NO_RETRIES]).numbers(100).against(&model);
    let counts = &project
        .run("--out run --concurrency 1")
        .exits(3)
        .says("failed 16 episodes in a row")
        .report()["counts"];
    assert_eq!([&counts["errored"], &counts["not_run"]], [16, 84]);
    assert_eq!(project.sealbench("resume run").exits(0).report()["counts"]["passed"], 80);
}

#[test]
fn a_first_signal_keeps_calls_in_flight_even_when_the_run_is_already_stopping() {
    let model = Mock::playing([Reply::text("0").held_until(3), Reply::error(402, "no credit")]);
    let project = Project::new(&[DATASET, QA]).numbers(2).against(&model);
    let process = project.start_run("--out run");
    wait_for("the refusal", || {
        (model.count() == 2 && project.read("run/journal.jsonl").contains("no credit"))
            .then_some(())
    });
    process.signal(Signal::TERM);
    wait_for("the notice", || process.stderr_so_far().contains("stopping").then_some(()));
    // A third request lets the first reply go.
    project.run("--limit 1");
    assert_eq!(process.finish().report()["usage"]["calls"], 1);
}
