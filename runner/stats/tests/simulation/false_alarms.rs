//! Nights on which nothing has changed.

use sealbench_stats::{ALPHA, Finding, decide, holm};

use crate::night::{DRIFT, EVERYTHING, PLAIN, Setting, nights, share};
use crate::table::Table;

/// The plain rule to compare with: fail when the score falls by more than two points.
pub fn fails_threshold(difference: f64) -> bool {
    difference < -0.020_001
}

const HEADINGS: [&str; 4] = ["`regressed`", "`improved`", "Threshold", "Two-stage bootstrap"];

/// The share of nights with each of [`HEADINGS`].
fn alarms(setting: Setting) -> [Option<f64>; 4] {
    let nights = nights(|random| {
        let paired = setting.night(random);
        let test = paired.test().unwrap();
        let excludes_zero = paired.two_stage_bootstrap().map(|(low, high)| low > 0.0 || high < 0.0);
        (decide(test.difference, test.p, None), test.difference.value, excludes_zero)
    });
    [
        Some(share(&nights, |night| night.0 == Finding::Lower)),
        Some(share(&nights, |night| night.0 == Finding::Higher)),
        (!setting.is_graded).then(|| share(&nights, |night| fails_threshold(night.1))),
        nights[0].2.map(|_| share(&nights, |night| night.2 == Some(true))),
    ]
}

fn holds(shares: &[Option<f64>]) -> bool {
    shares[..2].iter().flatten().all(|share| *share <= ALPHA)
}

#[test]
fn false_alarms_stay_under_five_percent() {
    let drifting = Setting { drift: DRIFT, ..PLAIN };
    let mut table = Table::new(&[&["No real change"], &HEADINGS[..]].concat());
    for (name, setting) in [
        ("Item noise", PLAIN),
        ("Item noise, 20 items, 3 v 3", Setting { items: 20, runs: [&[3], &[3]], ..PLAIN }),
        ("Item noise, 2,000 items, 2 v 2", Setting { items: 2000, runs: [&[2], &[2]], ..PLAIN }),
        ("20 clusters of 10", Setting { cluster_size: 10, ..PLAIN }),
        ("8 clusters of 25, 2 v 2", Setting { cluster_size: 25, runs: [&[2], &[2]], ..PLAIN }),
        ("Unequal replicates, 5 v 1", Setting { runs: [&[5], &[1]], ..PLAIN }),
        ("Unequal replicates, 1 v 5", Setting { runs: [&[1], &[5]], ..PLAIN }),
        ("2% errored, 3 v 3", Setting { errored: 0.02, runs: [&[3], &[3]], ..PLAIN }),
        ("Skewed graded metric, 3 v 1", Setting { is_graded: true, runs: [&[3], &[1]], ..PLAIN }),
        ("Drift, 2 runs v 2 runs", Setting { runs: [&[1, 1], &[1, 1]], ..drifting }),
        ("Drift, 5 runs v 3 runs", Setting { runs: [&[1; 5], &[1; 3]], ..drifting }),
        ("Everything, 3 runs v 2 runs", EVERYTHING),
        ("Everything, 3 runs v 1 run", Setting { runs: [&[3, 2, 1], &[2]], ..EVERYTHING }),
    ] {
        let shares = alarms(setting);
        table.row(name, &shares, holds(&shares));
    }
    let shares = five_metrics();
    table.row("Five gated metrics, any of them", &shares, holds(&shares));
    let shares = alarms(drifting);
    table.row("**Not held:** drift, 1 run v 1 run", &shares, !holds(&shares));
    table.check();
}

/// Independent metrics, since those give the most chances of an alarm.
fn five_metrics() -> [Option<f64>; 4] {
    let nights = nights(|random| {
        let tests = [false, false, true, true, true]
            .map(|is_graded| Setting { is_graded, ..PLAIN }.night(random).test().unwrap());
        let adjusted = holm(&tests.map(|test| test.p));
        Vec::from_iter(tests.iter().zip(adjusted).map(|(test, p)| decide(test.difference, p, None)))
    });
    let any = |finding| Some(share(&nights, |findings| findings.contains(&finding)));
    [any(Finding::Lower), any(Finding::Higher), None, None]
}

#[test]
fn one_run_against_several_holds_at_any_strength_of_drift() {
    let headings =
        ["Drift in points", "2 runs v 1", "3 runs v 1", "5 runs v 1", "3 v 1, unguarded"];
    let mut table = Table::new(&headings);
    for (points, strength) in [("0", 0.0), ("2.5", 0.5), ("5", 1.0), ("10", 2.0), ("20", 4.0)] {
        let against =
            |baseline| Setting { drift: strength * DRIFT, runs: [baseline, &[1]], ..PLAIN };
        let guarded = [&[1; 2][..], &[1; 3], &[1; 5]].map(|baseline| {
            let findings = nights(|random| against(baseline).finding(random, None));
            share(&findings, |finding| *finding == Finding::Lower)
        });
        let tests = nights(|random| against(&[1; 3]).night(random).test().unwrap());
        let unguarded = share(&tests, |test| {
            decide(test.difference, test.permutation_p, None) == Finding::Lower
        });
        let shares = [guarded[0], guarded[1], guarded[2], unguarded].map(Some);
        table.row(points, &shares, guarded.iter().all(|share| *share <= ALPHA));
    }
    table.check();
}
