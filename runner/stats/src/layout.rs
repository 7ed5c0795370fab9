//! A [`Paired`] matrix, checked once and arranged by side, run and cluster.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::Paired;
use crate::sample::{LARGEST, ROUNDING, mean};

pub(crate) struct Layout<'a> {
    /// Never empty, and in order of cluster.
    pub rows: Vec<Row<'a>>,
    /// The baseline, then the candidate.
    pub sides: [Side; 2],
    pub is_share: bool,
}

pub(crate) struct Side {
    pub columns: Range<usize>,
    /// The columns of each run.
    pub runs: Vec<Vec<usize>>,
}

pub(crate) struct Row<'a> {
    pub values: &'a [f64],
    /// The mean of each side's results.
    pub means: [f64; 2],
    cluster: u32,
}

impl<'a> Layout<'a> {
    /// `None` if no row is paired, or the values are too large to square and add up.
    pub fn of(paired: &'a Paired) -> Option<Self> {
        let (split, width) = (paired.split, paired.runs.len());
        if split == 0 || split >= width || paired.values.iter().any(|v| v.abs() > LARGEST) {
            return None;
        }
        let row = |(values, &cluster): (&'a [f64], &u32)| {
            let means = [mean(results(&values[..split]))?, mean(results(&values[split..]))?];
            Some(Row { values, means, cluster })
        };
        let rows = paired.values.chunks_exact(width).zip(&paired.clusters);
        let mut rows = Vec::from_iter(rows.filter_map(row));
        rows.sort_by_key(|row| row.cluster);
        let sides = [0..split, split..width].map(|columns| {
            let mut runs = BTreeMap::<u32, Vec<usize>>::new();
            // A column without results is no replicate, and a run of such columns is no run.
            for column in columns.clone() {
                if rows.iter().any(|row| !row.values[column].is_nan()) {
                    runs.entry(paired.runs[column]).or_default().push(column);
                }
            }
            Side { columns, runs: runs.into_values().collect() }
        });
        (!rows.is_empty()).then_some(Self { rows, sides, is_share: paired.is_share })
    }

    pub fn clusters(&self) -> impl Iterator<Item = &[Row<'a>]> {
        self.rows.chunk_by(|a, b| a.cluster == b.cluster)
    }

    pub fn items(&self) -> f64 {
        self.rows.len() as f64
    }

    pub fn has_separate_runs(&self) -> bool {
        self.sides.iter().any(|side| side.runs.len() > 1)
    }

    pub fn difference(&self) -> f64 {
        let total = total_difference(&self.rows);
        let size: f64 = self.rows.iter().map(|row| row.difference().abs()).sum();
        // Thirds that cancel must give 0, and not a tiny drop.
        if total.abs() <= ROUNDING * size { 0.0 } else { total / self.items() }
    }
}

impl Side {
    pub fn replicates(&self) -> f64 {
        self.runs.iter().map(Vec::len).sum::<usize>() as f64
    }
}

impl Row<'_> {
    pub fn difference(&self) -> f64 {
        self.means[1] - self.means[0]
    }

    /// A run's mean on this item. A missing result takes its side's mean, so that a run does
    /// not seem to drift because a hard item errored in it.
    pub fn run_mean(&self, side: usize, columns: &[usize]) -> f64 {
        let filled = |value: f64| if value.is_nan() { self.means[side] } else { value };
        columns.iter().map(|&column| filled(self.values[column])).sum::<f64>()
            / columns.len() as f64
    }
}

pub(crate) fn total_difference(rows: &[Row]) -> f64 {
    rows.iter().map(Row::difference).sum()
}

pub(crate) fn results(values: &[f64]) -> impl Iterator<Item = f64> {
    values.iter().copied().filter(|value| !value.is_nan())
}
