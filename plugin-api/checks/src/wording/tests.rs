use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::likeness;

#[test]
fn f1_counts_shared_tokens() {
    for (a, b, score) in [
        ("The U.S. Navy", "us navy", 1.0),
        ("don’t stop—ever", "don't stop ever", 1.0),
        ("go go go", "go", 0.5),
        ("北京大学", "北京。", 2.0 / 3.0),
        ("東京タワー、ＡＢＣ１", "東京ﾀﾜｰ abc1", 1.0),
        ("हिन्दी", "हिनदी", 0.0),
        ("", "word", 0.0),
        ("a", "A", 1.0),
        ("?", "A", 0.0),
    ] {
        assert_eq!(likeness::f1(a, b), score, "{a} and {b}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn distance_agrees_with_the_plain_algorithm(a in "[abé北😀]{0,200}", b in "[abé北😀]{0,200}") {
        prop_assert_eq!(likeness::distance(&a, &b, false), strsim::levenshtein(&a, &b));
    }

    #[test]
    fn f1_is_symmetric_and_whole_for_equal_texts(a in "[abc北京 ,]{0,20}", b in "[abc北京 ,]{0,20}") {
        prop_assert_eq!(likeness::f1(&a, &a), 1.0);
        prop_assert_eq!(likeness::f1(&a, &b), likeness::f1(&b, &a));
        prop_assert!((0.0..=1.0).contains(&likeness::f1(&a, &b)));
    }
}
