//! Plays a prepared run's episodes, a bounded number at once.

use std::collections::HashSet;
use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use sealbench_record::{
    Episode, Error, Journal, Recorder, Result, Results, RunEvent, RunFolder, Stop, StopReason,
    millis, now_ms,
};
use tokio::task::JoinSet;

use crate::budget::Budget;
use crate::history::Progress;
use crate::prepare::{Episodes, rechecks};
use crate::run::{Notice, Run};
use crate::{Control, History, Prepared, aggregate, episode};

const SYNC_EVERY: Duration = Duration::from_secs(1);
const ALONE_FOR: Duration = Duration::from_millis(100);

struct Schedule {
    run: Run,
    journal: Arc<Journal>,
    queue: Mutex<Episodes>,
    /// Whether every episode so far has been played to its end.
    is_whole: AtomicBool,
}

/// Plays whatever of the plan the history does not have a final outcome for. The plan and its
/// blobs must be in the folder. The observer is called from many threads. Once all is played,
/// `suspects` names the hand-written cases that are to be played again.
pub async fn run(
    prepared: Prepared,
    history: Arc<History>,
    (folder, journal): (RunFolder, Arc<Journal>),
    control: Arc<Control>,
    observer: impl Fn(Notice) -> io::Result<()> + Send + Sync + 'static,
    suspects: impl FnOnce() -> io::Result<HashSet<String>>,
) -> Result<()> {
    let started = Instant::now();
    let Prepared { plan, plugins, roles, outside, episodes, cases, images, .. } = prepared;
    for (name, role) in &roles {
        history.growth.get(name).into_iter().for_each(|growth| role.grow_to(*growth));
    }
    let run = Run {
        budget: Budget::new(plan.limits.run, history.spent),
        plan,
        plugins,
        roles,
        outside,
        images,
        history,
        folder,
        journal: Some(journal.clone()),
        control,
        observer: Box::new(observer),
        failure: Mutex::default(),
    };
    let schedule =
        Arc::new(Schedule { run, journal, queue: episodes.into(), is_whole: true.into() });
    let run = &schedule.run;

    let mut chores = JoinSet::new();
    chores.spawn(schedule.clone().keep_synced());
    chores.spawn(schedule.clone().keep_to_time());
    let workers = run.plan.selection.planned.min(run.plan.concurrency.into());
    let work_off_queue = || schedule.clone().work_off(workers);
    work_off_queue().await;
    if schedule.is_whole.load(Ordering::Relaxed) {
        let rows = std::mem::take(&mut *run.history.rows());
        for aggregated in aggregate::of_run(run, rows, None).await {
            schedule.note(RunEvent::Aggregated(aggregated));
        }
        if !cases.is_empty()
            && let Some(named) = run.or_abort(suspects().map_err(Error::temporary))
        {
            *schedule.queue.lock().unwrap_or_else(PoisonError::into_inner) =
                rechecks(&run.plan, cases, named);
            work_off_queue().await;
        }
    }
    chores.shutdown().await;

    if let Some(stop) = run.control.stopped() {
        schedule.note(RunEvent::Stopped(stop.clone()));
    }
    schedule.note(RunEvent::Closed { at_ms: now_ms(), elapsed_ms: millis(started.elapsed()) });
    run.failure().take().map_or(Ok(()), Err)
}

impl Schedule {
    async fn work_off(self: Arc<Self>, workers: u64) {
        let mut all = JoinSet::from_iter([self.clone().work()]);
        // Where no call can wait, more workers only contend, which a short run does not repay.
        let is_local = self.run.plan.models.is_empty()
            && self.run.plan.apps.is_empty()
            && self.run.plan.uncapped().is_empty();
        if is_local && let Ok(Some(done)) = tokio::time::timeout(ALONE_FOR, all.join_next()).await {
            return done.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()));
        }
        all.extend((1..workers).map(|_| self.clone().work()));
        all.join_all().await;
    }

    async fn work(self: Arc<Self>) {
        let run = &self.run;
        while let Some(due) = self.next() {
            // A stub answers without waiting, and signals and timers need their turn.
            tokio::task::coop::consume_budget().await;
            // After a stop the rest are still taken, so that the journal has every item.
            let is_stopped = run.control.stopped().is_some();
            match run.history.progress(due.index) {
                Progress::Final => continue,
                Progress::Errored if is_stopped => continue,
                Progress::NotRun if is_stopped => {
                    self.is_whole.store(false, Ordering::Relaxed);
                    continue;
                }
                _ => {}
            }
            let (mut recorder, source) = self.open(due, is_stopped);
            let finished =
                !is_stopped && episode::play(run, &mut recorder, source.as_deref()).await;
            self.is_whole.fetch_and(finished, Ordering::Relaxed);
            if let Some(episode) = run.or_abort(recorder.close(finished, &self.journal)) {
                run.history.rows().add(&run.plan, &episode);
                run.notify(Notice::Episode(&episode));
            }
        }
    }

    /// Copies the play of an episode that has one, and returns what is left: its judges' work.
    fn open(&self, mut due: Box<Episode>, is_stopped: bool) -> (Recorder, Option<Box<Episode>>) {
        let mut recorder = Recorder::open(due.index, std::mem::take(&mut due.item), due.replicate);
        if self.run.plan.origin.is_none() || is_stopped {
            return (recorder, None);
        }
        let was = self.run.plan.rescoring().map(|_| Results::of(&due));
        recorder.adopt(std::mem::take(&mut due.play), was);
        (recorder, Some(due))
    }

    /// Boxed, so that every waiting episode does not pay for its size.
    fn next(&self) -> Option<Box<Episode>> {
        if self.run.failure().is_some() {
            return None;
        }
        let next = self.queue.lock().unwrap_or_else(PoisonError::into_inner).next()?;
        self.run.or_abort(next).map(Box::new)
    }

    async fn keep_synced(self: Arc<Self>) {
        loop {
            tokio::time::sleep(SYNC_EVERY).await;
            let journal = self.journal.clone();
            if let Ok(synced) = tokio::task::spawn_blocking(move || journal.sync()).await {
                self.run.or_abort(synced);
            }
        }
    }

    async fn keep_to_time(self: Arc<Self>) {
        if let Some(limit) = self.run.plan.limits.run.time_ms.map(Duration::from_millis) {
            tokio::time::sleep(limit).await;
            let detail =
                format!("it reached its time limit of {}", humantime::format_duration(limit));
            self.run.control.stop(Stop { reason: StopReason::Time, detail });
        }
    }

    fn note(&self, event: RunEvent) {
        if self.run.or_abort(self.journal.note(&event)).is_some() {
            self.run.notify(Notice::Run(&event));
        }
    }
}
