//! Sixty hand-written cases, of which ten pass nine times in ten and the rest always.

use rand::RngExt;
use sealbench_stats::{ALPHA, CaseFinding, case_finding};

use crate::night::{Random, nights, share};
use crate::table::Table;

/// What is found for each case. With `is_broken`, the last case now always fails.
fn night(
    random: &mut Random,
    replicates: usize,
    rechecks: usize,
    is_broken: bool,
) -> Vec<CaseFinding> {
    let mut plays = |count, chance| Vec::from_iter((0..count).map(|_| random.random_bool(chance)));
    let finding = |case| {
        let before = if case < 10 { 0.9 } else { 1.0 };
        let now = if is_broken && case == 59 { 0.0 } else { before };
        case_finding(
            &plays(replicates, before),
            &plays(replicates, now),
            &plays(rechecks, now),
            false,
        )
    };
    (0..60).map(finding).collect()
}

#[test]
fn rechecks_keep_flaky_cases_from_failing_the_night() {
    let mut table = Table::new(&[
        "Replicates",
        "`run --baseline`",
        "**Not held:** `compare`",
        "Any new failure",
        "A broken case is found",
    ]);
    for replicates in [1, 2, 3, 5] {
        let [rechecked, compared] =
            [2, 0].map(|rechecks| nights(|random| night(random, replicates, rechecks, false)));
        let regresses = |night: &Vec<_>| night.contains(&CaseFinding::Regressed);
        let any_failure = share(&compared, |n| regresses(n) || n.contains(&CaseFinding::Flaky));
        let broken = nights(|random| night(random, replicates, 2, true)[59]);
        let found = share(&broken, |finding| *finding == CaseFinding::Regressed);
        let alarms = share(&rechecked, regresses);
        let shares = [alarms, share(&compared, regresses), any_failure, found].map(Some);
        table.row(&replicates.to_string(), &shares, alarms <= ALPHA && found == 1.0);
    }
    table.check();
}
