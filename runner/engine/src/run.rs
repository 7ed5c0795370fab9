//! What the episodes of a run share.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use sealbench_record::{Episode, Error, Fault, Journal, Plan, Result, RunEvent, RunFolder};

use crate::budget::Budget;
use crate::outside::Outside;
use crate::prepare::LoadedPlugin;
use crate::role::Role;
use crate::{Control, History};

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
    /// A replay has none.
    pub journal: Option<Arc<Journal>>,
    pub control: Arc<Control>,
    pub observer: Observer,
    /// The first error in keeping the record, which ends the run unsealed.
    pub failure: Mutex<Option<Error>>,
}

impl Run {
    pub fn of_replay(
        plan: Plan,
        plugins: Vec<LoadedPlugin>,
        roles: BTreeMap<String, Role>,
        folder: RunFolder,
    ) -> Self {
        let (images, outside, history, budget, journal, control, failure) = Default::default();
        let observer = Box::new(|_: Notice| Ok(()));
        Self {
            plan,
            plugins,
            roles,
            images,
            outside,
            history,
            folder,
            budget,
            journal,
            control,
            observer,
            failure,
        }
    }

    pub fn is_replay(&self) -> bool {
        self.journal.is_none()
    }

    pub fn failure(&self) -> MutexGuard<'_, Option<Error>> {
        self.failure.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn notify(&self, notice: Notice) {
        self.or_abort((self.observer)(notice).map_err(Error::temporary));
    }

    /// Nothing may be sent that cannot be recorded.
    pub fn or_abort<T>(&self, result: Result<T>) -> Option<T> {
        let abort = |error| {
            self.failure().get_or_insert(error);
            self.control.abort.cancel();
        };
        result.map_err(abort).ok()
    }
}
