//! `cohort declare`.

use std::path::PathBuf;

use clap::{ArgGroup, value_parser};
use sealbench_engine::Options;
use sealbench_ledger::{Cohort, CohortSuite, Declaration, Event, State};
use sealbench_record::{RunLimits, SubjectFlags, Usd};
use sealbench_report::Exit;
use sealbench_suite::{Suite, parse_dollars};

use super::standing::Standing;
use super::{CohortArgs, hash_of_suite_file};
use crate::args::{ChoiceArgs, PlayArgs};
use crate::commands::{Done, block_on};
use crate::failure::Failure;
use crate::filing::access::take;
use crate::filing::cohort::runtime;
use crate::owner;

#[derive(clap::Args)]
#[command(group(ArgGroup::new("total").required(true).multiple(true)))]
pub struct DeclareArgs {
    #[command(flatten)]
    cohort: CohortArgs,
    /// Suite files, or folders of a suite.toml
    #[arg(required = true, value_name = "SUITE")]
    suites: Vec<PathBuf>,
    /// How many separate runs each suite gets
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    repetitions: u32,
    /// The most dollars that all attempts together may cost
    #[arg(long, value_name = "X", group = "total", value_parser = parse_dollars)]
    total_usd: Option<Usd>,
    /// The most tokens that all attempts together may use
    #[arg(long, value_name = "N", group = "total", value_parser = value_parser!(u64).range(1..))]
    total_tokens: Option<u64>,
    /// How often each attempt plays each item [default: the suite's]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    replicates: Option<u32>,
    #[command(flatten)]
    choice: ChoiceArgs,
    #[command(flatten, next_help_heading = "The subject, and the limits of each attempt")]
    play: PlayArgs,
}

pub fn declare(args: DeclareArgs) -> Done {
    args.play.check_one_model()?;
    let (ledger, name) = (args.cohort.ledger.new_or_existing(), &args.cohort.name);
    let total = RunLimits { tokens: args.total_tokens, usd: args.total_usd, time_ms: None };
    let options = || {
        let mut options =
            Options { needs_keys: false, ..args.choice.clone().of(args.play.clone()) };
        // So that a suite whose spend cannot be capped is refused now.
        (options.overrides.other_caps, options.overrides.replicates) = (total, args.replicates);
        options
    };
    let (mut suites, mut flags) = (Vec::<CohortSuite>::new(), SubjectFlags::default());
    for path in &args.suites {
        let prepare =
            async { Ok(sealbench_engine::prepare(path, options(), &mut Vec::new()).await?.plan) };
        let plan = block_on(prepare)?;
        if suites.iter().any(|suite| suite.name == plan.name) {
            let message = format!("two of the suites are named `{}`", plan.name);
            return Err(Failure::input(message, "give each suite once, with a `name` of its own"));
        }
        let file = ledger.relative(&Suite::file(path));
        suites.push(CohortSuite::new(&plan, file, hash_of_suite_file(path)?));
        flags = plan.flags;
    }
    let Options { overrides, concurrency, .. } = options();
    let declared = Declaration {
        name: name.clone(),
        repetitions: args.repetitions,
        total,
        runtime: runtime()?,
        flags: SubjectFlags { stub: flags.stub.map(|stub| ledger.relative(&stub)), ..flags },
        caps: overrides.caps,
        only: overrides.only,
        limit: overrides.limit,
        replicates: overrides.replicates,
        concurrency,
        suites,
    };

    let (mut writer, chain) = take(&ledger)?;
    let state = State::of(&chain);
    if state.cohort(name).is_some() || state.group(name).next().is_some() {
        let message = format!("the ledger already has a cohort or group `{name}`");
        return Err(Failure::input(message, "a cohort is declared once: choose another name"));
    }
    let owner = owner::mark(declared.hash());
    writer.append(Event::Declared(Cohort { declared, owner }.into()))?;
    drop(writer);
    Standing::read(&ledger, name)?.print(args.cohort.json).map(|()| Exit::Done)
}
