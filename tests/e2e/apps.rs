use std::fs;
use std::io::Write;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect};
use serde_json::{Value, json};

use crate::support::*;

const SEND: &str = "[apps.shop.send]\npath = '/say'\njson = { text = '{{ message }}' }";
const KEY: &str = "planted-0123456789abcdef";

fn shop(url: &str, tables: &str) -> String {
    format!("[models.subject]\napp = 'shop'\n[apps.shop]\nbase_url = '{url}'\n{tables}")
}

fn asking(url: &str, tables: &str) -> Project {
    Project::new(&[DATASET, QA, &shop(url, tables)])
}

/// A scenario that says the input, then returns this expression as JSON.
fn returning(expression: &str, url: &str, tables: &str) -> Project {
    let grant = if tables.contains("evidence") { "apps = ['shop']" } else { "" };
    let scenario = &format!("[scenario]\nuse = 'play.js'\n{grant}");
    let source = format!(
        "export function play(episode) {{
           const reply = episode.chat('subject', episode.item.input);
           return JSON.stringify({expression});
         }}"
    );
    Project::new(&[DATASET, scenario, &probe_judge("pass"), &shop(url, tables)])
        .file("play.js", source)
}

fn returned(run: &Ran) -> Value {
    run.outputs().iter().map(|output| serde_json::from_str::<Value>(output).unwrap()).collect()
}

fn echo() -> App {
    App::new(|heard| heard.body["text"].as_str().unwrap_or_default().to_owned().into_response())
}

fn say_back(request: &Request) -> Reply {
    Reply::raw(200, request.body["text"].as_str().unwrap())
}

#[test]
fn qa_plays_against_an_app_and_says_that_it_is_not_capped() {
    let app = echo();
    let project = asking(&app.url, SEND).numbers(3);
    let run = project.run("").exits(0).says("not capped");
    assert_eq!(run.column("outcome"), ["passed"; 3]);
    assert_eq!(run.report()["uncapped"], json!(["subject"]));
    project.sealbench(&format!("verify {}", run.folder())).exits(0);
    assert_eq!(app.lines(), ["POST /say"; 3]);
}

#[test]
fn agent_plays_against_an_app() {
    let app = echo();
    let agent = "[scenario]\nuse = 'agent'\ntools = [{ name = 'find', error = 'none' }]";
    let suite = [DATASET, agent, "[[judges]]\nuse = 'match'", &shop(&app.url, SEND)];
    let project = Project::new(&suite).numbers(2);
    let run = project.run("").exits(0);
    assert_eq!(run.column("outcome"), ["passed"; 2]);
    assert_eq!(app.lines(), ["POST /say"; 2]);
}

#[test]
fn the_text_and_fields_are_found_in_json_and_in_an_event_stream() {
    let app = App::new(|heard| match heard.body["text"].as_str().unwrap() {
        "whole" => Json(json!({"a": [{"text": "Héllo"}], "from": ["faq"]})).into_response(),
        _ => {
            let events = ": ping\n\n\
                event: thought\ndata: {\"a\": [{\"text\": \"hm\"}]}\n\n\
                event: word\r\ndata: {\"a\": [{\"text\": \"Hé\"}]}\r\n\r\n\
                event: word\ndata: {\"a\":\ndata: [{\"text\": \"llo\"}]}\n\n\
                event: end\ndata: {\"from\": [\"faq\"]}\n\n\
                data: [DONE]\n\n\
                event: word\ndata: {\"a\": [{\"text\": \"late\"}]}\n\n";
            ([("content-type", "text/event-stream; charset=utf-8")], events).into_response()
        }
    });
    let send =
        format!("{SEND}\nreply = 'a.0.text'\nevent = 'word'\nfields = {{ sources = '/from' }}");
    let project = returning("[reply.text, reply.fields]", &app.url, &send);
    let run = project.inputs(&["whole", "streamed"]).run("").exits(0);
    let expected = json!(["Héllo", {"sources": ["faq"]}]);
    assert_eq!(returned(&run), json!([expected, expected]));
}

