//! The selected items, kept in a temporary file once they are many.
//!
//! A run plays these and not the dataset itself, so it plays exactly what was checked and pinned.

use std::collections::{BinaryHeap, HashSet};
use std::io::{self, BufRead, BufReader, BufWriter, Seek, Write};

use sealbench_record::{Item, Selection, Skipped};
use tempfile::SpooledTempFile;

use crate::{Place, Problems};

const KEPT_IN_MEMORY: usize = 64 << 10;

type Rank = [u8; 32];

/// Depends on nothing but the seed and the id, so a slice is the same on every machine.
fn rank(seed: u64, id: &str) -> Rank {
    blake3::Hasher::new().update(&seed.to_le_bytes()).update(id.as_bytes()).finalize().into()
}

pub struct Selector {
    spool: BufWriter<SpooledTempFile>,
    selection: Selection,
    seed: u64,
    lowest_ranks: BinaryHeap<Rank>,
    /// What `--only` names and no item has matched.
    unmatched: Vec<String>,
    /// The selection that brought the items here, which is then the one on record.
    earlier: Option<Selection>,
}

impl Selector {
    pub fn new(only: &[String], limit: Option<u64>, seed: u64) -> Self {
        Self {
            spool: BufWriter::new(SpooledTempFile::new(KEPT_IN_MEMORY)),
            selection: Selection { only: only.into(), limit, ..Selection::default() },
            seed,
            lowest_ranks: BinaryHeap::new(),
            unmatched: only.into(),
            earlier: None,
        }
    }

    /// Whether nothing was offered.
    pub fn is_empty(&self) -> bool {
        self.selection.available == 0
    }

    pub fn offer(&mut self, line: u64, item: &Item) -> io::Result<()> {
        let selection = &mut self.selection;
        selection.available += 1;
        let names_it = |name: &String| *name == item.id || item.tags.contains(name);
        if !selection.only.is_empty() && !selection.only.iter().any(names_it) {
            return Ok(());
        }
        self.unmatched.retain(|name| !names_it(name));
        if selection.limit.is_some() {
            self.lowest_ranks.push(rank(self.seed, &item.id));
        }
        if selection.limit == Some(selection.planned) {
            self.lowest_ranks.pop();
        } else {
            selection.planned += 1;
        }
        serde_json::to_writer(&mut self.spool, &(line, item))?;
        self.spool.write_all(b"\n")
    }

    pub fn report_unmatched(&self, place: &Place, problems: &mut Problems) {
        for name in &self.unmatched {
            problems.add(
                place.clone(),
                format!("no item has the id or tag `{name}`"),
                "correct --only",
            );
        }
    }

    pub fn finish(self) -> io::Result<Items> {
        let mut items = Items {
            spool: BufReader::new(self.spool.into_inner()?),
            line: Vec::new(),
            selection: Selection {
                planned: self.selection.planned,
                ..self.earlier.unwrap_or(self.selection)
            },
            seed: self.seed,
            highest_rank: self.lowest_ranks.peek().copied(),
            skipped: HashSet::new(),
        };
        items.rewind()?;
        Ok(items)
    }
}

/// Yields each selected item with its line, in the file's order.
pub struct Items {
    spool: BufReader<SpooledTempFile>,
    line: Vec<u8>,
    selection: Selection,
    seed: u64,
    highest_rank: Option<Rank>,
    skipped: HashSet<String>,
}

impl Items {
    pub fn selection(&self) -> &Selection {
        &self.selection
    }

    /// For putting these same items in another form.
    pub fn reselect(&self) -> Selector {
        Selector { earlier: Some(self.selection.clone()), ..Selector::new(&[], None, self.seed) }
    }

    pub fn rewind(&mut self) -> io::Result<()> {
        self.spool.rewind()
    }

    /// Takes an item out of the plan.
    pub fn skip_item(&mut self, id: &str, reason: String) {
        if self.skipped.insert(id.into()) {
            self.selection.planned -= 1;
            self.selection.skipped.push(Skipped { id: id.into(), reason });
        }
    }

    fn read(&mut self) -> io::Result<Option<(u64, Item)>> {
        loop {
            self.line.clear();
            if self.spool.read_until(b'\n', &mut self.line)? == 0 {
                return Ok(None);
            }
            let (line, item): (u64, Item) = serde_json::from_slice(&self.line)?;
            let in_slice =
                self.highest_rank.is_none_or(|highest| rank(self.seed, &item.id) <= highest);
            if in_slice && !self.skipped.contains(&item.id) {
                return Ok(Some((line, item)));
            }
        }
    }
}

impl Iterator for Items {
    type Item = io::Result<(u64, Item)>;

    fn next(&mut self) -> Option<Self::Item> {
        self.read().transpose()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn slice(ids: impl Iterator<Item = u64>, limit: u64, seed: u64) -> HashSet<String> {
        let mut selector = Selector::new(&[], Some(limit), seed);
        for id in ids {
            selector.offer(id, &Item { id: id.to_string(), ..Item::default() }).unwrap();
        }
        selector.finish().unwrap().map(|read| read.unwrap().1.id).collect()
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_slice_ignores_row_order_and_holds_every_smaller_one(rows in 1..40u64, limit in 1..50u64, seed: u64) {
            let taken = slice(0..rows, limit, seed);
            prop_assert_eq!(taken.len() as u64, rows.min(limit));
            prop_assert_eq!(&taken, &slice((0..rows).rev(), limit, seed));
            prop_assert!(taken.is_subset(&slice(0..rows, limit + 1, seed)));
        }
    }
}
