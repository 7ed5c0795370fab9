//! The three wire formats, at once and streamed.

use serde_json::{Value, json};

use crate::support::*;

const PNG: &[u8] = b"\x89PNG\r\n\x1a\nnot much of a picture";
const PNG_BASE64: &str = "iVBORw0KGgpub3QgbXVjaCBvZiBhIHBpY3R1cmU=";

/// Plays a tool loop whose second reply must be "done". Returns the run and its requests.
fn tool_loop(settings: &str, replies: [Reply; 2]) -> (Ran, Vec<Request>) {
    let model = Mock::playing(replies);
    let case = "[[judges]]\nuse = 'match'\n[[cases]]\ndo = 'tools'\ninput = 'go'\ntarget = 'done'";
    let project = Project::new(&[
        PROBE,
        case,
        "[models.subject]\nmax_output_tokens = 2000\napi_key_env = 'KEY'",
        settings,
    ]);
    (project.against(&model).env("KEY", "k-123").run("").exits(0), model.requests())
}

fn first_usage(run: &Ran) -> Value {
    run.events("answered")[0]["answer"]["usage"].clone()
}

fn chunk(delta: Value, finish: Value) -> Value {
    json!({"model": "served-1", "choices": [{"delta": delta, "finish_reason": finish}]})
}

fn streamed_done() -> Reply {
    Reply::stream(&[
        chunk(json!({"content": "do"}), Value::Null),
        chunk(json!({"content": "ne"}), json!("stop")),
    ])
}

#[test]
fn a_chat_stream_is_put_together_with_its_usage_and_time_to_first_token() {
    let call = |piece: Value| chunk(json!({"content": "", "tool_calls": [piece]}), Value::Null);
    let first = Reply::stream(&[
        json!(": OPENROUTER PROCESSING"),
        chunk(
            json!({"content": null, "reasoning": "h", "reasoning_details": [{"data": 1}]}),
            Value::Null,
        ),
        chunk(json!({"reasoning": "m", "reasoning_details": [{"data": 2}]}), Value::Null),
        call(json!({"index": 0, "id": "a", "function": {"name": "echo", "arguments": "{\"n\""}})),
        call(json!({"index": 1, "id": "b", "function": {"name": "echo", "arguments": "{}"}})),
        call(json!({"index": 0, "function": {"arguments": ":1}"}})),
        chunk(json!({}), json!("tool_calls")),
        json!({"choices": [], "usage": {"prompt_tokens": 9, "completion_tokens": 4}}),
        json!("data: [DONE]"),
    ]);
    let (run, requests) = tool_loop("stream = true", [first.after(300), streamed_done()]);
    assert_eq!(
        (&requests[0].body["stream"], &requests[0].body["stream_options"]),
        (&json!(true), &json!({"include_usage": true}))
    );
    let echoed = &requests[1].messages()[1];
    assert_eq!(echoed["reasoning_details"], json!([{"data": 1}, {"data": 2}]));
    assert_eq!(
        echoed["tool_calls"][0],
        json!({"id": "a", "type": "function", "function": {"name": "echo", "arguments": "{\"n\":1}"}})
    );
    assert_eq!(
        (&run.events("record")[1]["reasoning"], first_usage(&run)),
        (&json!("hm"), json!({"input": 9, "output": 4}))
    );
    assert!(run.events("answered")[0]["answer"]["first_token_ms"].as_u64().unwrap() >= 300);
    // The second stream was cut before its usage.
    let subject = &run.says("to its first token").report()["models"]["subject"];
    assert_eq!(
        (&subject["calls_without_usage"], &subject["served_by"]),
        (&json!(1), &json!(["served-1"]))
    );
}

#[test]
fn gemini_s_streamed_calls_need_no_index_and_end_with_stop() {
    let call = |id: &str| json!({"id": id, "extra_content": {"signature": id}, "function": {"name": "echo", "arguments": "{}"}});
    let first = Reply::stream(&[
        chunk(json!({"tool_calls": [call("a")]}), Value::Null),
        chunk(json!({"tool_calls": [call("")]}), json!("stop")),
    ]);
    let (_, requests) = tool_loop("stream = true\nprovider = 'gemini'", [first, streamed_done()]);
    let calls = requests[1].messages()[1]["tool_calls"].as_array().unwrap();
    assert_eq!(
        (calls.len(), &calls[0]["extra_content"], &calls[1]["id"]),
        (2, &json!({"signature": "a"}), &json!("call_2"))
    );
}