#[test]
fn each_episode_has_a_conversation_and_cookies_of_its_own() {
    let app = App::new(|heard| match &*heard.line {
        "POST /chats" => {
            let cookie = [("set-cookie", format!("seat={}; HttpOnly", heard.number))];
            (cookie, Json(json!({"chat": {"id": heard.number}}))).into_response()
        }
        _ => "ok".into_response(),
    });
    let tables = "[apps.shop.start]\npath = '/chats'\nconversation = 'chat.id'
        [apps.shop.send]\npath = '/chats/{{ conversation }}'
        json = { id = '{{ conversation }}', all = '{{ messages }}' }";
    let again = "episode.chat('subject', [reply, { role: 'user', content: 'more' }]).text";
    returning(again, &app.url, tables).numbers(2).run("--concurrency 1").exits(0);

    let heard = app.heard();
    let seen = heard.iter().map(|heard| format!("{} {}", heard.line, heard.header("cookie")));
    let (first, second) = ("POST /chats/0 seat=0", "POST /chats/3 seat=3");
    assert_eq!(
        Vec::from_iter(seen),
        ["POST /chats ", first, first, "POST /chats ", second, second]
    );
    let all = json!([{"role": "assistant", "content": "ok"}, {"role": "user", "content": "more"}]);
    assert_eq!(heard[5].body, json!({"id": 3, "all": all}));
}

#[test]
fn without_a_start_each_episode_gets_a_fresh_id() {
    let app = echo();
    let send = format!("{SEND}\nheaders = {{ X-Chat = '{{{{ conversation }}}}' }}");
    asking(&app.url, &send).numbers(2).run("").exits(0);
    let heard = app.heard();
    assert_eq!(heard[0].header("x-chat").len(), 36);
    assert_ne!(heard[0].header("x-chat"), heard[1].header("x-chat"));
}

#[test]
fn a_turn_ends_when_the_app_has_settled_and_errors_if_it_never_does() {
    let pending = AtomicUsize::new(0);
    let app = App::new(move |heard| match heard.body["text"].as_str() {
        Some(jobs) => {
            pending.store(jobs.parse().unwrap(), SeqCst);
            jobs.to_owned().into_response()
        }
        None => Json(json!({"pending": pending.fetch_sub(1, SeqCst)})).into_response(),
    });
    let settle = "[apps.shop.settle]\npath = '/jobs'\nuntil = 'pending'\nequals = 0";
    asking(&app.url, &format!("{SEND}\n{settle}")).inputs(&["2"]).run("").exits(0);
    assert_eq!(app.lines(), ["POST /say", "GET /jobs", "GET /jobs", "GET /jobs"]);

    let never = asking(&app.url, &format!("{SEND}\n{settle}\nwithin = '200ms'"));
    never.inputs(&["99999"]).run("").exits(3).says("did not settle within 200ms");
}

#[test]
fn hostile_values_stay_data() {
    let app = echo();
    let send = "[apps.shop.send]\npath = '/say/{{ message }}?q={{ item.input }}'
        headers = { X-Text = '{{ message }}' }\njson = { text = '{{ message }}' }";
    let inputs = ["../a?b#c&d=\"{{ env.KEY }}\"", "..", "a\r\nX-Admin: yes"];
    let project = asking(&format!("{}/api", app.url), send).inputs(&inputs).env("KEY", KEY);
    let run = project.run("").exits(3);

    assert_eq!(run.column("outcome"), ["passed", "errored", "errored"]);
    let encoded = "..%2Fa%3Fb%23c%26d%3D%22%7B%7B%20env.KEY%20%7D%7D%22";
    assert_eq!(app.lines(), [format!("POST /api/say/{encoded}?q={encoded}")]);
    assert_eq!(app.heard()[0].header("x-text"), inputs[0]);
}

