use sealbench_plugin::Record;
use sealbench_plugin::model::SUBJECT;
use sealbench_plugin::testing::Host;

use super::*;

fn calling(role: &str, name: &str, arguments: &str) -> Record {
    let call = ToolCall { id: String::new(), name: name.into(), arguments: arguments.into() };
    Record { model: Some(role.into()), tool_calls: vec![call], ..Record::new("assistant", "") }
}

fn episode(item: Item) -> Episode {
    Episode::new(item, "")
        .with_record(calling(SUBJECT, "find", r#"{"id": 7, "by": {"a": 1, "b": 2}}"#))
        .with_record(calling(SUBJECT, "find", r#"{"id": 8}"#))
        .with_record(calling("player", "cheat", "{}"))
        .with_record(calling(SUBJECT, "refund", r#"{"id": 7"#))
}

fn judge(settings: Value, episode: &Episode) -> Verdict {
    let items = std::slice::from_ref(&episode.item);
    assert!(
        Host::new().check_judge::<Trajectory>(settings.clone(), items).is_empty(),
        "{settings}"
    );
    Host::new().judge::<Trajectory>(settings, episode).unwrap()
}

#[test]
fn each_expectation_passes_and_fails() {
    let episode = episode(Item::new("a")).with_state(json!({"orders": {"7": "open"}}));
    let find = |arguments| json!({"tool": "find", "arguments": arguments});
    let exactly =
        |id| json!({"calls": [{"tool": "find", "arguments": {"id": id}, "exact_arguments": true}]});
    let ordered = |order, calls| json!({"order": order, "calls": calls});
    let counted = |key: &str, n| json!({"call_counts": [{"tool": "find", key: n}]});
    let state = |value| json!({"state": [{"path": "orders.7", "equals": value}]});
    for (good, bad) in [
        (json!({"calls": ["refund", "find"]}), json!({"calls": ["refund", "refund"]})),
        (json!({"calls": ["find", find(json!({"id": 7}))]}), json!({"calls": ["cheat"]})),
        (
            json!({"calls": [find(json!({"by": {"a": 1}}))]}),
            json!({"calls": [find(json!({"id": "07"}))]}),
        ),
        (json!({"calls": ["refund"]}), json!({"calls": [{"tool": "refund", "arguments": {}}]})),
        (exactly(8), exactly(7)),
        (
            ordered("in_order", json!(["find", "refund"])),
            ordered("in_order", json!(["refund", "find"])),
        ),
        (
            ordered("exact", json!(["find", "find", "refund"])),
            ordered("exact", json!(["find", "find"])),
        ),
        (counted("count", 2), counted("max_count", 1)),
        (json!({"never_calls": [find(json!({"id": 9}))]}), json!({"never_calls": ["refund"]})),
        (json!({"never_calls": ["cheat"]}), ordered("exact", json!([]))),
        (state("open"), state("refunded")),
    ] {
        assert!(judge(good.clone(), &episode).passed(), "{good}");
        assert!(!judge(bad.clone(), &episode).passed(), "{bad}");
    }
}

#[test]
fn a_state_that_was_never_recorded_passes_nothing() {
    let verdict =
        judge(json!({"state": [{"path": "debt", "absent": true}]}), &episode(Item::new("a")));

    assert_eq!((verdict.passed(), verdict.reason()), (false, "the scenario recorded no state"));
    assert_eq!(verdict.cites(), [2, 3, 5]);
}

#[test]
fn an_item_adds_its_own_expectations_under_the_judges_order() {
    let settings = json!({"from": "plan", "order": "in_order", "never_calls": ["cheat"]});
    let passes = |plan: Value| {
        judge(settings.clone(), &episode(Item::new("a").with_field("plan", plan))).passed()
    };

    assert!(passes(json!(["find", "refund"])));
    assert!(!passes(json!(r#"["refund", "find"]"#)));
    assert!(passes(json!({"calls": ["refund", "find"], "order": "any"})));
}

#[test]
fn what_would_check_nothing_is_refused() {
    let item =
        Item::new("a").with_field("empty", json!({})).with_field("slip", json!({"call": []}));
    for (settings, fault) in [
        (json!({}), "nothing to check"),
        (json!({"calls": []}), "empty list"),
        (json!({"order": "exact", "never_calls": ["a"]}), "no `calls`"),
        (json!({"call_counts": [{"tool": "a"}]}), "has no count"),
        (json!({"calls": [{"tool": "a", "exact_arguments": true}]}), "without `arguments`"),
        (json!({"from": "plan"}), "does not have"),
        (json!({"from": "empty"}), "nothing to check"),
        (json!({"from": "slip"}), "`slip`: unknown key `call`"),
    ] {
        let findings = Host::new().check_judge::<Trajectory>(settings, std::slice::from_ref(&item));
        assert!(findings[0].to_string().contains(fault), "{fault}");
    }
}
