//! `ledger verify`.

use std::path::{Path, PathBuf};

use sealbench_ledger::{Chain, Event, FORMAT, Ledger, State};
use sealbench_record::{RunFolder, seal};
use sealbench_report::Exit;
use sealbench_signature::{Error, check_signers, check_text};
use serde::Serialize;

use crate::commands::Done;
use crate::failure::{Failure, printed};
use crate::filing::access::LedgerArgs;
use crate::filing::members::mismatch;
use crate::screen::{self, BAD, DOUBT, GOOD, Text};
use crate::views::counted;

#[derive(clap::Args)]
pub struct VerifyArgs {
    /// A head that was printed earlier and kept elsewhere. Only this shows that the end was cut off
    #[arg(long, value_name = "HEAD", value_parser = parse_head)]
    pin: Option<String>,
    /// An allowed-signers file, by one of whose keys every promotion must be signed
    #[arg(long, value_name = "FILE")]
    signers: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    ledger: LedgerArgs,
}

#[derive(Default, Serialize)]
struct Findings {
    format: u32,
    head: Option<String>,
    rows: u64,
    rows_since_pin: Option<usize>,
    /// Runs whose every file is as its filed seal says.
    runs_checked: u64,
    /// Filed runs that are not on disk. Old runs may be cleared away, so that is no failure.
    runs_gone: Vec<String>,
    failures: Vec<String>,
    notes: Vec<String>,
}

fn parse_head(text: &str) -> Result<String, &'static str> {
    blake3::Hash::from_hex(text).map(|_| text.into()).map_err(|_| "a head is 64 hexadecimal digits")
}

pub fn verify(args: &VerifyArgs) -> Done {
    // A ledger that is gone is the longest cut of all.
    let ledger = match args.pin {
        Some(_) => args.ledger.new_or_existing(),
        None => args.ledger.existing()?,
    };
    let chain = ledger.read()?;
    let mut found = Findings::of_rows(&chain, args.pin.as_deref());
    if let Some(signers) = &args.signers {
        check_signers(signers)
            .map_err(|error| Failure::input(error.to_string(), "mend --signers"))?;
        found.check_promotions(&chain, signers);
    }
    found.check_runs(&ledger, &State::of(&chain));
    printed(match args.json {
        true => screen::print_json(&RunFolder::json_text(&found)),
        false => found.text(&ledger).print(),
    })?;
    Ok(if found.failures.is_empty() { Exit::Done } else { Exit::Failed })
}

impl Findings {
    fn of_rows(chain: &Chain, pin: Option<&str>) -> Self {
        let rows_since_pin = pin.and_then(|head| chain.rows_since(head));
        let damage = chain.damage.iter().map(|(line, damage)| format!("line {line} {damage}"));
        let cut = (pin.is_some() && rows_since_pin.is_none())
            .then(|| "no row has the pinned head: the ledger was cut short or rewritten".into());
        let mended = (1..).zip(&chain.rows).filter(|(_, (row, _))| row.torn.is_some());
        let mended =
            mended.map(|(row, _)| format!("row {row} keeps what a killed writer had begun"));
        let torn =
            chain.is_torn.then(|| "it ends in a torn line, as a killed writer leaves".into());
        Self {
            format: FORMAT,
            head: chain.head.clone(),
            rows: chain.rows.len() as u64,
            rows_since_pin,
            failures: damage.chain(cut).collect(),
            notes: mended.chain(torn).collect(),
            ..Self::default()
        }
    }

    fn check_promotions(&mut self, chain: &Chain, signers: &Path) {
        for (number, (row, _)) in (1..).zip(&chain.rows) {
            let Event::Decided(decision) = &row.event else { continue };
            let statement = decision.statement(row.previous.as_deref());
            let signed = decision.signed.as_ref();
            let why =
                match signed.map(|it| check_text(&it.signature, signers, statement.as_bytes())) {
                    _ if !decision.ruling.sets_baseline() => continue,
                    Some(Ok(_)) => continue,
                    Some(Err(Error::Wrong)) => "it is not the decision that was signed".into(),
                    Some(Err(error)) => error.to_string(),
                    None => "it is not signed".into(),
                };
            self.failures.push(format!("row {number} promotes `{}`, but {why}", decision.group));
        }
    }

    fn check_runs(&mut self, ledger: &Ledger, state: &State) {
        let locate = ledger.locator();
        for (run, ended) in state.runs.iter().filter_map(|run| Some((run, run.ended.as_ref()?))) {
            let folder = RunFolder::at(locate(&run.filed.path));
            let path = folder.path().to_string_lossy();
            let is_reused = || {
                crate::filing::id_of(&folder).is_ok_and(|id| {
                    id != run.id()
                        && state.run(&id).is_some_and(|it| it.filed.path == run.filed.path)
                })
            };
            // The same `--out` may be cleared and used again.
            if !folder.path().exists() || is_reused() {
                self.runs_gone.push(path.into());
                continue;
            }
            let changed = mismatch(&folder, &ended.seal).map(|why| format!("{path} {why}"));
            let damaged = || seal::inspect(&folder).and_then(|it| it.intact(&folder)).err();
            match changed.or_else(|| damaged().map(|error| error.to_string())) {
                None => self.runs_checked += 1,
                Some(why) if run.invalidated.is_some() => {
                    self.notes.push(format!("{why}; it is invalidated"));
                }
                Some(why) => self.failures.push(why),
            }
        }
    }

    fn text(&self, ledger: &Ledger) -> Text {
        let mut text = Text::default();
        match self.failures.is_empty() {
            true => text.put(GOOD, "intact: "),
            false => text.put(BAD, "not intact: "),
        };
        text.line(ledger.path().to_string_lossy());
        self.failures.iter().for_each(|failure| _ = text.line(format!("  - {failure}")));
        let since = self.rows_since_pin.map(|rows| format!(", {rows} since the pinned head"));
        text.row("rows", format!("{}{}", self.rows, since.unwrap_or_default()));
        text.row("runs", format!("{} as filed", counted(self.runs_checked, "run")));
        self.runs_gone.iter().for_each(|path| _ = text.row("gone", path));
        text.row("head", self.head.as_deref().unwrap_or("none"));
        self.notes.iter().for_each(|note| _ = text.put(DOUBT, "note: ").line(note));
        text
    }
}
