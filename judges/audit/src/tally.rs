//! The arithmetic of one dimension: which claims count, and the score that they leave.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;

use crate::criteria::{Dimension, ErrorKind, FULL_SCORE};
use crate::scope::View;
use crate::wording::{QUOTE_MARK, fold, quotable};

/// An error that someone says there is. Nothing in it is trusted yet.
#[derive(Deserialize)]
pub struct Claim {
    pub error: String,
    pub record: i64,
    pub quote: String,
    pub why: String,
}

#[derive(Clone, Copy)]
pub enum Finder {
    Program,
    Model,
}

pub struct Counted<'a> {
    pub kind: &'a ErrorKind,
    pub record: u32,
    pub claim: Claim,
    pub finder: Finder,
}

pub struct Tally<'a> {
    pub dimension: &'a Dimension,
    view: &'a View<'a>,
    /// By record and error, which is what makes a duplicate.
    pub counted: BTreeMap<(u32, &'a str), Counted<'a>>,
    /// Each with the reason.
    pub rejected: Vec<(Claim, &'static str)>,
    /// The error, record and quote of those, since overlapping windows repeat them too.
    already_rejected: BTreeSet<(String, i64, String)>,
    pub duplicates: usize,
}

impl<'a> Tally<'a> {
    pub fn new(dimension: &'a Dimension, view: &'a View) -> Self {
        let (counted, rejected, already_rejected) = Default::default();
        Self { dimension, view, counted, rejected, already_rejected, duplicates: 0 }
    }

    pub fn weigh(&mut self, claim: Claim, finder: Finder) {
        match self.verify(&claim, finder) {
            Ok((kind, record)) if self.counted.contains_key(&(record, &kind.name)) => {
                self.duplicates += 1;
            }
            Ok((kind, record)) => {
                self.counted.insert((record, &kind.name), Counted { kind, record, claim, finder });
            }
            Err(reason) => {
                let identity = (fold(&claim.error), claim.record, fold(&claim.quote));
                if self.already_rejected.insert(identity) {
                    self.rejected.push((claim, reason));
                }
            }
        }
    }

    pub fn score(&self) -> f64 {
        let lost: f64 = self.counted.values().map(|error| error.kind.penalty).sum();
        (FULL_SCORE - lost).max(0.0)
    }

    fn verify(&self, claim: &Claim, finder: Finder) -> Result<(&'a ErrorKind, u32), &'static str> {
        let kind =
            self.dimension.error(&claim.error).ok_or("it is not on this dimension's list")?;
        let line = self.view.citable(claim.record)?;
        let body = line.quotable().trim_matches(QUOTE_MARK);
        match quotable(&claim.quote).trim_matches(QUOTE_MARK) {
            "" => Err("the quote is empty"),
            quote if !body.contains(quote) => Err("the quote is not in that record"),
            quote if matches!(finder, Finder::Model) && quote != body && is_trifling(quote) => {
                Err("the quote is too short to show anything")
            }
            _ => Ok((kind, line.number())),
        }
    }
}

/// Whether almost any record would hold it. A figure, "red" and "绿色" are enough.
fn is_trifling(quote: &str) -> bool {
    let letters = String::from_iter(quote.chars().filter(|c| c.is_alphanumeric()));
    !letters.contains(char::is_numeric) && (letters.len() < 3 || letters.chars().count() < 2)
}
