//! Names the ledger on the command line, and opens it.

use std::path::{Path, PathBuf};

use clap::Args;
use sealbench_ledger::{Chain, Ledger, Writer};

use crate::failure::Failure;
use crate::runs;
use crate::views::shell_word;

const DEFAULT_LEDGER: &str = "results/ledger.jsonl";
const NAME_CHARS: usize = 100;

/// What every command about the ledger takes.
#[derive(Args)]
pub struct LedgerArgs {
    /// The ledger [default: results/ledger.jsonl]
    #[arg(long, alias = "file-to", value_name = "FILE")]
    ledger: Option<PathBuf>,
}

impl LedgerArgs {
    pub fn new_or_existing(&self) -> Ledger {
        ledger_at(self.ledger.as_deref())
    }

    pub fn existing(&self) -> Result<Ledger, Failure> {
        let ledger = self.new_or_existing();
        let message = format!("there is no ledger at {}", ledger.path().display());
        let hint = "work from the folder that runs were made in, or name it with --ledger";
        Some(ledger).filter(Ledger::exists).ok_or_else(|| Failure::input(message, hint))
    }
}

/// The name of a group, a cohort or a baseline.
pub fn parse_name(name: &str) -> Result<String, String> {
    let is_plain = name.chars().all(|c| c.is_alphanumeric() || "._-+@:=".contains(c));
    match is_plain && name.starts_with(char::is_alphanumeric) && name.len() <= NAME_CHARS {
        true => Ok(name.into()),
        false => Err(format!(
            "a name is a letter or digit, then letters, digits or ._-+@:=, at most {NAME_CHARS} in all"
        )),
    }
}

pub fn ledger_at(path: Option<&Path>) -> Ledger {
    Ledger::at(path.unwrap_or(Path::new(DEFAULT_LEDGER)))
}

/// Why no row can be added to it. Nothing is created.
pub fn obstacle(ledger: &Ledger) -> Option<String> {
    match runs::check_outside_runs(ledger.path()) {
        Ok(()) => ledger.check_writable().err().map(|error| error.to_string()),
        Err(_) => Some(format!("{} would lie inside a sealed run", ledger.path().display())),
    }
}

/// The lock, and the rows that it keeps from changing, for a row that depends on them.
pub fn take(ledger: &Ledger) -> Result<(Writer, Chain), Failure> {
    if let Some(why) = obstacle(ledger) {
        let hint = "name a ledger that can be written, outside any run, with --ledger";
        return Err(Failure::input(format!("cannot write to the ledger: {why}"), hint));
    }
    let mut writer = ledger.lock()?;
    let chain = writer.read()?;
    check_intact(ledger, &chain).map(|()| (writer, chain))
}

/// Nothing is decided on rows that may have been changed.
pub fn check_intact(ledger: &Ledger, chain: &Chain) -> Result<(), Failure> {
    let Some((line, damage)) = chain.damage.first() else { return Ok(()) };
    let path = shell_word(ledger.path());
    Err(Failure::input(
        format!("the ledger {path} is damaged: line {line} {damage}"),
        format!("restore it from a copy; `sealbench ledger verify --ledger {path}` says more"),
    ))
}
