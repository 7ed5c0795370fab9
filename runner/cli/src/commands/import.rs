//! Makes a sealed run of a log that another program wrote.

use std::path::PathBuf;
use std::time::Instant;

use sealbench_import::{Log, Options};
use sealbench_record::{Error, RunEvent, millis, now_ms};
use sealbench_report::Tally;

use super::Done;
use super::play::conclude;
use crate::failure::Failure;
use crate::filing::{Filing, FilingArgs};
use crate::runs;
use crate::screen::{DOUBT, FAINT, Text};
use crate::views::counted;

#[derive(clap::Args)]
pub struct ImportArgs {
    /// Conversations in JSONL, JSON or CSV, an Inspect AI log, or a SQLite database
    log: PathBuf,
    /// What selects a database's rows: one for each message, or for each conversation
    #[arg(long, value_name = "SQL")]
    query: Option<String>,
    /// The field, or Inspect's scorer, that says whether a conversation passed
    #[arg(long, value_name = "FIELD", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    score: Option<String>,
    /// The run's folder, which must be new or empty [default: a new one in results/]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// A name by which other commands find this run
    #[arg(long, value_name = "NAME")]
    label: Option<String>,
    /// Print report.json in place of the summary
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    filing: FilingArgs,
}

pub fn import(args: &ImportArgs) -> Done {
    let started = Instant::now();
    let options = Options { query: args.query.as_deref(), score: args.score.as_deref() };
    let mut log = Log::read(&args.log, options)?;
    log.plan.label = args.label.clone();
    let plan = log.plan.clone();
    let mut filing = Filing::new(&args.filing);
    filing.check(&plan)?;
    let (folder, journal) = runs::begin(args.out.as_deref(), &plan, |_| Ok(()))?;
    filing.started(&folder, &plan)?;

    let (mut text, episodes) = (Text::default(), counted(plan.selection.planned, "episode"));
    let into = folder.path().display();
    text.put(FAINT, format!("importing {}: {episodes}, into {into}", plan.name)).line("");
    log.notes.iter().for_each(|note| _ = text.put(DOUBT, "note: ").line(note));
    text.print_to_stderr();

    let mut tally = Tally::new(&plan);
    let record = || {
        log.record(&journal, |episode| tally.add_episode(episode).map_err(Error::temporary))?;
        let closed = RunEvent::Closed { at_ms: now_ms(), elapsed_ms: millis(started.elapsed()) };
        journal.note(&closed)?;
        tally.add_event(&closed).map_err(Error::temporary)?;
        sealbench_report::finish(folder, &plan, &journal, &mut tally, None)
    };
    let run = record().map_err(|error| {
        Failure::Unfinished(format!("the run could not be recorded: {error}; import it again"))
    })?;
    filing.ended(&run)?;
    conclude(&run, &plan, args.json)
}