#[test]
fn messages_echo_signed_thinking_and_give_one_digest_streamed_or_not() {
    let thinking = json!({"type": "thinking", "thinking": "hm", "signature": "sig"});
    let calls = ["a", "b"]
        .map(|id| json!({"type": "tool_use", "id": id, "name": "echo", "input": {"n": 1}}));
    let usage = json!({"input_tokens": 5, "cache_read_input_tokens": 20, "cache_creation_input_tokens": 7, "output_tokens": 9});
    let whole = Reply::raw(
        200,
        json!({"content": [thinking, calls[0], calls[1]], "stop_reason": "tool_use", "usage": usage}),
    );
    let done = || {
        Reply::raw(
            200,
            json!({"content": [{"type": "text", "text": "done"}], "stop_reason": "stop_sequence"}),
        )
    };

    let start = |block: Value| json!({"type": "content_block_start", "content_block": block});
    let delta = |index: u32, delta: Value| json!({"type": "content_block_delta", "index": index, "delta": delta});
    let streamed = Reply::stream(&[
        json!({"type": "message_start", "message": {"usage": {"input_tokens": 5, "cache_read_input_tokens": 20, "cache_creation_input_tokens": 7, "output_tokens": 1}}}),
        json!("event: ping\ndata: {\"type\": \"ping\"}"),
        start(json!({"type": "thinking", "thinking": ""})),
        delta(0, json!({"type": "thinking_delta", "thinking": "hm"})),
        delta(0, json!({"type": "signature_delta", "signature": "sig"})),
        start(json!({"type": "tool_use", "id": "a", "name": "echo", "input": {}})),
        delta(1, json!({"partial_json": "{\"n\": "})),
        delta(1, json!({"partial_json": "1}"})),
        start(calls[1].clone()),
        json!({"type": "message_delta", "delta": {}, "usage": {"output_tokens": 4}}),
        json!({"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": {"input_tokens": null, "output_tokens": 9}}),
    ]);
    let digests = [("", whole), ("stream = true", streamed)].map(|(stream, first)| {
        let (run, requests) = tool_loop(&format!("provider = 'anthropic'\nreasoning_tokens = 1024\n{stream}"), [first, done()]);
        let (headers, body) = (&requests[1].headers, &requests[1].body);
        assert_eq!((requests[1].uri.path(), headers.get("authorization")), ("/v1/messages", None));
        assert_eq!([&headers["x-api-key"], &headers["anthropic-version"]], ["k-123", "2023-06-01"]);
        assert_eq!((&body["max_tokens"], &body["thinking"]), (&json!(2000), &json!({"type": "enabled", "budget_tokens": 1024})));
        assert_eq!(body["tools"][0]["input_schema"]["type"], "object");
        let result = |id: &str, text: &str| json!({"type": "tool_result", "tool_use_id": id, "content": text});
        assert_eq!(body["messages"], json!([
            {"role": "user", "content": [{"type": "text", "text": "go"}]},
            {"role": "assistant", "content": [thinking, calls[0], calls[1]]},
            {"role": "user", "content": [result("a", "call_1"), result("b", "call_2")]},
        ]));
        assert_eq!(first_usage(&run), json!({"input": 32, "output": 9, "cached": 20, "cache_written": 7}));
        run.report()["digest"].clone()
    });
    assert_eq!(digests[0], digests[1]);
}

