//! Pairs two runs by item id, and decides what the differences amount to.

use std::collections::{BTreeMap, HashMap};

use sealbench_record::{Outcome, Result, RunFolder};
use sealbench_stats::{ALPHA, mcnemar, paired_difference};

use crate::aggregates::Aggregates;
use crate::{
    AggregateChange, Change, Comparison, Listed, Report, Score, SealedRun, Side, Slowdown, Status,
    Verdict,
};

const SLOWER_FACTOR: u64 = 2;
/// An episode must also take this much longer, so that jitter is no slowdown.
const SLOWER_FLOOR_MS: u64 = 500;

const LEAST_PAIRED_ONE_IN: u64 = 4;

/// A run to compare with, read whole so that nothing about it can fail later.
pub struct Baseline {
    side: Side,
    aggregates: Aggregates,
    /// With each one's place in the run.
    scores: HashMap<(String, u32), (usize, Score)>,
}

#[derive(Default)]
struct Differences {
    /// Items that have a result on both sides, and of those, the ones that are scored on both.
    with_results: u64,
    paired: u64,
    lost: u64,
    gained: u64,
    newly_scored: u64,
    newly_failed: Vec<Change>,
    fixed: Vec<Change>,
    slower: Vec<Slowdown>,
    newly_unscored: Vec<String>,
    added: Vec<String>,
    changed: Vec<String>,
}

impl Baseline {
    pub fn open(folder: RunFolder) -> Result<Self> {
        let run = SealedRun::open(folder)?;
        let keyed = |(place, score): (usize, Result<Score>)| {
            let mut score = Score { reason: None, digest: String::new(), ..score? };
            Ok(((std::mem::take(&mut score.id), score.replicate), (place, score)))
        };
        let scores =
            crate::sealed::scores(&run.folder)?.enumerate().map(keyed).collect::<Result<_>>()?;
        Ok(Self {
            side: Side::new(&run.report, Some(run.seal)),
            aggregates: Aggregates::of(&run)?,
            scores,
        })
    }

    /// Lists every difference.
    pub fn compare(self, candidate: &SealedRun) -> Result<Comparison> {
        let scores = crate::sealed::scores(&candidate.folder)?;
        self.compare_scores(
            &candidate.report,
            &Aggregates::of(candidate)?,
            Some(candidate.seal),
            scores,
            usize::MAX,
        )
    }

    pub(crate) fn compare_scores(
        mut self,
        candidate: &Report,
        aggregates: &Aggregates,
        seal: Option<blake3::Hash>,
        scores: impl Iterator<Item = Result<Score>>,
        most_listed: usize,
    ) -> Result<Comparison> {
        let mut found = Differences::default();
        for now in scores {
            let now = now?;
            match self.scores.remove(&(now.id.clone(), now.replicate)) {
                Some((_, before)) => found.add_pair(&before, now, candidate.hand_written),
                None => found.added.push(now.id),
            }
        }
        let mut removed =
            Vec::from_iter(self.scores.into_iter().map(|((id, _), (place, _))| (place, id)));
        removed.sort_unstable();

        let aggregates = self.aggregates.changes_to(aggregates);
        let (verdict, mut reason) = found.verdict(candidate, &aggregates);
        if verdict != Verdict::Invalid
            && seal.is_some()
            && seal.map(|seal| seal.to_string()) == self.side.seal
        {
            reason = "both sides are the same run".into();
        }
        let difference = paired_difference(found.lost, found.gained, found.paired);
        Ok(Comparison {
            verdict,
            reason,
            hand_written: candidate.hand_written,
            paired: found.paired,
            lost: found.lost,
            gained: found.gained,
            difference: difference.map(|d| d.value),
            low: difference.map(|d| d.low),
            high: difference.map(|d| d.high),
            p: difference.map(|_| mcnemar(found.lost, found.gained)),
            baseline: self.side,
            candidate: Side::new(candidate, seal),
            aggregates,
            newly_failed: Listed::first(found.newly_failed, most_listed),
            fixed: Listed::first(found.fixed, most_listed),
            slower: Listed::first(found.slower, most_listed),
            newly_unscored: Listed::first(found.newly_unscored, most_listed),
            added: Listed::first(found.added, most_listed),
            removed: Listed::first(removed.into_iter().map(|(_, id)| id).collect(), most_listed),
            changed: Listed::first(found.changed, most_listed),
        })
    }
}

fn has_result(outcome: Outcome) -> bool {
    outcome.score().is_some() || outcome == Outcome::Measured
}

/// `None` if there is none that both runs have, and that counts.
fn verdict_of_aggregates(
    aggregates: &BTreeMap<String, AggregateChange>,
) -> Option<(Verdict, String)> {
    let findings = [
        (Verdict::Regressed, "worse in"),
        (Verdict::Improved, "better in"),
        (Verdict::Inconclusive, "no clear change in"),
    ];
    findings.into_iter().find_map(|(verdict, words)| {
        let found = aggregates.iter().filter(|(_, change)| {
            change.verdict == verdict && change.candidate.is_some_and(|side| !side.advisory)
        });
        let names = Vec::from_iter(found.map(|(name, _)| name.as_str()));
        (!names.is_empty()).then(|| (verdict, format!("{words} {}", names.join(", "))))
    })
}

