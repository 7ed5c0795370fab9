//! The permutation test: within each cluster, any replicate could have been the candidate's.
//!
//! Nothing is sampled. The statistic is a sum of independent terms, one for each cluster, so its
//! distribution is built by convolution, heaviest cluster first. Once that grows too costly, a
//! normal with the exact permutation variance stands for the light clusters that remain.

use statrs::distribution::{ContinuousCDF, Normal};

use crate::layout::{Layout, Row, results};
use crate::mcnemar;
use crate::sample::mean;

/// The most distinct sums that are kept.
const MOST_SUMS: usize = 4096;
/// The most sums that one test works out.
const MOST_WORK: usize = 100_000;
/// Sums are tied if they differ by less than this share of their standard deviation.
const TIE: f64 = 1e-9;

/// Possible sums in rising order, each with its chance.
type Distribution = Vec<(f64, f64)>;

/// Twice the smaller tail, so that each is held to α / 2 even where the sides differ in size.
pub(crate) fn p(layout: &Layout) -> f64 {
    let split = layout.sides[1].columns.start;
    let terms = layout.clusters().map(|rows| Term::of(rows, split));
    let mut terms = Vec::from_iter(terms.filter(|term| term.variance > 0.0));
    terms.sort_by(|a, b| b.variance.total_cmp(&a.variance));
    if terms.iter().all(|term| term.scores.len() == 2 && term.variance == terms[0].variance) {
        let lost = terms.iter().filter(|term| term.observed() < 0.0).count();
        return mcnemar(lost as u64, (terms.len() - lost) as u64);
    }
    let variance = |terms: &[Term]| terms.iter().map(|term| term.variance).sum::<f64>();
    let mut convolver = Convolver { tie: TIE * variance(&terms).sqrt(), work: 0 };
    let (sums, convolved) = convolver.leading(&terms);
    let rest = Normal::new(0.0, variance(&terms[convolved..]).sqrt()).ok();
    let observed: f64 = terms.iter().map(Term::observed).sum();
    let tail = |sign: f64| {
        let beyond = |gap: f64| rest.map_or(f64::from(gap >= -convolver.tie), |rest| rest.cdf(gap));
        sums.iter().map(|(sum, chance)| chance * beyond(sign * (sum - observed))).sum::<f64>()
    };
    (2.0 * tail(1.0).min(tail(-1.0))).min(1.0)
}

/// One cluster's part of the statistic.
struct Term {
    /// One for each replicate with a result, the candidate's last. They add up to 0, and the
    /// candidate's add up to the cluster's total difference.
    scores: Vec<f64>,
    candidates: usize,
    variance: f64,
}

impl Term {
    fn of(rows: &[Row], split: usize) -> Self {
        let mut scores = vec![None; rows[0].values.len()];
        for row in rows {
            let centre = mean(results(row.values)).unwrap_or(0.0);
            let (before, now) = row.values.split_at(split);
            let weight = 1.0 / results(before).count() as f64 + 1.0 / results(now).count() as f64;
            for (score, value) in scores.iter_mut().zip(row.values).filter(|(_, v)| !v.is_nan()) {
                *score.get_or_insert(0.0) += weight * (value - centre);
            }
        }
        let candidates = scores[split..].iter().flatten().count();
        let scores = Vec::from_iter(scores.into_iter().flatten());
        let (all, drawn) = (scores.len() as f64, candidates as f64);
        let squares: f64 = scores.iter().map(|score| score * score).sum();
        Self { scores, candidates, variance: squares * drawn * (all - drawn) / (all * (all - 1.0)) }
    }

    fn observed(&self) -> f64 {
        self.scores.iter().rev().take(self.candidates).sum()
    }
}

struct Convolver {
    tie: f64,
    work: usize,
}

impl Convolver {
    /// The distribution of the sum of as many leading terms as the limits allow, and how many.
    fn leading(&mut self, terms: &[Term]) -> (Distribution, usize) {
        let mut sums = vec![(0.0, 1.0)];
        for (index, term) in terms.iter().enumerate() {
            let next = self.draws(term).and_then(|draws| {
                self.mix(&Vec::from_iter(draws.iter().map(|&(by, chance)| (&sums, by, chance))))
            });
            let Some(next) = next else { return (sums, index) };
            sums = next;
        }
        (sums, terms.len())
    }

    /// The distribution of a term, when the candidate's scores are drawn without replacement.
    fn draws(&mut self, term: &Term) -> Option<Distribution> {
        // Entry k is the distribution of the sum of k of the scores seen so far.
        let mut by_count = vec![Distribution::new(); term.candidates + 1];
        by_count[0].push((0.0, 1.0));
        for (seen, &score) in (1..).zip(&term.scores) {
            let fewest = term.candidates.saturating_sub(term.scores.len() - seen).max(1);
            for count in (fewest..=term.candidates.min(seen)).rev() {
                let taken = count as f64 / seen as f64;
                by_count[count] = self.mix(&[
                    (&by_count[count], 0.0, 1.0 - taken),
                    (&by_count[count - 1], score, taken),
                ])?;
            }
        }
        by_count.pop()
    }

    /// A mixture of distributions, each shifted and weighted. `None` if it passes a limit.
    fn mix(&mut self, parts: &[(&Distribution, f64, f64)]) -> Option<Distribution> {
        let size: usize = parts.iter().map(|(part, ..)| part.len()).sum();
        self.work = Some(self.work + size).filter(|work| *work <= MOST_WORK)?;
        let mut sums = Vec::with_capacity(size);
        for (part, shift, weight) in parts {
            sums.extend(part.iter().map(|(sum, chance)| (sum + shift, chance * weight)));
        }
        sums.sort_by(|a, b| a.0.total_cmp(&b.0));
        sums.dedup_by(|next, kept| {
            let is_tied = next.0 - kept.0 <= self.tie;
            if is_tied {
                kept.1 += next.1;
            }
            is_tied
        });
        (sums.len() <= MOST_SUMS).then_some(sums)
    }
}
