//! A loaded plugin, whatever it is written in.

use std::collections::BTreeMap;
use std::sync::Arc;

use sealbench_record::{Direction, Item, Verdict};
use serde_json::Value;
use wasmtime::component::InstancePre;

use crate::bindings::types;
pub use crate::bindings::types::{Description, Finding, FindingSubject};
use crate::compiled::Compiled;
use crate::driver::Driver;
use crate::instance::State;
use crate::runtime::faulty;
use crate::script::Scripted;
use crate::{Grants, Host, Ran, SandboxError, convert};

/// A judge's figures for some rows, by name.
pub type Aggregates = BTreeMap<String, (f64, Direction)>;
pub type Sampled = Result<Vec<types::Aggregate>, String>;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Kind {
    Scenario,
    Judge,
}

impl Kind {
    const ALL: [Self; 2] = [Self::Scenario, Self::Judge];

    pub fn name(self) -> &'static str {
        match self {
            Self::Scenario => "scenario",
            Self::Judge => "judge",
        }
    }

    /// The function that makes a plugin one.
    pub(crate) fn function(self) -> &'static str {
        match self {
            Self::Scenario => "play",
            Self::Judge => "judge",
        }
    }

    fn choose(
        wanted: Option<Self>,
        is: impl Fn(Self) -> bool,
        hint: &str,
    ) -> Result<Self, SandboxError> {
        let fits = |kind: &Self| wanted.is_none_or(|wanted| wanted == *kind) && is(*kind);
        Self::ALL.into_iter().find(fits).ok_or_else(|| {
            let message = match wanted {
                Some(kind) => {
                    format!("it is not a {}: it exports no `{}`", kind.name(), kind.function())
                }
                None => "it exports neither `play` nor `judge`".into(),
            };
            SandboxError::new(message, hint)
        })
    }
}

enum Guest {
    Compiled(Compiled),
    Scripted(Scripted),
}

/// The two kinds of guest have the same functions.
macro_rules! call {
    ($guest:expr, $function:ident($($argument:expr),*)) => {
        match $guest {
            Guest::Compiled(guest) => guest.$function($($argument),*).await,
            // Boxed, so that a compiled plugin's call does not pay for its size.
            Guest::Scripted(guest) => Box::pin(guest.$function($($argument),*)).await,
        }
    };
}

#[derive(Clone)]
pub struct Plugin {
    guest: Arc<Guest>,
    kind: Kind,
    pub description: Arc<Description>,
    driver: Driver,
}

impl Plugin {
    pub(crate) async fn of_component(
        linked: InstancePre<State>,
        kind: Option<Kind>,
        driver: Driver,
    ) -> Result<Self, SandboxError> {
        let hint = "name a component that `sealbench plugin build` made, of the right kind";
        let guest = Compiled::new(linked)
            .map_err(|error| SandboxError::new(format!("it is not a plugin: {error}"), hint))?;
        let kind = Kind::choose(kind, |kind| guest.is(kind), hint)?;
        let description = driver.run_alone(|store| guest.describe(store)).await?;
        Ok(Self {
            guest: Guest::Compiled(guest).into(),
            kind,
            description: description.into(),
            driver,
        })
    }

    pub(crate) fn of_script(
        (guest, description): (Scripted, Description),
        kind: Option<Kind>,
        driver: Driver,
    ) -> Result<Self, SandboxError> {
        let function = kind.unwrap_or(Kind::Judge).function();
        let hint = guest.language.pick(
            format!("write `export function {function}(episode) {{ … }}`"),
            format!("write `def {function}(episode):` at the top level"),
        );
        let kind = Kind::choose(kind, |kind| guest.has(kind.function()), &hint)?;
        Ok(Self {
            guest: Guest::Scripted(guest).into(),
            kind,
            description: description.into(),
            driver,
        })
    }

    pub fn granting(mut self, grants: Grants) -> Self {
        self.driver.grants = grants.into();
        self
    }

    /// Each kind that it could have been loaded as.
    pub fn kinds(&self) -> impl Iterator<Item = Kind> {
        Kind::ALL.into_iter().filter(|kind| match &*self.guest {
            Guest::Compiled(guest) => guest.is(*kind),
            Guest::Scripted(guest) => guest.has(kind.function()),
        })
    }

    pub async fn check(
        &self,
        settings: &Value,
        items: &[&Item],
    ) -> Result<Vec<Finding>, SandboxError> {
        if matches!(&*self.guest, Guest::Scripted(guest) if !guest.checks()) {
            return Ok(Vec::new());
        }
        let settings = &settings.to_string();
        let items = &Vec::from_iter(items.iter().map(|item| convert::item(item, self.kind)));
        self.driver
            .run_alone(|store| async { call!(&*self.guest, check(store, settings, items)) })
            .await
    }

    /// Plays the host's episode. Returns `None` for the subject's last reply.
    pub async fn play(
        &self,
        settings: String,
        seed: [u8; 32],
        host: &mut impl Host,
    ) -> Ran<Option<String>> {
        let (settings, item) = (&settings, &convert::item(&host.episode().item, Kind::Scenario));
        let call = |store| async { call!(&*self.guest, play(store, settings, item)) };
        self.driver.run(seed, Some(host), call).await
    }

    /// Judges the host's episode.
    pub async fn judge(
        &self,
        settings: String,
        seed: [u8; 32],
        host: &mut impl Host,
    ) -> Ran<Verdict> {
        let (settings, episode) = (&settings, &convert::episode(host.episode()));
        let call = |store| async {
            let verdict = call!(&*self.guest, judge(store, settings, episode))?;
            Ok(convert::verdict(verdict, episode.transcript.len())?)
        };
        self.driver.run(seed, Some(host), call).await
    }

    /// A judge's aggregates of each sample, which is a list of indexes into its rows of metrics.
    pub async fn aggregate(
        &self,
        settings: &Value,
        rows: &[String],
        samples: &[Vec<u32>],
    ) -> Result<Vec<Result<Aggregates, String>>, SandboxError> {
        let settings = &settings.to_string();
        let call = |store| async { call!(&*self.guest, aggregate(store, settings, rows, samples)) };
        let given = self.driver.run_alone(call).await?;
        if given.len() != samples.len() {
            return Err(faulty("its `aggregate` did not answer for each sample"));
        }
        Ok(given.into_iter().map(|sampled| convert::aggregates(sampled?)).collect())
    }
}
