//! How real servers say that something went wrong, and what each must lead to.

use std::io::{Read, Write};
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use crate::support::*;

#[derive(Debug, PartialEq)]
enum LeadsTo {
    Retry,
    Error,
    Stop,
}

/// Answers the first request with `fault` and any other rightly, and returns the fault's record.
#[track_caller]
fn assert_leads(settings: &str, fault: Reply, kind: &str, expected: LeadsTo) -> Ran {
    let good = json!({"choices": [{"message": {"content": "0"}, "finish_reason": "stop"}], "status": "completed",
        "output": [{"type": "message", "content": [{"text": "0"}]}], "content": [{"type": "text", "text": "0"}], "stop_reason": "end_turn"});
    let model = Mock::playing([fault, Reply::raw(200, good)]);
    let project = Project::new(&[DATASET, QA, "[models.subject]\nmax_output_tokens = 9", settings])
        .numbers(1);
    let run = project.against(&model).run("");
    let leads = match (run.column("outcome")[0].as_str(), model.count()) {
        ("passed", 2) => LeadsTo::Retry,
        ("errored", 1) => LeadsTo::Error,
        ("not_run", 1) => LeadsTo::Stop,
        other => panic!("{other:?}: {}", run.stdout),
    };
    assert_eq!(
        (&run.events("lost")[0]["fault"]["kind"], leads),
        (&json!(kind), expected),
        "{}",
        run.stdout
    );
    run
}

fn error(status: u16, error: Value) -> Reply {
    Reply::raw(status, json!({"error": error}))
}

fn piece(delta: Value) -> Value {
    json!({"choices": [{"delta": delta}]})
}

const STREAM: &str = "stream = true";
const MESSAGES_STREAM: &str = "stream = true\napi = 'messages'";

#[test]
fn an_error_inside_a_200_is_a_fault_that_stays_charged() {
    let upstream = json!({"code": 502, "message": "upstream failed"});
    let overloaded = r#"event: error
data: {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}"#;
    let failed = json!({"type": "response.failed", "response": {"status": "failed", "error": {"code": "server_error"}}});
    for (settings, fault) in [
        ("", error(200, upstream.clone())),
        (
            "",
            Reply::raw(200, json!({"choices": [{"error": upstream, "message": {"content": "0"}}]})),
        ),
        (STREAM, error(200, upstream.clone())),
        (STREAM, Reply::stream(&[piece(json!({"content": "0"})), json!({"error": upstream})])),
        (MESSAGES_STREAM, Reply::stream(&[json!(overloaded)])),
        ("stream = true\napi = 'responses'", Reply::stream(&[failed])),
        // As llama.cpp does when it cannot parse the tool call that it has already generated.
        ("", Reply::error(500, "Failed to parse tool call arguments as JSON")),
    ] {
        let usage = &assert_leads(settings, fault, "server", LeadsTo::Retry).report()["usage"];
        assert_eq!(
            (&usage["charged_tokens"], &usage["reserved_tokens"]),
            (&json!(180), &json!(180))
        );
    }
}

#[test]
fn a_stream_that_ends_early_is_no_answer() {
    let start = piece(json!({"content": "0"}));
    let block = json!({"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": "0"}});
    for (settings, events) in [
        (STREAM, vec![start.clone()]),
        (
            STREAM,
            vec![
                start.clone(),
                json!({"choices": [{"delta": {"content": ""}, "finish_reason": ""}]}),
            ],
        ),
        (STREAM, vec![start, json!("data: [DONE]")]),
        (MESSAGES_STREAM, vec![block]),
        (
            "stream = true\napi = 'responses'",
            vec![json!({"type": "response.output_text.delta", "delta": "0"})],
        ),
    ] {
        assert_leads(settings, Reply::stream(&events), "dropped", LeadsTo::Retry);
    }
}

