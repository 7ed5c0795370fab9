use serde_json::{Value, json};

use crate::support::*;

const AGENT: &str = r#"
[scenario]
use = "agent"
prompt = "Find order {{ order }}."
system = "Be brief."

[[scenario.tools]]
name = "find"
parameters = { type = "object", properties = { id = { type = "integer" } }, required = ["id"] }
results = [{ when = { id = 7 }, result = { owner = "{{ owner }}" } }]
error = "no such order"

[[judges]]
use = "match"

[[cases]]
id = "order"
order = 7
owner = "Ada {{ order }}"
target = "Ada's."
"#;

fn find(id: Value) -> Value {
    json!({"name": "find", "arguments": {"id": id}})
}

#[test]
fn every_call_of_a_reply_is_answered_and_bad_ones_go_back_as_errors() {
    let calls =
        [find(json!(7)), find(json!(8)), find(json!("x")), json!({"name": "pay", "arguments": {}})];
    let project = Project::new(&[AGENT, STUBBED]).stub([
        json!({"prompt": "Find order 7.", "tool_calls": calls}),
        json!({"prompt": "Find order 7.", "reply": "Ada's."}),
    ]);
    let run = project.run("").exits(0);

    let records = run.events("record");
    let results = records.iter().filter(|record| record["message"]["speaker"] == "tool");
    let results = Vec::from_iter(results.map(|record| record["message"]["text"].as_str().unwrap()));
    assert_eq!(results[..2], [r#"{"owner":"Ada {{ order }}"}"#, "Error: no such order"]);
    assert!(results[2].starts_with("Error: ") && results[2].contains("integer"), "{results:?}");
    assert!(results[3].starts_with("Error: ") && results[3].contains("pay"), "{results:?}");
}

#[test]
fn the_limit_on_calls_ends_a_loop_that_would_not_end() {
    let project = Project::new(&[AGENT, STUBBED, "[limits.episode]\ncalls = 5"])
        .stub([json!({"tool_calls": [find(json!(7))], "repeat": true})]);
    let run = project.run("").exits(1);

    assert_eq!(run.column("stopped_by"), ["calls"]);
    assert_eq!(run.report()["usage"]["calls"], 5);
}

#[test]
fn a_slip_in_a_tool_is_refused_before_the_run() {
    let with = |tool: &str| {
        let suite = AGENT.replace("[[judges]]", &format!("[[scenario.tools]]\n{tool}\n[[judges]]"));
        Project::new(&[&suite, STUBBED]).stub([json!({"reply": "x"})]).run("").exits(2)
    };

    with("name = 'pay'\nresult = 1\nreslts = []").says("unknown key `reslts`");
    with("name = 'pay'").says("(`pay`) has no answer");
}
