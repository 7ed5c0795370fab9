//! What must hold for any input.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use sealbench_stats::{
    ClusterSums, Paired, holm, mcnemar, paired_difference, pass_all, pass_at, quantile,
    standard_deviation, t_test, wilson,
};

const AWKWARD: &[f64] = &[0.0, 0.0, 1.0, 1.0, 0.1, -3.0, 1e-300, 1e-160, 1e99, f64::NAN];

/// Up to five columns a side, in runs of one or two, with some results missing.
fn matrices() -> impl Strategy<Value = Paired> {
    (1..6usize, 1..6usize, 1..25usize, 1..3usize).prop_flat_map(|(split, now, items, run_size)| {
        let run =
            move |column: usize| (column / run_size * 2 + usize::from(column >= split)) as u32;
        let value = select(&[0.0, 0.0, 1.0, 1.0, 1.0, 1.0, f64::NAN][..]);
        (vec(0..12u32, items), vec(value, items * (split + now)), any::<bool>()).prop_map(
            move |(clusters, values, is_share)| Paired {
                runs: (0..split + now).map(run).collect(),
                split,
                clusters,
                values,
                is_share,
            },
        )
    })
}

fn numbers(paired: &Paired) -> Vec<f64> {
    let mut numbers = Vec::from_iter(paired.mcnemar_pairs().iter().map(|pair| pair.p));
    if let Some(test) = paired.test() {
        let difference = test.difference;
        assert!(difference.low <= difference.value && difference.value <= difference.high);
        assert!((0.0..=1.0).contains(&test.p), "{test:?}");
        numbers.extend([difference.low, difference.high, test.permutation_p]);
        numbers.extend(test.runs_p);
    }
    let intervals = [paired.bootstrap(), paired.two_stage_bootstrap()];
    numbers.extend(intervals.into_iter().flatten().flat_map(<[f64; 2]>::from));
    if let Some(resolution) = paired.resolution(None) {
        numbers.extend(resolution.detectable.into_iter().chain([resolution.target]));
    }
    numbers
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn any_matrix_gives_finite_numbers_and_the_same_ones_twice(paired in matrices()) {
        let found = numbers(&paired);
        prop_assert!(found.iter().all(|number| number.is_finite()), "{found:?}");
        prop_assert_eq!(found, numbers(&paired));
    }

    #[test]
    fn a_malformed_matrix_gives_finite_numbers_or_none(
        runs in vec(0..3u32, 0..6), split in 0..4usize, clusters in vec(any::<u32>(), 0..8),
        values in vec(select(AWKWARD), 0..40), is_share: bool,
    ) {
        let found = numbers(&Paired { runs, split, clusters, values, is_share });
        prop_assert!(found.iter().all(|number| number.is_finite()), "{found:?}");
    }

    #[test]
    fn swapping_the_sides_mirrors_the_test(paired in matrices()) {
        let mut swapped = Paired { split: paired.runs.len() - paired.split, ..paired.clone() };
        swapped.runs.reverse();
        swapped.values.chunks_mut(paired.runs.len()).for_each(<[f64]>::reverse);
        prop_assert_eq!(paired.test().is_some(), swapped.test().is_some());
        if let Some((forward, backward)) = paired.test().zip(swapped.test()) {
            prop_assert!((forward.difference.low + backward.difference.high).abs() < 1e-6);
            // Rounding can change which clusters the normal stands for.
            prop_assert!((forward.p - backward.p).abs() < 0.01, "{forward:?} {backward:?}");
        }
    }

    #[test]
    fn the_plain_case_is_mcnemar_with_bonett_and_price(pairs in vec(any::<[bool; 2]>(), 1..200)) {
        let count = |pair| pairs.iter().filter(|found| **found == pair).count() as u64;
        let (lost, gained) = (count([true, false]), count([false, true]));
        let values = pairs.as_flattened().iter().map(|&passed| f64::from(passed)).collect();
        let clusters = (0..pairs.len() as u32).collect();
        let test = Paired { runs: vec![0, 1], split: 1, clusters, values, is_share: true }.test().unwrap();
        prop_assert_eq!((test.p, test.runs_p), (mcnemar(lost, gained), None));
        prop_assert_eq!(Some(test.difference), paired_difference(lost, gained, pairs.len() as u64));
    }

    #[test]
    fn clusters_of_one_give_wilson_s_interval(episodes in vec(any::<bool>(), 0..200)) {
        let mut sums = ClusterSums::default();
        episodes.iter().for_each(|&passed| sums.add(passed.into(), 1));
        let passed = episodes.iter().filter(|passed| **passed).count();
        prop_assert_eq!(sums.estimate(), wilson(passed as u64, sums.clusters()));
    }

    #[test]
    fn any_list_gives_finite_numbers_or_none(a in vec(any::<f64>(), 0..6), b in vec(select(AWKWARD), 0..6)) {
        let single = [standard_deviation(&a), quantile(&mut a.clone(), 0.3), quantile(&mut b.clone(), 1.0)];
        prop_assert!(single.iter().flatten().all(|number| number.is_finite()));
        let mut p = holm(&b).into_iter().chain(t_test(&a, &b)).chain(t_test(&b, &[0.0; 2]));
        prop_assert!(p.all(|p| (0.0..=1.0).contains(&p)));
    }

    #[test]
    fn more_plays_help_pass_at_and_hurt_pass_all(k in 1..9u32, passed in 0..9u32, plays in 0..9u32) {
        let chances = [
            0.0, pass_all(k + 1, passed, plays), pass_all(k, passed, plays),
            pass_at(k, passed, plays), pass_at(k + 1, passed, plays), 1.0,
        ];
        prop_assert!(chances.is_sorted_by(|a, b| *a <= b + 1e-12), "{chances:?}");
    }
}
