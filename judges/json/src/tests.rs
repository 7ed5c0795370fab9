use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use sealbench_plugin::testing::Host;
use sealbench_plugin::{Decision, json};

use super::*;

fn judge(settings: Value, output: &str) -> Verdict {
    let host = Host::new();
    let findings = host.check_judge::<Json>(settings.clone(), &[]);
    assert!(findings.is_empty(), "{findings:?}");
    host.judge::<Json>(settings, &Episode::new(Item::new("a"), output)).unwrap()
}

#[test]
fn the_whole_output_must_be_one_value() {
    for output in [" {\"a\": [1]}\n", "null", "\"```\""] {
        assert!(judge(json!({}), output).passed(), "{output}");
    }
    for output in ["", "Sure: {}", "{} {}", "{'a': 1}", "[1,]", "NaN", &"[".repeat(100_000)] {
        assert_eq!(judge(json!({}), output).decision(), Decision::Failed, "{output}");
    }
}

#[test]
fn a_fence_is_opened_only_where_that_is_allowed() {
    for output in ["```json\n{}\n```", "```\r\n{}\r\n```\n", "```` JSON\n[\"```\"]\n````"] {
        assert!(judge(json!({"allow_fence": true}), output).passed(), "{output}");
        assert!(judge(json!({}), output).reason().contains("`allow_fence`"), "{output}");
    }
    for output in
        ["Here:\n```json\n{}\n```", "```json\n{}", "```js\n{}\n```", "```\n1\n```\n```\n2\n```"]
    {
        assert!(!judge(json!({"allow_fence": true}), output).passed(), "{output}");
    }
}

