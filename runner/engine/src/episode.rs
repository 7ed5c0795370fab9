//! One episode: the play, then each judge, each in an instance of its own.

use sealbench_record::{Cause, Decision, Episode, Event, PluginUse, Recorder, Stage, Verdict};
use sealbench_sandbox::{Halt, Host, Kind, Ran};

use crate::budget::{Account, Budget};
use crate::door::Door;
use crate::outside::Visits;
use crate::prepare::{Code, LoadedPlugin};
use crate::run::Run;

/// Returns whether the episode was finished before the run stopped. A play that is adopted is
/// already in the recorder. `recorded` is the episode that is being rescored or replayed.
pub async fn play(run: &Run, recorder: &mut Recorder, recorded: Option<&Episode>) -> bool {
    // A stranger's journal may name a cast that its plan lacks.
    let Some(cast) = run.plan.casts.get(recorder.episode().item.cast) else { return false };
    let mut visits = Visits::default();
    if cast.scenario.is_none() && recorder.episode().play.ending.is_none() {
        return false;
    }
    if !run.outside.is_empty() {
        let begun = Box::pin(
            run.control.no_more_calls.run_until_cancelled(run.outside.begin(&run.plan, cast)),
        );
        let Some(begun) = begun.await.filter(|_| run.control.stopped().is_none()) else {
            return false;
        };
        visits = begun;
    }
    let mut account = run.budget.as_ref().map(Budget::account);
    for plugin in cast.plugins().map(|index| &run.plugins[index]) {
        if recorder.episode().play.breakage().is_some() {
            break;
        }
        let has_ended = match plugin.code {
            Code::Copied => copy(plugin, recorder, recorded),
            _ => stage(run, plugin, recorder, recorded, account.as_mut(), &mut visits).await,
        };
        if !has_ended {
            return false;
        }
    }
    true
}

/// Takes a verdict that cannot be given again from the record. Returns whether there is one.
fn copy(judge: &LoadedPlugin, recorder: &mut Recorder, recorded: Option<&Episode>) -> bool {
    let PluginUse { name, counting, .. } = &judge.pinned;
    let found =
        recorded.and_then(|episode| episode.judges.iter().find(|stage| stage.name == *name));
    // A log may have a score for only some of its samples.
    if found.is_none() && recorded.is_some_and(|episode| episode.finished) {
        return true;
    }
    let stage =
        Stage { name: name.clone(), counting: *counting, ..found.cloned().unwrap_or_default() };
    recorder.adopt(stage, None);
    recorder.episode().current().ending.is_some()
}

async fn stage<'run>(
    run: &'run Run,
    loaded: &'run LoadedPlugin,
    recorder: &mut Recorder,
    recorded: Option<&Episode>,
    account: Option<&mut Account<'run>>,
    visits: &mut Visits,
) -> bool {
    if loaded.kind == Kind::Judge {
        recorder.note(Event::Judging {
            judge: loaded.pinned.name.clone(),
            counting: loaded.pinned.counting,
        });
    }
    let (limits, seed) = (loaded.limits(&run.plan.limits), seed(run.plan.seed, recorder.episode()));
    let settings = loaded.settings.render(&recorder.episode().item).map(|value| value.to_string());

    let mut door = Door::new(run, recorder, recorded, account, visits, loaded, limits);
    let Ran { result, printed } = match (settings, &loaded.code) {
        (Err(error), _) => {
            Ran { result: Err(Halt::broke(Cause::Plugin, error.message)), printed: String::new() }
        }
        (Ok(settings), Code::Sandboxed(plugin)) if loaded.kind == Kind::Scenario => {
            let ran = plugin.play(settings, seed, &mut door).await;
            ran.map(|output| {
                let last_reply = door.episode().play.last_reply();
                Event::Played {
                    output: output.filter(|text| text != last_reply),
                    ms: door.elapsed_ms(),
                }
            })
        }
        (Ok(settings), code) => {
            let mut ran = match code {
                Code::Sandboxed(plugin) => plugin.judge(settings, seed, &mut door).await,
                Code::Copied => unreachable!("a copied verdict takes no stage"),
                Code::Program(program) => Ran {
                    result: Box::pin(door.judge_by(program, &settings)).await,
                    printed: String::new(),
                },
            };
            if loaded.pinned.negated {
                ran.result = ran.result.and_then(|verdict| negate(verdict, door.has_failed_check));
            }
            ran.map(|verdict| Event::Judged { verdict, ms: door.elapsed_ms() })
        }
    };
    let ms = door.elapsed_ms();
    if !printed.is_empty() {
        recorder.note(Event::Printed(printed));
    }
    recorder.note(match result {
        Ok(ending) => ending,
        Err(Halt::Broke(breakage)) => Event::Broke { breakage, ms },
        Err(Halt::RunStopped) => return false,
    });
    true
}

/// What is no verdict never becomes one. The details go, since they speak for the other side.
fn negate(verdict: Verdict, has_failed_check: bool) -> Result<Verdict, Halt> {
    let (decision, was) = match verdict.decision {
        _ if has_failed_check => (Decision::Passed, "failed a check"),
        Decision::Passed => (Decision::Failed, "passed"),
        Decision::Failed => (Decision::Passed, "failed"),
        Decision::Abstained => return Ok(verdict),
        Decision::Measured => {
            return Err(Halt::broke(
                Cause::Plugin,
                "it gave only metrics, which `negate` cannot turn",
            ));
        }
    };
    let reason = match &*verdict.reason {
        "" => format!("negated, and it {was}"),
        why => format!("negated, and it {was}: {why}"),
    };
    Ok(Verdict { decision, reason, checks: Vec::new(), ..verdict })
}

/// Differs between items, replicates and stages, and depends on nothing else but the suite's seed.
pub fn seed(suite_seed: u64, episode: &Episode) -> [u8; 32] {
    let parts = (suite_seed, &episode.item.id, episode.replicate, &episode.current().name);
    blake3::hash(&serde_json::to_vec(&parts).expect("a tuple serialises")).into()
}