#[test]
fn a_200_without_an_answer_is_never_a_wrong_one() {
    for choice in [
        json!({"message": {}}),
        json!({"message": {"content": "hal"}, "finish_reason": null}),
        json!({"message": {"content": null}, "finish_reason": null}),
        json!({"message": {"content": 7}, "finish_reason": "stop"}),
    ] {
        assert_leads(
            "",
            Reply::raw(200, json!({"choices": [choice]})),
            "malformed",
            LeadsTo::Retry,
        );
    }
    let no_work = json!({"prompt_tokens": 0, "completion_tokens": 0});
    assert_leads(
        "",
        Reply::completion(json!({"content": null}), "stop", no_work),
        "malformed",
        LeadsTo::Retry,
    );
    for reason in ["error", "abort", "aborted", "insufficient_system_resource"] {
        assert_leads(
            "",
            Reply::completion(json!({"content": "1"}), reason, Value::Null),
            "server",
            LeadsTo::Retry,
        );
    }
    let ended = |reason| Reply::raw(200, json!({"content": [], "stop_reason": reason}));
    assert_leads("api = 'messages'", ended("schema_enforcement_failed"), "server", LeadsTo::Retry);
    assert_leads("api = 'messages'", ended("pause_turn"), "rejected", LeadsTo::Error);
}

#[test]
fn an_account_without_money_stops_the_run() {
    let per_day = json!([{"error": {"code": 429, "details": [{"violations": [{"quotaId": "GenerateRequestsPerDayPerProject"}]}]}}]);
    for fault in [
        error(429, json!({"type": "insufficient_quota", "code": "project_spend_limit_exceeded"})),
        error(429, json!({"code": "credit_balance_exhausted"})),
        Reply::error(402, "Insufficient Balance"),
        Reply::error(403, "Key limit exceeded"),
        error(
            400,
            json!({"type": "invalid_request_error", "message": "Your credit balance is too low"}),
        ),
        error(429, json!({"details": {"error_code": "enforced_spend_limit_reached"}})),
        Reply::raw(429, per_day),
    ] {
        assert_leads("", fault, "no_credit", LeadsTo::Stop);
    }
    assert_leads(
        "",
        Reply::error(402, "in-flight budget").header("retry-after", "0"),
        "rate_limited",
        LeadsTo::Retry,
    );
    assert_leads("", Reply::error(400, "API key not valid"), "denied", LeadsTo::Stop);
    assert_leads("", error(200, json!({"type": "authentication_error"})), "denied", LeadsTo::Stop);
    assert_leads(
        "",
        Reply::error(400, "Bad input: what is insufficient_quota PerDay?"),
        "rejected",
        LeadsTo::Error,
    );
    assert_leads("", Reply::error(404, "model_not_found"), "unknown_model", LeadsTo::Stop);
}

#[test]
fn every_way_of_saying_how_long_to_wait_is_heeded() {
    let limited = || Reply::error(429, "slow down");
    let details = json!([{"violations": [{"quotaId": "GenerateRequestsPerMinutePerProject"}]}, {"retryDelay": "1s"}]);
    let gemini = json!([{"error": {"code": 429, "message": "You exceeded your current quota", "details": details}}]);
    let waits = |fault| {
        let run = assert_leads("", fault, "rate_limited", LeadsTo::Retry);
        assert!(run.report()["elapsed_ms"].as_u64().unwrap() >= 700, "{}", run.stderr);
        assert_eq!(run.report()["usage"]["charged_tokens"], 90, "only the answered try is charged");
    };
    waits(limited().header("retry-after-ms", "700").header("retry-after", "0"));
    waits(limited().header("retry-after", "1"));
    waits(limited().header("retry-after", "0.7"));
    waits(Reply::raw(429, gemini));

    let in_an_hour = httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(3600));
    assert_leads("", limited().header("retry-after", &in_an_hour), "rate_limited", LeadsTo::Stop)
        .says("`retry_for`");
}

#[test]
fn the_status_or_the_server_s_own_word_decides_a_retry() {
    for status in [408, 409, 500, 503, 529] {
        assert_leads("", Reply::error(status, "later"), "server", LeadsTo::Retry);
    }
    assert_leads(
        "",
        Reply::error(500, "no").header("x-should-retry", "false"),
        "server",
        LeadsTo::Error,
    );
    assert_leads(
        "",
        Reply::error(400, "yes").header("x-should-retry", "true"),
        "rejected",
        LeadsTo::Retry,
    );
    assert_leads(
        "",
        Reply::error(429, "Request too large for tokens per min"),
        "rejected",
        LeadsTo::Error,
    );
}

