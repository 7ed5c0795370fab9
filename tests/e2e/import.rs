mod archive;
mod inspect;

use serde_json::{Value, json};

use crate::support::*;

fn chat(question: &str, reply: &str) -> Value {
    json!([{"role": "user", "content": question}, {"role": "assistant", "content": reply}])
}

/// The text of every record, in order.
fn texts(run: &Ran) -> Vec<String> {
    run.events("record").iter().map(|r| r["message"]["text"].as_str().unwrap().into()).collect()
}

fn query(project: &Project, sql: &str) -> Ran {
    project.write("query", sql);
    let from_file = "set -- \"$@\" --query \"$(/bin/cat query)\"";
    project.start_limited(from_file, "import app.db --json").finish()
}

#[test]
fn conversations_become_a_sealed_run_that_only_measures() {
    let project = Project::new(&[]).rows([
        json!({"id": "a", "messages": chat("Hi", "Hello"), "target": "Hello", "tags": ["short"], "user": 7}),
        json!({"input": "2+2?", "output": "4"}),
    ]);
    let run = project.sealbench("import data.jsonl --label chats --json").exits(0);
    let report = run.json();
    assert_eq!((&report["status"], &report["counts"]["measured"]), (&"complete".into(), &2.into()));
    assert_eq!(report["metrics"], json!({"imported/messages": 2.0, "imported/tool_calls": 0.0}));
    assert_eq!(report["usage"]["calls"], 0);
    let item = &run.events("opened")[0]["item"];
    assert_eq!(
        json!([item["target"], item["tags"], item["fields"]["user"]]),
        json!(["Hello", ["short"], 7])
    );

    let plan: Value = serde_json::from_str(&run.file("plan.json")).unwrap();
    let hash = blake3::hash(project.read("data.jsonl").as_bytes());
    assert_eq!(plan["dataset"]["blake3"], hash.to_string());
    assert_eq!(plan["origin"]["imported"]["format"], "JSON conversations");
    project.sealbench("verify chats").exits(0);
    project.sealbench("show chats").exits(0).says("Hello").says("2+2?");
    let again = project.sealbench("import data.jsonl --json").exits(0);
    assert_eq!(again.json()["digest"], report["digest"]);
}

#[test]
fn a_field_is_the_verdict_and_runs_without_ids_pair_by_their_questions() {
    let row =
        |n: u32, ok: Value| json!({"messages": chat(&format!("q{n}"), "a"), "result": {"ok": ok}});
    let spellings = [json!(true), json!(1.0), json!("PASS")];
    let project =
        Project::new(&[]).rows((0..30).map(|n| row(n, spellings[n as usize % 3].clone())));
    project.write_lines("worse.jsonl", (0..30).rev().map(|n| row(n, (n < 10).into())));
    let good = project.sealbench("import data.jsonl --score result.ok --out good").exits(0);
    assert_eq!(good.report()["score"]["mean"], 1.0);
    project.sealbench("import worse.jsonl --score result.ok --out worse").exits(0);
    let compared = project.sealbench("compare good worse --json").exits(1).json();
    assert_eq!((&compared["verdict"], &compared["paired"]), (&"regressed".into(), &30.into()));
}

#[test]
fn a_graded_field_is_a_metric_and_an_empty_one_abstains() {
    let table = "ID,Input,Output,Stars\na,Hi,Yo,1\nb,Hi,Yo,5\nc,Hi,Yo,0\nd,Hi,Yo,\n";
    let project = Project::new(&[]).file("rated.csv", table);
    let run = project.sealbench("import rated.csv --score stars").exits(0).says("no verdict");
    assert_eq!(run.column("outcome"), ["measured", "measured", "measured", "abstained"]);
    assert_eq!(run.report()["metrics"]["stars/score"], 2.0);
}

#[test]
fn requests_are_joined_with_their_responses_and_a_failed_one_is_errored() {
    let request = json!({"model": "m", "messages": [{"role": "user", "content": "Hi"}]});
    let completion = json!({"model": "m-1", "usage": {"prompt_tokens": 5, "completion_tokens": 2},
        "choices": [{"message": {"role": "assistant", "content": "One"}, "finish_reason": "length"}]});
    let message = json!({"role": "assistant", "content": [{"type": "text", "text": "Two"}],
        "usage": {"input_tokens": 5, "cache_read_input_tokens": 10, "output_tokens": 2}});
    let responses = [
        json!({"body": completion}),
        message,
        "Three".into(),
        json!({"error": {"message": "overloaded"}}),
    ];
    let project =
        Project::new(&[]).rows(responses.map(|r| json!({"request": request, "response": r})));
    let run = project.sealbench("import data.jsonl").exits(0).says("overloaded");
    assert_eq!(texts(&run), ["Hi", "One", "Hi", "Two", "Hi", "Three", "Hi"]);
    assert_eq!(run.column("outcome"), ["measured", "measured", "measured", "errored"]);
    let inputs = Vec::from_iter(
        run.events("recalled").iter().map(|r| r["answer"]["usage"]["input"].clone()),
    );
    assert_eq!(json!(inputs), json!([5, 15, null]));
    assert_eq!(run.report()["cut_off"], 1);
}

