//! One episode: the play, then each judge, each in an instance of its own.

use sealbench_record::{Cause, Decision, Episode, Event, Recorder, Verdict};
use sealbench_sandbox::{Halt, Host, Kind, Ran};

use crate::budget::{Account, Budget};
use crate::door::Door;
use crate::schedule::Run;

/// Returns whether the episode was finished before the run stopped.
pub async fn play(run: &Run, recorder: &mut Recorder) -> bool {
    let mut account = run.budget.as_ref().map(Budget::account);
    for plugin in run.plan.casts[recorder.episode().item.cast].plugins() {
        if !stage(run, plugin, recorder, account.as_mut()).await {
            return false;
        }
        if recorder.episode().play.breakage().is_some() {
            break;
        }
    }
    true
}

async fn stage<'run>(
    run: &'run Run,
    index: usize,
    recorder: &mut Recorder,
    account: Option<&mut Account<'run>>,
) -> bool {
    let loaded = &run.plugins[index];
    if loaded.plugin.kind() == Kind::Judge {
        recorder.note(Event::Judging {
            judge: loaded.pinned.name.clone(),
            counting: loaded.pinned.counting,
        });
    }
    let (limits, seed) = (loaded.limits(&run.plan.limits), seed(run.plan.seed, recorder.episode()));
    let settings = loaded.settings.render(&recorder.episode().item).map(|value| value.to_string());

    let mut door = Door::new(run, recorder, account, loaded, limits);
    let Ran { result, printed } = match (settings, loaded.plugin.kind()) {
        (Err(error), _) => {
            Ran { result: Err(Halt::broke(Cause::Plugin, error.message)), printed: String::new() }
        }
        (Ok(settings), Kind::Scenario) => {
            let ran = loaded.plugin.play(settings, seed, &mut door).await;
            ran.map(|output| {
                let last_reply = door.episode().play.last_reply();
                Event::Played {
                    output: output.filter(|text| text != last_reply),
                    ms: door.elapsed_ms(),
                }
            })
        }
        (Ok(settings), Kind::Judge) => {
            let mut ran = loaded.plugin.judge(settings, seed, &mut door).await;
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
