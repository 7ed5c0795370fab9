//! Finds the places of the true entries from the scores alone.

use std::collections::BTreeSet;

use sealbench_checks::pool::Entry;

#[derive(Debug, PartialEq)]
pub struct Standing {
    /// Counting from 1, the best first.
    pub places: Vec<usize>,
    /// How many have the score of a false one.
    pub tied: usize,
}

impl Standing {
    /// Among equals the true ones come last, so a model that scores all alike earns nothing,
    /// wherever the dataset lists them.
    pub fn of(ranking: &[(Entry, f32)], truth: &BTreeSet<Entry>) -> Self {
        let mut scores =
            Vec::from_iter(ranking.iter().map(|(entry, score)| (*score, truth.contains(entry))));
        scores.sort_by(|a, b| b.0.total_cmp(&a.0));
        let (mut standing, mut last_place) = (Self { places: Vec::new(), tied: 0 }, 0);
        for equals in scores.chunk_by(|a, b| a.0 == b.0) {
            let true_ones = equals.iter().filter(|(_, is_true)| *is_true).count();
            last_place += equals.len();
            standing.places.extend(last_place + 1 - true_ones..=last_place);
            standing.tied += if true_ones < equals.len() { true_ones } else { 0 };
        }
        standing
    }
}