#[test]
fn a_conversation_that_does_not_fit_is_an_error_at_once() {
    for fault in [
        json!({"code": 400, "type": "exceed_context_size_error", "n_prompt_tokens": 5000, "n_ctx": 4096}),
        json!({"code": "context_length_exceeded"}),
        json!({"message": "This model's maximum context length is 4096 tokens"}),
        json!({"message": "prompt is too long: 5000 tokens"}),
        json!({"message": "The input token count (5000) exceeds the maximum"}),
    ] {
        assert_leads("", error(400, fault), "overflow", LeadsTo::Error);
    }
}

#[test]
fn ollama_dropping_old_messages_in_silence_is_noticed() {
    let model = Mock::playing([Reply::costing("a", 4000, 1), Reply::costing("b", 2100, 1)]);
    let project = Project::new(&[PROBE, &probe_judge("pass"), "[[cases]]\ndo = 'talk'\ncount = 2"])
        .against(&model);
    project.run("--provider ollama").exits(3).says("read only 2100 tokens");
}

#[test]
fn a_content_filter_is_an_error_for_a_request_and_is_counted_for_a_reply() {
    assert_leads("", error(400, json!({"code": "content_filter"})), "filtered", LeadsTo::Error);
    let events = [
        json!({"choices": [], "prompt_filter_results": []}),
        json!({"id": ""}),
        json!({"choices": [{"finish_reason": "content_filter"}]}),
    ];
    let model = Mock::playing([Reply::stream(&events)]);
    let run =
        Project::new(&[DATASET, QA, "[models.subject]", STREAM]).numbers(1).against(&model).run("");
    assert_eq!(run.exits(0).says("by a content filter").report()["filtered"], 1);
}

#[test]
fn keep_alives_are_skipped_and_do_not_put_off_the_deadline() {
    let blank_lines = Reply::raw(
        200,
        format!("\n\n\n{}", json!({"error": "", "choices": [{"message": {"content": "0"}}]})),
    );
    let model = Mock::playing([blank_lines]);
    Project::new(&[DATASET, QA]).numbers(1).against(&model).run("").says("1 of 1 passed");

    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let project =
        Project::new(&[DATASET, QA, "[models.subject]\nretries = 0\ntimeout = '1s'", STREAM])
            .numbers(1);
    let process = project
        .start_run(&format!("--model m --base-url http://{}", listener.local_addr().unwrap()));
    let mut connection = begin_stream(&listener, "");
    wait_for("the client to hang up", || connection.write_all(b": PROCESSING\n\n").err());
    // Hanging up does not stop every provider's bill.
    let run = process.finish().exits(3).says("no reply in 1.0s");
    assert!(run.report()["usage"]["charged_tokens"].is_null());
}

#[test]
fn a_whole_streamed_reply_is_kept_when_the_connection_then_breaks() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let project = Project::new(&[DATASET, QA, "[models.subject]\nretries = 0", STREAM]).numbers(1);
    let process = project
        .start_run(&format!("--model m --base-url http://{}", listener.local_addr().unwrap()));
    let connection = begin_stream(&listener, "content-length: 9999\r\n");
    let event = json!({"choices": [{"delta": {"content": "0"}, "finish_reason": "stop"}]});
    write!(&connection, "data: {event}\n\n").unwrap();
    connection.shutdown(std::net::Shutdown::Write).unwrap();
    process.finish().exits(0).says("1 of 1 passed");
}

fn begin_stream(listener: &std::net::TcpListener, headers: &str) -> std::net::TcpStream {
    let (mut connection, _) = listener.accept().unwrap();
    connection.read_exact(&mut [0]).unwrap();
    write!(connection, "HTTP/1.1 200 OK\r\n{headers}content-type: text/event-stream\r\n\r\n")
        .unwrap();
    connection
}