#[test]
fn secrets_are_sent_and_appear_in_no_file_and_on_no_screen() {
    let app = App::new(|heard| {
        let all = format!("{} {:?} {}", heard.line, heard.headers, heard.body);
        let fails = heard.body["text"] == "fail";
        (if fails { StatusCode::BAD_GATEWAY } else { StatusCode::OK }, all).into_response()
    });
    let tables = format!(
        "header_env = {{ X-One = 'ONE' }}\nheaders = {{ X-Api-Key = 'two-{KEY}' }}
        [apps.shop.send]\njson = {{ text = '{{{{ message }}}}', pass = '{{{{ env.THREE }}}}' }}
        [apps.shop.evidence]\nget = true"
    );
    let project = returning("episode.get('shop', '/')", &format!("{}?k=4-{KEY}", app.url), &tables);
    let project = project.env("ONE", &format!("one-{KEY}")).env("THREE", &format!("three-{KEY}"));
    let project = project.inputs(&["fail", "talk"]);
    let run = project.run("").exits(3);

    project.assert_never_shows(&run, "0123456789abc");
    assert_eq!(run.said_by("assistant")[0].matches("[redacted]").count(), 4);
    assert_eq!(run.scores()[1]["checks"]["scenario/keeps secrets"], false);
    assert_eq!(app.heard()[0].body["pass"], format!("three-{KEY}"));
}

#[test]
fn a_redirect_is_followed_only_within_the_app() {
    let elsewhere = echo();
    let away = elsewhere.url.clone();
    let app = App::new(move |heard| match (&*heard.line, heard.body["text"].as_str().unwrap()) {
        ("POST /say", "away") => Redirect::temporary(&away).into_response(),
        ("POST /say", _) => Redirect::temporary("/say/").into_response(),
        (_, text) => text.to_owned().into_response(),
    });
    let run = asking(&app.url, SEND).inputs(&["here", "away"]).run("").says("another origin");
    assert_eq!(run.column("outcome"), ["passed", "errored"]);
    assert!(elsewhere.lines().is_empty());
}

#[test]
fn a_fault_costs_one_episode_and_is_not_sent_again() {
    let app = Mock::new(|request| match request.body["text"].as_str().unwrap() {
        "500" => Reply::raw(500, "out of order"),
        "shape" => Reply::raw(200, json!({"other": 1})),
        "hang" => Reply::never(),
        "huge" => Reply::raw(200, "x".repeat(17 << 20)),
        "stream" => Reply::stream(&[json!({"text": "half"}), json!("event: error\ndata: gave up")]),
        text => Reply::raw(200, json!({"text": text})),
    });
    let project = asking(&app.url(), &format!("timeout = '3s'\n{SEND}\nreply = 'text'"));
    let run = project.inputs(&["500", "shape", "hang", "huge", "stream", "fine"]).run("").exits(3);

    let why = ["out of order", "nothing at `text`", "within 3s", "larger than 16 MB", "gave up"];
    assert_eq!(run.breakages().len(), why.len());
    run.breakages().iter().zip(why).for_each(|(message, part)| assert_has(message, part));
    assert_eq!((run.column("outcome")[5].as_str(), app.count()), ("passed", 6));
}

#[test]
fn every_problem_of_an_app_is_reported_before_any_request() {
    let app = echo();
    let tables = "timeout = 'soon'\n[apps.shop.send]\nmethod = 'PSOT'\npath = '/{{ mesage }}'
        json = { key = '{{ env.ABSENT }}' }";
    let run = asking(&app.url, tables).numbers(1).run("").exits(2);
    run.says("\"soon\"").says("`POST`?").says("did you mean `message`?").says("ABSENT is not set");
    assert!(app.lines().is_empty());

    let unset = "[apps.shop.send]\npath = '/{{ env.ABSENT }}'";
    asking(&app.url, unset).numbers(1).sealbench("check").exits(0);
}

