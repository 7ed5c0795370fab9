//! Pairs two pools by item id, and says what became of each item.

use std::collections::{BTreeSet, HashMap};

use sealbench_stats::{CaseFinding, Paired, case_finding, quantile};

use crate::pool::{Entry, Play, Pool};
use crate::{Change, Slowdown};

const SLOWER_FACTOR: f64 = 2.0;
/// An episode must also take this much longer, so that jitter is no slowdown.
const SLOWER_FLOOR_MS: f64 = 500.0;

pub(crate) struct Pairing<'a> {
    sides: [&'a Pool; 2],
    /// Those that have a result on both sides.
    pub pairs: Vec<[&'a Entry; 2]>,
    pub lists: Lists,
}

#[derive(Default)]
pub(crate) struct Lists {
    /// Items that are on both sides and could have been paired, but for their judges.
    pub alike: u64,
    pub newly_scored: u64,
    pub newly_failed: Vec<Change>,
    pub flaky: Vec<Change>,
    pub fixed: Vec<Change>,
    pub slower: Vec<Slowdown>,
    /// Cases whose rechecks gave no result.
    pub unconfirmed: Vec<String>,
    pub newly_unscored: Vec<String>,
    pub added: Vec<String>,
    pub removed: Vec<String>,
    pub changed: Vec<String>,
    pub rejudged: Vec<String>,
}

impl<'a> Pairing<'a> {
    pub fn of(baseline: &'a Pool, candidate: &'a Pool) -> Self {
        let (mut pairs, mut lists) = (Vec::new(), Lists::default());
        for now in &candidate.items {
            match baseline.entry(&now.id) {
                Some(before) => pairs.extend(
                    lists.add(before, now, candidate.hand_written).then_some([before, now]),
                ),
                None => lists.added.push(now.id.to_string()),
            }
        }
        let removed = baseline.items.iter().filter(|before| candidate.entry(&before.id).is_none());
        lists.removed = removed.map(|before| before.id.to_string()).collect();
        Self { sides: [baseline, candidate], pairs, lists }
    }

    /// Of the pairs that have this value on both sides.
    pub fn matrix(&self, is_share: bool, value: impl Fn(&Play) -> Option<f64>) -> Paired {
        let (mut runs, mut places) = (Vec::new(), [Vec::new(), Vec::new()]);
        for (side, places) in self.sides.iter().zip(&mut places) {
            let first_run = runs.last().map_or(0, |last| last + 1);
            places.resize(side.columns.len(), 0);
            for ((run, _), &column) in &side.columns {
                places[column] = runs.len();
                runs.push(run.saturating_add(first_run));
            }
        }
        let (mut values, mut clusters, mut named, mut count) =
            (Vec::new(), Vec::new(), HashMap::new(), 0);
        let is_whole = |pair: &&[&Entry; 2]| {
            pair.iter().all(|it| it.plays.iter().any(|play| value(play).is_some()))
        };
        for pair in self.pairs.iter().filter(is_whole) {
            let row = values.len();
            values.resize(row + runs.len(), f64::NAN);
            for (entry, places) in pair.iter().zip(&places) {
                entry.plays.iter().for_each(|play| {
                    values[row + places[play.column]] = value(play).unwrap_or(f64::NAN)
                });
            }
            let name = pair[1].cluster.as_ref().or(pair[0].cluster.as_ref());
            let cluster = name.map_or(count, |name| *named.entry(name).or_insert(count));
            count += u32::from(cluster == count);
            clusters.push(cluster);
        }
        Paired { runs, split: places[0].len(), clusters, values, is_share }
    }

    /// How many pairs are scored on both sides, and how many of those pass less and more often.
    pub fn moves(&self) -> (u64, u64, u64) {
        let share = |entry: &Entry| {
            let outcomes = results(&entry.plays, passed);
            (!outcomes.is_empty())
                .then(|| outcomes.iter().filter(|it| **it).count() as f64 / outcomes.len() as f64)
        };
        let shares = self.pairs.iter().filter_map(|[before, now]| share(before).zip(share(now)));
        shares.fold((0, 0, 0), |(paired, lost, gained), (before, now)| {
            (paired + 1, lost + u64::from(now < before), gained + u64::from(now > before))
        })
    }
}

pub(crate) fn passed(play: &Play) -> Option<bool> {
    play.outcome.score()
}

fn results(plays: &[Play], result: impl Fn(&Play) -> Option<bool>) -> Vec<bool> {
    plays.iter().filter(|play| play.has_result()).filter_map(result).collect()
}

/// Its results, where a failure that a recheck of the same run did not repeat counts as a pass.
fn settled(entry: &Entry, result: &dyn Fn(&Play) -> Option<bool>) -> Vec<bool> {
    results(&entry.plays, |play| {
        let mut rechecks = entry.again.iter().filter(|it| it.run == play.run && it.has_result());
        // A recheck that does not make the check does not fail it.
        result(play).map(|passed| passed || rechecks.any(|again| result(again) != Some(false)))
    })
}

impl Lists {
    /// Returns whether the two are a pair.
    fn add(&mut self, before: &Entry, now: &Entry, hand_written: bool) -> bool {
        let (id, is_same_item) = (|| now.id.to_string(), before.item == now.item);
        if !is_same_item {
            self.changed.push(id());
            // A changed row is another question. An edited case is still the test of that name.
            if !hand_written {
                return false;
            }
        }
        self.alike += 1;
        if before.judges != now.judges {
            self.rejudged.push(id());
            return false;
        }
        let has_result = [before, now].map(|entry| entry.plays.iter().any(Play::has_result));
        match has_result {
            [true, true] => {
                self.add_checks(before, now);
                self.add_time(before, now, is_same_item);
            }
            [true, false] => self.newly_unscored.push(id()),
            [false, is_scored] => self.newly_scored += u64::from(is_scored),
        }
        has_result == [true; 2]
    }

    fn add_checks(&mut self, before: &Entry, now: &Entry) {
        // Most items come out alike in every play.
        let (first, mut plays) = (&now.plays[0], before.plays.iter().chain(&now.plays));
        let is_alike = plays.all(|it| it.outcome == first.outcome && it.checks == first.checks);
        if is_alike && before.again.is_empty() {
            return;
        }
        let finding = |then: &dyn Fn(&Play) -> Option<bool>,
                       result: &dyn Fn(&Play) -> Option<bool>| {
            // A case that was flaky in the baseline stays guarded.
            let (then, scored) = (settled(before, then), results(&now.plays, result));
            let left = settled(now, result);
            let again = [2 * left.iter().filter(|passed| **passed).count() >= left.len()];
            (!then.is_empty() && !scored.is_empty())
                .then(|| case_finding(&then, &scored, &again, now.critical))
        };
        let whole = finding(&passed, &passed);
        let is_turned = matches!(whole, Some(CaseFinding::Regressed | CaseFinding::Flaky));
        let names = BTreeSet::from_iter(
            now.plays.iter().flat_map(|play| &play.checks).map(|(name, _)| &**name),
        );
        let by_check = Vec::from_iter(names.into_iter().map(|name| {
            // A check that is new counts where it turned the whole item.
            let then = |play: &Play| play.check(name).or(is_turned.then_some(true));
            (name, finding(&then, &|play| play.check(name)))
        }));
        let change = |wanted: fn(&CaseFinding) -> bool| {
            let checks = by_check.iter().filter(|(_, found)| found.as_ref().is_some_and(wanted));
            let checks = Vec::from_iter(checks.map(|(name, _)| (*name).to_owned()));
            let reason = now.plays.iter().find_map(|play| play.reason.as_deref()).map(String::from);
            (!checks.is_empty() || whole.as_ref().is_some_and(wanted)).then(|| Change {
                id: now.id.to_string(),
                checks,
                reason,
            })
        };
        self.fixed.extend(change(|found| matches!(found, CaseFinding::Fixed)));
        match change(|found| matches!(found, CaseFinding::Regressed)) {
            Some(_) if !now.critical && lacks_recheck(now) => {
                self.unconfirmed.push(now.id.to_string())
            }
            Some(change) => self.newly_failed.push(change),
            None => self.flaky.extend(change(|found| matches!(found, CaseFinding::Flaky))),
        }
    }

    fn add_time(&mut self, before: &Entry, now: &Entry, is_same_item: bool) {
        let median = |plays: &[Play], ms: fn(&Play) -> Option<u64>| {
            let times = plays.iter().filter(|play| play.has_result()).filter_map(ms);
            quantile(&mut Vec::from_iter(times.map(|ms| ms as f64)), 0.5)
        };
        // A reused call took its time on another day, which only a baseline may.
        let then = median(&before.plays, |play| play.ms)
            .or_else(|| median(&before.plays, |play| play.recorded_ms));
        let Some((then, ms)) =
            then.zip(median(&now.plays, |play| play.ms)).filter(|_| is_same_item)
        else {
            return;
        };
        let (is_slow, id) = (
            |ms: f64| ms > (then * SLOWER_FACTOR).max(then + SLOWER_FLOOR_MS),
            || now.id.to_string(),
        );
        if !is_slow(ms) {
            return;
        }
        let is_slow_again = results(&now.again, |play| play.ms.map(|ms| is_slow(ms as f64)));
        if !now.critical && is_slow_again.contains(&false) {
            let reason =
                format!("it took {ms:.0} ms against {then:.0}, and not when it was played again");
            self.flaky.push(Change { id: id(), checks: Vec::new(), reason: Some(reason) });
        } else if !now.critical && lacks_recheck(now) {
            self.unconfirmed.push(id());
        } else {
            self.slower.push(Slowdown {
                id: id(),
                baseline_ms: then as u64,
                candidate_ms: ms as u64,
            });
        }
    }
}

fn lacks_recheck(entry: &Entry) -> bool {
    entry.again.iter().any(|play| !play.has_result())
}
