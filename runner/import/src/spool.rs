//! Keeps episodes in a temporary journal until the whole log is known to be good.

use std::collections::{BTreeMap, HashSet};

use sealbench_record::{
    Counting, Decision, Ending, Entries, Entry, Episode, Error, Item, Journal, PluginUse, Recorder,
    Result, RunFolder, Stage,
};

use crate::score::{IMPORTED, abstention, judge, measure};

pub struct Spool {
    journal: Journal,
    entries: Entries,
    pub episodes: u64,
    pub not_run: u64,
    /// The highest replicate of any item.
    pub replicates: u32,
    /// The names of the scores, and whether each has any value between pass and fail.
    pub is_graded: BTreeMap<String, bool>,
    /// The score that decides an episode's outcome. The others are advisory.
    pub deciding: Option<String>,
    /// The models that gave replies, as far as it takes to know whether there is just one.
    models: HashSet<String>,
}

impl Spool {
    pub fn new() -> Result<Self> {
        // The open files outlive the folder, so a kill leaves nothing behind.
        let scratch = tempfile::tempdir().map_err(Error::temporary)?;
        let (folder, journal) = RunFolder::create(scratch.path())?;
        let (episodes, not_run, replicates, is_graded, deciding, models) = Default::default();
        Ok(Self {
            entries: folder.entries()?,
            journal,
            episodes,
            not_run,
            replicates,
            is_graded,
            deciding,
            models,
        })
    }

    /// A play with no ending was not run.
    pub fn add(
        &mut self,
        item: Item,
        replicate: u32,
        play: Stage,
        judges: Vec<Stage>,
    ) -> Result<()> {
        let finished = play.ending.is_some();
        for model in play.calls.iter().filter_map(|call| call.answer()?.served_by.as_ref()) {
            if self.models.len() < 2 {
                self.models.insert(model.clone());
            }
        }
        let mut recorder = Recorder::open(self.episodes, item, replicate);
        recorder.adopt(play, None);
        for judge in judges {
            let is_graded = judge.verdict().is_some_and(|v| v.decision == Decision::Measured);
            *self.is_graded.entry(judge.name.clone()).or_default() |= is_graded;
            recorder.adopt(judge, None);
        }
        self.episodes += 1;
        self.replicates = self.replicates.max(replicate);
        self.not_run += u64::from(!finished);
        recorder.close(finished, &self.journal).map(drop)
    }

    pub fn only_model(&self) -> Option<String> {
        self.models.iter().next().filter(|_| self.models.len() == 1).cloned()
    }

    /// The copied judges, as the plan lists them.
    pub fn judges(&self) -> Vec<PluginUse> {
        let mut names = Vec::from_iter(self.is_graded.keys().map(String::as_str));
        if names.is_empty() {
            names.push(IMPORTED);
        }
        let copied = |name: &str| PluginUse {
            name: name.into(),
            source: IMPORTED.into(),
            plugin: IMPORTED.into(),
            copied: true,
            counting: Counting {
                advisory: self.deciding.as_deref().is_some_and(|deciding| deciding != name),
                weight: None,
            },
            ..PluginUse::default()
        };
        names.into_iter().map(copied).collect()
    }

    /// Writes the episodes to a run's journal, and shows each to `visit`.
    pub fn copy_to(
        mut self,
        journal: &Journal,
        mut visit: impl FnMut(&Episode) -> Result<()>,
    ) -> Result<()> {
        let judges = self.judges();
        while let Some(entry) = self.entries.next().transpose()? {
            let Entry::Episode(mut episode) = entry else { continue };
            let judged = judges.iter().filter(|_| episode.play.output().is_some()).map(|judge| {
                let stage = self.stage_of(&judge.name, &episode.play, &mut episode.judges);
                Stage { counting: judge.counting, ..stage }
            });
            let judged = Vec::from_iter(judged);
            let mut recorder = Recorder::open(episode.index, episode.item, episode.replicate);
            [episode.play].into_iter().chain(judged).for_each(|stage| recorder.adopt(stage, None));
            visit(&recorder.close(episode.finished, journal)?)?;
        }
        Ok(())
    }

    fn stage_of(&self, name: &str, play: &Stage, given: &mut Vec<Stage>) -> Stage {
        let Some(&is_graded) = self.is_graded.get(name) else { return measure(play) };
        let Some(at) = given.iter().position(|stage| stage.name == name) else {
            return judge(name, abstention("the log has no score for it"));
        };
        let mut stage = given.swap_remove(at);
        // On a scale, 0 and 1 are grades too, and a pass rate among them alone would mislead.
        if let Some(Ending::Judged(verdict)) = &mut stage.ending
            && is_graded
            && verdict.decision != Decision::Abstained
        {
            verdict.decision = Decision::Measured;
        }
        stage
    }
}
