//! `sealbench ledger`.

mod amend;
pub mod list;
mod verify;

use super::Done;

#[derive(clap::Subcommand)]
pub enum LedgerCommand {
    /// List the filed runs, or the decisions about them
    List(list::ListArgs),
    /// Check that no row was edited, removed or moved, and that the runs are as they were filed
    Verify(verify::VerifyArgs),
    /// Move runs to another group, with a reason
    Regroup(amend::RegroupArgs),
    /// Take runs out of pooling for good, with a reason. Nothing is deleted
    Invalidate(amend::AmendArgs),
}

pub fn ledger(command: LedgerCommand) -> Done {
    match command {
        LedgerCommand::List(args) => list::list(&args),
        LedgerCommand::Verify(args) => verify::verify(&args),
        LedgerCommand::Regroup(args) => amend::regroup(&args),
        LedgerCommand::Invalidate(args) => amend::invalidate(&args),
    }
}
