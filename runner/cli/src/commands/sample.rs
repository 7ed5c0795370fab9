//! `sealbench sample`.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

use clap::{Args, value_parser};
use sealbench_record::Error;
use sealbench_report::{Exit, SealedRun};

use super::Done;
use crate::failure::{Failure, printed};
use crate::runs;
use crate::screen::Text;
use crate::sheet::{self, Line};
use crate::views::{counted, grouped, shell_word};

#[derive(Args)]
pub struct SampleArgs {
    /// A run's folder, or a label for its latest run
    run: PathBuf,
    /// How many episodes
    #[arg(long, value_name = "N", default_value_t = 30, value_parser = value_parser!(u32).range(1..))]
    size: u32,
    /// Decides which. The same seed takes the same items from any run of them
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// The sheet to write, which must be new
    #[arg(long, value_name = "FILE", default_value = "sample.csv")]
    out: PathBuf,
}

pub fn sample(args: &SampleArgs) -> Done {
    let run = SealedRun::open(runs::find(&args.run)?)?;
    if !args.out.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("csv")) {
        return Err(Failure::input("the sheet is CSV", "give --out a name that ends in .csv"));
    }
    runs::check_outside_runs(&args.out)?;
    let (seal, mut drawn, mut played) = (run.seal.to_string(), BTreeMap::new(), 0);
    for episode in run.folder.last_attempts(run.folder.attempts()?)? {
        let episode = episode?;
        let is_scored = episode.index < run.report.counts.planned && !episode.item.held_out;
        if !is_scored || !episode.finished || episode.play.output().is_none() {
            continue;
        }
        played += 1;
        // A context of its own keeps it apart from the slice that `--limit` takes with this seed.
        let drawing = serde_json::json!([args.seed, episode.item.id, episode.replicate]);
        let rank = blake3::derive_key("sealbench sample", drawing.to_string().as_bytes());
        let is_full = drawn.len() == args.size as usize;
        if !is_full || drawn.last_key_value().is_some_and(|(last, _)| rank < *last) {
            drawn.insert(rank, Line::of(&episode, &seal));
        }
        if drawn.len() > args.size as usize {
            drawn.pop_last();
        }
    }
    if drawn.is_empty() {
        return Err(Failure::input("no play of this run came to an end", "`show` says why"));
    }

    let count = drawn.len() as u64;
    let bytes = sheet::write(drawn.into_values().collect()).map_err(std::io::Error::other);
    bytes.and_then(|bytes| File::create_new(&args.out)?.write_all(&bytes)).map_err(|error| {
        Failure::input(Error::at(&args.out)(error).to_string(), "name a new file with --out")
    })?;
    let (sheet, mut said) = (shell_word(&args.out), Text::default());
    said.line(format!("wrote {} of {} to {sheet}", grouped(count), counted(played, "episode")));
    said.line("write pass or fail under `verdict`, and then:");
    said.line(format!("  sealbench rescore {} --labels {sheet}", shell_word(run.folder.path())));
    printed(said.print()).map(|()| Exit::Done)
}
