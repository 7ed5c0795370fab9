//! Small cases whose answers can be worked out by hand.

use sealbench_stats::{
    CaseFinding, ClusterSums, Estimate, Finding, Paired, ReplicatePair, bootstrap_p, case_finding,
    decide, t_test, wilson,
};

/// Unclustered items, given as so many copies of each row.
fn shares(runs: &[u32], split: usize, rows: &[(usize, &[f64])]) -> Paired {
    let values = Vec::from_iter(rows.iter().flat_map(|(copies, row)| row.repeat(*copies)));
    let clusters = (0..(values.len() / runs.len()) as u32).collect();
    Paired { runs: runs.to_vec(), split, clusters, values, is_share: true }
}

#[test]
fn runs_that_never_vary_leave_the_verdict_to_the_permutation_test() {
    for runs in [[0, 1, 2, 3], [0, 1, 2, 2], [0, 0, 2, 3]] {
        let test = shares(&runs, 2, &[(3, &[1.0, 1.0, 0.0, 0.0]), (46, &[1.0; 4])]).test().unwrap();
        assert_eq!(test.runs_p, Some(0.0));
        assert!((test.p - 2.0 / 216.0).abs() < 1e-12, "{test:?}");
        assert_eq!(shares(&runs, 2, &[(49, &[1.0; 4])]).test().unwrap().runs_p, Some(1.0));
    }
    assert_eq!(t_test(&[0.1 + 0.2; 2], &[0.3; 3]), Some(1.0));
    assert_eq!(t_test(&[0.1], &[0.3, 0.4]), None);
}

#[test]
fn a_baseline_whose_runs_disagree_vetoes_a_drop_of_the_same_size() {
    let rows: [(usize, &[f64]); 3] =
        [(20, &[1.0, 0.0, 0.0]), (20, &[1.0, 1.0, 0.0]), (60, &[1.0; 3])];
    let paired = shares(&[0, 1, 2], 2, &rows);
    let test = paired.test().unwrap();
    assert!(test.permutation_p < 1e-6 && test.p > 0.2 && test.difference.high > 0.0, "{test:?}");
    let resolution = paired.resolution(Some(0.1)).unwrap();
    assert!(resolution.needs_separate_runs && resolution.items.is_none(), "{resolution:?}");
    // A drift of 0.14 asks for about 2 × (2.8 × 0.14 ÷ 0.1)² runs.
    assert!((28..36).contains(&resolution.replicates.unwrap()), "{resolution:?}");
}

#[test]
fn a_run_without_results_is_not_a_second_run() {
    let paired = shares(&[0, 1, 2], 2, &[(6, &[1.0, f64::NAN, 0.0])]);
    assert_eq!((paired.test().unwrap().runs_p, paired.two_stage_bootstrap()), (None, None));
    let [first, second] = paired.mcnemar_pairs()[..] else { panic!() };
    assert_eq!((first.baseline, first.candidate, first.lost, first.gained), (0, 0, 6, 0));
    assert_eq!(second, ReplicatePair { baseline: 1, candidate: 0, lost: 0, gained: 0, p: 1.0 });
}

#[test]
fn few_equal_pairs_are_not_within_a_margin_and_many_are() {
    for is_share in [true, false] {
        let same = |items| Paired {
            is_share,
            ..shares(&[0, 0, 1, 1], 2, &[(items, &[1.0; 4]), (1, &[0.0; 4])])
        };
        let finding = |items| same(items).test().map(|t| decide(t.difference, t.p, Some(0.05)));
        assert_eq!(finding(0), Some(Finding::Inconclusive));
        assert_eq!(finding(20), Some(Finding::Inconclusive));
        let resolution = same(20).resolution(Some(0.05)).unwrap();
        assert_eq!(resolution.replicates, None);
        assert_eq!(finding(resolution.items.unwrap() as usize), Some(Finding::WithinMargin));
    }
}

#[test]
fn five_items_can_detect_nothing() {
    let resolution = shares(&[0, 1], 1, &[(5, &[1.0; 2])]).resolution(None).unwrap();
    assert_eq!((resolution.detectable, resolution.target), (None, 0.05));
}

#[test]
fn the_margin_comes_before_significance() {
    let drop = Estimate { value: -0.02, low: -0.03, high: -0.01 };
    assert_eq!(decide(drop, 0.001, Some(0.03)), Finding::WithinMargin);
    assert_eq!(decide(drop, 0.001, Some(0.025)), Finding::Lower);
    assert_eq!(decide(drop, 0.05, None), Finding::Inconclusive);
    assert_eq!(
        decide(Estimate { value: 0.02, low: 0.01, high: 0.03 }, 0.01, None),
        Finding::Higher
    );
}

#[test]
fn replicates_that_all_agree_count_as_one() {
    for passing in [0, 4, 10] {
        let mut sums = ClusterSums::default();
        (0..10).for_each(|item| sums.add(if item < passing { 3 } else { 0 }, 3));
        let (found, single) = (sums.estimate().unwrap(), wilson(passing, 10).unwrap());
        assert_eq!(found, single);
    }
    assert_eq!(ClusterSums::default().estimate(), None);
}

#[test]
fn a_bootstrap_p_is_twice_the_smaller_tail() {
    let differences = Vec::from_iter((-3..96).map(|n| Some(f64::from(n))));
    assert_eq!(bootstrap_p(&differences), Some(0.1));
    assert_eq!(bootstrap_p(&[Some(0.0); 9]), Some(1.0));
    assert_eq!(bootstrap_p(&[Some(1.0), None]), None);
}

#[test]
fn a_case_regresses_only_if_its_failure_holds() {
    use CaseFinding::{Fixed, Flaky, Regressed, Same};
    let plays = |marks: &str| Vec::from_iter(marks.chars().map(|mark| mark == '+'));
    for (before, now, again, ordinary, critical) in [
        ("+", "-", "--", Regressed, Regressed),
        ("+", "-", "", Regressed, Regressed),
        ("+", "-", "-+", Flaky, Regressed),
        ("+++", "-+-", "--", Regressed, Regressed),
        ("++", "+-", "--", Flaky, Regressed),
        ("+-+", "---", "--", Flaky, Regressed),
        ("-", "-", "", Same, Same),
        ("-+-", "+++", "", Fixed, Fixed),
        ("++-", "+++", "", Same, Same),
        ("", "-", "", Same, Same),
        ("-", "", "", Same, Same),
    ] {
        let found =
            [false, true].map(|c| case_finding(&plays(before), &plays(now), &plays(again), c));
        assert_eq!(found, [ordinary, critical], "{before} then {now} then {again}");
    }
}
