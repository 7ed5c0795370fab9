use sealbench_plugin::model::{Reply, SUBJECT, Tool};
use sealbench_plugin::testing::Host;
use sealbench_plugin::{Error, Value, json};

use super::*;

fn task() -> Item {
    Item::new("a").with_field("input", "Go.")
}

fn results(host: &Host) -> Vec<String> {
    host.records().into_iter().filter(|it| it.speaker == "tool").map(|it| it.text).collect()
}

#[test]
fn every_call_of_a_reply_gets_the_answer_that_fits_its_arguments() {
    let tools = json!([
        {"name": "find", "parameters": {"required": ["id"]}, "results": [
            {"when": {"id": 1}, "result": {"status": "sent"}},
            {"when": {"id": 2}, "error": "locked"},
            {"when": {"id": 1}, "result": "shadowed"},
        ]},
        {"name": "time", "results": [{"when": {"zone": "CET"}, "result": 13}], "result": "noon"},
    ]);
    let calls = Reply::calling("find", json!({"id": 1.0, "more": true}))
        .and_calling("find", json!({"id": 2}))
        .and_calling("find", json!({"id": "1"}))
        .and_calling("find", json!({}))
        .and_calling("time", json!({}))
        .and_calling("served", json!({}));
    let host = Host::new().server_tool(Tool::new("served", "", &json!({})), Err("down"));
    let host = host.reply(SUBJECT, calls).reply(SUBJECT, "Done.");

    assert_eq!(host.play::<Agent>(json!({"tools": tools}), &task()).unwrap(), "Done.");
    assert_eq!(
        results(&host),
        [
            r#"{"status":"sent"}"#,
            "Error: locked",
            "Error: there is no result for these arguments",
            "Error: the argument `id` is missing",
            "noon",
            "Error: down",
        ]
    );
}

#[test]
fn a_canned_tool_cannot_hide_a_servers() {
    let host = Host::new().server_tool(Tool::new("find", "", &json!({})), Ok("x"));
    let played = host.play::<Agent>(json!({"tools": [{"name": "find", "result": 1}]}), &task());

    assert_eq!(played, Err(Error::Broken("two tools are named `find`".into())));
    assert!(host.requests().is_empty());
}

#[test]
fn a_tool_without_one_clear_answer_is_refused() {
    let refused = |tools: Value| Host::new().check_scenario::<Agent>(json!({"tools": tools}), &[]);
    for (tools, fault) in [
        (json!([{"name": "a"}]), "has no answer"),
        (json!([{"name": "a", "result": 1, "error": "x"}]), "both"),
        (json!([{"name": "a", "result": 1}, {"name": "a", "result": 2}]), "shares its name"),
        (json!([{"name": "a", "results": [{"when": {}}]}]), "exactly one answer"),
        (json!([{"name": "a", "results": [{"when": 1, "result": 1}]}]), "not a table"),
    ] {
        assert!(refused(tools)[0].to_string().contains(fault), "{fault}");
    }
}
