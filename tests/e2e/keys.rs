use std::fs;

use serde_json::json;

use crate::support::*;

const KEY: &str = "sk-planted/0123456789abcdef";

#[track_caller]
fn assert_nowhere(project: &Project, run: Ran) {
    let shown = project.sealbench(&format!("show {}", run.folder())).exits(0);
    let files =
        ["plan.json", "journal.jsonl", "scores.jsonl", "report.json"].map(|name| run.file(name));
    assert_eq!(fs::read_dir(project.path(run.folder())).unwrap().count(), files.len() + 2);
    for text in files.iter().chain([&run.stdout, &run.stderr, &shown.stdout]) {
        assert!(
            !text.contains("0123456789abc") && !text.contains("dXNlcjpzay1wbGFudGVk"),
            "{text}"
        );
    }
}

/// Says everything that it was sent back, in an error, in a broken reply and in a reply.
fn blabbing() -> Mock {
    Mock::new(|request| {
        let all = format!("{} {:?}", request.uri, request.headers.get("authorization"));
        match request.prompt() {
            "0" => Reply::error(400, &all),
            "1" => Reply::raw(200, format!("{}{all}", "x".repeat(400))),
            _ => Reply::text(&all),
        }
    })
}

#[test]
fn a_key_in_a_header_is_sent_and_never_shown() {
    let model = blabbing();
    let project =
        Project::new(&[DATASET, QA, "[models.subject]\nretries = 1"]).numbers(3).against(&model);
    let project = project.env("MY_KEY", &format!("{KEY}\n"));
    assert_nowhere(&project, project.run("--api-key-env MY_KEY").says("[redacted]"));
    assert_eq!(model.requests()[0].headers["authorization"], format!("Bearer {KEY}"));
}

#[test]
fn a_key_in_the_url_is_sent_and_never_shown() {
    let model = blabbing();
    let encoded = KEY.replace('/', "%2F");
    for url in [
        format!("{}?key={KEY}", model.url()),
        model.url().replace("//", &format!("//user:{encoded}@")),
    ] {
        let subject = format!("[models.subject]\nmodel = 'm'\nretries = 0\nbase_url = '{url}'");
        let project = Project::new(&[DATASET, QA, &subject]).numbers(3);
        assert_nowhere(&project, project.run("").says("[redacted]"));
        assert!(!project.sealbench("check").exits(0).stdout.contains("planted"));
    }
    let requests = model.requests();
    assert_eq!(requests[0].uri.query().unwrap(), format!("key={encoded}"));
    assert!(
        requests[3].headers["authorization"]
            .to_str()
            .unwrap()
            .starts_with("Basic dXNlcjpzay1wbGFudGVk")
    );
}

#[test]
fn a_key_put_in_the_wrong_place_is_not_repeated() {
    let model = Mock::echo();
    let project = Project::new(&[DATASET, QA]).numbers(1).against(&model).env("BAD", "two\nlines");
    let refused = project.run(&format!("--api-key-env {KEY}")).exits(2).says("not the key itself");
    assert!(!refused.stderr.contains("planted"));
    project.run("--api-key-env UNSET").exits(2).says("UNSET is not set");
    project.run("--api-key-env BAD").exits(2).says("characters that no key has");
    assert_eq!(model.count(), 0);
}

#[test]
fn openai_s_key_goes_to_no_other_host() {
    let model = Mock::echo();
    let project = Project::new(&[DATASET, QA]).numbers(1).against(&model);
    project
        .env("OPENAI_API_KEY", KEY)
        .env("OPENAI_ADMIN_KEY", KEY)
        .env("OPENAI_ORG_ID", KEY)
        .run("")
        .exits(0);
    assert!(!format!("{:?}", model.requests()[0].headers).contains("planted"));
}

#[test]
fn neither_a_redirect_nor_a_proxy_takes_a_local_request_elsewhere() {
    let elsewhere = Mock::echo();
    let location = format!("{}/chat/completions", elsewhere.url());
    let model = Mock::new(move |_| Reply::raw(307, "").header("location", &location));
    let project =
        Project::new(&[DATASET, QA]).numbers(1).against(&model).env("HTTP_PROXY", &elsewhere.url());
    project.run("").exits(3).says("never followed");
    assert_eq!((model.count(), elsewhere.count()), (1, 0));
}

