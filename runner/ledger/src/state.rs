//! What the rows add up to.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use crate::{Chain, Challenge, Cohort, Decision, Event, Row, Run, Started};

#[derive(Default)]
pub struct State {
    /// In the order in which they were first filed.
    pub runs: Vec<Run>,
    by_id: HashMap<String, usize>,
    cohorts: HashMap<String, Cohort>,
    challenges: Vec<Challenge>,
    decisions: Vec<Decision>,
}

/// Runs, split into those that may be pooled and the rest.
#[derive(Default)]
pub struct Draws<'a> {
    pub pooled: Vec<&'a Run>,
    pub left_out: Vec<(&'a Run, String)>,
}

impl State {
    pub fn of(chain: &Chain) -> Self {
        let mut state = Self::default();
        chain.rows.iter().for_each(|(row, _)| state.apply(row));
        state
    }

    fn apply(&mut self, row: &Row) {
        match &row.event {
            Event::Started(started) => self.start(row, started),
            Event::Ended(ended) => self.amend(&ended.run, |run| run.ended = Some(ended.clone())),
            Event::Regrouped { run, group, .. } => {
                self.amend(run, |run| run.filed.group.clone_from(group));
            }
            Event::Invalidated { run, reason } => {
                self.amend(run, |run| run.invalidated = Some(reason.clone()));
            }
            Event::Declared(cohort) => {
                self.cohorts.entry(cohort.declared.name.clone()).or_insert(*cohort.clone());
            }
            Event::Challenged(challenge) => self.challenges.push(challenge.clone()),
            Event::Decided(decision) => self.decisions.push(*decision.clone()),
        }
    }

    fn start(&mut self, row: &Row, started: &Started) {
        if self.by_id.contains_key(&started.run) {
            return self.amend(&started.run, |run| {
                (run.filed.path, run.filed.cap) = (started.path.clone(), started.cap);
                (run.ended, run.resumes) = (None, run.resumes.saturating_add(1));
                if !run.authors.contains(&row.author) {
                    run.authors.push(row.author.clone());
                }
            });
        }
        let (mut filed, mut authors) = (started.clone(), vec![row.author.clone()]);
        // The ledger knows a source's own sources even where its folder has gone.
        let oldest = started.sources.last().and_then(|source| self.run(source));
        filed.sources.extend(oldest.iter().flat_map(|source| source.filed.sources.clone()));
        for author in self.sources_of(&filed).flat_map(|source| &source.authors) {
            if !authors.contains(author) {
                authors.push(author.clone());
            }
        }
        self.by_id.insert(filed.run.clone(), self.runs.len());
        let at = row.at.clone();
        self.runs.push(Run { filed, at, authors, resumes: 0, ended: None, invalidated: None });
    }

    fn amend(&mut self, id: &str, change: impl FnOnce(&mut Run)) {
        if let Some(&index) = self.by_id.get(id) {
            change(&mut self.runs[index]);
        }
    }

    pub fn run(&self, id: &str) -> Option<&Run> {
        self.by_id.get(id).map(|&index| &self.runs[index])
    }

    /// Those that are filed here, nearest first.
    pub fn sources_of(&self, run: &Started) -> impl Iterator<Item = &Run> {
        run.sources.iter().filter_map(|source| self.run(source))
    }

    pub fn group(&self, name: &str) -> impl Iterator<Item = &Run> {
        self.runs.iter().filter(move |run| run.is_in(name))
    }

    pub fn cohort(&self, name: &str) -> Option<&Cohort> {
        self.cohorts.get(name)
    }

    pub fn attempts(&self, cohort: &str) -> impl Iterator<Item = &Run> {
        self.group(cohort).filter(|run| run.filed.in_cohort)
    }

    /// Of runs that hold the same plays, the first one counts.
    pub fn draws<'a>(&'a self, runs: impl IntoIterator<Item = &'a Run>) -> Draws<'a> {
        let (mut draws, mut firsts) = (Draws::default(), HashMap::<_, &Run>::new());
        for run in runs {
            let flaw = self.flaw_of(run).or_else(|| match firsts.entry(run.draw()) {
                Entry::Occupied(first) => {
                    Some(format!("it holds the same plays as run {:.12}", first.get().id()))
                }
                Entry::Vacant(place) => {
                    place.insert(run);
                    None
                }
            });
            match flaw {
                Some(flaw) => draws.left_out.push((run, flaw)),
                None => draws.pooled.push(run),
            }
        }
        draws
    }

    /// Why a run is not pooled, whichever runs are beside it.
    pub fn flaw_of(&self, run: &Run) -> Option<String> {
        let of_source = |source: &Run| {
            Some(format!("it rescores run {:.12}, and {}", source.id(), source.flaw_of_plays()?))
        };
        run.flaw().or_else(|| self.sources_of(&run.filed).find_map(of_source))
    }

    /// A group's runs of one suite. A cohort's group is closed to other runs.
    pub fn draws_of(&self, group: &str, suite: &str) -> Draws<'_> {
        let is_open = self.cohort(group).is_none();
        let runs = self.group(group).filter(|run| run.filed.suite == suite);
        let (own, others): (Vec<_>, _) = runs.partition(|run| is_open || run.filed.in_cohort);
        let mut draws = self.draws(own);
        let stranger = |run| (run, "it is no attempt of the cohort of this name".into());
        draws.left_out.extend(others.into_iter().map(stranger));
        draws
    }

    /// The decision that last set this baseline.
    pub fn baseline(&self, suite: &str, name: &str) -> Option<&Decision> {
        let mut decisions = self.decisions.iter().rev();
        decisions.find(|it| it.suite == suite && it.name == name && it.ruling.sets_baseline())
    }

    /// How often this holdout has been read for a contest: under any baseline's name, for any
    /// group, with any result or none, and under any name of the suite.
    pub fn challengers_before(&self, challenge: &Challenge) -> u64 {
        let is_same = |it: &&Challenge| it.suite == challenge.suite || it.data == challenge.data;
        self.challenges.iter().filter(is_same).count() as u64
    }
}
