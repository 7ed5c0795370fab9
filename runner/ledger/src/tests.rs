//! The chain under any edit, and under a kill at any byte.

use std::fs;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::{Chain, Event, Ledger, bar};

fn note(reason: &str) -> Event {
    Event::Invalidated { run: "run".into(), reason: reason.into() }
}

fn reasons(chain: &Chain) -> Vec<String> {
    let reason = |event: &Event| match event {
        Event::Invalidated { reason, .. } => reason.clone(),
        other => panic!("{other:?} was never written"),
    };
    chain.rows.iter().map(|(row, _)| reason(&row.event)).collect()
}

fn written(reasons: &[String]) -> (tempfile::TempDir, Ledger, Vec<u8>) {
    let dir = tempfile::tempdir().unwrap();
    let ledger = Ledger::at(dir.path().join("results/ledger.jsonl"));
    reasons.iter().for_each(|reason| ledger.append(note(reason)).unwrap());
    let bytes = fs::read(ledger.path()).unwrap();
    (dir, ledger, bytes)
}

/// Some are longer than what an append reads at first.
fn texts() -> impl Strategy<Value = Vec<String>> {
    prop::collection::vec(prop_oneof![9 => "(?s).{0,30}", 1 => "é{3000}"], 1..5)
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 100,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_changed_byte_is_damage(texts in texts(), at: prop::sample::Index, flip in 1..=255u8) {
        let (_dir, _, mut bytes) = written(&texts);
        prop_assert!(Chain::read(&bytes[..]).unwrap().damage.is_empty());
        *at.get_mut(&mut bytes) ^= flip;
        prop_assert!(!Chain::read(&bytes[..]).unwrap().damage.is_empty());
    }

    #[test]
    fn a_removed_or_moved_row_is_damage_or_loses_the_head(
        texts in texts(),
        from: prop::sample::Index,
        to: Option<prop::sample::Index>,
    ) {
        let (_dir, ledger, bytes) = written(&texts);
        let head = ledger.read().unwrap().head.unwrap();
        let mut lines = Vec::from_iter(bytes.split_inclusive(|byte| *byte == b'\n'));
        let line = lines.remove(from.index(texts.len()));
        to.iter().for_each(|to| lines.insert(to.index(texts.len()), line));
        let chain = Chain::read(&lines.concat()[..]).unwrap();
        let passes = chain.damage.is_empty() && chain.rows_since(&head).is_some();
        prop_assert_eq!(passes, lines.concat() == bytes);
    }

    #[test]
    fn writers_go_on_after_a_kill_at_any_byte(texts in texts(), at: prop::sample::Index) {
        let (_dir, ledger, bytes) = written(&texts);
        let left = &bytes[..at.index(bytes.len())];
        fs::write(ledger.path(), left).unwrap();
        let before = ledger.read().unwrap();
        ledger.append(note("next")).unwrap();

        let after = ledger.read().unwrap();
        prop_assert!(before.damage.is_empty() && after.damage.is_empty() && !after.is_torn);
        let whole = bytes[..=left.len()].iter().filter(|byte| **byte == b'\n').count();
        prop_assert_eq!(reasons(&after), [&texts[..whole], &["next".into()]].concat());
        let torn = left.rsplit(|byte| *byte == b'\n').next().filter(|_| before.is_torn);
        let kept = after.rows[whole].0.torn.clone();
        prop_assert_eq!(kept, torn.map(|torn| String::from_utf8_lossy(torn).into_owned()));
    }
}

#[test]
fn a_row_without_its_line_end_is_kept() {
    let (_dir, ledger, bytes) = written(&["first".into()]);
    fs::write(ledger.path(), bytes.trim_ascii_end()).unwrap();
    ledger.append(note("second")).unwrap();
    let chain = ledger.read().unwrap();
    assert_eq!((reasons(&chain), chain.damage), (vec!["first".into(), "second".into()], vec![]));
}

#[test]
fn the_bar_rises_by_a_point_as_challengers_double() {
    for (earlier, expected) in [(0, 0.02), (1, 0.03), (3, 0.04), (7, 0.05)] {
        assert!((bar(earlier) - expected).abs() < 1e-15);
    }
}
