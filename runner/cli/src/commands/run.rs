//! `sealbench run`.

use sealbench_engine::History;
use sealbench_record::{PLAN, RunEvent, RunFolder, now_ms, seal};
use sealbench_report::{Baseline, Tally};

use super::play::Play;
use super::{Done, block_on};
use crate::args::RunArgs;
use crate::{owner, runs};

pub fn run(args: RunArgs) -> Done {
    block_on(async {
        let (suite, options) = args.suite.into_options();
        let mut prepared = sealbench_engine::prepare(&suite, options).await?;
        let baseline = args.baseline.as_deref().map(runs::find_baseline).transpose()?;
        let reused = args.reuse.as_deref().map(runs::find).transpose()?;
        let plan = &mut prepared.plan;
        plan.label = args.label;
        plan.baseline = baseline.as_ref().map(seal::refer_to).transpose()?;
        plan.reuse = reused.as_ref().map(seal::refer_to).transpose()?;

        let mut history = History::default();
        reused.iter().try_for_each(|run| history.reuse(run))?;
        let (tally, baseline) = (Tally::new(plan), baseline.map(Baseline::open).transpose()?);
        let play = Play { prepared, history, tally, baseline, json: args.json };
        play.until_sealed(|prepared, _| {
            let (folder, journal) = runs::create(args.out.as_deref(), &prepared.plan)?;
            let plan = RunFolder::json_text(&prepared.plan);
            let hash = blake3::hash(plan.as_bytes());
            prepared.write_blobs(&folder)?;
            journal.note(&RunEvent::Opened {
                at_ms: now_ms(),
                plan: hash.to_string(),
                owner: owner::mark(hash),
            })?;
            // Last, so that any folder with a plan can be resumed.
            journal.sync().and_then(|()| folder.write(PLAN, plan.as_bytes()))?;
            Ok((folder, journal))
        })
        .await
    })
}
