use serde_json::{Value, json};

use crate::support::*;

fn suite(judge: &str, settings: &str) -> Project {
    let judge = format!("[scenario]\nuse = 'qa'\n[[judges]]\nuse = '{judge}'");
    Project::new(&[DATASET, STUBBED, &judge, settings])
}

/// Each row is an item's fields, and the reply to it.
fn replying(project: Project, rows: &[(Value, &str)]) -> Project {
    let item = |(n, (fields, _)): (usize, &(Value, &str))| {
        let mut fields = fields.clone();
        fields["input"] = n.to_string().into();
        fields
    };
    let replies = rows.iter().enumerate();
    project
        .rows(rows.iter().enumerate().map(item))
        .stub(replies.map(|(n, (_, reply))| json!({"prompt": n.to_string(), "reply": reply})))
}

#[test]
fn text_conditions_use_the_items_fields_and_must_all_hold() {
    let settings = "starts_with = 'dear {{ name }}'\nmax_words = 4\nignore_case = true";
    let rows = [
        (json!({"name": "Ada"}), "Dear Ada, hello."),
        (json!({"name": "Bob"}), "Dear Ada, hello."),
        (json!({"name": "Ada"}), "Dear Ada, hello to you."),
    ];
    let run = replying(suite("text", settings), &rows).run("").exits(0);

    assert_eq!(run.column("outcome"), ["passed", "failed", "failed"]);
    assert_eq!(
        run.column("reason")[1],
        r#"text: expected to start with "dear Bob", got "Dear Ada, hello.""#
    );
    let checks = &run.scores()[2]["checks"];
    assert_eq!([&checks["text/starts_with"], &checks["text/max_words"]], [true, false]);
    assert_eq!(run.events("judged")[0]["verdict"]["cites"], json!([2]));
}

#[test]
fn item_data_never_becomes_regex_syntax() {
    let rows = [
        (json!({"target": ".*"}), "Answer: anything"),
        (json!({"target": ".*"}), "Answer: .*"),
        (json!({"target": "f(x"}), "Answer: f(x"),
    ];
    let run = replying(suite("text", "regex = '^Answer: {{ target }}$'"), &rows).run("").exits(0);
    assert_eq!(run.column("outcome"), ["failed", "passed", "passed"]);
}

#[test]
fn distance_and_f1_can_be_only_measured() {
    let rows =
        [(json!({"target": "北京大学"}), "北京"), (json!({"target": ["x", "a cat"]}), "A cat")];
    let run = replying(suite("text", "measure = ['distance', 'f1']"), &rows).run("").exits(0);
    assert_eq!(run.column("outcome"), ["measured"; 2]);
    assert_eq!(run.report()["metrics"]["text/distance"], 1.5);
    assert_eq!(run.scores()[0]["metrics"]["text/f1"], 2.0 / 3.0);
}

#[test]
fn the_distance_between_long_texts_is_exact_and_within_the_cpu_limit() {
    // Only the spaces are shared, so every letter must be replaced.
    let rows = [(json!({"target": "abcd ".repeat(20_000)}), &*"wxyz ".repeat(20_000))];
    let run = replying(suite("text", "max_distance = 10"), &rows).run("").exits(0);
    assert_eq!(run.column("outcome"), ["failed"]);
    assert_eq!(run.report()["metrics"]["text/distance"], 80_000.0);
}

#[test]
fn json_is_held_to_its_schema_and_values() {
    let settings = r#"
        allow_fence = true
        schema = { required = ["name"], properties = { name = { pattern = '^(?=\p{Lu})\w+$' } } }
        values = [
            { path = "name", equals = "{{ name }}" },
            { path = "/pets/0", equals_json = "{{ pet | tojson }}" },
            { path = "age", equals_target = true },
        ]"#;
    let item = json!({"name": "Ada", "pet": {"legs": 4}, "target": 36});
    let replies = [
        "```json\n{\"name\": \"Ada\", \"pets\": [{\"legs\": 4.0}], \"age\": 36.0}\n```",
        r#"{"name": "Ada", "pets": [{"legs": 4}], "age": "36"}"#,
        r#"{"name": "ada", "pets": [{"legs": 4}], "age": 36}"#,
        &"[".repeat(100_000),
    ];
    let rows = replies.map(|reply| (item.clone(), reply));
    let run = replying(suite("json", settings), &rows).run("").exits(0);

    assert_eq!(run.column("outcome"), ["passed", "failed", "failed", "failed"]);
    assert_eq!(run.column("reason")[1], r#"json: expected 36 at age, got "36""#);
    assert_has(&run.column("reason")[2], "expected the schema's /properties/name/pattern");
}

#[test]
fn a_schema_can_come_from_a_listed_file() {
    let project = suite("json", "schema_file = 'mail.json'\nfiles = ['mail.json']")
        .file("mail.json", r#"{"format": "email"}"#);
    let rows = [r#""ada@example.com""#, r#""ada""#, "```\n1\n```"].map(|reply| (json!({}), reply));
    let run = replying(project, &rows).run("").exits(0);
    assert_eq!(run.column("outcome"), ["passed", "failed", "failed"]);
    assert_has(&run.column("reason")[2], "a Markdown code fence");
}

#[test]
fn usage_is_bounded_and_only_what_is_bounded_is_measured() {
    let replies = [("0", 5, "0s"), ("1", 50, "0s"), ("2", 5, "50ms")];
    let stub = replies.map(|(prompt, output, delay)| {
        json!({"prompt": prompt, "reply": "x", "delay": delay, "usage": {"input": 10, "output": output}})
    });
    let run = suite("usage", "max_tokens = 15").numbers(3).stub(stub.clone()).run("").exits(0);
    assert_eq!(run.column("outcome"), ["passed", "failed", "passed"]);
    assert_eq!(run.column("reason")[1], "usage: expected at most 15 tokens, got 60");
    assert_eq!(run.report()["metrics"], json!({"usage/tokens": 30.0}));

    let run = suite("usage", "max_latency = '10ms'").numbers(3).stub(stub).run("").exits(0);
    assert_eq!(run.column("outcome")[2], "failed");
}

#[test]
fn usage_that_is_not_reported_abstains() {
    let model = Mock::new(|_| Reply::completion(json!({"content": "0"}), "stop", Value::Null));
    for bound in ["max_tokens = 1000", "max_usd = 1"] {
        let judge = "[scenario]\nuse = 'qa'\n[[judges]]\nuse = 'usage'";
        let run = Project::new(&[DATASET, judge, bound]).numbers(1).against(&model).run("");
        assert_eq!(run.exits(3).column("outcome"), ["abstained"], "{bound}");
    }
}

#[test]
fn a_judge_that_could_decide_nothing_is_refused_before_the_run() {
    for (judge, settings, message) in [
        ("text", "", "`text` has no condition"),
        ("text", "contains_all = []", "is an empty list"),
        ("text", "contains_any = ['{{ word }}']", "names `word`, which is empty"),
        ("text", "min_f1 = 0", "min_f1"),
        ("json", "schema = { type = 'objekt' }", r#"`/type` cannot be "objekt""#),
        ("json", "schema = { '$ref' = 'other.json' }", "only a part of the schema itself"),
        ("json", "schema = { '$ref' = '#' }", "without end"),
        ("json", "values = [{ pth = 'a', equals = 1 }]", "unknown key `pth`"),
        ("usage", "", "`usage` has no bound"),
    ] {
        let project = replying(suite(judge, settings), &[(json!({"word": ""}), "x")]);
        project.run("").exits(2).says(message);
        assert!(!project.path("results").exists());
    }
}
