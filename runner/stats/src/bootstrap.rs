//! Bootstrap intervals of a paired difference, and the p of resampled differences.

use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};

use crate::layout::Layout;
use crate::{ALPHA, percentile_interval};

const RESAMPLES: usize = 2000;
/// More clusters than this are dealt at random into this many bundles, which are resampled whole.
/// That bounds the cost, and unlike drawing a subsample it keeps rare differences in every draw.
const MOST_BUNDLES: usize = 2000;
const SEED: u64 = 1;

/// The two-sided p that the difference is 0. `None` where [`percentile_interval`] is.
pub fn bootstrap_p(differences: &[Option<f64>]) -> Option<f64> {
    percentile_interval(differences, ALPHA)?;
    let count = |keep: fn(f64) -> bool| differences.iter().flatten().filter(|d| keep(**d)).count();
    let tail = count(|d| d <= 0.0).min(count(|d| d >= 0.0));
    // The observed sample counts as a draw, so that few resamples cannot claim a p of 0.
    Some((2.0 * (tail + 1) as f64 / (count(|_| true) + 1) as f64).min(1.0))
}

#[derive(Clone)]
struct Bundle {
    items: f64,
    /// Each run's total over the items, the baseline's runs first.
    totals: Vec<f64>,
}

pub(crate) fn interval(layout: &Layout, resamples_runs: bool) -> Option<(f64, f64)> {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(SEED);
    let bundles = bundles(layout, &mut random);
    let mut differences = Vec::new();
    let mut resample = || {
        if resamples_runs || differences.is_empty() {
            let weights = run_weights(layout, resamples_runs.then_some(&mut random));
            differences = Vec::from_iter(bundles.iter().map(|bundle| {
                let weighted = bundle.totals.iter().zip(&weights).map(|(total, w)| total * w);
                (weighted.sum::<f64>(), bundle.items)
            }));
        }
        let (mut total, mut items) = (0.0, 0.0);
        for _ in 0..bundles.len() {
            let drawn = differences[draw(&mut random, bundles.len())];
            total += drawn.0;
            items += drawn.1;
        }
        Some(total / items)
    };
    percentile_interval(&Vec::from_iter((0..RESAMPLES).map(|_| resample())), ALPHA)
}

fn bundles(layout: &Layout, random: &mut Xoshiro256PlusPlus) -> Vec<Bundle> {
    let clusters = layout.clusters().count();
    let mut places = Vec::from_iter((0..clusters).map(|cluster| cluster % MOST_BUNDLES));
    places.shuffle(random);
    let runs = [0, 1].map(|side| layout.sides[side].runs.iter().map(move |run| (side, run)));
    let runs = Vec::from_iter(runs.into_iter().flatten());
    let empty = Bundle { items: 0.0, totals: vec![0.0; runs.len()] };
    let mut bundles = vec![empty; clusters.min(MOST_BUNDLES)];
    for (rows, place) in layout.clusters().zip(places) {
        let bundle = &mut bundles[place];
        bundle.items += rows.len() as f64;
        for (total, (side, run)) in bundle.totals.iter_mut().zip(&runs) {
            // Measured from the baseline, so that items that never differ add exactly 0.
            *total += rows.iter().map(|row| row.run_mean(*side, run) - row.means[0]).sum::<f64>();
        }
    }
    bundles
}

/// Each run's share of its side's replicates, negative for the baseline. With `random`, each
/// side's runs are first drawn with replacement.
fn run_weights(layout: &Layout, mut random: Option<&mut Xoshiro256PlusPlus>) -> Vec<f64> {
    let mut weights = Vec::new();
    for (side, sign) in layout.sides.iter().zip([-1.0, 1.0]) {
        let mut replicates = vec![0.0; side.runs.len()];
        for run in 0..side.runs.len() {
            let run = random.as_mut().map_or(run, |random| draw(random, side.runs.len()));
            replicates[run] += side.runs[run].len() as f64;
        }
        let total: f64 = replicates.iter().sum();
        weights.extend(replicates.iter().map(|count| sign * count / total));
    }
    weights
}

fn draw(random: &mut Xoshiro256PlusPlus, count: usize) -> usize {
    random.random_range(0..count as u32) as usize
}
