//! Decides what the differences between two pools amount to.

use std::collections::HashSet;

use sealbench_record::Direction;
use sealbench_stats::{ALPHA, Test, mcnemar};

use crate::figures::{self, Figures};
use crate::pairing::{Pairing, passed};
use crate::{
    Comparison, GateResult, Listed, Mend, Pool, ReplicatePair, Resolution, Verdict, gates,
};

const LEAST_PAIRED_ONE_IN: u64 = 4;
/// Past this, the pairs of replicates are more than anyone reads.
const MOST_REPLICATE_PAIRS: usize = 400;
const COLLAPSE: &str = "the score fell by more than half, and no test can tell that from chance";

/// A pool that a run is to be compared with.
pub struct Baseline {
    pub pool: Pool,
    /// How many comparisons share one chance of a false alarm, as a tier's sets do.
    pub family: u32,
}

struct Evidence<'a> {
    baseline: &'a Pool,
    candidate: &'a Pool,
    pairing: &'a Pairing<'a>,
    /// Paired, lost and gained.
    moves: (u64, u64, u64),
    score: Option<&'a Test>,
    figures: &'a Figures,
    gates: &'a [GateResult],
    margin: Option<f64>,
    resolution: Option<Resolution>,
}

impl Pool {
    /// With this as the baseline. Lists every difference. `margin` takes the place of the suite's.
    pub fn compare(&self, candidate: &Self, margin: Option<f64>) -> Comparison {
        self.compare_among(candidate, margin, 1, usize::MAX)
    }

    /// The cases that would be regressions, unless playing them again shows otherwise.
    pub(crate) fn suspects(&self, candidate: &Self) -> HashSet<String> {
        let lists = Pairing::of(self, candidate).lists;
        let ids = lists
            .newly_failed
            .into_iter()
            .map(|it| it.id)
            .chain(lists.slower.into_iter().map(|it| it.id));
        ids.filter(|id| candidate.entry(id).is_some_and(|case| !case.critical)).collect()
    }

    pub(crate) fn compare_among(
        &self,
        candidate: &Self,
        margin: Option<f64>,
        family: u32,
        most_listed: usize,
    ) -> Comparison {
        let (pairing, margin) = (Pairing::of(self, candidate), margin.or(candidate.gates.margin));
        let matrix = pairing.matrix(true, |play| passed(play).map(f64::from));
        let (score, moves) = (matrix.test(), pairing.moves());
        // Hand-written cases are held one by one, and their score is only shown.
        let score_p = score.as_ref().filter(|_| !candidate.hand_written).map(|test| test.p);
        let figures = figures::test(self, candidate, &pairing, score_p, family);
        let gates = gates::relative(&candidate.gates, &self.pooling, &candidate.pooling);
        let resolution = score_p.and_then(|_| matrix.resolution(margin)).map(Resolution::from);
        let evidence = Evidence {
            baseline: self,
            resolution,
            candidate,
            pairing: &pairing,
            moves,
            score: score.as_ref(),
            figures: &figures,
            gates: &gates,
            margin,
        };
        let (verdict, reason) = match (
            evidence.verdict(),
            self.seals.iter().filter(|it| candidate.seals.contains(it)).count(),
        ) {
            (decided @ (Verdict::Invalid, _), _) | (decided, 0) => decided,
            ((verdict, _), _) if self.seals == candidate.seals => {
                (verdict, "both sides are the same run".into())
            }
            _ => (Verdict::Invalid, "some run is on both sides".into()),
        };

        let lists = pairing.lists;
        let is_open = verdict == Verdict::Inconclusive || reason == COLLAPSE;
        let pairs = matrix.split * (matrix.runs.len() - matrix.split);
        let pairs = (2..=MOST_REPLICATE_PAIRS).contains(&pairs).then(|| matrix.mcnemar_pairs());
        let mend = Mend { runs: self.paths.clone(), judges: candidate.suite_path.clone() };
        let difference = score.as_ref().map(|test| test.difference);
        Comparison {
            verdict,
            reason,
            hand_written: candidate.hand_written,
            paired: moves.0,
            lost: moves.1,
            gained: moves.2,
            difference: difference.map(|it| it.value),
            low: difference.map(|it| it.low),
            high: difference.map(|it| it.high),
            p: score.as_ref().map(|test| test.p),
            permutation_p: score.as_ref().map(|test| test.permutation_p),
            runs_p: score.as_ref().and_then(|test| test.runs_p),
            adjusted_p: figures.score_adjusted_p,
            margin,
            bootstrap: matrix.bootstrap(),
            two_stage_bootstrap: matrix.two_stage_bootstrap(),
            replicate_pairs: pairs.into_iter().flatten().map(ReplicatePair::from).collect(),
            resolution: resolution.filter(|_| is_open),
            baseline: self.side(),
            candidate: candidate.side(),
            metrics: figures.metrics,
            aggregates: figures.aggregates,
            gates,
            mend: Some(mend).filter(|_| !lists.rejudged.is_empty()),
            rechecked: candidate.items.iter().filter(|case| !case.again.is_empty()).count() as u64,
            newly_failed: Listed::first(lists.newly_failed, most_listed),
            flaky: Listed::first(lists.flaky, most_listed),
            fixed: Listed::first(lists.fixed, most_listed),
            slower: Listed::first(lists.slower, most_listed),
            unconfirmed: Listed::first(lists.unconfirmed, most_listed),
            newly_unscored: Listed::first(lists.newly_unscored, most_listed),
            added: Listed::first(lists.added, most_listed),
            removed: Listed::first(lists.removed, most_listed),
            changed: Listed::first(lists.changed, most_listed),
            rejudged: Listed::first(lists.rejudged, most_listed),
        }
    }
}

