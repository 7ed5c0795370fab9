//! Several runs of one suite, from the best down, each paired with the best.

use sealbench_record::Direction;
use sealbench_stats::holm;
use serde::Serialize;

use crate::pairing::{Pairing, passed};
use crate::{Pool, Side, Verdict, figures};

#[derive(Serialize)]
pub struct Ranked {
    #[serde(flatten)]
    pub side: Side,
    /// `None` for the best itself, and for a run that cannot be paired with it.
    pub against_best: Option<Gap>,
}

#[derive(Serialize)]
pub struct Gap {
    pub paired: u64,
    pub difference: f64,
    pub low: f64,
    pub high: f64,
    pub p: f64,
    /// Holm's, over every pair of runs, since which is best was not known beforehand.
    pub adjusted_p: f64,
    pub verdict: Verdict,
}

/// A run that is incomplete or invalid comes last, whatever its score.
pub fn rank(pools: &[Pool]) -> Vec<Ranked> {
    let mut sorted = Vec::from_iter(pools.iter().map(|pool| (pool.side(), pool)));
    let standing = |side: &Side| side.score.mean.filter(|_| side.flaw.is_none()).unwrap_or(-1.0);
    sorted.sort_by(|(a, _), (b, _)| standing(b).total_cmp(&standing(a)));

    let mut tests = Vec::new();
    for (first, (_, better)) in sorted.iter().enumerate() {
        for (second, (_, worse)) in
            sorted.iter().enumerate().skip(first + 1).filter(|(_, (it, _))| it.flaw.is_none())
        {
            let matrix =
                Pairing::of(better, worse).matrix(true, |play| passed(play).map(f64::from));
            tests.extend(
                matrix.test().map(|test| ((first, second), matrix.clusters.len() as u64, test)),
            );
        }
    }
    let adjusted = holm(&Vec::from_iter(tests.iter().map(|(.., test)| test.p)));
    let ranked = |(place, (side, pool)): (usize, (Side, &Pool))| {
        let found = tests.iter().zip(&adjusted).find(|((pair, ..), _)| *pair == (0, place));
        let against_best = found.map(|((_, paired, test), &adjusted_p)| Gap {
            paired: *paired,
            difference: test.difference.value,
            low: test.difference.low,
            high: test.difference.high,
            p: test.p,
            adjusted_p,
            verdict: figures::verdict(
                test.difference,
                adjusted_p,
                pool.gates.margin,
                Direction::Higher,
            ),
        });
        Ranked { side, against_best }
    };
    sorted.into_iter().enumerate().map(ranked).collect()
}
