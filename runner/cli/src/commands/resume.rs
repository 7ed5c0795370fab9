//! `sealbench resume`.

use std::path::{Path, PathBuf};

use sealbench_engine::{Adoption, Earlier, History, Options};
use sealbench_record::{
    Endpoint, Entry, Error, JUDGE, Origin, PLAN, Plan, Reopened, RunEvent, RunFolder, RunLimits,
    RunReference, SUBJECT, SubjectFlags, now_ms, seal,
};
use sealbench_report::{Baseline, SealedRun, Tally};

use super::judge::{self, conclude_judging};
use super::play::{Play, check_spend_is_known};
use super::run::open_baseline;
use super::{Done, block_on};
use crate::args::{MAX_CONCURRENCY, ResumeArgs};
use crate::failure::Failure;
use crate::filing::Filing;
use crate::screen::Text;
use crate::sides::{Found, Lookup};
use crate::{owner, runs, sheet};

/// What the journal says of the run as a whole.
struct Past {
    tally: Tally,
    history: History,
    limits: RunLimits,
    is_cap_shared: bool,
    is_own: bool,
    /// Whether the last resume had the role that flags name somewhere else than the plan has.
    has_moved: bool,
}

pub fn resume(args: ResumeArgs) -> Done {
    args.play.check_one_model()?;
    let folder = runs::find(&args.run)?;
    if !folder.file(PLAN).exists() {
        let hint = "delete its folder, and run the suite again";
        return Err(Failure::input(
            "this run has no plan: it was killed before it sent anything",
            hint,
        ));
    }
    let plan = folder.plan()?;
    if let Ok(run) = SealedRun::open(folder.clone())
        && !run.report.has_work_left()
    {
        Text::default()
            .line(format!("nothing is left to play in {}", folder.path().display()))
            .print_to_stderr();
        return conclude_judging(&run, &plan, args.json);
    }
    if matches!(plan.origin, Some(Origin::Imported(_))) {
        return Err(Failure::input(
            "this import was cut short",
            "delete its folder, and import the log again",
        ));
    }
    let filing = Filing::resuming(&args.filing, &folder)?;
    let reopened = Reopened::lock(&folder)?;
    let Past { tally, mut history, limits, is_cap_shared, is_own, has_moved } =
        read_past(&folder, &plan)?;

    // A rescoring that had no file of judges takes nothing from one.
    let own_suite = (is_own || plan.suite.path.is_empty()).then(|| PathBuf::from(&plan.suite.path));
    let suite = args.suite.or(own_suite).ok_or_else(|| {
        let hint =
            "name its suite or file of judges with --suite, and repeat any flags about the model";
        Failure::input("you did not start this run, so no endpoint or key is taken from it", hint)
    })?;
    let concurrency = args.play.concurrency.unwrap_or(plan.concurrency.clamp(1, MAX_CONCURRENCY));
    let mut options = Options { concurrency, ..args.play.into_options() };
    let overrides = &mut options.overrides;
    (overrides.only, overrides.limit) = (plan.selection.only.clone(), plan.selection.limit);
    (overrides.seed, overrides.replicates, overrides.variant) =
        (Some(plan.seed), Some(plan.replicates), plan.variant.clone());
    if is_own {
        if is_cap_shared {
            check_own_cap(overrides.caps, limits)?;
        }
        // Only the plan is known to be this user's, so a server is never taken from the journal.
        if has_moved && overrides.subject.base_url.is_none() {
            return Err(Failure::input(
                "the run was last resumed against another server",
                "say which to use with --base-url",
            ));
        }
        overrides.subject = as_before(std::mem::take(&mut overrides.subject), plan.flags.clone())?;
        overrides.caps = overrides.caps.or(limits);
    } else {
        overrides.other_caps = limits;
    }
    let source = plan.rescoring().map(|rescoring| &rescoring.source);
    let source =
        reopen(args.source.as_deref(), source, "source", |now, then| now.seal == then.seal)?;
    if let Some((rescoring, source)) = plan.rescoring().zip(source) {
        let mut source = judge::source(source)?;
        source.sheet = sheet::sealed(&folder, rescoring)?;
        judge::adopt(&mut options, Adoption::Run(source), rescoring.audit.clone());
    } else if let Some(Origin::Labelled) = plan.origin {
        judge::adopt(&mut options, Adoption::Cases, None);
    }
    let baseline =
        reopen_baseline(args.baseline.as_deref(), args.filing.file_to.as_deref(), &plan)?;
    match reopen(args.reuse.as_deref(), plan.reuse.as_ref(), "reuse", |now, then| {
        now.plan == then.plan
    }) {
        Err(_) if args.reuse.is_none() => {
            let note =
                "the run that this one reuses is gone or damaged, so the rest is asked afresh";
            Text::default().line(note).print_to_stderr();
        }
        reused => reused?.iter().try_for_each(|run| history.reuse(run))?,
    }
    options.resumes = Some(Earlier { plan, folder: folder.clone(), is_own });

    block_on(async {
        let prepared = sealbench_engine::prepare(&suite, options, &mut Vec::new()).await?;
        check_spend_is_known(
            prepared.plan.limits.run,
            history.spent,
            "resume without it, or start a new run with it and --reuse",
        )?;
        let play = Play { prepared, history: history.into(), tally, baseline, filing };
        play.until_sealed(|prepared, tally| {
            let (limits, endpoints) = (prepared.plan.limits.run, prepared.endpoints());
            let journal = reopened.extend(|journal, seal| {
                let event = RunEvent::Resumed { at_ms: now_ms(), seal, limits, endpoints };
                journal
                    .note(&event)
                    .and_then(|()| tally.add_event(&event).map_err(Error::temporary))
            })?;
            Ok((folder, journal))
        })
        .await
        .and_then(|(run, plan)| conclude_judging(&run, &plan, args.json))
    })
}

