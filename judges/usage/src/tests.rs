use sealbench_plugin::testing::Host;
use sealbench_plugin::{Decision, Item, Value, json};

use super::*;

const USED: Usage = Usage {
    calls: 2,
    input_tokens: Some(30),
    output_tokens: Some(12),
    usd: Some(0.002),
    milliseconds: Some(1500),
};

fn judge(settings: Value, usage: Usage) -> Verdict {
    let episode = Episode::new(Item::new("a"), "Hello.").with_usage(usage);
    Host::new().judge::<WithinBounds>(settings, &episode).unwrap()
}

#[test]
fn a_bound_may_be_reached_and_not_passed() {
    for (key, reached, passed, metric) in [
        ("max_latency", json!("1s 500ms"), json!("1499ms"), ("latency_ms", 1500.0)),
        ("max_input_tokens", json!(30), json!(29), ("input_tokens", 30.0)),
        ("max_output_tokens", json!(12), json!(11), ("output_tokens", 12.0)),
        ("max_tokens", json!(42), json!(41), ("tokens", 42.0)),
        ("max_usd", json!(0.002), json!(0.0019), ("usd", 0.002)),
    ] {
        assert!(judge(json!({key: reached}), USED).passed(), "{key}");
        let over = judge(json!({key: passed}), USED);
        assert_eq!(over.decision(), Decision::Failed, "{key}");
        assert_eq!(over.metrics(), [(metric.0.into(), metric.1)]);
        assert_eq!(over.cites(), [1]);
    }
}

#[test]
fn an_unknown_figure_abstains_unless_another_fails() {
    let silent = Usage { output_tokens: None, ..USED };
    let unsure = judge(json!({"max_tokens": 99, "max_input_tokens": 99}), silent);
    assert_eq!(unsure.decision(), Decision::Abstained);
    assert_eq!(unsure.reason(), "expected at most 99 tokens, but the figure is unknown");
    assert_eq!((unsure.checks().len(), unsure.metrics().len()), (1, 1));

    let over = judge(json!({"max_tokens": 99, "max_input_tokens": 9}), silent);
    assert_eq!(over.decision(), Decision::Failed);
    assert_eq!(over.reason(), "expected at most 9 input tokens, got 30");
}

#[test]
fn replies_that_nobody_timed_are_not_fast() {
    let verdict = judge(json!({"max_latency": "1s"}), Usage { milliseconds: None, ..USED });
    assert_eq!(verdict.decision(), Decision::Abstained);
    assert_eq!(verdict.reason(), "expected at most 1000 ms, but the figure is unknown");
    assert!(verdict.metrics().is_empty());
}

#[test]
fn a_play_with_no_call_is_not_fast() {
    let verdict = judge(json!({"max_latency": "1s"}), Usage::default());
    assert_eq!(verdict.decision(), Decision::Abstained);
}

#[test]
fn no_bound_and_a_time_with_no_unit_are_refused() {
    for (settings, message) in
        [(json!({}), "has no bound"), (json!({"max_latency": "2"}), "is not a time")]
    {
        let findings = Host::new().check_judge::<WithinBounds>(settings, &[]);
        assert!(findings[0].to_string().contains(message), "{findings:?}");
    }
}
