use std::collections::BTreeSet;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::scope::{Scope, View};
use crate::story::Story;
use crate::windows::{WindowSize, lay_out};

fn records() -> impl Strategy<Value = Vec<Record>> {
    let speaker = prop::sample::select(vec!["system", "user", "assistant", "Ada"]);
    let text =
        (prop::sample::select(vec!["a", "é ", "雾", "🌫"]), prop_oneof![0..60usize, 0..3000usize]);
    vec(
        (speaker, text).prop_map(|(speaker, (unit, count))| says(speaker, &unit.repeat(count))),
        0..25,
    )
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(6),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn windows_overlap_stay_in_size_and_hold_every_byte(
        records in records(),
        bytes in 2000..9000usize,
        overlap_percent in 5..=25usize,
    ) {
        let played = episode(records.into_iter().chain([says("assistant", "End.")]));
        let story = Story::new(&played, None);
        let view = View::new(&story, &Scope::Story).unwrap();
        let windows = lay_out(&view, WindowSize { bytes, overlap_percent }).all;

        for line in &story.lines {
            let of_line = windows.iter().flatten().filter(|it| it.line.number() == line.number());
            let mut read_to = None;
            for excerpt in of_line {
                // A record that is split must overlap itself, or a sentence could fall between.
                prop_assert!(excerpt.range.start == 0 || Some(excerpt.range.start) < read_to);
                read_to = read_to.max(Some(excerpt.range.end));
            }
            prop_assert_eq!(read_to, Some(line.body.len()));
        }
        for [earlier, later] in windows.array_windows() {
            let last = earlier.last().unwrap().line.number();
            prop_assert!(later.iter().any(|excerpt| excerpt.line.number() == last));
        }
        let sizes = windows.iter().map(|window| window.iter().map(|it| it.text().len()).sum());
        prop_assert!(sizes.max() <= Some(bytes));
        let total: usize = story.lines.iter().map(|line| line.body.len() + 80).sum();
        prop_assert!(windows.len() <= 1 + 8 * total / bytes);
    }

    #[test]
    fn the_score_is_100_less_each_distinct_proven_error_and_never_negative(
        claims in vec((1..12i64, 0..3usize), 0..30),
        penalty in 0..=100u32,
    ) {
        let played = episode((1..12).map(|n| says(if n <= 9 { "assistant" } else { "user" }, "true words")));
        let quoted = |&(record, quote): &(i64, usize)| (record, ["true", "words", "false"][quote]);
        let claims = Vec::from_iter(claims.iter().map(quoted));
        let host = answering(&[&naming("slip", &claims)]);
        let verdict = host.judge::<Audit>(one_dimension(penalty), &played).unwrap();

        let (proven, rejected): (BTreeSet<_>, BTreeSet<_>) =
            claims.into_iter().partition(|(record, quote)| (1..=9).contains(record) && *quote != "false");
        let cited = BTreeSet::from_iter(proven.iter().map(|(record, _)| *record as u32));
        let score = 100u32.saturating_sub(penalty * cited.len() as u32);
        prop_assert_eq!(verdict.metric("care"), Some(score.into()));
        prop_assert_eq!(verdict.metric("rejected"), Some(rejected.len() as f64));
        prop_assert_eq!((verdict.passed(), verdict.checks().len()), (cited.is_empty(), cited.len()));
        prop_assert_eq!(verdict.cites(), Vec::from_iter(cited));
    }
}
