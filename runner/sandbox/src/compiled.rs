//! Calls the exports of a plugin that is a component of its own.

use sealbench_record::Cause;
use wasmtime::component::InstancePre;
use wasmtime::{Result, Store};

use crate::bindings::{Episode, judging, playing, plugin, types};
use crate::instance::State;
use crate::plugin::Sampled;
use crate::{Halt, Kind};

#[derive(Clone)]
pub struct Compiled {
    common: plugin::GuestPre<State>,
    scenario: Option<playing::GuestPre<State>>,
    judge: Option<judging::GuestPre<State>>,
}

impl Compiled {
    pub fn new(linked: InstancePre<State>) -> Result<Self> {
        Ok(Self {
            scenario: playing::GuestPre::new(linked.clone()).ok(),
            judge: judging::GuestPre::new(linked.clone()).ok(),
            common: plugin::GuestPre::new(linked)?,
        })
    }

    pub fn is(&self, kind: Kind) -> bool {
        if kind == Kind::Judge { self.judge.is_some() } else { self.scenario.is_some() }
    }

    pub async fn describe(&self, mut store: Store<State>) -> Result<types::Description> {
        let guest = self.common.instantiate_async(&mut store).await?;
        guest.sealbench_plugin_plugin().call_describe(&mut store).await
    }

    pub async fn check(
        &self,
        mut store: Store<State>,
        settings: &String,
        items: &[types::Item],
    ) -> Result<Vec<types::Finding>> {
        let guest = self.common.instantiate_async(&mut store).await?;
        guest.sealbench_plugin_plugin().call_check(&mut store, settings, items).await
    }

    pub async fn play(
        &self,
        mut store: Store<State>,
        settings: &String,
        item: &types::Item,
    ) -> Result<Option<String>> {
        let scenario = self.scenario.as_ref().expect("only a scenario is cast to play");
        let guest = scenario.instantiate_async(&mut store).await?;
        match guest.sealbench_plugin_playing().call_play(&mut store, settings, item).await? {
            Ok(output) => Ok(Some(output)),
            Err(types::PlayError::Stopped) => Ok(None),
            Err(types::PlayError::Broken(why)) => Err(Halt::broke(Cause::Plugin, why).into()),
        }
    }

    pub async fn judge(
        &self,
        mut store: Store<State>,
        settings: &String,
        episode: &Episode,
    ) -> Result<types::Verdict> {
        let guest = self.new_judge(&mut store).await?;
        let judged = guest.sealbench_plugin_judging().call_judge(&mut store, settings, episode);
        Ok(judged.await?.map_err(|why| Halt::broke(Cause::Plugin, why))?)
    }

    pub async fn aggregate(
        &self,
        mut store: Store<State>,
        settings: &String,
        rows: &[String],
        samples: &[Vec<u32>],
    ) -> Result<Vec<Sampled>> {
        let guest = self.new_judge(&mut store).await?;
        guest.sealbench_plugin_judging().call_aggregate(&mut store, settings, rows, samples).await
    }

    async fn new_judge(&self, store: &mut Store<State>) -> Result<judging::Guest> {
        self.judge.as_ref().expect("only a judge is cast to judge").instantiate_async(store).await
    }
}
