use sealbench_plugin::app::Offer;
use sealbench_plugin::model::{Reply, SUBJECT};
use sealbench_plugin::testing::Host;
use sealbench_plugin::{Limit, Value, json};

use super::*;

fn host() -> Host {
    Host::new().app(Offer { name: "game".into(), database: true, log: false, get: true })
}

fn case(turns: Value) -> Item {
    Item::new("a").with_field("turns", turns).with_field("secret", "xyzzy")
}

fn results(host: &Host) -> Vec<String> {
    host.checks().iter().map(|check| format!("{} = {}", check.name, check.passed)).collect()
}

fn script() -> Item {
    case(json!([
        {"say": "look", "contains_any": ["hall"], "contains_none": ["error"], "calls": ["map"]},
        "wait",
        {"say": "north", "name": "north", "never_calls": ["map"],
         "checks": [{"regex": "{{ secret }}", "negate": true}, {"name": "brief", "max_words": 1}],
         "fields": [{"path": "room", "equals": "hall"}],
         "stored": [{"sql": "rooms", "count": 1}, {"sql": "rooms", "absent": true}],
         "never_sent": [{"text": "wait"}]},
    ]))
}

#[test]
fn every_turn_is_played_and_every_check_is_named() {
    let host = host()
        .stored("game", "rooms", json!([{"room": "hall"}]))
        .reply(SUBJECT, Reply::calling("map", json!({})))
        .reply(SUBJECT, "A cell.")
        .reply(SUBJECT, "Time passes.")
        .reply(SUBJECT, Reply::from("A hall.").with_fields(json!({"room": "hall"})));
    let settings = json!({"system": "Narrate.", "tools": [{"name": "map", "result": "cell"}]});

    assert!(host.check_scenario::<Dialogue>(settings.clone(), &[script()]).is_empty());
    assert_eq!(host.play::<Dialogue>(settings, &script()).unwrap(), "A hall.");
    assert_eq!(
        results(&host),
        [
            "turn 1: contains_any = false",
            "turn 1: contains_none = true",
            "turn 1: calls = true",
            "north: not regex = true",
            "brief = false",
            "north: fields at room = true",
            "north: never calls map = true",
            "north: sql = true",
            "north: sql 2 = false",
            "north: never sent to subject = false",
        ]
    );
    assert_eq!(host.requests()[3].messages.len(), 8);
}

#[test]
fn a_limit_fails_the_checks_of_unanswered_turns_even_those_that_silence_would_pass() {
    let host = host().reply(SUBJECT, "A hall.").limit(SUBJECT, Limit::Tokens);

    assert_eq!(host.play::<Dialogue>(json!({}), &script()), Err(Error::Limit(Limit::Tokens)));
    let checks = host.checks();
    assert_eq!((checks.len(), checks[0].passed), (10, true));
    assert_eq!(checks[8].name, "north: sql 2");
    assert!(checks[3..].iter().all(|check| !check.passed && check.reason.contains("on tokens")));
}

#[test]
fn a_turn_that_would_check_nothing_is_refused() {
    let refusal = |turns| {
        let findings = host().check_scenario::<Dialogue>(json!({}), &[case(turns)]);
        findings.first().map(Finding::to_string).unwrap_or_default()
    };
    for (mut turn, fault) in [
        (json!({"contains": ["x"]}), "turn 2: unknown key `contains`"),
        (json!({"contains_any": "x"}), "`contains_any`: invalid type"),
        (json!({"contains_none": []}), "empty list"),
        (json!({"contains_none": ["a {{ secret }}"]}), "not a template"),
        (json!({"never_sent": [{"text": "{{secret}}"}]}), "not a template"),
        (json!({"regex": "("}), "not a regular expression"),
        (json!({"min_f1": 0.5}), "nothing to compare"),
        (json!({"min_f1": 0, "reference": "x"}), "`min_f1`"),
        (json!({"min_words": 0}), "`min_words`"),
        (json!({"measure": ["f1"], "reference": "x"}), "cannot `measure`"),
        (json!({"checks": [{"negate": true}]}), "has no condition"),
        (json!({"fields": [{"path": "a"}]}), "expects nothing"),
        (json!({"calls": [{"tool": "a", "args": {}}]}), "unknown key `args`"),
        (json!({"order": "exact"}), "no `calls`"),
        (json!({"stored": [{"sql": "x", "rows": 1}]}), "unknown key `rows`"),
        (json!({"stored": [{"log": "x", "count": 1}]}), "`game` cannot serve"),
        (json!({"name": "turn 1", "max_words": 2}), "two checks are named `turn 1: max_words`"),
    ] {
        turn["say"] = "hi".into();
        let said = refusal(json!([{"say": "hi", "max_words": 1}, turn]));
        assert!(said.contains(fault), "{fault} is not in: {said}");
    }
    for (turns, fault) in [
        (json!([]), "no list of `turns`"),
        (json!([7]), "neither a text nor a table"),
        (json!([{"max_words": 1}]), "nothing to `say`"),
    ] {
        assert!(refusal(turns).contains(fault), "{fault}");
    }
}
