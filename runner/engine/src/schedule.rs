//! Plays a prepared run's episodes, a bounded number at once.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use sealbench_record::{
    Episode, Error, Fault, Item, Journal, Plan, Recorder, Result, RunEvent, RunFolder, Stop,
    StopReason, millis, now_ms,
};
use sealbench_suite::Items;
use tokio::task::JoinSet;

use crate::budget::Budget;
use crate::history::Progress;
use crate::outside::Outside;
use crate::prepare::LoadedPlugin;
use crate::role::Role;
use crate::{Control, History, Prepared, aggregate, episode};

const SYNC_EVERY: Duration = Duration::from_secs(1);

pub enum Notice<'a> {
    /// These two come once they are in the journal.
    Run(&'a RunEvent),
    Episode(&'a Episode),
    /// Every episode has been played, and a judge begins on its aggregates.
    Aggregating,
    /// A call waits before its next try.
    Waiting {
        model: &'a str,
        wait: Duration,
        fault: &'a Fault,
    },
}

type Observer = Box<dyn Fn(Notice) -> io::Result<()> + Send + Sync>;

/// What every episode shares.
pub struct Run {
    pub plan: Plan,
    pub plugins: Vec<LoadedPlugin>,
    pub roles: BTreeMap<String, Role>,
    /// The names of the selected items' images.
    pub images: BTreeSet<String>,
    pub outside: Outside,
    pub history: Arc<History>,
    pub folder: RunFolder,
    pub budget: Option<Budget>,
    pub journal: Arc<Journal>,
    pub control: Arc<Control>,
    queue: Mutex<Queue>,
    /// Whether every episode so far has been played to its end.
    is_whole: AtomicBool,
    observer: Observer,
    /// The first error in keeping the record, which ends the run unsealed.
    failure: Mutex<Option<Error>>,
}

struct Queue {
    items: Items,
    taken: u64,
}

/// Plays whatever of the plan the history does not have a final outcome for. The plan and its
/// blobs must be in the folder. The observer is called from many threads.
pub async fn run(
    prepared: Prepared,
    history: Arc<History>,
    (folder, journal): (RunFolder, Arc<Journal>),
    control: Arc<Control>,
    observer: impl Fn(Notice) -> io::Result<()> + Send + Sync + 'static,
) -> Result<()> {
    let started = Instant::now();
    let Prepared { plan, plugins, roles, outside, items, images, .. } = prepared;
    for (name, role) in &roles {
        history.growth.get(name).into_iter().for_each(|growth| role.grow_to(*growth));
    }
    let run = Arc::new(Run {
        budget: Budget::new(plan.limits.run, history.spent),
        plan,
        plugins,
        roles,
        outside,
        images,
        history,
        folder,
        journal,
        control,
        queue: Mutex::new(Queue { items, taken: 0 }),
        is_whole: true.into(),
        observer: Box::new(observer),
        failure: Mutex::default(),
    });

    let mut chores = JoinSet::new();
    chores.spawn(run.clone().keep_synced());
    chores.spawn(run.clone().keep_to_time());
    let workers = run.plan.selection.planned.min(run.plan.concurrency.into());
    JoinSet::from_iter((0..workers).map(|_| run.clone().work())).join_all().await;
    if run.is_whole.load(Ordering::Relaxed) {
        let rows = std::mem::take(&mut *run.history.rows());
        for aggregated in aggregate::of_run(&run, rows).await {
            run.note(RunEvent::Aggregated(aggregated));
        }
    }
    chores.shutdown().await;

    if let Some(stop) = run.control.stopped() {
        run.note(RunEvent::Stopped(stop.clone()));
    }
    run.note(RunEvent::Closed { at_ms: now_ms(), elapsed_ms: millis(started.elapsed()) });
    run.failure.lock().unwrap_or_else(PoisonError::into_inner).take().map_or(Ok(()), Err)
}

impl Run {
    async fn work(self: Arc<Self>) {
        while let Some((index, item)) = self.next_item() {
            // A stub answers without waiting, and signals and timers need their turn.
            tokio::task::coop::consume_budget().await;
            // After a stop the rest are still taken, so that the journal has every item.
            let is_stopped = self.control.stopped().is_some();
            match self.history.progress(index) {
                Progress::Final => continue,
                Progress::Errored if is_stopped => continue,
                Progress::NotRun if is_stopped => {
                    self.is_whole.store(false, Ordering::Relaxed);
                    continue;
                }
                _ => {}
            }
            let mut recorder = Recorder::open(index, item, 1);
            let finished = !is_stopped && episode::play(&self, &mut recorder).await;
            self.is_whole.fetch_and(finished, Ordering::Relaxed);
            if let Some(episode) = self.or_abort(recorder.close(finished, &self.journal)) {
                self.history.rows().add(&self.plan, &episode);
                self.notify(Notice::Episode(&episode));
            }
        }
    }

    fn next_item(&self) -> Option<(u64, Item)> {
        if self.failure.lock().unwrap_or_else(PoisonError::into_inner).is_some() {
            return None;
        }
        let mut queue = self.queue.lock().unwrap_or_else(PoisonError::into_inner);
        let (index, next) = (queue.taken, queue.items.next()?);
        queue.taken += 1;
        drop(queue);
        let (_, item) = self.or_abort(next.map_err(Error::temporary))?;
        Some((index, item))
    }

    async fn keep_synced(self: Arc<Self>) {
        loop {
            tokio::time::sleep(SYNC_EVERY).await;
            let journal = self.journal.clone();
            if let Ok(synced) = tokio::task::spawn_blocking(move || journal.sync()).await {
                self.or_abort(synced);
            }
        }
    }

    async fn keep_to_time(self: Arc<Self>) {
        if let Some(limit) = self.plan.limits.run.time_ms.map(Duration::from_millis) {
            tokio::time::sleep(limit).await;
            let detail =
                format!("it reached its time limit of {}", humantime::format_duration(limit));
            self.control.stop(Stop { reason: StopReason::Time, detail });
        }
    }

    fn note(&self, event: RunEvent) {
        if self.or_abort(self.journal.note(&event)).is_some() {
            self.notify(Notice::Run(&event));
        }
    }

    pub fn notify(&self, notice: Notice) {
        self.or_abort((self.observer)(notice).map_err(Error::temporary));
    }

    /// Nothing may be sent that cannot be recorded.
    pub fn or_abort<T>(&self, result: Result<T>) -> Option<T> {
        let abort = |error| {
            self.failure.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert(error);
            self.control.abort.cancel();
        };
        result.map_err(abort).ok()
    }
}
