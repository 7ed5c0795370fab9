use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use serde_json::{Value, json};

use crate::support::*;

fn endless(doing: &str, limits: &str, model: &Mock) -> Ran {
    let case = format!("[[cases]]\ndo = '{doing}'\ninput = 'more'\ntarget = 'more'");
    Project::new(&[PROBE, "[[judges]]\nuse = 'match'", limits, &case]).against(model).run("")
}

/// A server that bills what it is sent and what it writes, up to the cap.
fn billing(
    bill: &Arc<AtomicU64>,
    answer: impl Fn(&Request, Reply) -> Reply + Send + Sync + 'static,
) -> Mock {
    let bill = bill.clone();
    Mock::new(move |request| {
        let input = 5 * request.body["messages"].as_array().unwrap().len() as u64;
        let output = request.body["max_tokens"].as_u64().unwrap().min(20);
        bill.fetch_add(input + output, SeqCst);
        let usage = json!({"prompt_tokens": input, "completion_tokens": output});
        let finish = if output < 20 { "length" } else { "stop" };
        answer(request, Reply::completion(json!({"content": request.prompt()}), finish, usage))
    })
}

#[test]
fn an_episode_at_its_turn_or_call_limit_is_judged_as_it_stands() {
    for (limits, calls, reason) in
        [("turns = 3", 3, "turns"), ("calls = 2", 2, "calls"), ("", 50, "turns")]
    {
        let model = Mock::echo();
        let run = endless("talk", &format!("[limits.episode]\n{limits}"), &model).exits(0);
        assert_eq!((model.count(), run.column("stopped_by")), (calls, vec![reason.into()]));
        assert_eq!(run.events("record").len(), 2 * calls, "the refused message is not on record");
    }
}

#[test]
fn a_tool_loop_is_one_turn_and_ends_at_the_default_call_limit() {
    let call =
        json!({"tool_calls": [{"id": "1", "function": {"name": "echo", "arguments": "{}"}}]});
    let model = Mock::new(move |_| Reply::completion(call.clone(), "tool_calls", Value::Null));
    let run = endless("tools", "[limits.episode]\nturns = 1", &model).exits(1);
    assert_eq!((model.count(), run.column("stopped_by")), (10, vec!["calls".into()]));
}

#[test]
fn a_plugin_that_ignores_a_limit_gets_no_further_call() {
    let model = Mock::echo();
    let run = endless(
        "ignore-limits",
        "[limits.episode]\nturns = 2\n[limits.plugin]\ncpu = '200ms'",
        &model,
    );
    assert_eq!((model.count(), run.events("reached").len()), (2, 1));
    assert_eq!(run.column("outcome"), ["errored"]);
}

#[test]
fn an_episode_s_token_limit_shrinks_the_last_reply_and_is_not_passed() {
    let bill = Arc::default();
    let model = billing(&bill, |_, reply| reply);
    let run = endless(
        "talk",
        "[limits.episode]\ntokens = 100\n[models.subject]\nmax_output_tokens = 30",
        &model,
    );
    assert_eq!(run.exits(0).column("stopped_by"), ["tokens"]);
    let caps =
        Vec::from_iter(model.requests().iter().map(|request| request.body["max_tokens"].clone()));
    assert_eq!(caps, [30, 30, 15]);
    assert_eq!(bill.load(SeqCst), 100);
}

#[test]
fn an_episode_whose_first_call_cannot_fit_is_errored() {
    let model = Mock::echo();
    let run = endless(
        "ask",
        "[limits.episode]\ntokens = 3\n[models.subject]\nmax_output_tokens = 30",
        &model,
    );
    assert_eq!(run.exits(3).says("no room for the first call").column("outcome"), ["errored"]);
    assert_eq!(model.count(), 0);
}

#[test]
fn a_reply_after_the_episode_s_time_is_up_is_paid_for_and_not_judged() {
    let model = Mock::new(|_| Reply::text("more").after(900));
    let run = endless("talk", "[limits.episode]\ntime = '500ms'", &model).exits(1);
    assert_eq!((run.column("stopped_by"), model.count()), (vec!["time".into()], 1));
    assert_eq!(run.report()["usage"]["output_tokens"], 5);
    assert_eq!(run.events("answered")[0]["answer"]["undelivered"]["message"]["text"], "more");
}

#[test]
fn a_dead_server_under_a_time_limit_is_an_error_not_a_wrong_answer() {
    let model = Mock::new(|_| Reply::never());
    let run =
        endless("ask", "[limits.episode]\ntime = '100ms'\n[models.subject]\nretries = 0", &model);
    assert_eq!(run.exits(3).column("outcome"), ["errored"]);
}

#[test]
fn a_plugin_reads_what_is_left_and_the_reading_is_journaled() {
    let model = Mock::echo();
    let run = endless(
        "left",
        "[limits.episode]\nturns = 4\ntokens = 100\n[models.subject]\nmax_output_tokens = 9",
        &model,
    );
    assert_eq!(run.outputs(), ["3 39 Some(85)"]);
    assert_eq!(run.events("read")[0]["tokens"], 85);
}

#[test]
fn a_token_limit_needs_an_output_cap() {
    let model = Mock::echo();
    endless("ask", "[limits.episode]\ntokens = 100", &model).exits(2).says("`max_output_tokens`");
    Project::new(&[DATASET, QA])
        .numbers(1)
        .against(&model)
        .run("--max-tokens 99")
        .exits(2)
        .says("`max_output_tokens`");
    assert_eq!(model.count(), 0);
}

