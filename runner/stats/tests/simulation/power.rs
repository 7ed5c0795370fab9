//! Nights on which the score has really dropped.

use sealbench_stats::{ALPHA, Finding, quantile};

use crate::false_alarms::fails_threshold;
use crate::night::{DRIFT, EVERYTHING, PLAIN, Setting, nights, share};
use crate::table::Table;

const SETTINGS: [(&str, Setting); 10] = [
    ("200 items", PLAIN),
    ("1,000 items", Setting { items: 1000, ..PLAIN }),
    ("200 items that never vary", Setting { steadiness: 1.0, ..PLAIN }),
    ("3 v 3", Setting { runs: [&[3], &[3]], ..PLAIN }),
    ("20 clusters of 10", Setting { cluster_size: 10, ..PLAIN }),
    ("No drift, 2 runs v 1 run", Setting { runs: [&[1; 2], &[1]], ..PLAIN }),
    ("No drift, 3 runs v 1 run", Setting { runs: [&[1; 3], &[1]], ..PLAIN }),
    ("Drift, 5 runs v 1 run", Setting { drift: DRIFT, runs: [&[1; 5], &[1]], ..PLAIN }),
    ("Drift, 3 runs v 3 runs", Setting { drift: DRIFT, runs: [&[1; 3], &[1; 3]], ..PLAIN }),
    ("Everything, 3 runs v 2 runs", EVERYTHING),
];

fn found(setting: Setting, drop: f64, margin: Option<f64>, finding: Finding) -> f64 {
    let findings = nights(|random| Setting { drop, ..setting }.finding(random, margin));
    share(&findings, |found| *found == finding)
}

#[test]
fn larger_drops_are_found_more_often() {
    let drops = [0.02, 0.05, 0.1, 0.2];
    let mut table = Table::new(&["`regressed` at a drop of", "2 points", "5", "10", "20"]);
    let mut row = |name, power: [f64; 4]| {
        table.row(name, &power.map(Some), power.is_sorted() && power[3] > power[0]);
    };
    for (name, setting) in SETTINGS {
        row(name, drops.map(|drop| found(setting, drop, None, Finding::Lower)));
    }
    let threshold = drops.map(|drop| {
        let tests = nights(|random| Setting { drop, ..PLAIN }.night(random).test().unwrap());
        share(&tests, |test| fails_threshold(test.difference.value))
    });
    row("Threshold, 200 items", threshold);
    table.check();
}

#[test]
fn the_detectable_drop_is_found_about_four_times_in_five() {
    let headings = ["Setting", "Median `detectable`", "Found that night", "Median, on any night"];
    let mut table = Table::new(&headings);
    for (name, setting) in SETTINGS {
        let replayed = nights(|random| {
            let drop = setting.night(&mut random.clone()).resolution(None)?.detectable?;
            Some((drop, Setting { drop, ..setting }.finding(random, None)))
        });
        let (mut drops, findings): (Vec<_>, Vec<_>) = replayed.into_iter().flatten().unzip();
        let that_night = share(&findings, |finding| *finding == Finding::Lower);
        let median = quantile(&mut drops, 0.5).unwrap();
        let shares = [median, that_night, found(setting, median, None, Finding::Lower)];
        table.row(name, &shares.map(Some), (0.7..=0.95).contains(&that_night));
    }
    table.check();
}

#[test]
fn a_drop_as_large_as_the_margin_is_seldom_within_it() {
    let headings = ["`within_margin`", "Margin", "Wrongly, at that drop", "Rightly, at no drop"];
    let mut table = Table::new(&headings);
    let margins = [0.15, 0.05, 0.02, 0.08, 0.2, 0.2, 0.2, 0.25, 0.2, 0.25];
    for ((name, setting), margin) in SETTINGS.into_iter().zip(margins) {
        let [wrongly, rightly] =
            [margin, 0.0].map(|drop| found(setting, drop, Some(margin), Finding::WithinMargin));
        table.row(name, &[margin, wrongly, rightly].map(Some), wrongly <= ALPHA);
    }
    table.check();
}
