//! Runs a run's own plugins again, with its journal in place of the world.
//!
//! No client, app, program or server is ever set up, so nothing that the run says can reach one.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use sealbench_record::{
    Aggregated, Attempts, Cause, Delivery, Episode, Error, Item, Model, PLAN, Plan, PluginLimits,
    Recorder, Result, RunFolder, Stage,
};
use sealbench_sandbox::{FindingSubject, Kind, MemoryBound, Sandbox};
use tokio::task::JoinSet;

use crate::prepare::{Code, LoadedPlugin, Shelf};
use crate::role::Role;
use crate::run::Run;
use crate::{aggregate, episode};

/// This machine may be slower than the one that made the run.
const CPU_SLACK: u64 = 4;

/// Shows `visit` each last attempt beside its replay, from many threads. Returns the aggregates,
/// each judge's with as many `resamples` as the run has.
pub async fn replay(
    folder: &RunFolder,
    plan: &Plan,
    (attempts, resamples): (Attempts, &BTreeMap<String, usize>),
    cache: Option<&Path>,
    visit: impl Fn(&Episode, &Episode) -> Result<()> + Send + Sync + 'static,
) -> Result<Vec<Aggregated>> {
    let workers = std::thread::available_parallelism().map_or(1, |cores| cores.get() as u32);
    let (plugins, _bound) = load(folder, plan, workers, cache).await?;
    let run = Arc::new(Run::of_replay(plan.clone(), plugins, roles(plan), folder.clone()));

    let shared =
        Arc::new((Mutex::new(folder.last_attempts(attempts)?), visit, AtomicBool::new(true)));
    let work = |_| {
        let (run, shared) = (run.clone(), shared.clone());
        async move {
            let (queue, visit, is_whole) = &*shared;
            let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
            while let Some(recorded) = next().transpose()? {
                let replayed = again(&run, &recorded).await;
                is_whole.fetch_and(
                    replayed.finished || run.plan.is_recheck(replayed.index),
                    Ordering::Relaxed,
                );
                run.history.rows().add(&run.plan, &replayed);
                visit(&recorded, &replayed)?;
            }
            Ok(())
        }
    };
    JoinSet::from_iter((0..workers).map(work))
        .join_all()
        .await
        .into_iter()
        .collect::<Result<()>>()?;

    let rows = std::mem::take(&mut *run.history.rows());
    Ok(if shared.2.load(Ordering::Relaxed) {
        aggregate::of_run(&run, rows, Some(resamples)).await
    } else {
        Vec::new()
    })
}

/// The ids of those items that the run's own plugins would skip.
pub async fn skipped_among(
    folder: &RunFolder,
    plan: &Plan,
    items: &[Item],
    cache: Option<&Path>,
) -> Result<HashSet<String>> {
    let mut skipped = HashSet::new();
    if items.is_empty() {
        return Ok(skipped);
    }
    let (plugins, _bound) = load(folder, plan, 1, cache).await?;
    for item in items {
        for loaded in
            plan.casts.get(item.cast).iter().flat_map(|cast| cast.plugins()).map(|at| &plugins[at])
        {
            let Code::Sandboxed(plugin) = &loaded.code else { continue };
            let lacks_role =
                loaded.description.skips_without.iter().any(|role| !plan.models.contains_key(role));
            let findings =
                plugin.check(loaded.settings.unrendered(), &[item]).await.unwrap_or_default();
            if lacks_role
                || findings.iter().any(|found| matches!(found.subject, FindingSubject::Skip(0)))
            {
                skipped.insert(item.id.clone());
            }
        }
    }
    Ok(skipped)
}

async fn load(
    folder: &RunFolder,
    plan: &Plan,
    instances: u32,
    cache: Option<&Path>,
) -> Result<(Vec<LoadedPlugin>, MemoryBound)> {
    let limits = PluginLimits {
        cpu_ms: plan.limits.plugin.cpu_ms.saturating_mul(CPU_SLACK),
        ..plan.limits.plugin
    };
    let bound = MemoryBound::set(limits, instances);
    let mut sandbox = Sandbox::new(limits, instances, cache)
        .map_err(|why| Error::at(folder.path())(std::io::Error::other(why.to_string())))?;
    let (mut shelf, mut plugins) = (Shelf::new(plan.clone(), folder.clone()), Vec::new());
    for (index, pinned) in plan.plugins.iter().enumerate() {
        let kind = if plan.is_scenario(index) { Kind::Scenario } else { Kind::Judge };
        plugins.push(shelf.load(&mut sandbox, pinned, kind).await.map_err(|why| {
            Error::malformed(
                &folder.file(PLAN),
                format!("`{}` cannot be loaded: {why}", pinned.name),
            )
        })?);
    }
    Ok((plugins, bound))
}

fn roles(plan: &Plan) -> BTreeMap<String, Role> {
    let role = |model: &Model| {
        let delivery =
            Delivery { requests_per_minute: None, tokens_per_minute: None, ..model.delivery };
        Role::new(None, Model { delivery, ..model.clone() })
    };
    plan.models.iter().map(|(name, model)| (name.clone(), role(model))).collect()
}

async fn again(run: &Run, recorded: &Episode) -> Episode {
    let mut recorder = Recorder::open(recorded.index, recorded.item.clone(), recorded.replicate);
    if !recorded.finished {
        return recorder.into_episode(false);
    }
    if run.plan.origin.is_some() {
        recorder.adopt(recorded.play.clone(), recorded.was.clone());
    }
    let finished = episode::play(run, &mut recorder, Some(recorded)).await;
    let mut replayed = recorder.into_episode(finished);

    // How far a stage got before its CPU time ran out is a matter of the machine.
    let is_trap = |stage: &Stage| stage.breakage().is_some_and(|broke| broke.cause == Cause::Cpu);
    let stages = std::iter::once(&mut replayed.play).chain(&mut replayed.judges);
    for (now, then) in stages.zip(recorded.stages()) {
        if is_trap(now) && is_trap(then) {
            *now = Stage {
                is_adopted: true,
                name: now.name.clone(),
                counting: now.counting,
                ..then.clone()
            };
        }
    }
    replayed
}
