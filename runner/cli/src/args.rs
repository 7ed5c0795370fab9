//! The command line.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, value_parser};
use sealbench_engine::Options;
use sealbench_suite::{Overrides, parse_time};

const DEFAULT_CONCURRENCY: u32 = 8;
const MAX_CONCURRENCY: i64 = 8_000;

/// Evaluates language models and agents, and seals the results.
#[derive(Parser)]
#[command(name = "sealbench", version)]
pub enum Command {
    /// Write a small suite that runs offline
    Init(InitArgs),
    /// Validate a suite, and print its plan and grants. Nothing is sent
    Check(SuiteArgs),
    /// Run a suite and seal the result
    Run(RunArgs),
    /// Print a run's transcripts
    Show(ShowArgs),
    /// Compare two runs item by item
    Compare(CompareArgs),
    /// Check that a run is unchanged, and that its report follows from its journal
    Verify(VerifyArgs),
    /// Serve a stub file on loopback as an OpenAI-compatible endpoint
    Stub(StubArgs),
}

#[derive(Args)]
pub struct InitArgs {
    /// Where to write it
    #[arg(default_value = ".")]
    pub dir: PathBuf,
}

#[derive(Args)]
pub struct SuiteArgs {
    /// A suite file, or the folder of a suite.toml
    #[arg(default_value = "suite.toml")]
    pub suite: PathBuf,
    /// The subject: openai/MODEL, or a name that the server at --base-url knows
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    /// The subject's OpenAI-compatible server
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    /// The environment variable that holds the subject's key
    #[arg(long, value_name = "VAR")]
    api_key_env: Option<String>,
    /// A stub file to stand in for the subject
    #[arg(long, value_name = "FILE", conflicts_with_all = ["model", "base_url", "api_key_env"])]
    stub: Option<PathBuf>,
    /// Only the items with one of these ids or tags
    #[arg(long, value_name = "ID|TAG", value_delimiter = ',')]
    only: Vec<String>,
    /// A seeded slice of N items, the same on every machine
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..))]
    limit: Option<u64>,
    /// The most tokens that the whole run may use
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..))]
    max_tokens: Option<u64>,
    /// The longest that the whole run may take, such as 90s or 2h
    #[arg(long, value_name = "T", value_parser = parse_time)]
    max_time: Option<Duration>,
    /// The most tokens in one reply of the subject
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    max_output_tokens: Option<u32>,
    /// How many episodes are played at once
    #[arg(long, value_name = "N", default_value_t = DEFAULT_CONCURRENCY,
          value_parser = value_parser!(u32).range(1..=MAX_CONCURRENCY))]
    concurrency: u32,
}

#[derive(Args)]
pub struct RunArgs {
    #[command(flatten)]
    pub suite: SuiteArgs,
    /// The run's folder, which must be new or empty [default: a new one in results/]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// A name by which other commands find this run
    #[arg(long, value_name = "NAME")]
    pub label: Option<String>,
    /// Compare with this run: a path, or a label for its latest run that exited 0
    #[arg(long, value_name = "RUN")]
    pub baseline: Option<PathBuf>,
    /// Print report.json in place of the summary
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct ShowArgs {
    /// A run's folder, or a label for its latest run
    pub run: PathBuf,
    /// Only episodes that failed, errored or were abstained on
    #[arg(long)]
    pub failed: bool,
    /// Only this item
    #[arg(long, value_name = "ID")]
    pub item: Option<String>,
}

#[derive(Args)]
pub struct CompareArgs {
    /// A run's folder, or a label for its latest run that exited 0
    pub baseline: PathBuf,
    /// A run's folder, or a label for its latest run
    pub candidate: PathBuf,
    /// Print JSON, with every difference listed
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct VerifyArgs {
    /// A run's folder, or a label for its latest run
    pub run: PathBuf,
    /// The seal that the run must have, from a record kept elsewhere
    #[arg(long, value_name = "SEAL")]
    pub pin: Option<blake3::Hash>,
}

#[derive(Args)]
pub struct StubArgs {
    /// Recorded replies or a script, as JSON lines
    pub file: PathBuf,
    /// The port on 127.0.0.1 [default: any free one]
    #[arg(long)]
    pub port: Option<u16>,
}

impl SuiteArgs {
    /// The suite's path, and how to prepare it for a look only.
    pub fn into_options(self) -> (PathBuf, Options) {
        let overrides = Overrides {
            model: self.model,
            base_url: self.base_url,
            api_key_env: self.api_key_env,
            stub: self.stub,
            max_output_tokens: self.max_output_tokens,
            max_tokens: self.max_tokens,
            max_time: self.max_time,
            only: self.only.iter().map(|name| name.trim().into()).collect(),
            limit: self.limit,
        };
        let cache = dirs::cache_dir().map(|cache| cache.join("sealbench/compiled"));
        (
            self.suite,
            Options {
                overrides,
                label: None,
                concurrency: self.concurrency,
                cache,
                needs_keys: false,
            },
        )
    }
}
