use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use sealbench_checks::pool::Entry;
use sealbench_plugin::testing::Host;
use sealbench_plugin::{Decision, Limit, Value, json};

use super::*;

fn item(field: &str, target: Value) -> Item {
    Item::new("x").with_field(field, json!(["a", "b", "c", "d"])).with_target(target)
}

fn scored(scores: &[f32]) -> Value {
    scores.iter().enumerate().map(|(id, score)| json!([id.to_string(), score])).collect()
}

fn judge(settings: Value, item: Item, output: Value) -> Result<Verdict> {
    Host::new().judge::<Ranking>(settings, &Episode::new(item, &output.to_string()))
}

fn figures(verdict: &Verdict, method: &str) -> [f64; 4] {
    ["hits", "recall", "mrr", "tied"]
        .map(|name| verdict.metric(&format!("{method}_{name}")).unwrap())
}

#[test]
fn each_ranking_is_counted_apart() {
    let output = json!({"embedder": scored(&[0.1, 0.8, 0.9, 0.2]), "reranker": scored(&[5.0, 4.0, 3.0, 2.0])});
    let judged =
        |settings| judge(settings, item("candidates", json!([0, "1"])), output.clone()).unwrap();
    let verdict = judged(json!({"k": 2}));
    assert_eq!((verdict.decision(), verdict.metric("true")), (Decision::Measured, Some(2.0)));
    assert_eq!(figures(&verdict, "embedder"), [1.0, 0.5, 0.5, 0.0]);
    assert_eq!(figures(&verdict, "reranker"), [2.0, 1.0, 1.0, 0.0]);

    assert!(judged(json!({"k": 2, "min_recall": 0.5})).passed());
    let strict = judged(json!({"k": 2, "min_recall": 1}));
    assert_eq!(strict.decision(), Decision::Failed);
    assert_eq!(Vec::from_iter(strict.checks().iter().map(|check| check.passed)), [false, true]);
}

#[test]
fn a_model_that_scores_all_alike_earns_nothing_from_the_order_of_the_input() {
    let output = json!({"embedder": scored(&[0.0, -0.0, 0.0, 0.0])});
    let verdict = judge(json!({"k": 3}), item("candidates", json!(0)), output).unwrap();
    assert_eq!(figures(&verdict, "embedder"), [0.0, 0.0, 0.25, 1.0]);
    assert!(verdict.reason().ends_with("1 placed after false ones of the same score"));
}

#[test]
fn a_group_stands_for_all_of_its_pairs() {
    let pairs = [["0", "3"], ["1", "2"], ["0", "1"], ["0", "2"], ["1", "3"], ["2", "3"]];
    let ranking = Value::from_iter(pairs.iter().zip((0..6).rev()).map(|ranked| json!(ranked)));
    let verdict =
        judge(json!({"k": 3}), item("texts", json!([[2, 1, 0]])), json!({"embedder": ranking}))
            .unwrap();
    assert_eq!(figures(&verdict, "embedder"), [2.0, 2.0 / 3.0, 0.5, 0.0]);
}

#[test]
fn what_is_no_whole_ranking_gets_no_figures() {
    let repeated = json!([["0", 1], ["0", 1], ["1", 1], ["2", 1]]);
    for output in [
        json!("first"),
        json!({}),
        json!({"embedder": scored(&[1.0])}),
        json!({"embedder": repeated}),
    ] {
        let error = judge(json!({}), item("candidates", json!(0)), output).unwrap_err();
        assert!(error.to_string().contains("not a ranking"), "{error}");
    }
    let stopped = Episode::new(item("candidates", json!(0)), "").stopped_by(Limit::Calls);
    assert_eq!(
        Host::new().judge::<Ranking>(json!({}), &stopped).unwrap().decision(),
        Decision::Abstained
    );
}

#[test]
fn bad_labels_are_refused() {
    for (field, target, message) in [
        ("candidates", json!([]), "no true one"),
        ("candidates", json!([4]), "names 4, which is the id of no text"),
        ("candidates", json!([[0, 1]]), "the id of no text"),
        ("candidates", json!([1, "1"]), "repeats itself"),
        ("texts", json!([0, 1]), "not a list of two or more"),
        ("texts", json!([[1, 1]]), "different ids"),
        ("texts", json!([[0, 1], [1, 0]]), "repeats itself"),
    ] {
        let findings = Host::new().check_judge::<Ranking>(json!({}), &[item(field, target)]);
        assert!(findings[0].to_string().contains(message), "{findings:?}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn a_true_one_comes_after_every_false_one_that_scores_as_much(rows in prop::collection::vec((0..4u8, any::<bool>()), 1..12)) {
        let entry = |id: usize| Entry::Candidate(id.to_string());
        let ranking = Vec::from_iter(rows.iter().enumerate().map(|(id, row)| (entry(id), f32::from(row.0))));
        let truth = BTreeSet::from_iter((0..rows.len()).filter(|id| rows[*id].1).map(entry));
        let mut true_scores = Vec::from_iter(rows.iter().filter(|row| row.1).map(|row| row.0));
        true_scores.sort_by(|a, b| b.cmp(a));
        let false_before = |score| rows.iter().filter(|row| !row.1 && row.0 >= score).count();
        let places = (1..).zip(true_scores).map(|(nth, score)| nth + false_before(score));
        prop_assert_eq!(Standing::of(&ranking, &truth).places, Vec::from_iter(places));
    }
}
