//! `sealbench run`.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use sealbench_engine::{Control, Notice, Options};
use sealbench_record::RunFolder;
use sealbench_report::{Baseline, SealedRun, Tally};
use tokio::signal::unix::{Signal, SignalKind, signal};

use super::{Done, block_on};
use crate::args::RunArgs;
use crate::failure::{Failure, printed};
use crate::progress::Progress;
use crate::screen::{self, Text};
use crate::{runs, views};

/// What the run's threads tell, and the main one shows.
struct Observer {
    tally: Mutex<Tally>,
    progress: Progress,
}

pub fn run(args: RunArgs) -> Done {
    // Each call in flight is an open socket, and the usual soft limit is 1,024.
    let most = getrlimit(Resource::Nofile).maximum;
    let _ = setrlimit(Resource::Nofile, Rlimit { current: most, maximum: most });

    block_on(async {
        let (suite, options) = args.suite.into_options();
        let options = Options { label: args.label, needs_keys: true, ..options };
        let prepared = sealbench_engine::prepare(&suite, options).await?;
        let read_baseline =
            |run| Ok::<_, Failure>(Baseline::read(&SealedRun::open(runs::find_baseline(run)?)?)?);
        let baseline = args.baseline.as_deref().map(read_baseline).transpose()?;
        let listen = |kind| {
            signal(kind).map_err(|e| Failure::Unfinished(format!("cannot catch signals: {e}")))
        };
        let signals = [listen(SignalKind::interrupt())?, listen(SignalKind::terminate())?];

        let plan = prepared.plan.clone();
        let (folder, journal) = runs::create(args.out.as_deref(), &plan)?;
        views::opening(&mut Text::default(), &plan, &folder).print_to_stderr();
        let (journal, control) = (Arc::new(journal), Arc::new(Control::default()));
        let observer =
            Arc::new(Observer { tally: Tally::new(&plan).into(), progress: Progress::new(&plan) });
        let played = sealbench_engine::run(prepared, &folder, journal.clone(), control.clone(), {
            let observer = observer.clone();
            move |notice| observer.take(notice)
        });
        let played = tokio::select! {
            played = played => played,
            never = observer.attend(&control, signals) => match never {},
        };
        observer.progress.clear();

        let run = played
            .and_then(|()| {
                sealbench_report::finish(folder, &plan, &journal, &mut observer.tally(), baseline)
            })
            .map_err(|error| {
                Failure::Unfinished(format!(
                    "the run could not be recorded, and is not sealed: {error}"
                ))
            })?;
        if args.json {
            views::closing(&mut Text::default(), &run).print_to_stderr();
            printed(screen::print_json(&RunFolder::json_text(&run.report)))?;
        } else {
            printed(views::summary(&run, &plan).print())?;
        }
        Ok(run.report.exit())
    })
}

impl Observer {
    fn tally(&self) -> MutexGuard<'_, Tally> {
        self.tally.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn take(&self, notice: Notice) -> std::io::Result<()> {
        match notice {
            Notice::Run(event) => self.tally().add_event(event)?,
            Notice::Episode(episode) => self.tally().add_episode(episode)?,
            Notice::Waiting { model, wait, fault } => self.progress.waiting(model, wait, fault),
        }
        Ok(())
    }

    /// Shows progress and passes signals on, for as long as it is polled.
    async fn attend(
        &self,
        control: &Control,
        [mut interrupt, mut terminate]: [Signal; 2],
    ) -> std::convert::Infallible {
        loop {
            let signalled = async {
                tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} }
            };
            if tokio::time::timeout(self.progress.interval(), signalled).await.is_ok() {
                control.interrupt();
                self.progress
                    .say("stopping: ", "calls in flight may finish; interrupt again to drop them");
            } else {
                let (counts, usage) = {
                    let tally = self.tally();
                    (tally.counts, tally.usage)
                };
                self.progress.show(&counts, &usage);
            }
        }
    }
}
