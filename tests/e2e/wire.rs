use serde_json::{Value, json};

use crate::support::*;

#[test]
fn qa_sends_its_system_message_examples_and_prompt_and_nothing_unasked() {
    let model = Mock::echo();
    let scenario = "[scenario]\nuse = 'qa'\nsystem = 'You are {{ id }}.'\nprompt = 'Say {{ input }}'\n\
                    examples = [{ prompt = 'Say {{ x }}', reply = 'x' }]\n[[judges]]\nuse = 'match'";
    Project::new(&[DATASET, scenario]).numbers(1).against(&model).run("").exits(0);
    let request = &model.requests()[0];
    assert_eq!(request.uri, "/v1/chat/completions");
    assert_eq!(
        request.body,
        json!({"model": "mock", "messages": [
            {"role": "system", "content": "You are q0."},
            {"role": "user", "content": "Say {{ x }}"},
            {"role": "assistant", "content": "x"},
            {"role": "user", "content": "Say 0"},
        ]})
    );
}

#[test]
fn the_suite_s_settings_are_sent_and_flags_override_them() {
    let model = Mock::echo();
    let subject = format!(
        "[models.subject]\nmodel = 'openai/x'\nbase_url = '{}/chat/completions/'\n\
         max_output_tokens = 9\ntemperature = 0\nseed = 4\nstop = ['.']",
        model.url()
    );
    let project = Project::new(&[DATASET, QA, &subject]).numbers(1);
    project.run("").exits(0);
    project.run("--model other --max-output-tokens 3").exits(0);
    let [first, second] = &model.requests()[..] else { panic!("two runs make two requests") };
    let messages = json!([{"role": "user", "content": "0"}]);
    assert_eq!(first.uri, "/v1/chat/completions");
    assert_eq!(
        first.body,
        json!({"model": "openai/x", "messages": messages, "max_tokens": 9, "temperature": 0.0, "seed": 4, "stop": ["."]})
    );
    assert_eq!((&second.body["model"], &second.body["max_tokens"]), (&json!("other"), &json!(3)));
}

#[test]
fn the_provider_gets_its_own_ids_and_fields_back_and_the_plugin_sees_neither() {
    let run = |id: &'static str| {
        let model = Mock::new(move |request| match request.number {
            0 => {
                let function = json!({"name": "echo", "arguments": "{\"cut"});
                let call =
                    json!({"id": id, "function": function, "extra_content": {"signature": id}});
                Reply::completion(
                    json!({"content": null, "reasoning_content": "hm", "tool_calls": [call]}),
                    "novel",
                    Value::Null,
                )
            }
            _ => Reply::text("done"),
        });
        let project = Project::new(&[
            PROBE,
            "[[judges]]\nuse = 'match'\n[[cases]]\ndo = 'tools'\ntarget = 'done'",
        ]);
        (
            project.against(&model).run("").exits(0).report()["digest"].clone(),
            model.requests().remove(1).body,
        )
    };
    let (digest, second) = run("abc");
    assert_eq!(second["tools"][0]["function"]["name"], "echo");
    assert_eq!(
        second["messages"][1],
        json!({"role": "assistant", "content": null, "reasoning_content": "hm", "tool_calls": [
            {"id": "abc", "type": "function", "function": {"name": "echo", "arguments": "{}"}, "extra_content": {"signature": "abc"}}
        ]})
    );
    assert_eq!(
        second["messages"][2],
        json!({"role": "tool", "tool_call_id": "abc", "content": "call_1"})
    );
    assert_eq!(digest, run("xyz").0);
}

fn usage_for(reported: Value) -> Value {
    let model =
        Mock::new(move |_| Reply::completion(json!({"content": "0"}), "stop", reported.clone()));
    Project::new(&[DATASET, QA]).numbers(1).against(&model).run("").exits(0).report()["usage"]
        .clone()
}

#[test]
fn reasoning_tokens_count_once_whether_reported_within_or_apart() {
    let details = json!({"reasoning_tokens": 30});
    for reported in [
        json!({"prompt_tokens": 10, "completion_tokens": 35, "total_tokens": 45, "completion_tokens_details": details}),
        json!({"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 45}),
        json!({"prompt_tokens": 10, "completion_tokens": 5, "completion_tokens_details": details}),
    ] {
        let usage = usage_for(reported);
        assert_eq!(
            [&usage["output_tokens"], &usage["reasoning_tokens"], &usage["charged_tokens"]],
            [35, 30, 45]
        );
    }
}

#[test]
fn usage_that_was_not_reported_is_null_and_never_zero() {
    for reported in [Value::Null, json!({}), json!({"prompt_tokens": 0, "completion_tokens": 0})] {
        let usage = usage_for(reported);
        assert!(usage["input_tokens"].is_null() && usage["charged_tokens"].is_null(), "{usage}");
        assert_eq!(usage["calls_without_usage"], 1);
    }
}

#[test]
fn a_message_is_stored_once_so_the_journal_grows_with_the_turns() {
    let journal = |turns: usize| {
        let case = format!("[[cases]]\ndo = 'talk'\ncount = {turns}\ninput = 'again'");
        let project = Project::new(&[
            PROBE,
            STUBBED,
            &probe_judge("pass"),
            "[limits.episode]\nturns = 200",
            &case,
        ]);
        let run = project.stub([json!({"reply": "yes", "repeat": true})]).run("").exits(0);
        assert_eq!(run.events("record").len(), 2 * turns);
        run.file("journal.jsonl").len()
    };
    assert!(journal(200) < 11 * journal(20));
}