#[test]
fn a_cap_below_one_call_sends_nothing() {
    let model = Mock::echo();
    let run = Project::new(&[DATASET, QA])
        .numbers(3)
        .against(&model)
        .run("--max-tokens 50 --max-output-tokens 60");
    assert_eq!(run.exits(3).says("token limit has 50 left").column("outcome"), ["not_run"; 3]);
    assert_eq!(model.count(), 0);
}

#[test]
fn the_run_s_token_limit_holds_with_many_calls_in_flight_and_shortens_no_reply() {
    let bill = Arc::default();
    let model = billing(&bill, |_, reply| reply.after(20));
    let project = Project::new(&[DATASET, QA]).numbers(400).against(&model);
    let report =
        project.run("--concurrency 64 --max-tokens 5000 --max-output-tokens 30").exits(3).report();
    assert!((4800..=5000).contains(&bill.load(SeqCst)), "{bill:?}");
    assert!(model.requests().iter().all(|request| request.body["max_tokens"] == 30));
    assert_eq!(
        (&report["status"], &report["stop"]["reason"]),
        (&json!("incomplete"), &json!("tokens"))
    );
    assert_eq!(
        [&report["counts"]["passed"], &report["counts"]["not_run"]],
        [model.count(), 400 - model.count()]
    );
}

#[test]
fn tries_that_may_have_been_billed_stay_charged() {
    let bill = Arc::default();
    let model = billing(&bill, |request, reply| match request.number % 3 {
        0 => Reply::error(500, "spent, then broke"),
        1 => Reply::completion(json!({"content": "no usage"}), "stop", Value::Null),
        _ => reply,
    });
    let project = Project::new(&[DATASET, QA]).numbers(200).against(&model);
    let run = project.run("--concurrency 32 --max-tokens 3000 --max-output-tokens 20").exits(3);
    let charged = run.report()["usage"]["charged_tokens"].as_u64().unwrap();
    assert!(bill.load(SeqCst) <= charged && charged <= 3000, "{bill:?} and {charged}");
}

#[test]
fn a_server_that_counts_more_than_was_reserved_makes_later_reservations_grow() {
    let model = Mock::new(|request| Reply::costing(request.prompt(), 990, 10));
    let project = Project::new(&[DATASET, QA]).numbers(9).against(&model);
    let run = project.run("--concurrency 1 --max-tokens 3500 --max-output-tokens 10").exits(3);
    assert_eq!(run.report()["usage"]["charged_tokens"], 3000);
}

#[test]
fn a_stub_s_scripted_usage_is_reserved_in_advance() {
    let stub = [json!({"reply": "7", "usage": {"input": 2000, "output": 1}, "delay": "50ms"})];
    let run = Project::new(&[DATASET, QA, STUBBED])
        .numbers(8)
        .stub(stub)
        .run("--max-tokens 5000")
        .exits(3);
    assert_eq!(run.report()["usage"]["charged_tokens"], 4002);
}

#[test]
fn started_episodes_and_their_judges_come_before_new_ones() {
    let model = Mock::new(|_| Reply::costing("yes", 60, 20).after(20));
    let judge = format!(
        "models = ['judge']\n[models.judge]\nmodel = 'j'\nmax_output_tokens = 20\nbase_url = '{}'",
        model.url()
    );
    let project =
        Project::new(&[DATASET, "[scenario]\nuse = 'qa'", &probe_judge("ask"), &judge]).numbers(64);
    let run = project
        .against(&model)
        .run("--concurrency 64 --max-tokens 3300 --max-output-tokens 20")
        .exits(3);
    // The cap pays for 20 whole episodes, or for 40 halves.
    assert!(run.report()["counts"]["passed"].as_u64().unwrap() >= 19, "{}", run.stdout);
}

#[test]
fn a_judge_has_an_allowance_of_its_own() {
    let judge =
        "models = ['judge']\n[models.judge]\nstub = 'stub.jsonl'\n[limits.episode]\ncalls = 1";
    let project =
        Project::new(&[DATASET, STUBBED, "[scenario]\nuse = 'qa'", &probe_judge("ask"), judge]);
    let run = project.numbers(1).stub([json!({"reply": "yes"})]).run("").exits(0);
    assert_eq!([&run.report()["counts"]["passed"], &run.report()["usage"]["calls"]], [1, 2]);
}

#[test]
fn the_run_s_time_limit_drops_calls_and_plugins_and_scores_none_of_them() {
    let model = Mock::new(|_| Reply::never());
    let cases = "[limits.plugin]\ncpu = '1h'\n[[cases]]\ndo = 'ask'\n[[cases]]\ndo = 'loop'\n[[cases]]\ndo = 'clock'";
    let project = Project::new(&[PROBE, &probe_judge("pass"), cases]).against(&model);
    let run = project.run("--max-time 500ms --concurrency 2").exits(3).says("time limit of 500ms");
    assert_eq!(run.column("outcome"), ["not_run"; 3]);
}

#[test]
fn a_remainder_too_small_for_the_server_is_the_limit_and_no_error() {
    let limits = "[limits.episode]\ntokens = 40\n[models.subject]\nmax_output_tokens = 30";
    let model = Mock::playing([
        Reply::text("more"),
        Reply::error(400, "max_tokens or model output limit was reached"),
    ]);
    assert_eq!(endless("talk", limits, &model).exits(0).column("stopped_by"), ["tokens"]);

    let model = Mock::echo();
    endless("talk", &format!("{limits}\nprovider = 'openrouter'"), &model)
        .exits(0)
        .says("limit on tokens");
    assert_eq!(model.count(), 1);
}
