use serde_json::{Value, json};

use crate::support::*;

const AGENT: &str = r#"
[scenario]
use = "agent"
tools = [{ name = "find", result = "found" }, { name = "refund", result = "refunded" }]

[[judges]]
use = "trajectory"
"#;

/// The subject finds Ada's order, and then refunds it.
fn project(judge: &str, rows: impl IntoIterator<Item = Value>) -> Project {
    let call = |name| json!({"tool_calls": [{"name": name, "arguments": {"id": 7, "of": {"name": "Ada"}}}]});
    Project::new(&[DATASET, "hidden = ['plan']", AGENT, judge, STUBBED]).rows(rows).stub([
        call("find"),
        call("refund"),
        json!({"reply": "Done."}),
    ])
}

#[test]
fn arguments_can_be_templates_over_hidden_fields() {
    let judge = "calls = ['find', { tool = 'refund', arguments = { of = { name = '{{ plan }}' } } }]\n\
                 order = 'exact'\ncall_counts = [{ tool = 'refund', max_count = 1 }]\nnever_calls = ['erase']";
    let rows = ["Ada", "Bob"].map(|name| json!({"input": "Refund it.", "plan": name}));
    let run = project(judge, rows).run("").exits(0);

    assert_eq!(run.column("outcome"), ["passed", "failed"]);
    assert_has(&run.column("reason")[1], r#"expected refund({"of":{"name":"Bob"}}) as call 2"#);
    assert_eq!(
        run.scores()[1]["checks"],
        json!({
            "trajectory": false,
            "trajectory/calls": false,
            "trajectory/count of refund": true,
            "trajectory/never calls erase": true,
        })
    );
    assert_eq!(run.events("judged")[0]["verdict"]["cites"], json!([2, 4]));
}

#[test]
fn each_item_can_bring_its_own_expectations() {
    let plans = [
        json!(["find", "refund"]),
        json!(["refund", "find"]),
        json!({"never_calls": [{"tool": "refund", "arguments": {"id": 7}}]}),
    ];
    let rows = plans.map(|plan| json!({"input": "Refund it.", "plan": plan}));
    let run = project("from = 'plan'\norder = 'in_order'", rows).run("").exits(0);

    assert_eq!(run.column("outcome"), ["passed", "failed", "failed"]);
}

#[test]
fn the_state_that_a_scenario_recorded_is_checked() {
    let suite = "[scenario]\nuse = 'till.js'\n[[judges]]\nuse = 'trajectory'\n\
                 state = [{ path = 'till.sum', equals = 1 }]";
    let script =
        "export function play(e) { e.setState({ till: { sum: e.item.sum } }); return 'ok'; }";
    let project = Project::new(&[DATASET, suite, STUBBED])
        .file("till.js", script)
        .rows([1, 2].map(|sum| json!({"sum": sum})))
        .stub([json!({"reply": "x"})]);
    let run = project.run("").exits(0);

    assert_eq!(run.column("outcome"), ["passed", "failed"]);
    assert_has(&run.column("reason")[1], "expected state at till.sum to equal 1, got 2");
}

#[test]
fn a_slip_in_the_expectations_is_refused_before_the_run() {
    let row = || [json!({"input": "Refund it.", "plan": {"never": ["refund"]}})];

    project("calls = [{ tool = 'find', args = {} }]", row())
        .run("")
        .exits(2)
        .says("unknown key `args`");
    project("from = 'plan'", row()).run("").exits(2).says("unknown key `never`");
    project("", row()).run("").exits(2).says("nothing to check");
}

#[test]
fn a_forbidden_call_is_caught_where_a_template_gives_its_number_as_text() {
    let judge = "[[judges]]\nuse = 'trajectory'\nnever_calls = [{ tool = 'drop', arguments = { id = '{{ n }}' } }]";
    let scenario = "[scenario]\nuse = 'agent'\ntools = [{ name = 'drop', result = 'ok' }]";
    let rows = [7, 8].map(|n| json!({"input": "go", "n": n}));
    let stub = [
        json!({"tool_calls": [{"name": "drop", "arguments": {"id": 7}}]}),
        json!({"reply": "done"}),
    ];
    let run = Project::new(&[DATASET, scenario, judge, STUBBED]).rows(rows).stub(stub).run("");
    assert_eq!(run.column("outcome"), ["failed", "passed"]);
}