#[test]
fn responses_echo_encrypted_reasoning_and_give_one_digest_streamed_or_not() {
    let reasoning = json!({"type": "reasoning", "id": "r", "summary": [{"text": "hm"}], "encrypted_content": "xyz"});
    let call = json!({"type": "function_call", "call_id": "a", "name": "echo", "arguments": "{}"});
    let usage = json!({"input_tokens": 9, "output_tokens": 8, "input_tokens_details": {"cached_tokens": 2}, "output_tokens_details": {"reasoning_tokens": 3}});
    let replies = [
        json!({"status": "completed", "error": null, "output": [reasoning, call], "usage": usage}),
        json!({"status": "completed", "output": [{"type": "message", "content": [{"type": "output_text", "text": "done"}]}]}),
    ];
    let streamed = replies
        .clone()
        .map(|reply| Reply::stream(&[json!({"type": "response.completed", "response": reply})]));
    let digests = [("", replies.map(|reply| Reply::raw(200, reply))), ("stream = true", streamed)]
        .map(|(stream, replies)| {
            let (run, requests) = tool_loop(
                &format!("api = 'responses'\nreasoning_effort = 'low'\n{stream}"),
                replies,
            );
            let body = &requests[1].body;
            assert_eq!(
                (requests[1].uri.path(), &body["store"], &body["max_output_tokens"]),
                ("/v1/responses", &json!(false), &json!(2000))
            );
            assert_eq!(
                (&body["reasoning"], &body["include"]),
                (&json!({"effort": "low"}), &json!(["reasoning.encrypted_content"]))
            );
            let result =
                json!({"type": "function_call_output", "call_id": "a", "output": "call_1"});
            assert_eq!(
                body["input"].as_array().unwrap()[1..],
                [reasoning.clone(), call.clone(), result]
            );
            assert_eq!(
                first_usage(&run),
                json!({"input": 9, "output": 8, "cached": 2, "reasoning": 3})
            );
            run.report()["digest"].clone()
        });
    assert_eq!(digests[0], digests[1]);
}

#[test]
fn every_way_of_ending_a_reply_is_told_apart() {
    let messages = |reason: &str| ("messages", json!({"content": [], "stop_reason": reason}));
    let incomplete = |reason: &str| {
        ("responses", json!({"status": "incomplete", "incomplete_details": {"reason": reason}}))
    };
    let at_the_cap = json!({"status": "completed", "output": [], "usage": {"input_tokens": 1, "output_tokens": 9}});
    for ((api, reply), finish) in [
        (messages("end_turn"), "stop"),
        (messages("max_tokens"), "length"),
        (messages("model_context_window_exceeded"), "length"),
        (messages("refusal"), "filtered"),
        (incomplete("max_output_tokens"), "length"),
        (incomplete("content_filter"), "filtered"),
        (("responses", at_the_cap), "length"),
    ] {
        let model = Mock::playing([Reply::raw(200, &reply)]);
        let run = Project::new(&[DATASET, QA])
            .numbers(1)
            .against(&model)
            .run(&format!("--api {api} --max-output-tokens 9"));
        assert_eq!(run.events("answered")[0]["answer"]["finish"], finish, "{reply}");
    }
}

/// The one request that `qa` makes with these settings.
fn sent(scenario: &str, subject: &str) -> Request {
    let model = Mock::playing([Reply::error(400, "only the request matters")]);
    let suite = [
        DATASET,
        "images = ['picture']\n[[judges]]\nuse = 'match'\n[scenario]\nuse = 'qa'",
        scenario,
        "[models.subject]\nmax_output_tokens = 9",
        subject,
    ];
    let project = Project::new(&suite)
        .rows([json!({"input": "?", "picture": "a.png", "target": 1})])
        .file("a.png", PNG);
    project.against(&model).env("KEY", "k-123").run("").exits(3);
    model.requests().remove(0)
}

#[test]
fn each_provider_gets_its_own_cap_field_and_key_header() {
    for (provider, cap, header) in [
        ("openai", "max_completion_tokens", "authorization"),
        ("azure", "max_completion_tokens", "api-key"),
        ("anthropic", "max_tokens", "x-api-key"),
        ("gemini", "max_tokens", "authorization"),
        ("openrouter", "max_tokens", "authorization"),
        ("deepseek", "max_tokens", "authorization"),
        ("ollama", "max_tokens", "authorization"),
        ("vllm", "max_tokens", "authorization"),
        ("llama.cpp", "max_tokens", "authorization"),
    ] {
        let request = sent("", &format!("provider = '{provider}'\napi_key_env = 'KEY'"));
        assert_eq!(
            Vec::from_iter(request.body.as_object().unwrap().keys()),
            ["messages", cap, "model"],
            "{provider}"
        );
        assert!(request.headers[header].to_str().unwrap().ends_with("k-123"), "{provider}");
    }
}

