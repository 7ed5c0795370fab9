//! How far judges agree with labels, and with each other.
//!
//! A case that is judged several times is no more evidence than one, so intervals count it once.

use std::collections::{BTreeMap, HashMap};

use sealbench_record::Outcome;
use sealbench_stats::{Estimate, Moments, Table, wilson_repeated};
use serde::{Deserialize, Serialize};

use crate::marks::{ALL_JUDGES, Mark, Marks};
use crate::{Listed, Score};

const SLIPS_LISTED: usize = 100;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Agreement {
    pub judges: BTreeMap<String, Calibration>,
    pub between: Vec<Pair>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Calibration {
    pub all: Measures,
    pub tags: BTreeMap<String, Measures>,
    /// By repeat, if there was more than one.
    pub repeats: BTreeMap<u32, Measures>,
    /// The share of repeated cases on which it always said the same.
    pub steady: Option<Figure>,
    pub slips: Listed<Slip>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Measures {
    /// Episodes, so a case counts once for each repeat.
    pub cases: u64,
    /// Those whose verdict is the label's, and those with exactly the label's findings.
    pub correct: u64,
    pub exact: u64,
    /// Those without a verdict miss their findings. Those that errored count in no figure.
    pub abstained: u64,
    pub errored: u64,
    pub precision: Option<Figure>,
    pub recall: Option<Figure>,
    /// The share of the cases labelled as passing that it failed.
    pub false_alarms: Option<Figure>,
    /// Of its verdicts with the labels.
    pub kappa: Option<Figure>,
    pub retries: Effort,
    pub fallbacks: Effort,
    /// The mean for a case.
    pub ms: Option<Figure>,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Effort {
    pub count: u64,
    /// The share of cases that had any.
    pub cases: Option<Figure>,
}

/// A value with its 95% interval.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Figure {
    pub value: f64,
    pub low: f64,
    pub high: f64,
}

/// Two judges, on the cases that both decided.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Pair {
    pub judges: (String, String),
    pub decided: u64,
    pub agreed: u64,
    pub kappa: Option<Figure>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Slip {
    pub id: String,
    pub replicate: u32,
    pub missed: Vec<String>,
    pub spurious: Vec<String>,
}

impl From<Estimate> for Figure {
    fn from(Estimate { value, low, high }: Estimate) -> Self {
        Self { value, low, high }
    }
}

/// Takes scores in item order.
#[derive(Default)]
pub(crate) struct Marking {
    judges: BTreeMap<String, Judge>,
    between: BTreeMap<(String, String), Table>,
    /// How often each case was judged.
    cases: HashMap<String, u32>,
}

#[derive(Default)]
struct Judge {
    all: Sums,
    tags: BTreeMap<String, Sums>,
    repeats: BTreeMap<u32, Sums>,
    /// For each case, a hash of what it first said, and whether it always has.
    said: HashMap<String, (blake3::Hash, Option<bool>)>,
    slips: Listed<Slip>,
}

#[derive(Default)]
struct Sums {
    cases: u64,
    exact: u64,
    errored: u64,
    found: u64,
    missed: u64,
    spurious: u64,
    /// Labelled as passing, and of those, failed.
    clean: (u64, u64),
    verdicts: Table,
    /// In all, and the cases that had any.
    retries: (u64, u64),
    fallbacks: (u64, u64),
    ms: Moments,
}

impl Marking {
    pub fn add(&mut self, score: &Score, marks: &Marks) {
        *self.cases.entry(score.id.clone()).or_default() += 1;
        for (name, mark) in &marks.judges {
            self.judges.entry(name.clone()).or_default().add(score, marks, mark);
        }
        let alone = marks.judges.iter().filter(|(name, _)| *name != ALL_JUDGES);
        let decided =
            Vec::from_iter(alone.filter_map(|(name, mark)| Some((name, mark.outcome.score()?))));
        for (at, (first, a)) in decided.iter().enumerate() {
            for (second, b) in &decided[at + 1..] {
                self.between.entry(((*first).clone(), (*second).clone())).or_default().add(*a, *b);
            }
        }
    }

    /// `None` where nothing was labelled.
    pub fn agreement(self) -> Option<Agreement> {
        let repeats = f64::from(*self.cases.values().max()?);
        let pair = |(judges, table): (_, Table)| Pair {
            judges,
            decided: table.total(),
            agreed: table.agreed(),
            kappa: table.kappa(repeats).map(Figure::from),
        };
        let judges =
            self.judges.into_iter().map(|(name, judge)| (name, judge.calibration(repeats)));
        Some(Agreement {
            judges: judges.collect(),
            between: self.between.into_iter().map(pair).collect(),
        })
    }
}

impl Judge {
    fn add(&mut self, score: &Score, marks: &Marks, mark: &Mark) {
        self.all.add(marks.passed, mark);
        self.repeats.entry(score.replicate).or_default().add(marks.passed, mark);
        for tag in &score.tags {
            self.tags.entry(tag.clone()).or_default().add(marks.passed, mark);
        }
        if mark.outcome == Outcome::Errored {
            return;
        }
        let Mark { outcome, missed, spurious, .. } = mark.clone();
        let said = blake3::hash(format!("{:?}", (outcome, &missed, &spurious)).as_bytes());
        (self.said.entry(score.id.clone()))
            .and_modify(|(first, always)| *always = Some(always.unwrap_or(true) && *first == said))
            .or_insert((said, None));
        if !mark.is_exact() {
            let slip = Slip { id: score.id.clone(), replicate: score.replicate, missed, spurious };
            self.slips.push(slip, SLIPS_LISTED);
        }
    }

    fn calibration(self, repeats: f64) -> Calibration {
        let steady = Vec::from_iter(self.said.values().filter_map(|(_, always)| *always));
        let by_repeat = self.repeats.iter().filter(|_| repeats > 1.0);
        Calibration {
            all: self.all.measures(repeats),
            tags: self.tags.into_iter().map(|(tag, sums)| (tag, sums.measures(repeats))).collect(),
            repeats: by_repeat.map(|(repeat, sums)| (*repeat, sums.measures(1.0))).collect(),
            steady: share(steady.iter().filter(|is| **is).count() as u64, steady.len() as u64, 1.0),
            slips: self.slips,
        }
    }
}

fn share(part: u64, whole: u64, repeats: f64) -> Option<Figure> {
    wilson_repeated(part, whole, repeats).map(Figure::from)
}

impl Sums {
    fn add(&mut self, is_clean: bool, mark: &Mark) {
        self.cases += 1;
        for ((sum, cases), count) in
            [(&mut self.retries, mark.retries), (&mut self.fallbacks, mark.fallbacks)]
        {
            (*sum, *cases) = (sum.saturating_add(count), *cases + u64::from(count > 0));
        }
        if mark.outcome == Outcome::Errored {
            return self.errored += 1;
        }
        self.exact += u64::from(mark.is_exact());
        self.found += mark.found;
        self.missed += mark.missed.len() as u64;
        self.spurious += mark.spurious.len() as u64;
        self.clean.0 += u64::from(is_clean);
        self.clean.1 += u64::from(is_clean && mark.outcome == Outcome::Failed);
        mark.outcome.score().into_iter().for_each(|passed| self.verdicts.add(is_clean, passed));
        self.ms.add(mark.ms as f64);
    }

    fn measures(&self, repeats: f64) -> Measures {
        let effort = |(count, cases)| Effort { count, cases: share(cases, self.cases, repeats) };
        let ms = self.ms.mean(repeats).map(|mean| Estimate { low: mean.low.max(0.0), ..mean });
        Measures {
            cases: self.cases,
            correct: self.verdicts.agreed(),
            exact: self.exact,
            abstained: self.cases - self.errored - self.verdicts.total(),
            errored: self.errored,
            precision: share(self.found, self.found + self.spurious, repeats),
            recall: share(self.found, self.found + self.missed, repeats),
            false_alarms: share(self.clean.1, self.clean.0, repeats),
            kappa: self.verdicts.kappa(repeats).map(Figure::from),
            retries: effort(self.retries),
            fallbacks: effort(self.fallbacks),
            ms: ms.map(Figure::from),
        }
    }
}
