use axum::Json;
use axum::http::StatusCode;
use axum::response::IntoResponse;
use serde_json::{Value, json};

use crate::support::*;

const KEY: &str = "planted-0123456789abcdef";

fn calls(tools: &[&str]) -> Value {
    tools.iter().map(|name| json!({"name": name, "arguments": {}})).collect()
}

fn over_stdio(keys: &str, tools: &[&str]) -> Project {
    Project::calling(&format!("command = ['/bin/sh', 'mcp.sh']\n{keys}"), calls(tools))
        .file("mcp.sh", include_str!("../support/mcp.sh"))
}

/// Its one tool says which session and key it was called with.
fn http_server() -> App {
    App::new(|heard| {
        let (key, session) = (heard.header("authorization"), heard.header("mcp-session-id"));
        let result = match heard.body["method"].as_str() {
            _ if key != KEY => return (StatusCode::UNAUTHORIZED, "who?").into_response(),
            Some("initialize") => json!({
                "protocolVersion": "2025-06-18",
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "box", "version": "1"},
            }),
            Some("tools/list") => {
                json!({"tools": [{"name": "who", "inputSchema": {"type": "object"}}]})
            }
            Some("tools/call") => {
                json!({"content": [{"type": "text", "text": format!("{key} in {session}")}]})
            }
            Some(_) => return StatusCode::ACCEPTED.into_response(),
            None => return StatusCode::METHOD_NOT_ALLOWED.into_response(),
        };
        let session = if session.is_empty() { heard.number.to_string() } else { session.into() };
        let reply = json!({"jsonrpc": "2.0", "id": heard.body["id"], "result": result});
        ([("mcp-session-id", session)], Json(reply)).into_response()
    })
}

#[test]
fn each_episode_gets_a_fresh_server_unless_it_is_shared() {
    for (keys, counts) in [("", ["1", "1", "1"]), ("shared = true", ["1", "2", "3"])] {
        let project = over_stdio(keys, &["count"]).inputs(&["begin"; 3]);
        let run = project.run("--concurrency 1").exits(0);
        assert_eq!(run.said_by("tool"), counts);
        project.assert_no_process_is_left();

        let started = project.pids();
        project.sealbench("check").exits(0).says("unconfined");
        assert_eq!(project.pids(), started);
    }
}

#[test]
fn a_tool_s_errors_go_back_to_the_model() {
    let tools = ["refuse", "invalid", "picture", "crash"];
    let run = over_stdio("tools = ['refuse', 'invalid', 'picture']", &tools).run("").exits(0);
    let expected = ["the drawer is locked", "which drawer?", "[image: image/png]", "crash"];
    assert_eq!(run.said_by("tool").len(), expected.len());
    run.said_by("tool").iter().zip(expected).for_each(|(said, part)| assert_has(said, part));
    assert_eq!(run.column("outcome"), ["passed"]);
}

#[test]
fn a_server_gets_only_the_variables_that_the_suite_gives_it() {
    let project = over_stdio("env = { GIVEN = 'yes' }\npass_env = ['PASSED']", &["env"]);
    let project = project.env("PASSED", KEY).env("KEPT", "mine");
    let run = project.run("").exits(0);
    assert_eq!(run.said_by("tool"), ["given=yes passed=[redacted] kept="]);
    project.assert_never_shows(&run, "0123456789abc");
}

#[test]
fn a_server_that_crashes_or_hangs_errors_the_episode_and_leaves_no_process() {
    for (tool, why) in [("crash", "out of cheese"), ("hang", "no answer within 2s")] {
        let project = over_stdio("timeout = '2s'", &[tool]);
        let run = project.run("").exits(3);
        assert_has(&run.breakages()[0], why);
        project.assert_no_process_is_left();
    }
}

#[test]
fn a_server_that_cannot_start_or_lacks_a_listed_tool_says_why() {
    let broken = over_stdio("", &["count"]).file("mcp.sh", "echo 'no such package' >&2; exit 1");
    assert_ne!(broken.run("").says("no such package").code, Some(0));
    let misspelt = over_stdio("tools = ['cuont']", &["count"]);
    assert_ne!(misspelt.run("").says("did you mean `count`?").code, Some(0));
}

#[test]
fn over_http_each_episode_has_a_session_and_the_key_is_never_shown() {
    let server = http_server();
    let keys = format!("url = '{}/mcp'\nheader_env = {{ Authorization = 'KEY' }}", server.url);
    let project = Project::calling(&keys, calls(&["who"])).env("KEY", KEY).inputs(&["begin"; 2]);
    let run = project.run("").exits(0);

    let said = run.said_by("tool");
    assert_has(&said[0], "[redacted] in ");
    assert_ne!(said[0], said[1]);
    project.assert_never_shows(&run, "0123456789abc");

    let refused = Project::calling(&keys, calls(&["who"])).env("KEY", "another");
    assert_ne!(refused.run("").says("HTTP 401").code, Some(0));
}
