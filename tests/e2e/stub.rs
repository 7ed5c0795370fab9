use serde_json::json;

use crate::support::*;

#[test]
fn a_script_plays_failures_tool_calls_and_delays_alike_in_process_and_over_http() {
    let project = Project::new(&[PROBE, STUBBED, "[[judges]]\nuse = 'match'"]).stub([
        json!({"prompt": "go", "status": 503, "error": "warming up", "retry_after": "10ms"}),
        json!({"prompt": "go", "tool_calls": [{"name": "echo", "arguments": {"n": 1}}, {"name": "echo"}]}),
        json!({"prompt": "go", "reply": "done", "delay": "300ms", "usage": {"input": 7, "output": 2}}),
    ]);
    project.write(
        "suite.toml",
        project.read("suite.toml") + "\n[[cases]]\ndo = 'tools'\ninput = 'go'\ntarget = 'done'",
    );
    let (_server, url) = project.serve("stub.jsonl");
    assert!(url.starts_with("http://127.0.0.1:"));

    let [direct, served] =
        ["".into(), format!("--model any --base-url {url}")].map(|flags: String| {
            let run = project.run(&flags).exits(0).says("HTTP 503: warming up");
            assert_eq!(
                run.events("record")[1]["message"]["tool_calls"][0]["arguments"],
                r#"{"n":1}"#
            );
            assert!(run.scores()[0]["ms"].as_u64().unwrap() >= 300);
            run.report()
        });
    for pointer in ["/digest", "/usage/input_tokens", "/usage/output_tokens"] {
        assert_eq!(direct.pointer(pointer).unwrap(), served.pointer(pointer).unwrap());
    }
}

#[test]
fn a_request_without_an_answer_is_an_error() {
    let cases = "[[cases]]\ninput = 'unknown'\n[[cases]]\ndo = 'talk'\ncount = 2\ninput = 'x'";
    let project = Project::new(&[PROBE, STUBBED, &probe_judge("pass"), cases]);
    let run = project
        .stub([json!({"prompt": "known", "reply": "yes", "is_correct": true})])
        .run("")
        .exits(3);
    assert_eq!(
        run.says(r#"the stub has no answer for "unknown""#).column("outcome"),
        ["errored"; 2]
    );
}

#[test]
fn lines_without_a_prompt_script_every_conversation_from_its_start() {
    let cases = String::from_iter(
        (1..=3).map(|n| format!("[[cases]]\ndo = 'talk'\ncount = {n}\ntarget = 'reply {n}'\n")),
    );
    let project = Project::new(&[PROBE, STUBBED, "[[judges]]\nuse = 'match'", &cases]);
    let run = project.stub([json!({"reply": "reply 1"}), json!({"reply": "reply 2"})]).run("");
    assert_eq!(run.column("outcome"), ["passed", "passed", "errored"]);
}

#[test]
fn the_stub_keeps_to_the_output_cap() {
    let project = Project::new(&[DATASET, QA, STUBBED])
        .numbers(1)
        .stub([json!({"reply": "12345678 and more"})]);
    let report = project.run("--max-output-tokens 2").exits(0).says(r#"got "123456""#).report();
    assert_eq!([&report["cut_off"], &report["usage"]["output_tokens"]], [1, 2]);
}

#[test]
fn slips_in_a_stub_file_are_all_named() {
    let project = Project::new(&[DATASET, QA, STUBBED]).numbers(1).stub([
        json!({"promt": "a", "reply": "b"}),
        json!({"prompt": "a", "answer": "b"}),
        json!({"reply": "b", "delay": 5}),
        json!({"status": 200}),
    ]);
    for refused in [project.run(""), project.sealbench("stub stub.jsonl")] {
        let refused = refused.exits(2).says("did you mean `prompt`?").says("has no `reply`");
        refused.says("`delay`: invalid type").says("stub.jsonl:4").says("4 problems");
    }
}
