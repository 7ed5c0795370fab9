//! A loaded plugin and its exports.

use std::time::Duration;

use sealbench_record::{Cause, Check, Episode, Item, Limit, Remaining, Verdict};
use serde_json::Value;
use wasmtime::Store;
use wasmtime::component::InstancePre;

pub use crate::bindings::types::{Description, Finding, FindingSubject};
use crate::bindings::{judging, playing, plugin, types};
use crate::driver::Driver;
use crate::instance::State;
use crate::{Chat, Halt, Host, Note, Ran, Reply, SandboxError, convert};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Kind {
    Scenario,
    Judge,
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Scenario => "scenario",
            Self::Judge => "judge",
        }
    }
}

#[derive(Clone)]
enum Main {
    Scenario(playing::GuestPre<State>),
    Judge(judging::GuestPre<State>),
}

#[derive(Clone)]
pub struct Plugin {
    common: plugin::GuestPre<State>,
    main: Main,
    kind: Kind,
    driver: Driver,
}

impl Plugin {
    pub(crate) fn new(
        linked: InstancePre<State>,
        kind: Kind,
        driver: Driver,
    ) -> Result<Self, SandboxError> {
        let main = match kind {
            Kind::Scenario => playing::GuestPre::new(linked.clone()).map(Main::Scenario),
            Kind::Judge => judging::GuestPre::new(linked.clone()).map(Main::Judge),
        };
        let exports = main.and_then(|main| Ok((plugin::GuestPre::new(linked)?, main)));
        let (common, main) = exports
            .map_err(|error| SandboxError(format!("it is not a {}: {error}", kind.name())))?;
        Ok(Self { common, main, kind, driver })
    }

    pub fn kind(&self) -> Kind {
        self.kind
    }

    pub async fn describe(&self) -> Result<Description, SandboxError> {
        self.call_without_host(|mut store| async move {
            let guest = self.common.instantiate_async(&mut store).await?;
            guest.sealbench_plugin_plugin().call_describe(&mut store).await
        })
        .await
    }

    pub async fn check(
        &self,
        settings: &Value,
        items: &[&Item],
    ) -> Result<Vec<Finding>, SandboxError> {
        let settings = &settings.to_string();
        let items = &Vec::from_iter(items.iter().map(|item| convert::item(item, self.kind)));
        self.call_without_host(|mut store| async move {
            let guest = self.common.instantiate_async(&mut store).await?;
            guest.sealbench_plugin_plugin().call_check(&mut store, settings, items).await
        })
        .await
    }

    /// Plays the host's episode. Returns `None` if a limit ended the play.
    pub async fn play(
        &self,
        settings: String,
        seed: [u8; 32],
        host: &mut impl Host,
    ) -> Ran<Option<String>> {
        let Main::Scenario(scenario) = &self.main else {
            unreachable!("a judge is never cast to play")
        };
        let (settings, item) = (&settings, &convert::item(&host.episode().item, Kind::Scenario));
        let call = |mut store| async move {
            let guest = scenario.instantiate_async(&mut store).await?;
            match guest.sealbench_plugin_playing().call_play(&mut store, settings, item).await? {
                Ok(output) => Ok(Some(output)),
                Err(types::PlayError::Stopped) => Ok(None),
                Err(types::PlayError::Broken(why)) => Err(Halt::broke(Cause::Plugin, why).into()),
            }
        };
        self.driver.run(seed, Some(host), call).await
    }

    /// Judges the host's episode.
    pub async fn judge(
        &self,
        settings: String,
        seed: [u8; 32],
        host: &mut impl Host,
    ) -> Ran<Verdict> {
        let Main::Judge(judge) = &self.main else {
            unreachable!("a scenario is never cast to judge")
        };
        let (settings, episode) = (&settings, &convert::episode(host.episode()));
        let call = |mut store| async move {
            let guest = judge.instantiate_async(&mut store).await?;
            let judged = guest.sealbench_plugin_judging().call_judge(&mut store, settings, episode);
            let verdict = judged.await?.map_err(|why| Halt::broke(Cause::Plugin, why))?;
            Ok(convert::verdict(verdict, episode.transcript.len())?)
        };
        self.driver.run(seed, Some(host), call).await
    }

    async fn call_without_host<T, F: Future<Output = wasmtime::Result<T>>>(
        &self,
        call: impl Fn(Store<State>) -> F,
    ) -> Result<T, SandboxError> {
        let Ran { result, printed } = self.driver.run([0; 32], None::<&mut NoHost>, call).await;
        result.map_err(|halt| SandboxError(format!("{halt} {printed}").trim_end().into()))
    }
}

/// Names the type of a host that is not there.
enum NoHost {}

impl Host for NoHost {
    fn episode(&self) -> &Episode {
        match *self {}
    }

    async fn chat(&mut self, _: Chat) -> Result<Result<Reply, Limit>, Halt> {
        match *self {}
    }

    fn add(&mut self, _: Note) -> u32 {
        match *self {}
    }

    fn check(&mut self, _: Check) {}

    fn left(&mut self) -> Remaining {
        match *self {}
    }

    fn worked(&mut self, _: Duration) -> Result<(), Halt> {
        match *self {}
    }
}
