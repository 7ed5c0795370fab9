//! `sealbench run`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use sealbench_engine::{History, Prepared};
use sealbench_record::{BaselineUse, Plan, RunFolder, RunReference, seal};
use sealbench_report::{Baseline, SealedRun, Shown};

use super::play::{Play, conclude};
use super::{Done, block_on, several, watch};
use crate::args::RunArgs;
use crate::failure::Failure;
use crate::filing::{self, Filing};
use crate::runs;
use crate::screen::Text;
use crate::sides::{Found, Lookup};

pub fn run(args: RunArgs) -> Done {
    if let entrants @ [_, _, ..] = &several::entrants(&args.suite)[..] {
        return block_on(several::run(&args, entrants));
    }
    if args.watch {
        return block_on(watch::watch(&args));
    }
    block_on(async {
        let prepared = prepare(&args, &mut Vec::new()).await?;
        let (others, history) = Others::find(&args, &prepared.plan)?;
        let (run, plan) = play(&args, prepared, &others, history.into()).await?;
        let exit = conclude(&run, &plan, args.json)?;
        if let Some(group) = args.filing.group.as_ref().filter(|_| !args.json) {
            say_pooled(&args, group, &plan);
        }
        Ok(exit)
    })
}

/// The run is sealed, so whatever is wrong with its group changes no exit code.
fn say_pooled(args: &RunArgs, group: &str, plan: &Plan) {
    let members = filing::group(args.filing.file_to.as_deref(), group, Some(&plan.name));
    let pooled = members.and_then(|members| {
        let runs = members.map(|members| members.runs).filter(|runs| runs.len() > 1);
        runs.map(|runs| Found::Runs(group.into(), runs).open(Shown::Open)).transpose()
    });
    match pooled {
        Ok(Some(pool)) => _ = crate::views::side(Text::default().line(""), &pool.side()).print(),
        Ok(None) => {}
        Err(failure) => _ = failure.report(),
    }
}

pub async fn prepare(args: &RunArgs, inputs: &mut Vec<PathBuf>) -> Result<Prepared, Failure> {
    let (suite, options) = args.suite.clone().into_options();
    Ok(sealbench_engine::prepare(&suite, options, inputs).await?)
}

/// The runs that a new one draws on.
pub struct Others {
    baseline: Option<BaselineUse>,
    pub reuse: Option<RunReference>,
    /// The run before, in a watch.
    pub sibling: Option<RunFolder>,
}

impl Others {
    /// With the answers of the one that is reused.
    pub fn find(args: &RunArgs, plan: &Plan) -> Result<(Self, History), Failure> {
        let reused = args.reuse.as_deref().map(runs::find).transpose()?;
        let baseline = args
            .baseline()
            .map(|name| find_baseline(name, args.filing.file_to.as_deref(), plan, 1));
        let reuse = reused.as_ref().map(seal::refer_to).transpose()?;
        let (others, mut history) =
            (Self { baseline: baseline.transpose()?, reuse, sibling: None }, History::default());
        reused.iter().try_for_each(|run| history.reuse(run))?;
        Ok((others, history))
    }
}

pub fn find_baseline(
    name: &Path,
    ledger: Option<&Path>,
    plan: &Plan,
    family: u32,
) -> Result<BaselineUse, Failure> {
    Ok(Lookup { ledger, suite: Some(&plan.name) }.baseline(name)?.pin(family)?)
}

/// The one that a plan pins.
pub fn open_baseline(pinned: &BaselineUse) -> Result<Baseline, Failure> {
    let pool = Found::at(pinned).open(Shown::Open)?;
    if let Some(flaw) = pool.flaw() {
        let hint = "finish it with `sealbench resume`, or name another";
        return Err(Failure::input(format!("the baseline is {flaw}"), hint));
    }
    Ok(Baseline { pool, family: pinned.family.max(1) })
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
    let baseline = others.baseline.as_ref().map(open_baseline).transpose()?;
    let play = Play::new(prepared, history, baseline, Filing::new(&args.filing));
    play.begin(args.out.as_deref(), others.sibling.as_ref()).await
}
