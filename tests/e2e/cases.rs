//! Cases in a folder, and recorded episodes that become cases.

use serde_json::json;

use crate::support::*;

const FOLDER: &str = "case_folder = 'cases'";

#[test]
fn each_file_of_the_folder_is_a_case_after_the_suite_s_own() {
    let model = Mock::echo();
    let project = Project::new(&[FOLDER, QA, "[[cases]]\nid = 'inline'\ninput = '1'\ntarget = 1"])
        .file(
            "cases/more/b.toml",
            "\u{feff}input = '2'\r\ntarget = 2\r\n[[judges]]\r\nuse = 'text'\r\nmax_chars = 0",
        )
        .file("cases/a.toml", "id = 'named'\ninput = '3'\ntarget = 3\ntags = ['quick']")
        .file("cases/._a.toml", "\0")
        .file("cases/notes.md", "[[")
        .against(&model);
    let run = project.run("").exits(1);
    assert_eq!(run.column("id"), ["inline", "named", "b"]);
    assert_eq!(run.column("outcome"), ["passed", "passed", "failed"]);
    assert_eq!(project.run("--only quick").exits(0).column("id"), ["named"]);
}

#[test]
fn a_problem_in_a_case_s_file_is_reported_there() {
    let model = Mock::echo();
    let project = Project::new(&[FOLDER, QA]).against(&model);
    project.run("").exits(2).says("cannot read the cases in cases").says("suite.toml:1");
    project.write("cases/a.toml", "input = '1'\ntarget = 1\n\n[[judges]]\nuse = 'mtach'");
    project.write("cases/b.toml", "input = '1'");
    project.write("cases/c.toml", "input = 1\ntarget = \"");
    project
        .run("")
        .exits(2)
        .says("cases/a.toml:5")
        .says("cases/b.toml")
        .says("cases/c.toml:2")
        .says("no target");
    assert_eq!(model.count(), 0);
}

#[test]
fn a_run_is_not_resumed_with_a_changed_case() {
    let model = Mock::echo();
    let project =
        Project::new(&[FOLDER, QA]).file("cases/a.toml", "input = '1'\ntarget = 1").against(&model);
    project.run("--label it --max-output-tokens 9 --max-tokens 1").exits(3);
    project.write("cases/a.toml", "input = '1'\ntarget = 2");
    project.sealbench("resume it --max-tokens 999").exits(2).says("the suite has changed");
}

#[test]
fn a_recorded_episode_becomes_a_case_whose_stub_reproduces_it() {
    let scenario = "export async function play({ agent, item }) {\n\
        const messages = [{ role: 'system', content: 'Be {{ brief }}.' }];\n\
        const tools = [{ name: 'find', parameters: { type: 'object' }, run: ({ id }) => `{{ order }} ${id}` }];\n\
        for (const content of [item.input, 'Sure?', item.input]) { messages.push({ role: 'user', content }); await agent('subject', messages, { tools }); } }";
    let judge = "[[judges]]\nuse = 'js'\nexpression = 'output === target && item.note === lastReply.fields.n'";
    let stub = [
        json!({"tool_calls": [{"name": "find", "arguments": {"id": 7}}, {"name": "find", "arguments": {"id": 8}}, {"name": "lose"}]}),
        json!({"reply": "One.\n\"# two\"", "reasoning": "hm"}),
        json!({"reply": "Yes."}),
        json!({"reply": "Wrong.", "fields": {"n": 1}}),
    ];
    let live = Project::new(&[
        DATASET,
        "hidden = ['note']",
        "[scenario]\nuse = 's.js'",
        judge,
        STUBBED,
    ])
    .rows([
        json!({"id": "a/b", "input": "Where is it?", "target": "Right.", "note": 1, "none": null}),
    ])
    .file("s.js", scenario)
    .stub(stub);
    let recorded = live.run("--label it").exits(0);
    assert_eq!(recorded.column("outcome"), ["failed"]);
    live.sealbench("show it --item a/b --as-case")
        .exits(0)
        .says("--only=a/b --stub cases/a-b.jsonl");
    live.sealbench("show it --item a/b --as-case").exits(2).says("already exists");
    live.sealbench("show it --item c --as-case").exits(2).says("no item `c`");

    live.write("tests.toml", FOLDER);
    let again =
        live.sealbench("run tests.toml --only=a/b --stub cases/a-b.jsonl --label again").exits(1);
    assert_eq!(json!(again.events("record")), json!(recorded.events("record")));
    assert_eq!(again.column("reason"), recorded.column("reason"));
    live.write("fixed.jsonl", live.read("cases/a-b.jsonl").replace("Wrong.", "Right."));
    live.sealbench("run tests.toml --stub fixed.jsonl").exits(0);

    live.sealbench("show again --item a/b --as-case copy").exits(0);
    live.write("copy.toml", "case_folder = 'copy'");
    let copy = live.sealbench("run copy.toml --stub copy/a-b-recorded.jsonl").exits(1);
    assert_eq!(
        json!(copy.events("record")),
        json!(again.events("record")),
        "a dialogue is its own case"
    );
}

#[test]
fn neither_an_item_nor_a_plan_can_put_a_program_in_a_case() {
    let program = json!([{"command": ["touch", "ran"]}]);
    let rows = [
        json!({"id": "a", "input": "1", "target": 1, "judges": program}),
        json!({"id": "b", "input": "1", "target": 1}),
    ];
    let project = Project::new(&[DATASET, QA, STUBBED]).rows(rows).stub([json!({"reply": "1"})]);
    let run = project.run("--label it").exits(0);
    project
        .sealbench("show it --item a --as-case")
        .exits(2)
        .says("its field `judges` would be taken for a key");

    let mut plan: serde_json::Value = serde_json::from_str(&run.file("plan.json")).unwrap();
    plan["plugins"][1]["settings"] = json!({"use": null, "command": ["touch", "ran"]});
    project.write(&format!("{}/plan.json", run.folder()), plan.to_string());
    project.sealbench("show it --item b --as-case").exits(0);
    project.write("tests.toml", FOLDER);
    project.sealbench("run tests.toml --stub cases/b.jsonl").exits(2).says("unknown key `command`");
    assert!(!project.path("ran").exists());
}
