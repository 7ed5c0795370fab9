use serde_json::json;

use crate::support::*;

/// Milliseconds from the first request to the last.
fn span(model: &Mock) -> u128 {
    let requests = model.requests();
    (requests.last().unwrap().at - requests[0].at).as_millis()
}

#[test]
fn a_rate_in_the_suite_spreads_requests_and_is_no_episode_s_time() {
    for rate in ["requests_per_minute = 120", "tokens_per_minute = 1800"] {
        let model = Mock::echo();
        let settings =
            ["[limits.episode]\ntime = '1500ms'\n[models.subject]\nmax_output_tokens = 10", rate]
                .join("\n");
        let run = Project::new(&[DATASET, QA, &settings]).numbers(6).against(&model).run("");
        assert_eq!(run.exits(0).column("outcome"), ["passed"; 6]);
        // Five gaps of 500 ms, less what the first request was late by.
        assert!(span(&model) > 2000, "{rate}: {}", span(&model));
    }
}

#[test]
fn concurrency_falls_to_what_the_server_takes() {
    let model = Mock::new(|request| match request.in_flight > 4 {
        true => Reply::error(429, "too many at once"),
        false => Reply::text(request.prompt()).after(20),
    });
    let report = Project::new(&[DATASET, QA])
        .numbers(300)
        .against(&model)
        .run("--concurrency 64")
        .exits(0)
        .report();
    assert_eq!(report["counts"]["passed"], 300);
    let late = &model.requests()[model.count() - 150..];
    let refused = late.iter().filter(|request| request.in_flight > 4).count();
    assert!(refused < 40, "{refused} of the last 150 requests");
}

#[test]
fn a_request_above_the_byte_ceiling_is_refused_and_not_tried() {
    let model = Mock::echo();
    let rows = ["x".repeat(300), "x".into()].map(|input| json!({"input": input, "target": "x"}));
    let project =
        Project::new(&[DATASET, QA, "[models.subject]\nmax_request_bytes = 200"]).rows(rows);
    let run = project.against(&model).run("").says("larger than `max_request_bytes`");
    assert_eq!(
        (run.column("outcome"), model.count()),
        (vec!["errored".into(), "passed".into()], 1)
    );
    assert_eq!([&run.report()["refused_calls"], &run.report()["usage"]["failed_tries"]], [1, 0]);
}
