//! Plays a new or resumed run to its seal, with progress and signals.

use std::convert::Infallible;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use sealbench_engine::{Control, History, Notice, Prepared};
use sealbench_record::{Amount, Journal, Plan, RunFolder, RunLimits};
use sealbench_report::{Baseline, SealedRun, Tally};

use super::Done;
use crate::failure::{Failure, printed};
use crate::filing::Filing;
use crate::progress::Progress;
use crate::runs;
use crate::screen::{self, Text};
use crate::signals::Signals;
use crate::views::{self, shell_word};

pub struct Play {
    pub prepared: Prepared,
    pub history: Arc<History>,
    pub tally: Tally,
    pub baseline: Option<Baseline>,
    pub filing: Filing,
}

/// What the run's threads tell, and the main one shows.
struct Observer {
    tally: Mutex<Tally>,
    progress: Progress,
}

impl Play {
    pub fn new(
        prepared: Prepared,
        history: Arc<History>,
        baseline: Option<Baseline>,
        filing: Filing,
    ) -> Self {
        Self { tally: Tally::new(&prepared.plan), prepared, history, baseline, filing }
    }

    /// As a new run. See [`RunFolder::keep`] for `sibling`.
    pub async fn begin(
        self,
        out: Option<&Path>,
        sibling: Option<&RunFolder>,
    ) -> Result<(SealedRun, Plan), Failure> {
        self.until_sealed(|prepared, _| {
            runs::begin(out, &prepared.plan, |folder| prepared.write_blobs(folder, sibling))
        })
        .await
    }

    /// `open` readies the folder. From then on a signal stops the run and does not kill it.
    pub async fn until_sealed(
        mut self,
        open: impl FnOnce(&Prepared, &mut Tally) -> Result<(RunFolder, Journal), Failure>,
    ) -> Result<(SealedRun, Plan), Failure> {
        // Each call in flight is an open socket, and the usual soft limit is 1,024.
        let most = getrlimit(Resource::Nofile).maximum;
        let _ = setrlimit(Resource::Nofile, Rlimit { current: most, maximum: most });
        self.filing.check(&self.prepared.plan)?;
        let signals = Signals::listen()?;

        let (folder, journal) = open(&self.prepared, &mut self.tally)?;
        let plan = self.prepared.plan.clone();
        self.filing.started(&folder, &plan)?;
        views::opening(&mut Text::default(), &plan, &folder).print_to_stderr();
        let (journal, control) = (Arc::new(journal), Arc::new(Control::default()));
        let progress = Progress::new(&plan, self.tally.counts.ended());
        let observer = Arc::new(Observer { tally: self.tally.into(), progress });
        let played = sealbench_engine::run(
            self.prepared,
            self.history,
            (folder.clone(), journal.clone()),
            control.clone(),
            {
                let observer = observer.clone();
                move |notice| observer.take(notice)
            },
            || match &self.baseline {
                Some(baseline) => {
                    sealbench_report::suspects(&plan, &mut observer.tally(), baseline)
                }
                None => Ok(Default::default()),
            },
        );
        let played = tokio::select! {
            played = played => played,
            never = observer.attend(&control, signals) => match never {},
        };
        observer.progress.clear();

        let resume = format!("sealbench resume {}", shell_word(folder.path()));
        let finish = |()| {
            sealbench_report::finish(folder, &plan, &journal, &mut observer.tally(), self.baseline)
        };
        let run = played.and_then(finish).map_err(|error| {
            Failure::Unfinished(format!(
                "the run could not be recorded: {error}; once that is mended, go on with: {resume}"
            ))
        })?;
        self.filing.ended(&run)?;
        Ok((run, plan))
    }
}

pub fn check_spend_is_known(limits: RunLimits, spent: Amount, hint: &str) -> Result<(), Failure> {
    if (limits.tokens.is_some() && spent.tokens.is_none())
        || (limits.usd.is_some() && spent.usd.is_none())
    {
        return Err(Failure::input(
            "what has been used so far is not known, so this limit could not hold",
            hint,
        ));
    }
    Ok(())
}

pub fn conclude(run: &SealedRun, plan: &Plan, json: bool) -> Done {
    if json {
        views::closing(&mut Text::default(), run).print_to_stderr();
        printed(screen::print_json(&RunFolder::json_text(&run.report)))?;
    } else {
        printed(views::summary(run, plan).print())?;
    }
    Ok(run.report.exit())
}

impl Observer {
    fn tally(&self) -> MutexGuard<'_, Tally> {
        self.tally.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn take(&self, notice: Notice) -> std::io::Result<()> {
        match notice {
            Notice::Run(event) => self.tally().add_event(event)?,
            Notice::Episode(episode) => self.tally().add_episode(episode)?,
            Notice::Aggregating => {
                self.progress.say("aggregating: ", "with a bootstrap, for a minute at most")
            }
            Notice::Waiting { model, wait, fault } => self.progress.waiting(model, wait, fault),
        }
        Ok(())
    }

    /// Shows progress and passes signals on, for as long as it is polled.
    async fn attend(&self, control: &Control, mut signals: Signals) -> Infallible {
        loop {
            if tokio::time::timeout(self.progress.interval(), signals.next()).await.is_ok() {
                control.interrupt();
                self.progress
                    .say("stopping: ", "calls in flight may finish; interrupt again to drop them");
            } else {
                let (counts, usage) = {
                    let tally = self.tally();
                    (tally.counts, tally.usage())
                };
                self.progress.show(&counts, &usage);
            }
        }
    }
}
