//! The user's own code, in workers that start on demand and are kept.

mod lease;
mod python;
mod worker;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use sealbench_endpoint::Secrets;
use sealbench_record::Fault;
use sealbench_suite::outside::ProgramTable;
use tokio::sync::Semaphore;

pub use self::lease::Lease;
use self::worker::Worker;
use crate::process::Launch;
use crate::setup::Setup;
use crate::{Context, Problem};

const WORKERS: u32 = 8;
const TIMEOUT: Duration = Duration::from_secs(300);

pub struct Program {
    launch: Launch,
    shown: String,
    source: Option<PathBuf>,
    item_fields: Vec<String>,
    timeout: Duration,
    secrets: Secrets,
    slots: Arc<Semaphore>,
    idle: Mutex<Vec<Worker>>,
}

impl Program {
    pub fn new(table: &ProgramTable, context: &Context) -> Result<Self, Vec<Problem>> {
        let mut setup = Setup::new(context);
        let timeout = setup.time("/timeout", table.timeout.as_deref(), TIMEOUT);
        let workers = table.workers.unwrap_or(WORKERS);
        if workers == 0 {
            setup.report("/workers", "`workers` cannot be 0", "give 1 or more");
        }
        if table.interpreter.is_some() && table.python.is_none() {
            setup.report("/interpreter", "`interpreter` goes with `python`", "leave it out");
        }
        let runs = match (&table.python, &table.command) {
            (Some(target), None) => {
                python::launch(target, table.interpreter.as_deref(), &mut setup)
                    .map(|(launch, source)| (launch, target.clone(), Some(source)))
            }
            (None, Some(words)) => {
                setup.command(words).map(|launch| (launch, words.join(" "), None))
            }
            _ => {
                setup.report("", "a program has either `python` or `command`", "give one of them");
                None
            }
        };
        let ((launch, shown, source), _) = setup.finish(runs)?;
        Ok(Self {
            launch,
            shown,
            source,
            item_fields: table.item_fields.clone(),
            timeout,
            secrets: inherited_secrets(),
            slots: Semaphore::new(workers as usize).into(),
            idle: Mutex::default(),
        })
    }

    /// As the suite gives it, for display.
    pub fn command(&self) -> String {
        self.shown.clone()
    }

    /// The Python file.
    pub fn source(&self) -> Option<&Path> {
        self.source.as_deref()
    }

    pub fn item_fields(&self) -> Vec<String> {
        self.item_fields.clone()
    }

    /// Starts the first worker, so that an import error shows before any call.
    pub async fn warm(self: &Arc<Self>) -> Result<(), Fault> {
        self.lease().await.warm().await
    }

    /// Waits until fewer episodes hold a worker than there may be workers.
    pub async fn lease(self: &Arc<Self>) -> Lease {
        let slot = self.slots.clone().acquire_owned().await.expect("it is never closed");
        Lease::new(self.clone(), slot)
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Worker>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        self.idle().iter_mut().for_each(|worker| worker.process.let_finish());
    }
}

/// The keys in the environment that a worker inherits. Nobody named them as keys, so only clear
/// cases count: masking `GIT_AUTHOR_NAME` or `MAX_TOKEN` in a reply could change a score.
fn inherited_secrets() -> Secrets {
    const ENDINGS: [&str; 4] = ["KEY", "TOKEN", "SECRET", "PASSWORD"];
    const SHORTEST: usize = 8;
    let mut secrets = Secrets::default();
    for (name, value) in std::env::vars_os() {
        let name = name.to_string_lossy().to_ascii_uppercase();
        if value.len() >= SHORTEST && ENDINGS.iter().any(|ending| name.ends_with(ending)) {
            secrets.add(value.to_string_lossy().trim());
        }
        let url = value.to_str().and_then(|value| url::Url::parse(value).ok());
        if let Some(password) =
            url.as_ref().and_then(url::Url::password).filter(|it| it.len() >= SHORTEST)
        {
            secrets.add(password);
        }
    }
    secrets
}