fn read_past(folder: &RunFolder, plan: &Plan) -> Result<Past, Failure> {
    let plan_hash = blake3::hash(&folder.read(PLAN)?);
    let (mut tally, mut history, mut limits, mut is_own) =
        (Tally::new(plan), History::default(), plan.limits.run, false);
    let (mut has_moved, flagged) = (false, if plan.origin.is_some() { JUDGE } else { SUBJECT });
    let mut is_cap_shared = plan.shares_cap;
    tally.read(folder, |entry| {
        match entry {
            Entry::Run(RunEvent::Opened { plan, .. }) if *plan != plan_hash.to_string() => {
                return Err(Error::malformed(
                    &folder.file(PLAN),
                    "it is not the plan that the run began with",
                ));
            }
            Entry::Run(RunEvent::Opened { owner, .. }) => {
                is_own = owner::is_own(plan_hash, owner.as_deref())
            }
            Entry::Run(RunEvent::Resumed { limits: latest, endpoints, .. }) => {
                let url = |endpoint: Option<&Endpoint>| match endpoint {
                    Some(
                        Endpoint::Live { base_url, .. } | Endpoint::App { address: base_url, .. },
                    ) => Some(base_url.clone()),
                    _ => None,
                };
                (limits, is_cap_shared) = (*latest, false);
                has_moved = url(endpoints.get(flagged))
                    != url(plan.models.get(flagged).map(|model| &model.endpoint));
            }
            Entry::Run(_) => {}
            Entry::Episode(episode) => history.add(plan, episode)?,
        }
        Ok(())
    })?;
    Ok(Past { tally, history, limits, is_cap_shared, is_own, has_moved })
}

fn check_own_cap(given: RunLimits, shared: RunLimits) -> Result<(), Failure> {
    let flag = match () {
        () if shared.usd.is_some() && given.usd.is_none() => "--max-usd",
        () if shared.tokens.is_some() && given.tokens.is_none() => "--max-tokens",
        () => return Ok(()),
    };
    Err(Failure::input(
        "this run shared its limit with later runs, which may have spent the rest",
        format!("give it a limit of its own with {flag}, which counts what it has used so far"),
    ))
}

/// Today's flags, and where there is none, the one that it was started with.
pub fn as_before(now: SubjectFlags, then: SubjectFlags) -> Result<SubjectFlags, Failure> {
    if now.base_url.is_none() && then.base_url.as_deref() == Some("") {
        return Err(Failure::input(
            "the earlier --base-url may hold a key, so it was not kept",
            "give --base-url again",
        ));
    }
    Ok(SubjectFlags {
        model: now.model.or(then.model),
        provider: now.provider.or(then.provider),
        api: now.api.or(then.api),
        base_url: now.base_url.or(then.base_url),
        api_key_env: now.api_key_env.or(then.api_key_env),
        stub: now.stub.or(then.stub),
        max_output_tokens: now.max_output_tokens.or(then.max_output_tokens),
    })
}

/// The baseline that the plan pins, from where it was or where the user says it is now.
fn reopen_baseline(
    moved_to: Option<&Path>,
    ledger: Option<&Path>,
    plan: &Plan,
) -> Result<Option<Baseline>, Failure> {
    let Some(pinned) = &plan.baseline else {
        return moved_to.map_or(Ok(None), |_| Err(not_started_with("baseline")));
    };
    let lookup = Lookup { ledger, suite: Some(&plan.name) };
    let found = moved_to.map_or_else(|| Ok(Found::at(pinned)), |name| lookup.baseline(name))?;
    let now = found.pin(pinned.family).ok().filter(|now| now.hashes().eq(pinned.hashes()));
    let now = now.ok_or_else(|| {
        Failure::input(
            "the baseline is no longer the run that --baseline named",
            "give --baseline an unchanged copy of it",
        )
    })?;
    open_baseline(&now).map(Some)
}

fn not_started_with(flag: &str) -> Failure {
    Failure::input(format!("the run was not started with --{flag}"), "leave it out")
}

/// The run that the plan pins for `flag`, from where it was or where the user says it is now.
fn reopen(
    moved_to: Option<&Path>,
    pinned: Option<&RunReference>,
    flag: &str,
    is_same: fn(&RunReference, &RunReference) -> bool,
) -> Result<Option<RunFolder>, Failure> {
    let Some(pinned) = pinned else {
        return moved_to.map_or(Ok(None), |_| Err(not_started_with(flag)));
    };
    let folder = moved_to.map_or_else(|| Ok(RunFolder::at(&pinned.path)), runs::find)?;
    let message = format!("{} is no longer the run that --{flag} named", folder.path().display());
    let run =
        Some(folder).filter(|folder| seal::refer_to(folder).is_ok_and(|run| is_same(&run, pinned)));
    run.map(Some)
        .ok_or_else(|| Failure::input(message, format!("give --{flag} an unchanged copy of it")))
}