#[test]
fn a_placeholder_key_does_not_alter_replies() {
    let model = Mock::new(|_| Reply::text("ollama"));
    let project = Project::new(&[QA, "[[cases]]\ninput = 'Which server?'\ntarget = 'ollama'"])
        .against(&model);
    project.env("KEY", "ollama").run("--api-key-env KEY").exits(0).says("1 of 1 passed");
}

#[test]
fn a_key_that_comes_back_escaped_cut_or_in_pieces_is_still_hidden() {
    let escaped = KEY.replace('/', "\\u002F");
    let piece =
        |text: &str| json!({"choices": [{"delta": {"content": text}, "finish_reason": "stop"}]});
    let model = Mock::playing([
        Reply::raw(200, format!(r#"{{"choices": [{{"message": {{"content": "{escaped}"}}}}]}}"#)),
        Reply::raw(400, format!(r#"{{"sent": "{escaped}"}}"#)),
        Reply::error(400, &format!("{}...", &KEY[..KEY.len() - 3])),
        Reply::stream(&[piece(&KEY[..9]), piece(&KEY[9..])]),
    ]);
    let subject = "[models.subject]\nstream = true\nheader_env = { X-Token = 'MY_KEY' }";
    let project =
        Project::new(&[DATASET, QA, subject]).numbers(4).against(&model).env("MY_KEY", KEY);
    let run = project.run("");
    assert_eq!(
        run.column("reason").iter().filter(|reason| reason.contains("[redacted]")).count(),
        4
    );
    assert_nowhere(&project, run);
}

#[test]
fn a_key_from_a_dotenv_file_or_a_literal_header_is_sent_and_never_shown() {
    let model = blabbing();
    let project =
        Project::new(&[DATASET, QA, "[models.subject]\nretries = 0\napi_key_env = 'MY_KEY'"])
            .numbers(3)
            .against(&model);
    project.write(".env", format!("\u{feff}export MY_KEY=\"{KEY}\"\r\n# a note\r\n"));
    assert_nowhere(&project, project.run("").says("[redacted]"));
    assert_eq!(model.requests()[0].headers["authorization"], format!("Bearer {KEY}"));

    project.write(".env", format!("MY_KEY {KEY}\n"));
    assert!(!project.run("").exits(2).says("cannot read .env").stderr.contains("planted"));
    project.suite(&[
        DATASET,
        QA,
        &format!("[models.subject]\nretries = 0\nheaders = {{ Authorization = 'Bearer {KEY}' }}"),
    ]);
    assert_nowhere(&project, project.run("").says("[redacted]"));
}

#[test]
fn a_key_in_the_base_url_flag_is_not_kept_for_resume() {
    let model = Mock::playing([Reply::error(402, "no credit"), Reply::text("0")]);
    let (project, url) =
        (Project::new(&[DATASET, QA]).numbers(1), format!("--base-url {}?key={KEY}", model.url()));
    assert_nowhere(&project, project.run(&format!("--out run --model m {url}")).exits(3));
    project.sealbench("resume run").exits(2).says("give --base-url again");
    assert_nowhere(&project, project.sealbench(&format!("resume run {url}")).exits(0));
}

#[test]
fn a_key_goes_to_no_other_role_s_server_and_to_none_that_takes_its_place() {
    let (subject, judge, other) = (Mock::echo(), Mock::echo(), Mock::echo());
    let role = |name: &str, model: &Mock| {
        format!("[models.{name}]\nmodel = 'm'\nbase_url = '{}'", model.url())
    };
    let suite = [
        DATASET,
        "[scenario]\nuse = 'qa'",
        &probe_judge("ask"),
        "models = ['judge']",
        &role("judge", &judge),
        &role("subject", &subject),
        "api_key_env = 'MY_KEY'",
    ];
    let project = Project::new(&suite).numbers(1).env("MY_KEY", KEY);
    project.run("").exits(0);
    project.run(&format!("--base-url {}", other.url())).exits(0);
    project.suite(&[DATASET, QA, "[models.subject]\nmodel = 'openai/m'\napi_key_env = 'MY_KEY'"]);
    project.sealbench("check --model openai/n").says("the key in MY_KEY");
    project.sealbench("check --model deepseek/m").says("the key in DEEPSEEK_API_KEY");
    project.run(&format!("--base-url {}", other.url())).exits(0);
    let has_key = |model: &Mock| {
        model.requests().iter().any(|request| format!("{:?}", request.headers).contains("planted"))
    };
    assert_eq!([&subject, &judge, &other].map(has_key), [true, false, false]);
}