impl Differences {
    fn add_pair(&mut self, before: &Score, now: Score, hand_written: bool) {
        let is_same_item = before.item == now.item;
        if !is_same_item {
            self.changed.push(now.id.clone());
            // A changed row is another question. An edited case is still the test of that name.
            if !hand_written {
                return;
            }
        }
        match (has_result(before.outcome), has_result(now.outcome)) {
            (true, true) => self.with_results += 1,
            (true, false) => return self.newly_unscored.push(now.id),
            (false, is_scored) => return self.newly_scored += u64::from(is_scored),
        }
        let slow_from =
            before.ms.saturating_mul(SLOWER_FACTOR).max(before.ms.saturating_add(SLOWER_FLOOR_MS));
        // A reused call took its time on another day.
        if is_same_item && now.reused == 0 && now.ms > slow_from {
            self.slower.push(Slowdown {
                id: now.id.clone(),
                baseline_ms: before.ms,
                candidate_ms: now.ms,
            });
        }
        let Some((passed_before, passes)) = before.outcome.score().zip(now.outcome.score()) else {
            return;
        };
        self.paired += 1;
        self.lost += u64::from(passed_before && !passes);
        self.gained += u64::from(passes && !passed_before);
        for (list, to) in [(&mut self.newly_failed, false), (&mut self.fixed, true)] {
            let turned = |(name, passed): &(&String, &bool)| {
                // A check that is new counts where it turned the whole item.
                **passed == to
                    && before
                        .checks
                        .get(*name)
                        .map_or(passed_before && !passes && !to, |was| *was != to)
            };
            let checks =
                Vec::from_iter(now.checks.iter().filter(turned).map(|(name, _)| name.clone()));
            if !checks.is_empty() || (passes == to && passed_before != to) {
                list.push(Change { id: now.id.clone(), checks, reason: now.reason.clone() });
            }
        }
    }

    /// Where the candidate is only measured, the aggregates decide.
    fn verdict(
        &self,
        candidate: &Report,
        aggregates: &BTreeMap<String, AggregateChange>,
    ) -> (Verdict, String) {
        let counts = &candidate.counts;
        let (covered, of, kind) = match counts.scored() {
            0 => (self.with_results, counts.measured, "measured"),
            scored => (self.paired, scored, "scored"),
        };
        match self.verdict_of_pairs(candidate, aggregates) {
            // Too few pairs can show a regression, but cannot vouch for the rest of the run.
            (Verdict::Inconclusive | Verdict::Improved, _)
                if covered * LEAST_PAIRED_ONE_IN < of =>
            {
                (
                    Verdict::Invalid,
                    format!("the baseline covers only {covered} of the {of} {kind} items"),
                )
            }
            decided => decided,
        }
    }

    fn verdict_of_pairs(
        &self,
        candidate: &Report,
        aggregates: &BTreeMap<String, AggregateChange>,
    ) -> (Verdict, String) {
        let is_measured = candidate.counts.scored() == 0 && self.with_results > 0;
        let by_aggregates = verdict_of_aggregates(aggregates).filter(|_| is_measured);
        let (unscored, counts) = (self.newly_unscored.len() as u64, &candidate.counts);
        let (failing, slower) = (self.newly_failed.len(), self.slower.len());
        let p = mcnemar(self.lost, self.gained);
        if candidate.status == Status::Incomplete {
            (Verdict::Invalid, format!("the candidate is incomplete: {} not run", counts.not_run))
        } else if self.paired == 0 && by_aggregates.is_none() {
            (Verdict::Invalid, "no item is scored in both runs".into())
        } else if candidate.status == Status::Invalid {
            (Verdict::Invalid, format!("the candidate is invalid: {} errored", counts.errored))
        } else if unscored > self.newly_scored && mcnemar(unscored, self.newly_scored) < ALPHA {
            (
                Verdict::Invalid,
                format!("{unscored} items that the baseline scored are now unscored"),
            )
        } else if let Some(decided) = by_aggregates {
            decided
        } else if candidate.hand_written {
            match (failing + slower, self.fixed.len()) {
                (0, 0) => (Verdict::Inconclusive, "no case newly fails or is much slower".into()),
                (0, fixed) => (Verdict::Improved, format!("{fixed} fixed, and none newly failing")),
                _ => (Verdict::Regressed, format!("{failing} newly failing, {slower} much slower")),
            }
        } else {
            let verdict = match p < ALPHA {
                true if self.lost > self.gained => Verdict::Regressed,
                true => Verdict::Improved,
                false => Verdict::Inconclusive,
            };
            (
                verdict,
                format!(
                    "{} lost and {} gained, of {} paired items",
                    self.lost, self.gained, self.paired
                ),
            )
        }
    }
}
