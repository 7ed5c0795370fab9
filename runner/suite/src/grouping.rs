//! Gives each item its cluster, and decides whether it is held out.

use sealbench_record::{Item, as_text};

use crate::row::{Row, find};
use crate::{Place, Problems, suggest};

/// With fewer, a contest on the holdout is a matter of luck.
pub const LEAST_HELD_OUT: u64 = 20;

pub struct Grouping {
    cluster: Option<String>,
    /// How many items are held out so far. `None` for a suite without a holdout.
    held_out: Option<u64>,
}

impl Grouping {
    pub fn new(cluster: Option<String>, has_holdout: bool) -> Self {
        Self { cluster, held_out: has_holdout.then_some(0) }
    }

    /// From the whole row, since the field may be hidden.
    pub fn cluster_of(&self, row: &Row, place: &Place, problems: &mut Problems) -> Option<String> {
        let field = self.cluster.as_ref()?;
        let cluster = find(row, field).and_then(as_text).filter(|text| !text.trim().is_empty());
        if cluster.is_none() {
            let hint = match find(row, field) {
                Some(_) => "give it text or a number there".into(),
                None => suggest(field, row.keys().map(String::as_str), "fields"),
            };
            problems.add_for_row(
                place.clone(),
                format!("this item has no `{field}` to be clustered by"),
                hint,
            );
        }
        cluster.map(|text| text.trim().into())
    }

    /// By a hash of its cluster or id alone, so that no seed, slice or new item moves it.
    pub fn assign(&mut self, item: &mut Item, cluster: Option<String>) {
        if let Some(count) = &mut self.held_out {
            let key = cluster.as_ref().unwrap_or(&item.id);
            item.held_out = blake3::derive_key("sealbench holdout", key.as_bytes())[0] % 2 == 1;
            *count += u64::from(item.held_out);
        }
        item.cluster = cluster;
    }

    /// A critical case must be seen to fail.
    pub fn keep_open(&mut self, item: &mut Item) {
        if let Some(count) = &mut self.held_out {
            *count -= u64::from(std::mem::take(&mut item.held_out));
        }
    }

    pub fn check_holdout(&self, place: Place, problems: &mut Problems) {
        if let Some(count @ ..LEAST_HELD_OUT) = self.held_out {
            let message =
                format!("the holdout would have {count} items, and needs {LEAST_HELD_OUT}");
            problems.add(
                place,
                message,
                "it is about half of them: add items, or leave out `holdout`",
            );
        }
    }
}
