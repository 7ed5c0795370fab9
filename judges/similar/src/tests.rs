use sealbench_plugin::testing::Host;
use sealbench_plugin::{Decision, Value, json};

use super::*;

fn host() -> Host {
    let vectors =
        [("cat", [3.0, 4.0]), ("kitten", [8.0, 6.0]), ("tax", [-4.0, 3.0]), ("void", [0.0; 2])];
    vectors
        .into_iter()
        .fold(Host::new(), |host, (text, vector)| host.embedding(EMBEDDER, text, vector))
}

fn judge(host: &Host, settings: Value, output: &str) -> Result<Verdict> {
    let item = Item::new("a").with_target(json!(["tax", "kitten"]));
    host.judge::<Similar>(settings, &Episode::new(item, output))
}

#[test]
fn the_closest_reference_counts_and_the_threshold_is_inclusive() {
    for (settings, decision, similarity) in [
        (json!({}), Decision::Measured, 0.96),
        (json!({"threshold": 0.96}), Decision::Passed, 0.96),
        (json!({"threshold": 0.961}), Decision::Failed, 0.96),
        (json!({"threshold": 0.5, "reference": "tax"}), Decision::Failed, 0.0),
        (json!({"threshold": 1, "reference": ["cat", "tax"]}), Decision::Passed, 1.0),
    ] {
        let host = host();
        let verdict = judge(&host, settings, " cat\n").unwrap();
        assert_eq!((verdict.decision(), verdict.metric(METRIC)), (decision, Some(similarity)));
        assert_eq!((host.batches().len(), verdict.cites()), (1, &[1][..]));
    }
}

#[test]
fn an_empty_output_fails_without_a_call_and_an_empty_embedding_is_an_error() {
    let host = host();
    assert_eq!(judge(&host, json!({"threshold": 0}), " ").unwrap().decision(), Decision::Failed);
    assert!(host.batches().is_empty());
    assert!(judge(&host, json!({}), "void").unwrap_err().to_string().contains("all zeros"));
}

#[test]
fn an_item_with_nothing_to_compare_with_is_refused() {
    for (settings, item, message) in [
        (json!({}), Item::new("a"), "no target"),
        (json!({}), Item::new("a").with_target(" "), "is empty"),
        (json!({"reference": []}), Item::new("a"), "is empty"),
    ] {
        let findings = Host::new().check_judge::<Similar>(settings, &[item]);
        assert!(findings[0].to_string().contains(message), "{findings:?}");
    }
}
