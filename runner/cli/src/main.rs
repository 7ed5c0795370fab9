//! The `sealbench` binary: arguments in, text and an exit code out.

mod args;
mod case_file;
mod commands;
mod failure;
mod inputs;
mod owner;
mod progress;
mod runs;
mod screen;
mod signals;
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
        Command::Resume(args) => commands::resume(args),
        Command::Check(args) => commands::check(args),
        Command::Init(args) => commands::init(&args),
        Command::Show(args) => commands::show(&args),
        Command::Compare(args) => commands::compare(&args),
        Command::Verify(args) => commands::verify(&args),
        Command::Plugin(command) => commands::plugin(command),
        Command::Stub(args) => commands::stub(&args),
    };
    ExitCode::from(done.unwrap_or_else(failure::Failure::report) as u8)
}