#[test]
fn what_is_not_json_fails_every_check() {
    let verdict = judge(json!({"schema": {}, "values": [{"path": "a", "equals": 1}]}), "No.");
    let checks = Vec::from_iter(verdict.checks().iter().map(|check| (&*check.name, check.passed)));
    assert_eq!(checks, [("valid", false), ("schema", false), ("value at a", false)]);
    assert_eq!(verdict.reason(), r#"expected JSON, got "No.": expected value at line 1 column 1"#);
    assert_eq!(verdict.cites(), [1]);
}

#[test]
fn a_schema_failure_names_the_rule_and_the_place() {
    let schema = json!({
        "required": ["n"],
        "additionalProperties": false,
        "properties": {"n": {"items": {"$ref": "#/$defs/count"}}, "to": {"format": "email"}},
        "$defs": {"count": {"minimum": 1}},
    });
    let reason = |output| judge(json!({"schema": schema}), output).reason().to_owned();
    assert_eq!(reason(r#"{"n": [1.0]}"#), "the output is JSON; it follows the schema");
    for (output, fault) in [
        ("{}", r#"/required = ["n"], got nothing at /n"#),
        (r#"{"n": [1, 0]}"#, "/$defs/count/minimum = 1, got 0 at /n/1"),
        (r#"{"n": [], "z": 2}"#, "/additionalProperties = false, got 2 at /z"),
        (r#"{"n": [], "to": "x"}"#, r#"/properties/to/format = "email", got "x" at /to"#),
    ] {
        assert_eq!(reason(output), format!("expected the schema's {fault}"));
    }
}

#[test]
fn a_schema_can_be_a_file_of_an_older_draft() {
    let schema =
        json!({"$schema": "http://json-schema.org/draft-07/schema#", "items": [{"const": null}]});
    let host = Host::new().file("s.json", schema.to_string());
    let settings = json!({"schema_file": "s.json"});
    assert!(host.check_judge::<Json>(settings.clone(), &[]).is_empty());
    let passes = |output| {
        let episode = Episode::new(Item::new("a"), output);
        host.judge::<Json>(settings.clone(), &episode).unwrap().passed()
    };
    assert_eq!(["[null, 1]", "[1]"].map(passes), [true, false]);
}

#[test]
fn every_documented_draft_is_known() {
    for draft in [
        "http://json-schema.org/draft-04/schema#",
        "http://json-schema.org/draft-06/schema#",
        "https://json-schema.org/draft/2019-09/schema",
        "https://json-schema.org/draft/2020-12/schema",
    ] {
        let settings = json!({"schema": {"$schema": draft, "type": "array"}});
        assert_eq!(["[]", "{}"].map(|text| judge(settings.clone(), text).passed()), [true, false]);
    }
}

#[test]
fn nesting_is_bounded() {
    let passes = |depth| judge(json!({}), &("[".repeat(depth) + &"]".repeat(depth))).passed();
    assert_eq!([127, 128].map(passes), [true, false]);
}

#[test]
fn values_are_found_by_path_and_compared_by_value() {
    let output = r#"{"a": [{"n": 1.0}], "b.c": "7", "d/e": null, "big": 9007199254740993}"#;
    for (expectation, passes) in [
        (json!({"path": "a.0.n", "equals": 1}), true),
        (json!({"path": "/a", "equals": [{"n": 1}]}), true),
        (json!({"path": "a.0", "equals": {"n": 1, "m": 2}}), false),
        (json!({"path": "a.0.n", "equals": "1"}), false),
        (json!({"path": "/b.c", "equals": "7"}), true),
        (json!({"path": "/b.c", "equals_json": "7"}), false),
        (json!({"path": "d/e", "equals_json": "null"}), true),
        (json!({"path": "absent", "equals_json": "null"}), false),
        (json!({"path": "big", "equals": 9007199254740992.0}), false),
    ] {
        let verdict = judge(json!({"values": [expectation]}), output);
        assert_eq!(verdict.passed(), passes, "{expectation}: {}", verdict.reason());
    }
    let verdict = judge(json!({"values": [{"path": "x.y", "equals": "z"}]}), "[]");
    assert_eq!(verdict.reason(), r#"expected "z" at x.y, got nothing"#);
}

#[test]
fn a_target_that_is_text_may_spell_its_value() {
    for (target, output, passes) in [
        (json!({"a": 1, "b": 2}), r#"{"b": 2e0, "a": 1}"#, true),
        (json!(r#"{"a": 1}"#), r#"{"a":1}"#, true),
        (json!(["1.50"]), "[1.5]", true),
        (json!("007"), r#""007""#, true),
        (json!("007"), "7", false),
        (json!(7), r#""7""#, false),
        (json!([1, 2]), "1", false),
    ] {
        let episode = Episode::new(Item::new("a").with_target(target.clone()), output);
        let verdict =
            Host::new().judge::<Json>(json!({"values": [{"equals_target": true}]}), &episode);
        assert_eq!(verdict.unwrap().passed(), passes, "{target} and {output}");
    }
}

#[test]
fn broken_settings_are_refused_before_the_run() {
    let value = |entry: Value| json!({"values": [entry]});
    for (settings, message) in [
        (json!({"schema": {"type": "objekt"}}), r#"`/type` cannot be "objekt""#),
        (json!({"schema": {"items": {"minimum": "1"}}}), "`/items/minimum` cannot be"),
        (json!({"schema": {"pattern": "("}}), "Invalid regular expression"),
        (json!({"schema": {"$ref": "other.json"}}), "Unable to resolve"),
        (json!({"schema": {"$ref": "#"}}), "without end"),
        (json!({"schema": {"$schema": "draft-99"}}), "no known draft"),
        (json!({"schema": {}, "schema_file": "s.json"}), "both"),
        (json!({"schema_file": "other.json"}), "not among this judge's `files`"),
        (json!({"schema_file": "s.json"}), "`s.json` is not JSON"),
        (json!({"values": []}), "empty list"),
        (
            json!({"values": [{"path": "a", "equals": 1}, {"path": "/a", "equals": 2}]}),
            "two entries",
        ),
        (value(json!({"path": "a"})), "exactly one"),
        (value(json!({"equals": 1, "equals_target": true})), "exactly one"),
        (value(json!({"path": "a[0]", "equals": 1})), "no valid path"),
        (value(json!({"path": "$.a", "equals": 1})), "no valid path"),
        (value(json!({"equals": ["{{ name }}"]})), "template inside"),
        (value(json!({"equals_json": "Ada"})), "`equals_json` gives"),
        (value(json!({"equals_target": true})), "no target"),
    ] {
        let findings =
            Host::new().file("s.json", "{").check_judge::<Json>(settings, &[Item::new("a")]);
        assert!(matches!(&findings[..], [f] if f.to_string().contains(message)), "{findings:?}");
    }
}

fn documents() -> impl Strategy<Value = Value> {
    let leaves =
        [json!(null), json!(true), json!(1), json!(1.0), json!(2.5), json!("a"), json!("北京")];
    prop::sample::select(leaves.to_vec()).prop_recursive(2, 8, 3, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            prop::collection::btree_map("[ab]", inner, 0..3).prop_map(|fields| json!(fields)),
        ]
    })
}

fn schemas() -> impl Strategy<Value = Value> {
    let leaves = [
        json!({"type": "integer"}),
        json!({"type": ["object", "null"]}),
        json!({"exclusiveMaximum": 2.5}),
        json!({"maxLength": 1}),
        json!({"pattern": "^[a-z]+$"}),
        json!({"enum": [1, "a", []]}),
        json!({"required": ["a"]}),
        json!({"uniqueItems": true}),
    ];
    prop::sample::select(leaves.to_vec()).prop_recursive(3, 12, 2, |inner| {
        (0..7usize, inner.clone(), inner).prop_map(|(shape, a, b)| match shape {
            0 => json!({"anyOf": [a, b]}),
            1 => json!({"oneOf": [a, b]}),
            2 => json!({"allOf": [a, {"not": b}]}),
            3 => json!({"if": a, "then": b}),
            4 => json!({"prefixItems": [a], "items": b}),
            5 => json!({"properties": {"a": a}, "additionalProperties": b}),
            _ => json!({"allOf": [a], "unevaluatedProperties": b}),
        })
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn another_validator_agrees(schema in schemas(), document in documents()) {
        let verdict = judge(json!({"schema": schema}), &document.to_string());
        prop_assert_eq!(verdict.passed(), jsonschema::is_valid(&schema, &document));
    }

    #[test]
    fn values_are_equal_as_json_schema_defines_it(a in documents(), b in documents()) {
        let verdict = judge(json!({"values": [{"equals_json": a.to_string()}]}), &b.to_string());
        prop_assert_eq!(verdict.passed(), jsonschema::is_valid(&json!({"const": a}), &b));
    }
}
