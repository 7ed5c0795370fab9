use sealbench_plugin::model::{Message, Reply, SUBJECT, Tool};
use sealbench_plugin::testing::Host;
use sealbench_plugin::tools::Toolbox;
use sealbench_plugin::{Error, Limit, Value, json};

fn counter() -> Toolbox<'static, i64> {
    Toolbox::new(0).function("add", "", &json!({"required": ["n"]}), |sum, arguments: &Value| {
        *sum += arguments["n"].as_i64().ok_or("`n` is no number")?;
        Ok(json!({ "sum": sum }))
    })
}

#[test]
fn the_loop_answers_every_call_in_order_and_sends_errors_back() {
    let calls = Reply::calling("add", json!({"n": 2}))
        .and_calling("add", json!({"n": "x"}))
        .and_calling("sub", json!({}))
        .and_calling("time", json!({}))
        .and_calling("add", json!({"n": 3}));
    let host = Host::new().server_tool(Tool::new("time", "", &json!({})), Ok("noon"));
    let host = host.reply(SUBJECT, calls).reply(SUBJECT, "Five.");
    let (mut toolbox, mut messages) = (counter().with_servers(), vec![Message::user("Add.")]);

    assert_eq!(toolbox.run(SUBJECT, &mut messages).unwrap().text, "Five.");
    assert_eq!(
        Vec::from_iter(messages[2..].iter().map(|message| &message.text)),
        [
            r#"{"sum":2}"#,
            "Error: `n` is no number",
            "Error: there is no tool `sub`",
            "noon",
            r#"{"sum":5}"#,
            "Five."
        ]
    );
    assert_eq!((*toolbox.state(), host.requests()[1].tools.len()), (5, 2));
}

#[test]
fn a_limit_leaves_the_messages_and_the_state_as_far_as_they_got() {
    let host = Host::new().reply(SUBJECT, Reply::calling("add", json!({"n": 2})));
    let _host = host.limit(SUBJECT, Limit::Calls);
    let (mut toolbox, mut messages) = (counter(), vec![Message::user("Add.")]);

    assert_eq!(toolbox.run(SUBJECT, &mut messages), Err(Error::Limit(Limit::Calls)));
    assert_eq!((messages.len(), *toolbox.state()), (3, 2));
}