type Decided = (Verdict, String);

impl Evidence<'_> {
    fn verdict(&self) -> Decided {
        if let Some(why) = self.why_incomparable() {
            return (Verdict::Invalid, why);
        }
        let own = self.of_score();
        let failed =
            self.gates.iter().filter(|gate| gate.held == Some(false)).map(|gate| &*gate.name);
        let worse = Vec::from_iter(self.named(Verdict::Regressed).chain(failed));
        match own {
            Some(decided @ (Verdict::Regressed, _)) => decided,
            _ if !worse.is_empty() => {
                (Verdict::Regressed, format!("worse in {}", worse.join(", ")))
            }
            // What is left open cannot hide a regression, and cannot vouch for the rest either.
            own => match self.why_open() {
                Some(why) => (Verdict::Invalid, why),
                None => own.unwrap_or_else(|| self.of_figures()),
            },
        }
    }

    /// The metrics and aggregates that decide, and came out so.
    fn named(&self, verdict: Verdict) -> impl Iterator<Item = &str> {
        let all = self.figures.metrics.iter().chain(&self.figures.aggregates);
        all.filter(move |(_, change)| change.decides && change.verdict == verdict)
            .map(|(name, _)| &**name)
    }

    fn why_incomparable(&self) -> Option<String> {
        let lists = &self.pairing.lists;
        let is_measured = self.candidate.counts.scored() == 0 && !self.pairing.pairs.is_empty();
        let figures = self.figures.metrics.values().chain(self.figures.aggregates.values());
        let has_figure = is_measured
            && figures.into_iter().any(|it| it.decides && it.verdict != Verdict::Invalid);
        let unscored = lists.newly_unscored.len() as u64;
        if let Some(flaw) = &self.candidate.flaw {
            Some(format!("the candidate is {flaw}"))
        } else if lists.alike > 0 && lists.rejudged.len() as u64 == lists.alike {
            Some("the two sides had different judges".into())
        } else if self.moves.0 == 0 && !has_figure {
            Some("no item is scored in both runs".into())
        } else {
            let is_significant =
                unscored > lists.newly_scored && mcnemar(unscored, lists.newly_scored) < ALPHA;
            is_significant
                .then(|| format!("{unscored} items that the baseline scored are now unscored"))
        }
    }

    fn why_open(&self) -> Option<String> {
        let with = |has: fn(&crate::pool::Play) -> bool| {
            self.candidate.items.iter().filter(|item| item.plays.iter().any(has)).count() as u64
        };
        let (covered, of, kind) = match with(|play| passed(play).is_some()) {
            0 => (self.pairing.pairs.len() as u64, with(|play| play.has_result()), "measured"),
            scored => (self.moves.0, scored, "scored"),
        };
        let unknown = self.gates.iter().filter(|gate| gate.held.is_none()).map(|gate| &*gate.name);
        let unknown = Vec::from_iter(self.named(Verdict::Invalid).chain(unknown));
        if let Some(flaw) = &self.baseline.flaw {
            Some(format!("the baseline is {flaw}"))
        } else if let Some(id) = self.pairing.lists.unconfirmed.first() {
            Some(format!("`{id}` got worse, and gave no result when it was played again"))
        } else if !unknown.is_empty() {
            Some(format!("not known on both sides: {}", unknown.join(", ")))
        } else {
            (covered * LEAST_PAIRED_ONE_IN < of)
                .then(|| format!("the baseline covers only {covered} of the {of} {kind} items"))
        }
    }

    /// `None` where nothing is scored.
    fn of_score(&self) -> Option<Decided> {
        let (test, lists, (paired, lost, gained)) = (self.score?, &self.pairing.lists, self.moves);
        let Some(p) = self.figures.score_adjusted_p else {
            let (failing, slower) = (lists.newly_failed.len(), lists.slower.len());
            return Some(match (failing + slower, lists.fixed.len(), lists.flaky.len()) {
                (0, 0, 0) => {
                    (Verdict::Inconclusive, "no case newly fails or is much slower".into())
                }
                (0, 0, flaky) => {
                    (Verdict::Inconclusive, format!("{flaky} flaky, and none worse every time"))
                }
                (0, fixed, _) => {
                    (Verdict::Improved, format!("{fixed} fixed, and none newly failing"))
                }
                _ => (Verdict::Regressed, format!("{failing} newly failing, {slower} much slower")),
            });
        };
        let verdict = figures::verdict(test.difference, p, self.margin, Direction::Higher);
        if verdict == Verdict::Inconclusive && self.is_blind_to_a_collapse(test) {
            return Some((Verdict::Invalid, COLLAPSE.into()));
        }
        Some((verdict, format!("{lost} lost and {gained} gained, of {paired} paired items")))
    }

    /// With very few clusters or runs no drop is significant, and such a gate must not say "fine".
    fn is_blind_to_a_collapse(&self, test: &Test) -> bool {
        let (_, lost, gained) = self.moves;
        self.resolution.is_some_and(|it| it.detectable.is_none())
            && mcnemar(lost, gained) < ALPHA
            && self
                .baseline
                .summary()
                .score
                .mean
                .is_some_and(|was| test.difference.value < -was / 2.0)
    }

    fn of_figures(&self) -> Decided {
        let findings = [
            (Verdict::Improved, "better in"),
            (Verdict::Inconclusive, "no clear change in"),
            (Verdict::WithinMargin, "no change that matters in"),
        ];
        let found = findings.into_iter().find_map(|(verdict, words)| {
            let names = Vec::from_iter(self.named(verdict));
            (!names.is_empty()).then(|| (verdict, format!("{words} {}", names.join(", "))))
        });
        found.unwrap_or((Verdict::Invalid, "no item is scored in both runs".into()))
    }
}