#[test]
fn a_log_check_starts_where_its_episode_started() {
    let folder = tempfile::tempdir().unwrap();
    let log = folder.path().join("app.log");
    fs::write(&log, "heard yesterday\n").unwrap();
    let file = fs::File::options().append(true).open(&log).unwrap();
    let app = App::new(move |heard| {
        writeln!(&file, "noise\nheard {}", heard.body["text"].as_str().unwrap()).unwrap();
        "ok".into_response()
    });
    let tables = format!("{SEND}\n[apps.shop.evidence]\nlog = '{}'", log.display());
    let project = returning("episode.log('shop', '^heard')", &app.url, &tables).numbers(3);
    let run = project.run("").exits(0);

    assert_eq!(returned(&run), json!([["heard 0"], ["heard 1"], ["heard 2"]]));
    assert_eq!(run.said_by("evidence").len(), 3);
}

#[test]
fn episodes_with_evidence_run_one_at_a_time_unless_they_are_isolated() {
    let evidence = format!("{SEND}\n[apps.shop.evidence]\nget = true");
    let app = Mock::new(|request| say_back(request).after(50));
    asking(&app.url(), &evidence).numbers(4).run("--concurrency 4").exits(0);
    assert_eq!(Vec::from_iter(app.requests().iter().map(|request| request.in_flight)), [1; 4]);

    let app = Mock::new(|request| say_back(request).held_until(4));
    let isolated = asking(&app.url(), &format!("{evidence}\nisolated = true"));
    isolated.numbers(4).run("--concurrency 4").exits(0);
    assert_eq!(app.requests()[3].in_flight, 4);
}

#[test]
fn sql_reads_the_conversation_s_rows_and_changes_nothing() {
    const NOTES: &[u8] = include_bytes!("../support/notes.db");
    let app = App::new(|_| Json(json!({"id": 7})).into_response());
    let tables = format!(
        "[apps.shop.start]\nconversation = 'id'\n{SEND}\n[apps.shop.evidence]\ndatabase = 'db/notes.db'"
    );
    let project = returning("episode.sql('shop', episode.item.input)", &app.url, &tables);
    let project = project.file("db/notes.db", NOTES).inputs(&[
        "SELECT * FROM notes WHERE chat = :conversation",
        "DELETE FROM notes",
        "VACUUM INTO 'db/copy.db'",
    ]);
    let run = project.run("").exits(3).says("read-only");

    assert_eq!(run.column("outcome"), ["passed", "errored", "errored"]);
    assert_eq!(returned(&run), json!([[{"chat": 7, "text": "mine"}]]));
    assert_eq!(fs::read(project.path("db/notes.db")).unwrap(), NOTES);
    assert_eq!(fs::read_dir(project.path("db")).unwrap().count(), 1);
}

#[test]
fn a_get_stays_within_the_app_and_cannot_read_the_environment() {
    let app = App::new(|_| (StatusCode::ACCEPTED, Json(json!({"gold": 3}))).into_response());
    let get = "episode.get('shop', episode.item.input)";
    let url = format!("{}/api", app.url);
    let project = returning(get, &url, &format!("{SEND}\n[apps.shop.evidence]\nget = true"));
    let project = project.inputs(&["/state?full=1", "/%2e%2e/admin", "/{{ env.KEY }}", &app.url]);
    let run = project.env("KEY", KEY).run("").exits(3);
    assert_eq!(returned(&run), json!([{"status": 202, "body": {"gold": 3}}]));

    let not_allowed = returning(get, &url, &format!("{SEND}\n[apps.shop.evidence]\nlog = 'a.log'"));
    not_allowed.inputs(&["/state"]).run("").exits(3);
    let gets = app.lines().into_iter().filter(|line| line.starts_with("GET"));
    assert_eq!(Vec::from_iter(gets), ["GET /api/state?full=1"]);
}