#[test]
fn a_provider_s_name_is_all_that_a_suite_needs() {
    let project = Project::new(&[DATASET, QA])
        .numbers(1)
        .env("AZURE_OPENAI_ENDPOINT", "https://mine.openai.azure.com");
    for (model, plan) in [
        (
            "anthropic/claude-sonnet-4-5",
            "https://api.anthropic.com/v1 (messages), with the key in ANTHROPIC_API_KEY",
        ),
        (
            "azure/gpt-4o",
            "https://mine.openai.azure.com/openai/v1 (chat), with the key in AZURE_OPENAI_API_KEY",
        ),
        ("openrouter/openai/gpt-4o", "genai-prices: openrouter/"),
        ("ollama/qwen3:8b", "qwen3:8b at http://127.0.0.1:11434/v1 (chat), with no key"),
    ] {
        project
            .sealbench(&format!("check --model {model} --max-output-tokens 9"))
            .exits(0)
            .says(plan);
    }
    project.sealbench("check --model anthropic/x").exits(2).says("needs `max_output_tokens`");
    project.suite(&[DATASET, QA, "[models.subject]\nseed = 1\nmax_output_tokens = 9"]);
    project.sealbench("check --model anthropic/x").exits(2).says("the messages API has no `seed`");
}

#[test]
fn schemas_images_and_reasoning_go_where_each_format_wants_them() {
    let scenario = "system = 'Look.'\nimages = ['picture']\nschema = { type = 'object' }";
    let (url, schema) =
        (json!(format!("data:image/png;base64,{PNG_BASE64}")), json!({"type": "object"}));
    let at = |api: &str, pointers: [&str; 4]| {
        let body = sent(scenario, &format!("api = '{api}'\nreasoning_effort = 'high'")).body;
        pointers.map(|pointer| {
            body.pointer(pointer).unwrap_or_else(|| panic!("{pointer} in {body}")).clone()
        })
    };
    let expected = |image: &Value| [json!("Look."), image.clone(), schema.clone(), json!("high")];
    assert_eq!(
        at(
            "chat",
            [
                "/messages/0/content",
                "/messages/1/content/0/image_url/url",
                "/response_format/json_schema/schema",
                "/reasoning_effort"
            ]
        ),
        expected(&url)
    );
    assert_eq!(
        at(
            "responses",
            [
                "/input/0/content/0/text",
                "/input/1/content/0/image_url",
                "/text/format/schema",
                "/reasoning/effort"
            ]
        ),
        expected(&url)
    );
    assert_eq!(
        at(
            "messages",
            [
                "/system",
                "/messages/0/content/0/source/data",
                "/output_config/format/schema",
                "/output_config/effort"
            ]
        ),
        expected(&json!(PNG_BASE64))
    );
}

#[test]
fn an_image_is_pinned_reserves_its_maximum_and_comes_only_from_the_dataset_s_folder() {
    let model = Mock::playing([Reply::text("1")]);
    let suite = [
        "[dataset]\npath = 'set/data.jsonl'\nimages = ['picture']",
        "[[judges]]\nuse = 'match'\n[scenario]\nuse = 'qa'\nimages = ['picture']",
    ];
    let project = Project::new(&suite).file("private.png", PNG).against(&model);
    std::fs::create_dir(project.path("set")).unwrap();
    project.write("set/a.png", PNG);
    let with = |picture: &str| {
        project
            .write_lines("set/data.jsonl", [json!({"input": "?", "picture": picture, "target": 1})])
    };
    for (picture, why) in [
        ("../private.png", "not a file in or below"),
        ("data.jsonl", "not a PNG"),
        ("absent.png", "No such file"),
    ] {
        with(picture);
        project.run("").exits(2).says(why);
    }
    let digests =
        ["a.png".into(), format!("data:image/png;base64,{PNG_BASE64}")].map(|picture: String| {
            with(&picture);
            project
                .run("--max-tokens 50000 --max-output-tokens 9")
                .exits(3)
                .says("a call could take 50");
            let run = project.run("--max-tokens 51000 --max-output-tokens 9").exits(0);
            assert_has(&run.file("SEAL"), &format!("blobs/{}", blake3::hash(PNG)));
            assert!(!run.file("journal.jsonl").contains(PNG_BASE64));
            run.report()["digest"].clone()
        });
    assert_eq!((&digests[0], model.count()), (&digests[1], 2));
}

