//! The `sealbench` binary: arguments in, text and an exit code out.

mod args;
mod case_file;
mod commands;
mod dataset_check;
mod failure;
mod files;
mod filing;
mod inputs;
mod owner;
mod progress;
mod runs;
mod screen;
mod sheet;
mod sides;
mod signals;
mod statement;
mod views;

use std::process::ExitCode;

use clap::Parser;

use crate::args::Command;

/// An episode makes hundreds of small allocations, on which the system allocator is slow.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let done = match Command::parse() {
        Command::Run(args) => commands::run(args),
        Command::Tier(args) => commands::tier(args),
        Command::Summary(args) => commands::summary(&args),
        Command::Export(args) => commands::export(&args),
        Command::Resume(args) => commands::resume(args),
        Command::Check(args) => commands::check(args),
        Command::Init(args) => commands::init(&args),
        Command::Show(args) => commands::show(&args),
        Command::Compare(args) => commands::compare(&args),
        Command::Verify(args) => commands::verify(&args),
        Command::Rescore(args) => commands::rescore(args),
        Command::Audit(args) => commands::audit(args),
        Command::Calibrate(args) => commands::calibrate(args),
        Command::Sample(args) => commands::sample(&args),
        Command::Import(args) => commands::import(&args),
        Command::Sign(args) => commands::sign(&args),
        Command::Ledger(args) => commands::ledger(args),
        Command::Cohort(args) => commands::cohort(args),
        Command::Promote(args) => commands::promote(args),
        Command::Plugin(command) => commands::plugin(command),
        Command::Stub(args) => commands::stub(&args),
    };
    ExitCode::from(done.unwrap_or_else(failure::Failure::report) as u8)
}
