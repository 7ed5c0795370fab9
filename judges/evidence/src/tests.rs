use sealbench_plugin::app::Offer;
use sealbench_plugin::model::{self, Message, Reply, SUBJECT};
use sealbench_plugin::testing::Host;
use sealbench_plugin::{Value, json};

use super::*;

fn app(name: &str) -> Offer {
    Offer { name: name.into(), database: true, log: true, get: true }
}

fn host() -> Host {
    Host::new()
        .app(app("game"))
        .stored("game", "rows", json!([{"room": "great hall", "gold": 3}, {"room": "cell"}]))
        .stored("game", "ERROR", json!([]))
        .stored("game", "/state", json!({"status": 200, "body": {"bag": ["key", 7], "pet": null}}))
        .stored("game", "/gone", json!({"status": 404, "body": "not found"}))
}

fn judge(host: &Host, settings: Value) -> Verdict {
    host.judge::<EvidenceJudge>(settings, &Episode::new(Item::new("a"), "")).unwrap()
}

#[test]
fn each_expectation_passes_and_fails() {
    let sql = |mut entry: Value| {
        entry["sql"] = "rows".into();
        entry
    };
    let state = |path, key: &str, value| json!({"get": "/state", "path": path, key: value});
    for (good, bad) in [
        (sql(json!({"count": 2})), sql(json!({"count": 1}))),
        (sql(json!({"min_count": 2})), sql(json!({"min_count": 3}))),
        (sql(json!({"max_count": 2})), sql(json!({"max_count": 1}))),
        (sql(json!({"contains": "hall"})), sql(json!({"contains": "room"}))),
        (sql(json!({"contains": {"gold": 3.0}})), sql(json!({"contains": {"gold": "3"}}))),
        (sql(json!({"lacks": "attic"})), sql(json!({"lacks": "cell", "count": 2}))),
        (
            sql(json!({"path": "1", "equals": {"room": "cell"}})),
            sql(json!({"path": "0", "equals": {"gold": 3}})),
        ),
        (json!({"log": "ERROR", "absent": true}), json!({"log": "ERROR", "absent": false})),
        (json!({"get": "/gone", "status": 404}), json!({"get": "/gone", "lacks": "key"})),
        (state("bag", "contains", json!(7)), state("bag", "absent", json!(true))),
        (state("pet", "absent", json!(true)), state("bags", "lacks", json!("sword"))),
        (state("/bag", "max_count", json!(2)), state("bags", "max_count", json!(2))),
    ] {
        let settings = json!({"stored": [good, bad]});
        assert!(host().check_judge::<EvidenceJudge>(settings.clone(), &[]).is_empty());
        let verdict = judge(&host(), settings.clone());
        let passed = Vec::from_iter(verdict.checks().iter().map(|check| check.passed));
        assert_eq!(passed, [true, false], "{settings}");
        assert!(verdict.cites().is_empty());
    }
}

#[test]
fn a_failure_says_what_was_found() {
    let verdict = judge(&host(), json!({"stored": [{"log": "ERROR", "min_count": 1}]}));

    assert_eq!(verdict.reason(), "expected log to have a count of at least 1, got 0: []");
}

#[test]
fn a_secret_is_found_behind_escapes_and_an_unused_role_proves_nothing() {
    let host = host().reply(SUBJECT, "ok");
    let call = Reply::calling("note", json!({"text": "a \"Pass\" word"}));
    model::chat(SUBJECT, [Message::user("hi"), Message::from(&call)]).unwrap();
    let passes = |entry: Value| judge(&host, json!({"never_sent": [entry]})).passed();

    assert!(!passes(json!({"text": "\"Pass\" word"})));
    assert!(passes(json!({"text": "\"pass\" word"})));
    assert!(!passes(json!({"text": "\"pass\" word", "ignore_case": true})));
    assert!(!passes(json!({"text": "anything", "role": "subjet"})));
}

#[test]
fn what_cannot_be_checked_is_refused() {
    let refusal =
        |host: Host, settings| host.check_judge::<EvidenceJudge>(settings, &[])[0].to_string();
    for (entry, fault) in [
        (json!({"sql": "x"}), "expects nothing"),
        (json!({"count": 1}), "exactly one place"),
        (json!({"log": "(", "count": 1}), "no regular expression"),
        (json!({"sql": " ", "count": 1}), "empty `sql`"),
        (json!({"sql": "x", "status": 200}), "`status` without `get`"),
        (json!({"get": "/", "status": 200, "path": "a"}), "expects nothing"),
        (json!({"sql": "x", "min_count": 0}), "always holds"),
        (json!({"sql": "x", "contains": ""}), "empty value"),
        (json!({"sql": "x", "absent": true, "path": "$.a"}), "no valid path"),
        (json!({"sql": "x", "count": 1, "app": "shop"}), "not among game"),
    ] {
        assert!(refusal(host(), json!({"stored": [entry]})).contains(fault), "{fault}");
    }
    let stored = || json!({"stored": [{"sql": "x", "count": 1}]});
    assert!(refusal(Host::new(), stored()).contains("there is none"));
    assert!(refusal(host().app(app("shop")), stored()).contains("any of the apps game, shop"));
    assert!(refusal(host(), json!({})).contains("nothing to check"));
}
