//! `sealbench cohort`.

mod attempts;
mod declare;
mod standing;

use std::path::Path;

use sealbench_record::{Error, read_bounded};
use sealbench_report::Exit;
use sealbench_suite::Suite;

use super::Done;
use crate::filing::access::LedgerArgs;
use standing::Standing;

const MAX_SUITE_MB: u64 = 256;

#[derive(clap::Subcommand)]
pub enum CohortCommand {
    /// Fix the suites, repetitions, model, limits and total cap of a series of runs. Nothing is sent
    Declare(declare::DeclareArgs),
    /// Make the attempts that are still due
    Run(attempts::RunArgs),
    /// Print what was declared, every attempt, and what is left of the cap
    Show(CohortArgs),
}

#[derive(clap::Args)]
pub struct CohortArgs {
    /// The cohort's name, which is also its group's
    #[arg(value_parser = crate::filing::access::parse_name)]
    name: String,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    ledger: LedgerArgs,
}

pub fn cohort(command: CohortCommand) -> Done {
    match command {
        CohortCommand::Declare(args) => declare::declare(args),
        CohortCommand::Run(args) => attempts::run(args),
        CohortCommand::Show(args) => {
            Standing::read(&args.ledger.existing()?, &args.name)?.print(args.json)?;
            Ok(Exit::Done)
        }
    }
}

fn hash_of_suite_file(suite: &Path) -> Result<String, Error> {
    let file = Suite::file(suite);
    Ok(blake3::hash(&read_bounded(&file, MAX_SUITE_MB).map_err(Error::at(&file))?).to_string())
}
