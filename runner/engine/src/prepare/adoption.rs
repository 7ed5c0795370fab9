//! The plays that a run judges without making them: another run's, or labelled cases.

use std::collections::{BTreeMap, HashMap};

use sealbench_record::{
    Attempts, Blob, Episode, Error, Import, JOURNAL, Label, Origin, Pin, Plan, Recorder, Rescoring,
    Result, RunFolder, RunReference, SCORES, Selection,
};
use sealbench_suite::{Items, Overrides, Place, Problems, Selector, Suite};
use tempfile::TempDir;

use super::cases::Cases;
use super::episodes::{Episodes, replicated};

pub enum Adoption {
    Run(Box<Source>),
    Cases,
}

/// A sealed run that is to be rescored.
pub struct Source {
    pub folder: RunFolder,
    pub plan: Plan,
    pub reference: RunReference,
    /// Only the episodes that it labels are taken.
    pub sheet: Option<Sheet>,
}

pub struct Sheet {
    pub pin: Pin,
    pub file: Blob,
    /// By the episode's index.
    pub labels: BTreeMap<u64, Label>,
}

/// They stay in their journal, which is read once to check them and once to judge them.
pub struct Plays {
    folder: RunFolder,
    /// Where the journal is, if it was made for this.
    spool: Option<TempDir>,
    attempts: Attempts,
    /// The cast of each case that has its own. `None` where the source's casts stand.
    casts: Option<HashMap<String, usize>>,
    labels: BTreeMap<u64, Label>,
    repeats: u32,
}

impl Adoption {
    pub(super) fn origin(&self, overrides: &Overrides) -> Origin {
        let source = match self {
            Self::Cases => return Origin::Labelled,
            Self::Run(source) => source,
        };
        let of_cases = || Import { format: "labelled cases".into(), model: None, query: None };
        let is_cases = matches!(source.plan.origin, Some(Origin::Labelled));
        let earlier =
            source.plan.rescoring().into_iter().flat_map(|it| it.earlier_selections.clone());
        Origin::Rescored(Box::new(Rescoring {
            source: source.reference.clone(),
            import: source.plan.import().cloned().or(is_cases.then(of_cases)),
            played_by: source.plan.played_by().cloned().unwrap_or_default(),
            earlier_selections: earlier.chain([source.plan.selection.clone()]).collect(),
            is_labelled: source.sheet.is_some() || source.plan.is_labelled(),
            labels: source.sheet.as_ref().map(|sheet| sheet.pin.clone()),
            audit: overrides.judging.as_ref().and_then(|judging| judging.audit.clone()),
        }))
    }

    pub(super) fn source(&self) -> Option<&Source> {
        if let Self::Run(source) = self { Some(source) } else { None }
    }

    /// From the suite's own items to those of the plays. The line of each is one past its index.
    pub(super) fn gather(
        &self,
        suite: &mut Suite,
        own: Items,
        overrides: &Overrides,
        problems: &mut Problems,
    ) -> Result<(Plays, Items)> {
        match self {
            Self::Run(source) => source.gather(suite, own, overrides, problems),
            Self::Cases => of_cases(suite, own, problems),
        }
    }
}