#[test]
fn a_raw_completion_and_logprobs_in_either_shape_reach_the_record() {
    let entries = json!({"content": [{"token": "0", "logprob": -0.5, "top_logprobs": [{"token": "1", "logprob": -2.0}]}]});
    let lists = json!({"tokens": ["0"], "token_logprobs": [-0.5], "top_logprobs": [{"1": -2.0}]});
    for (raw, path, choice, asked) in [
        (
            false,
            "/v1/chat/completions",
            json!({"message": {"content": "0"}, "logprobs": entries}),
            json!(true),
        ),
        (true, "/v1/completions", json!({"text": "0", "logprobs": lists}), json!(1)),
    ] {
        let model = Mock::playing([Reply::raw(200, json!({"choices": [choice]}))]);
        let scenario =
            format!("[[judges]]\nuse = 'match'\n[scenario]\nuse = 'qa'\nlogprobs = 1\nraw = {raw}");
        let run = Project::new(&[DATASET, &scenario])
            .numbers(1)
            .against(&model)
            .run("")
            .says("1 of 1 passed");
        let request = &model.requests()[0];
        assert_eq!(
            (request.uri.path(), &request.body["logprobs"], request.body["prompt"] == "0"),
            (path, &asked, raw)
        );
        assert_eq!(
            run.events("record")[1]["logprobs"],
            json!([{"token": "0", "logprob": -0.5, "top": [["1", -2.0]]}])
        );
    }
}

#[test]
fn extra_headers_and_fields_are_sent() {
    let request = sent(
        "",
        "headers = { X-Title = 'nightly' }\nheader_env = { X-Token = 'KEY' }\nextra_body = { top_k = 4 }",
    );
    assert_eq!([&request.headers["x-title"], &request.headers["x-token"]], ["nightly", "k-123"]);
    assert_eq!(request.body["top_k"], 4);
}

#[test]
fn a_server_that_is_not_on_loopback_is_reached_through_the_proxy() {
    let proxy = Mock::echo();
    let project = Project::new(&[DATASET, QA])
        .numbers(1)
        .env("HTTP_PROXY", proxy.url().trim_end_matches("/v1"));
    project
        .run(&format!(
            "--model m --base-url {}",
            proxy.url().replace("127.0.0.1", "model.localhost")
        ))
        .exits(0);
    assert_eq!(proxy.requests()[0].uri.host(), Some("model.localhost"));
}

#[test]
fn the_plan_records_the_commit_whether_it_is_dirty_and_the_declared_version() {
    let model = Mock::echo();
    let project = Project::new(&[DATASET, QA, "[models.subject]\nversion = 'build 7'"])
        .numbers(1)
        .against(&model);
    let project = project.env("PATH", &std::env::var("PATH").unwrap());
    let git = |args: &str| {
        let mut git = std::process::Command::new("git");
        git.args(["-c", "user.name=test", "-c", "user.email=test@example.com"])
            .args(args.split(' '));
        let ran = git
            .current_dir(project.path(""))
            .env_clear()
            .env("PATH", std::env::var("PATH").unwrap())
            .output()
            .unwrap();
        assert!(ran.status.success());
        String::from_utf8(ran.stdout).unwrap()
    };
    let plan =
        || serde_json::from_str::<Value>(&project.run("").exits(0).file("plan.json")).unwrap();
    for args in ["init -q", "add suite.toml data.jsonl", "commit -qm suite"] {
        git(args);
    }
    let (clean, commit) = (plan(), git("rev-parse HEAD"));
    assert_eq!(
        (&clean["git"], &clean["models"]["subject"]["version"]),
        (&json!({"commit": commit.trim(), "dirty": false}), &json!("build 7"))
    );
    project.write("data.jsonl", project.read("data.jsonl") + "\n");
    assert_eq!(plan()["git"]["dirty"], true);
}
