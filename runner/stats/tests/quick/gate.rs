//! A small part of the simulation, and a comparison at full size.

use std::time::Instant;

use rand::SeedableRng;
use sealbench_stats::{ALPHA, Finding};

use crate::night::{EVERYTHING, PLAIN, Random, Setting, nights, share};

fn regressed(setting: Setting) -> f64 {
    share(&nights(|random| setting.finding(random, None)), |finding| *finding == Finding::Lower)
}

#[test]
fn noise_seldom_raises_an_alarm_and_a_large_drop_does() {
    let everything = Setting { items: 60, ..EVERYTHING };
    for setting in [PLAIN, everything, Setting { runs: [&[1; 3], &[1]], ..everything }] {
        let alarms = regressed(setting);
        assert!(alarms <= ALPHA, "{alarms} for {:?}", setting.runs);
    }
    assert!(regressed(Setting { drop: 0.15, ..PLAIN }) > 0.9);
}

#[test]
fn on_100_000_items_the_intervals_agree_and_a_small_drop_is_found() {
    let separate = Setting { runs: [&[1; 3], &[1; 3]], errored: 0.02, ..PLAIN };
    for setting in [PLAIN, Setting { is_graded: true, ..PLAIN }, separate] {
        let setting = Setting { items: 100_000, drop: 0.02, ..setting };
        let paired = setting.night(&mut Random::seed_from_u64(1));
        let start = Instant::now();
        let (test, (low, high)) = (paired.test().unwrap(), paired.bootstrap().unwrap());
        let two_stage = paired.two_stage_bootstrap();
        println!("{:?}, graded: {}: {:?}", setting.runs, setting.is_graded, start.elapsed());
        assert!(test.p < ALPHA && two_stage.is_none_or(|(_, high)| high < 0.0), "{test:?}");
        let ratio = (high - low) / (test.difference.high - test.difference.low);
        assert!(ratio < 1.1 && (two_stage.is_some() || ratio > 0.9), "{ratio}");
    }
}