/// Imports the rows and judges them by whether the output holds `Paris`.
fn matched(rows: impl IntoIterator<Item = Value>) -> (Project, Ran, Ran) {
    let rows = rows.into_iter().zip(1..).map(|(mut row, id)| {
        (row["id"], row["target"]) = (id.into(), "Paris".into());
        row
    });
    let judge = "[[judges]]\nuse = \"match\"\nmode = \"contains\"\n";
    let project = Project::new(&[]).rows(rows).file("match.toml", judge);
    let run = project.sealbench("import data.jsonl --out run");
    let judged = project.sealbench("rescore run --judges match.toml");
    (project, run, judged)
}

#[test]
fn an_outage_is_errored_however_the_log_spells_it() {
    let asked = json!({"role": "user", "content": "Capital?"});
    let earlier = json!({"role": "assistant", "content": "Paris is nice."});
    let request = json!({"messages": [asked]});
    let outages = [
        json!({"request": request, "error": {"message": "overloaded"}}),
        json!({"request": request, "response": "Bad Gateway", "error": "502"}),
        json!({"request": request, "response": {"status_code": 502, "body": "Bad Gateway"}}),
        json!({"request": {"messages": [asked, earlier]}}),
        json!({"request": {"messages": [asked, earlier]}, "response": null}),
        json!({"input": "Capital?", "output": "", "error": "timeout"}),
        json!({"input": "Capital?", "output": null, "error": "timeout"}),
        json!({"input": "Capital?", "output": null}),
        json!({"input": "Capital?", "output": "Paris, or", "Error": true}),
        json!({"messages": [asked, earlier, asked], "error": "timeout"}),
        json!({"messages": [asked, {"role": "assistant", "content": "", "error": "timeout"}]}),
        json!({"error": "timeout"}),
    ];
    let no_errors = json!([null, false, "", 0, "False", {}, []]);
    let good = no_errors.as_array().unwrap().iter();
    let good = good.map(|error| json!({"input": "Capital?", "output": "Paris", "error": error}));
    let (_project, run, judged) = matched(outages.into_iter().chain(good));
    assert_eq!(judged.column("outcome"), [&["errored"; 12][..], &["passed"; 7]].concat());
    assert!(run.events("opened").iter().all(|e| e["item"]["fields"].get("error").is_none()));
    run.says("overloaded");
}

#[test]
fn a_reply_that_is_logged_apart_is_the_one_judged() {
    let prefilled = json!({"messages": chat("Capital?", "It is")});
    let asked = json!([{"role": "user", "content": "Capital?"}]);
    let message = json!({"role": "assistant", "content": [{"type": "text", "text": "Paris"}],
        "usage": {"input_tokens": 9, "output_tokens": 3}});
    let (_project, run, judged) = matched([
        json!({"messages": chat("Capital?", "Paris"), "response": message}),
        json!({"request": prefilled, "response": message}),
        json!({"messages": asked, "output": "Paris"}),
        json!({"input": "Capital?", "response": "Paris"}),
        json!({"request": {"messages": chat("Capital?", "Paris or")}, "output": ""}),
    ]);
    assert_eq!(judged.column("outcome"), ["passed", "passed", "passed", "passed", "failed"]);
    assert_eq!(texts(&run)[..5], ["Capital?", "Paris", "Capital?", "It is", "Paris"]);
    assert_eq!(run.events("recalled")[0]["answer"]["usage"]["input"], 9);
}

