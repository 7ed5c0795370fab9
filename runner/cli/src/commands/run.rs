//! `sealbench run`.

use std::path::PathBuf;
use std::sync::Arc;

use sealbench_engine::{History, Prepared};
use sealbench_record::{Plan, RunFolder, RunReference, seal};
use sealbench_report::{Baseline, SealedRun, Tally};

use super::play::{Play, conclude};
use super::{Done, block_on, watch};
use crate::args::RunArgs;
use crate::failure::Failure;
use crate::runs;

pub fn run(args: RunArgs) -> Done {
    if args.watch {
        return block_on(watch::watch(&args));
    }
    block_on(async {
        let prepared = prepare(&args, &mut Vec::new()).await?;
        let (others, history) = Others::find(&args)?;
        let (run, plan) = play(&args, prepared, &others, history.into()).await?;
        conclude(&run, &plan, args.json)
    })
}

pub async fn prepare(args: &RunArgs, inputs: &mut Vec<PathBuf>) -> Result<Prepared, Failure> {
    let (suite, options) = args.suite.clone().into_options();
    Ok(sealbench_engine::prepare(&suite, options, inputs).await?)
}

/// The runs that a new one draws on.
pub struct Others {
    baseline: Option<RunReference>,
    pub reuse: Option<RunReference>,
    /// The run before, in a watch.
    pub sibling: Option<RunFolder>,
}

impl Others {
    /// With the answers of the one that is reused.
    pub fn find(args: &RunArgs) -> Result<(Self, History), Failure> {
        let baseline = args.baseline.as_deref().map(runs::find_baseline).transpose()?;
        let reused = args.reuse.as_deref().map(runs::find).transpose()?;
        let refer_to = |run: &Option<RunFolder>| run.as_ref().map(seal::refer_to).transpose();
        let (others, mut history) = (
            Self { baseline: refer_to(&baseline)?, reuse: refer_to(&reused)?, sibling: None },
            History::default(),
        );
        reused.iter().try_for_each(|run| history.reuse(run))?;
        Ok((others, history))
    }
}

pub async fn play(
    args: &RunArgs,
    mut prepared: Prepared,
    others: &Others,
    history: Arc<History>,
) -> Result<(SealedRun, Plan), Failure> {
    let plan = &mut prepared.plan;
    (plan.label, plan.baseline, plan.reuse) =
        (args.label.clone(), others.baseline.clone(), others.reuse.clone());
    let baseline = others.baseline.as_ref().map(|run| Baseline::open(RunFolder::at(&run.path)));
    let play = Play { tally: Tally::new(plan), baseline: baseline.transpose()?, prepared, history };
    play.until_sealed(|prepared, _| {
        let keep = |folder: &RunFolder| prepared.write_blobs(folder, others.sibling.as_ref());
        runs::begin(args.out.as_deref(), &prepared.plan, keep)
    })
    .await
}
