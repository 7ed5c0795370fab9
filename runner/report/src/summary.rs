//! What a report takes from the scores, in item order.

use std::collections::BTreeMap;

use sealbench_record::Limit;

use crate::agreement::Marking;
use crate::pooling::Pooling;
use crate::{Counts, Listed, Score, Trouble, Turn};

const TROUBLES_SHOWN: usize = 5;
/// Keeps a report small. `scores.jsonl` has them all.
const TURNS_LISTED: usize = 100;

#[derive(Default)]
pub struct Summary {
    pub counts: Counts,
    pub pooling: Pooling,
    pub advisory_errors: BTreeMap<String, u64>,
    pub cut_off: u64,
    pub filtered: u64,
    pub reused: u64,
    pub stopped_by: BTreeMap<Limit, u64>,
    pub endings: BTreeMap<String, u64>,
    pub troubles: Vec<Trouble>,
    pub stuck: u64,
    pub changed: Listed<Turn>,
    pub marking: Marking,
    pub digest: blake3::Hasher,
}

impl Summary {
    pub fn add(&mut self, score: Score) {
        self.digest.update(score.digest.as_bytes());
        self.counts.add_score(&score);
        self.reused += score.reused;
        if score.held_out {
            self.pooling.add_held_out(&score)
        } else {
            self.pooling.add(&score)
        }
        if score.held_out && score.outcome.is_final() {
            return;
        }
        score.label.iter().for_each(|marks| self.marking.add(&score, marks));
        if let Some(was) = score.was {
            let turn = Turn { id: score.id.clone(), was, now: score.outcome, judges: score.turned };
            self.changed.push(turn, TURNS_LISTED);
        }
        self.stuck += u64::from(score.stuck);
        self.cut_off += score.cut_off;
        self.filtered += score.filtered;
        if let Some(limit) = score.stopped_by {
            *self.stopped_by.entry(limit).or_default() += 1;
        }
        if let Some(ending) = score.ending {
            *self.endings.entry(ending).or_default() += 1;
        }
        for judge in score.advisory_errors {
            *self.advisory_errors.entry(judge).or_default() += 1;
        }
        let is_first_of_its_kind =
            || self.troubles.iter().all(|seen| seen.outcome != score.outcome);
        if score.outcome.is_trouble()
            && (self.troubles.len() < TROUBLES_SHOWN || is_first_of_its_kind())
        {
            self.troubles.push(Trouble {
                id: score.id,
                outcome: score.outcome,
                reason: score.reason,
            });
        }
    }
}
