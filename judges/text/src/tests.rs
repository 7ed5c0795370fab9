use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use sealbench_plugin::testing::Host;
use sealbench_plugin::{Decision, Value, json};

use super::*;

fn item() -> Item {
    Item::new("a")
        .with_field("price", "$1.50 (net)")
        .with_field("blank", " ")
        .with_field("list", json!(["x", 7]))
        .with_target(json!(["the Eiffel Tower", "kitten"]))
}

fn judge(settings: Value, output: &str) -> Verdict {
    Host::new().judge::<Text>(settings, &Episode::new(item(), output)).unwrap()
}

#[test]
fn each_condition_passes_and_fails() {
    for (settings, good, bad) in [
        (json!({"contains_any": ["red", "blue"]}), "It is blue.", "It is Blue."),
        (json!({"contains_all": ["red", "blue"]}), "blue, red", "blue"),
        (json!({"contains_all": [" cat "]}), "a cat sat", "a scatter"),
        (json!({"contains_all": ["caf\u{e9}"]}), "cafe\u{301}", "cafe"),
        (json!({"contains_all": ["ΟΔΟΣ"], "ignore_case": true}), "οδοστρωμα", "οδο"),
        (json!({"contains_none": ["red", "blue"]}), "green", "green, blue"),
        (json!({"starts_with": "Dear"}), "\n Dear Ada", "My Dear"),
        (json!({"ends_with": "Bye.\n"}), "Well. Bye.\r\n", "Bye. Well."),
        (json!({"regex": r"^\d{3}$"}), "123\n", "1234"),
        (json!({"regex": r"^É\S$", "ignore_case": true}), "e\u{301}x", "ex"),
        (json!({"regex": r"(?x) ^ {{ price }}+ $"}), "$1.50 (net)$1.50 (net)", "$1x50 net"),
        (json!({"regex": r"\{{{list.1}}\}"}), "{7}", "7"),
        (json!({"min_chars": 2}), "北京", " 北 "),
        (json!({"max_chars": 1}), "e\u{301}", "ab"),
        (json!({"min_words": 4}), "我用 Rust写", "one - two - three"),
        (json!({"max_words": 2}), "it's well-known", "a b c"),
        (json!({"max_distance": 3}), "sitting", "sittings"),
        (json!({"max_distance": 0, "reference": "ab\n", "ignore_case": true}), "AB", "kitten"),
        (json!({"min_f1": 0.8}), "An old Eiffel tower!", "A tower"),
    ] {
        assert!(Host::new().check_judge::<Text>(settings.clone(), &[item()]).is_empty());
        assert!(judge(settings.clone(), good).passed(), "{settings} and {good:?}");
        assert_eq!(judge(settings.clone(), bad).decision(), Decision::Failed, "{settings}");
    }
}

#[test]
fn every_condition_is_a_check_and_the_failed_ones_are_the_reason() {
    let settings = json!({"contains_all": ["a", "x", "y"], "starts_with": "a", "max_words": 1});
    let verdict = judge(settings, "a b");
    let checks = Vec::from_iter(verdict.checks().iter().map(|check| (&*check.name, check.passed)));
    assert_eq!(checks, [("contains_all", false), ("starts_with", true), ("max_words", false)]);
    assert_eq!(
        verdict.reason(),
        r#"expected to contain "x" and "y", got "a b"; expected at most 1 words, got 2"#
    );
    assert_eq!((verdict.cites(), verdict.metrics()), (&[1][..], &[][..]));
}

#[test]
fn with_no_bound_it_only_measures() {
    let verdict = judge(json!({"measure": ["f1", "distance"]}), "mitten");
    assert_eq!(verdict.decision(), Decision::Measured);
    assert_eq!((verdict.metric("distance"), verdict.metric("f1")), (Some(1.0), Some(0.0)));
    assert!(verdict.reason().starts_with(r#"an edit distance of 1 between "kitten" and "mitten""#));
}

#[test]
fn what_could_decide_nothing_is_refused_before_the_run() {
    for (settings, message) in [
        (json!({"ignore_case": true}), "no condition"),
        (json!({"contains_all": []}), "`contains_all` is an empty list"),
        (json!({"contains_any": ["a", ""]}), "`contains_any` has an empty text"),
        (json!({"ends_with": "\n"}), "`ends_with` has an empty text"),
        (json!({"starts_with": "{{ blank }}"}), "names `blank`, which is empty"),
        (json!({"contains_any": ["{{ target }}"]}), "which is not one text"),
        (json!({"regex": ""}), "`regex` is empty"),
        (json!({"regex": "("}), "unclosed group"),
        (json!({"regex": "a{{ price | lower }}"}), "is not a regular expression"),
        (json!({"regex": "{{ prize }}"}), "which this item does not have"),
        (json!({"regex": "a|{{ blank }}"}), "which is empty"),
        (json!({"min_words": 3, "max_words": 2}), "no output can pass"),
        (json!({"measure": []}), "`measure` is an empty list"),
        (json!({"reference": "x", "max_chars": 1}), "nothing is compared"),
    ] {
        let findings = Host::new().check_judge::<Text>(settings, &[item()]);
        assert!(matches!(&findings[..], [f] if f.to_string().contains(message)), "{findings:?}");
    }
    let targetless = [Item::new("none"), Item::new("empty").with_target("")];
    assert_eq!(Host::new().check_judge::<Text>(json!({"min_f1": 1}), &targetless).len(), 2);
    assert!(Host::new().check_judge::<Text>(json!({"max_chars": 1}), &targetless).is_empty());
}

#[test]
fn a_text_that_renders_empty_is_an_error_and_no_pass() {
    let judged = Host::new().judge::<Text>(json!({"starts_with": ""}), &Episode::new(item(), "x"));
    assert!(judged.unwrap_err().to_string().contains("has an empty text"));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn a_field_in_a_pattern_matches_only_itself(data in r"x[ -~]{0,12}x", other in "x[ -~]{0,2}x") {
        let passes = |output: &str| {
            let episode = Episode::new(Item::new("a").with_field("data", &*data), output);
            Host::new().judge::<Text>(json!({"regex": "^{{ data }}$"}), &episode).unwrap().passed()
        };
        prop_assert!(passes(&data));
        prop_assert_eq!(passes(&other), other == data);
    }
}