impl Source {
    fn gather(
        &self,
        suite: &mut Suite,
        own: Items,
        overrides: &Overrides,
        problems: &mut Problems,
    ) -> Result<(Plays, Items)> {
        let casts = own.map(|row| row.map(|(_, item)| (item.id, item.cast)));
        let casts = casts.collect::<std::io::Result<_>>().map_err(Error::temporary)?;
        let mut plays = Plays {
            folder: self.folder.clone(),
            spool: None,
            attempts: Attempts::default(),
            casts: (!suite.uses.is_empty()).then_some(casts),
            labels: self.sheet.as_ref().map(|sheet| sheet.labels.clone()).unwrap_or_default(),
            repeats: 1,
        };
        suite.adopt(&self.plan, &self.folder.file(SCORES), self.sheet.is_some());

        let mut selector = Selector::new(&overrides.only, overrides.limit, suite.seed);
        let mut is_any_judged = suite.uses.is_empty();
        let (planned, mut seen) = (self.plan.selection.planned, 0);
        let unsound = || Error::malformed(&self.folder.file(JOURNAL), "it does not fit its plan");
        for episode in self.folder.openings()? {
            let mut episode = episode?;
            if self.plan.is_recheck(episode.index) {
                continue;
            }
            if episode.item.cast >= self.plan.casts.len() {
                return Err(unsound());
            }
            if !plays.attempts.add(&episode) {
                continue;
            }
            seen += 1;
            plays.recast(&mut episode);
            is_any_judged |=
                suite.casts.get(episode.item.cast).is_some_and(|cast| !cast.judges.is_empty());
            if self.sheet.is_none() || plays.labels.contains_key(&episode.index) {
                suite.images.adopt(&episode.item, &self.folder);
                selector.offer(episode.index + 1, &episode.item).map_err(Error::temporary)?;
            }
        }
        if seen != planned {
            return Err(unsound());
        }
        if !is_any_judged && plays.casts.is_some() {
            let hint = "a case's judges go to the item of its id; [[judges]] go to all";
            problems.add(
                Place::new(suite.path(), None),
                "none of these judges is for an item of the run",
                hint,
            );
        }
        selector.report_unmatched(&Place::new(self.folder.path(), None), problems);
        Ok((plays, selector.finish().map_err(Error::temporary)?))
    }
}

fn of_cases(suite: &Suite, own: Items, problems: &mut Problems) -> Result<(Plays, Items)> {
    if suite.uses.is_empty() && !suite.has_faulty_keys() {
        let hint = "add a [[judges]] table for each judge that is to be measured";
        problems.add(Place::new(suite.path(), None), "there is no judge to measure", hint);
    }
    let spool = TempDir::new().map_err(Error::temporary)?;
    let (folder, journal) = RunFolder::create(spool.path())?;
    let (mut selector, mut cases) = (own.reselect(), Cases::new(suite));
    for row in own {
        let (line, mut item) = row.map_err(Error::temporary)?;
        if let Some(play) = cases.play_of(&mut item, line, problems) {
            selector.offer(line, &item).map_err(Error::temporary)?;
            let mut recorder = Recorder::open(line, item, 1);
            recorder.adopt(play, None);
            recorder.close(true, &journal)?;
        }
    }
    let (attempts, casts, labels) = Default::default();
    let plays =
        Plays { folder, spool: Some(spool), attempts, casts, labels, repeats: suite.replicates };
    Ok((plays, selector.finish().map_err(Error::temporary)?))
}

impl Plays {
    fn recast(&self, episode: &mut Episode) {
        let item = &mut episode.item;
        if let Some(casts) = &self.casts {
            item.cast = casts.get(&item.id).copied().unwrap_or_default();
        }
        if let Some(label) = self.labels.get(&episode.index) {
            item.label = Some(label.clone().into());
        }
    }

    /// Those whose items are still selected, numbered for the new run.
    pub(super) fn select(mut self, mut items: Items) -> Result<(Episodes, Selection)> {
        // A case is filed under its line.
        let shift = u64::from(self.spool.is_none());
        let kept = items.by_ref().map(|row| row.map(|(line, _)| line - shift));
        let mut kept: Vec<u64> = kept.collect::<std::io::Result<_>>().map_err(Error::temporary)?;
        kept.sort_unstable();
        let (repeats, planned) = (self.repeats, kept.len() as u64 * u64::from(self.repeats));

        let episodes = self.folder.last_attempts(std::mem::take(&mut self.attempts))?;
        let placed = episodes.filter_map(move |episode| {
            let place = |mut episode: Episode| {
                self.recast(&mut episode);
                episode.index = kept.binary_search(&episode.index).ok()? as u64;
                Some(episode)
            };
            episode.map(place).transpose()
        });
        Ok((replicated(placed, repeats), Selection { planned, ..items.selection().clone() }))
    }
}