#[test]
fn calls_to_an_app_are_never_reused() {
    let app = echo();
    let project = asking(&app.url, SEND).numbers(2);
    let first = project.run("").exits(0);
    project.run(&format!("--reuse {}", first.folder())).exits(0);
    assert_eq!(app.lines().len(), 4);
}

#[test]
fn resume_plays_an_unfinished_episode_again_from_its_first_turn() {
    let app =
        Mock::new(|request| if request.number == 1 { Reply::never() } else { say_back(request) });
    let project = returning("episode.chat('subject', 'second').text", &app.url(), SEND);
    let project = project.inputs(&["first"]);
    let running = project.start_run("");
    wait_for("the second turn", || (app.count() == 2).then_some(()));
    project.sealbench(&format!("resume {}", running.kill().folder())).exits(0);

    let said = Value::from_iter(app.requests().iter().map(|request| request.body["text"].clone()));
    assert_eq!(said, json!(["first", "second", "first", "second"]));
}

#[test]
fn an_outage_inside_a_reply_is_an_error_and_never_a_wrong_answer() {
    let app = App::new(|heard| {
        let body = heard.body["text"].as_str().unwrap().to_owned();
        let kind = if body.starts_with('{') { "application/json" } else { "text/event-stream" };
        ([("content-type", kind)], body).into_response()
    });
    let start = "data: {\"a\": \"The\"}\n\n";
    let broken = [
        &format!("{start}data: {{\"error\": {{\"message\": \"529\"}}}}\n\n"),
        &format!("{start}data: {{\"a\": \" ans"),
        &format!("{start}event: error\n\n"),
        r#"{"a": null, "error": "529"}"#,
        r#"{"a": {"debug": 42}}"#,
    ];
    let project =
        returning("reply.text", &app.url, &format!("{SEND}\nreply = 'a'")).inputs(&broken);
    assert_eq!(project.run("").exits(3).column("outcome"), vec!["errored"; broken.len()]);
    let whole =
        ["\n", ""].map(|end| format!("{start}data: {{\"a\": \" end\", \"error\": null}}{end}"));
    let run = project.inputs(&[&whole[0], &whole[1]]).run("").exits(0);
    assert_eq!(run.said_by("assistant"), ["The end"; 2]);
}

#[test]
fn checks_that_could_never_fail_are_refused() {
    let app = echo();
    let tables = shop(&app.url, &format!("{SEND}\n[apps.shop.evidence]\ndatabase = 'a.db'"));
    for (keys, said) in [
        (
            r#"turns = [{ say = 'hi', stored = [{ sql = "select 1 where a = '{{ conversation }}'", absent = true }] }]"#,
            "placeholder",
        ),
        (
            r#"turns = [{ say = 'hi', stored = [{ sql = "select 1 where a = ':conversation'", absent = true }] }]"#,
            "placeholder",
        ),
        (
            "word = 'x'\nturns = [{ say = 'hi', stored = [{ sql = 'select 1', lacks = '{{ word }}' }] }]",
            "not a template",
        ),
        (
            "turns = [{ say = 'hi', fields = [{ path = 'jobs.*.error', absent = true }] }]",
            "no valid path",
        ),
        ("turns = ['hi']\ncontains_any = ['x']", "`contains_any` is outside any turn"),
    ] {
        Project::new(&["[scenario]\nuse = 'dialogue'", &tables, "[[cases]]", keys])
            .run("")
            .exits(2)
            .says(said);
    }
}

#[test]
fn a_run_that_was_resumed_against_another_instance_does_not_go_back_unasked() {
    let [first, second] =
        [(); 2].map(|()| App::new(|_| axum::http::StatusCode::BAD_GATEWAY.into_response()));
    let project = asking(&first.url, SEND).inputs(&["a"]);
    project.run("--label it").exits(3);
    project.sealbench(&format!("resume it --base-url {}", second.url)).exits(3);
    project.sealbench("resume it").exits(2).says("last resumed against another server");
}