#[test]
fn a_tables_json_cells_become_fields_and_its_score_and_words_do_not() {
    let table = r#"conversation,role,content,facts,secrets,flashback,story_time,note,label
1,assistant,"{""a"": 1}","{""eyes"": ""grey""}","[""key""]",true,3,1.10,pass"#;
    let sql = r#"SELECT 1 AS conversation, 'assistant' AS role, '{"a": 1}' AS content,
        '{"eyes": "grey"}' AS facts, '["key"]' AS secrets, 'true' AS flashback, 3 AS story_time,
        '1.10' AS note"#;
    let database = std::fs::read(repository().join("tests/support/notes.db")).unwrap();
    let project = Project::new(&[]).file("chat.csv", table).file("app.db", database);
    let fields = json!({"facts": {"eyes": "grey"}, "secrets": ["key"], "flashback": true,
        "story_time": 3, "note": "1.10"});
    for run in [project.sealbench("import chat.csv --score label"), query(&project, sql)] {
        let run = run.exits(0);
        assert_eq!(run.events("record")[0]["fields"], fields);
        assert_eq!(texts(&run), ["{\"a\": 1}"]);
    }
    // JSON can spell an object, so its text is meant as text.
    let row = json!({"conversation": 1, "role": "user", "content": "Hi", "note": "[1]"});
    project.write_lines("chat.jsonl", [row]);
    let run = project.sealbench("import chat.jsonl").exits(0);
    assert_eq!(run.events("record")[0]["fields"], json!({"note": "[1]"}));
}

#[test]
fn one_conversation_may_be_an_object_or_a_list_of_messages() {
    let project = Project::new(&[]);
    let list = chat("Hi", "Hello");
    let object = json!({"messages": list});
    for text in [format!("{object:#}"), format!("{{\"messages\": {list:#}}}"), format!("{list:#}")]
    {
        project.write("one.json", text);
        assert_eq!(texts(&project.sealbench("import one.json").exits(0)), ["Hi", "Hello"]);
    }
}

#[test]
fn every_bad_row_is_named_and_nothing_is_left_behind() {
    let rows = [
        json!({"id": 1, "ok": true, "messages": chat("Hi", "Hello")}).to_string(),
        json!({"id": 1, "ok": true, "messages": chat("Hi", "Hello")}).to_string(),
        json!({"ok": "maybe", "messages": [{"role": "Mira", "content": "Hi"}]}).to_string(),
        json!({"okk": true, "text": "Hi"}).to_string(),
        "{\"messages\": [".into(),
    ];
    let project = Project::new(&[]).file("data.jsonl", rows.join("\n")).file("empty.jsonl", "\n");
    let refused = project.sealbench("import data.jsonl --score ok --out run").exits(2);
    for part in [
        "lines 1 and 2 both have the id `1`",
        "message 1: its role `Mira`",
        "`ok` is \"maybe\"",
        "data.jsonl:3",
        "there is no conversation",
        "did you mean `okk`?",
        "data.jsonl:5",
        "6 problems",
    ] {
        assert_has(&refused.stderr, part);
    }
    project.sealbench("import empty.jsonl").exits(2).says("holds no conversation");
    project.sealbench("import absent.jsonl").exits(2).says("No such file");
    project.sealbench("import data.jsonl --query x").exits(2).says("needs a SQLite database");
    assert!(!project.path("run").exists() && !project.path("results").exists());
}

#[test]
fn a_query_gives_messages_or_conversations_and_can_change_nothing() {
    let database = std::fs::read(repository().join("tests/support/notes.db")).unwrap();
    let project = Project::new(&[]).file("app.db", &database);
    project
        .sealbench("import app.db")
        .exits(2)
        .says("needs a --query")
        .says("its tables are: notes(");

    let interleaved =
        "WITH m(conversation, Speaker, content, turn, perceived_by, target) AS (VALUES
        (7, 'Mira', 'Psst.', 1, 'Tom', NULL), (8, 'Tom', 'Hi.', 1, NULL, NULL),
        (7, 'Tom', 'What?', 2, '[\"Mira\"]', 'a secret')) SELECT * FROM m";
    let run = query(&project, interleaved).exits(0);
    assert_eq!(run.column("id"), ["7", "8"]);
    assert_eq!(texts(&run), ["Psst.", "What?", "Hi."]);
    let reply = &run.events("record")[1];
    assert_eq!(json!([reply["turn"], reply["perceived_by"]]), json!([2, ["Mira"]]));
    assert_eq!(run.events("opened")[0]["item"]["target"], "a secret");
    assert_has(&run.file("plan.json"), "SELECT * FROM m");

    let whole = format!("SELECT 1 AS id, '{}' AS messages", chat("Hi", "Hello"));
    assert_eq!(texts(&query(&project, &whole).exits(0)), ["Hi", "Hello"]);
    for (sql, why) in [
        ("DELETE FROM notes RETURNING *", "read-only"),
        ("SELECT nope FROM notes", "no such column"),
        ("SELECT 1 AS id WHERE 0", "finds no rows"),
        (
            "SELECT 1 AS chat_id, 'user' AS role, 'Hi' AS content",
            "row 1: this message has no `conversation`",
        ),
    ] {
        query(&project, sql).exits(2).says(why);
    }
    assert_eq!(std::fs::read(project.path("app.db")).unwrap(), database);
}
