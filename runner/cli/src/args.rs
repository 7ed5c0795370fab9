//! The command line.

use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::{Args, Parser, value_parser};
use sealbench_engine::Options;
use sealbench_record::{MAX_REPLICATES, RunLimits, SubjectFlags, Usd, millis};
use sealbench_suite::{Overrides, parse_dollars, parse_time};

use crate::commands::{
    AuditArgs, CalibrateArgs, CohortCommand, CompareArgs, ExportArgs, ImportArgs, LedgerCommand,
    PluginCommand, PromoteArgs, RescoreArgs, SampleArgs, SignArgs, SummaryArgs, TierArgs,
    VerifyArgs,
};

use crate::failure::Failure;
use crate::filing::FilingArgs;

const DEFAULT_CONCURRENCY: u32 = 8;
pub const MAX_CONCURRENCY: u32 = 8_000;

/// Evaluates language models and agents, and seals the results.
#[derive(Parser)]
#[command(name = "sealbench", version)]
pub enum Command {
    /// Write a small suite that runs offline
    Init(InitArgs),
    /// Validate a suite, and print its plan, grants and worst-case cost. Nothing is sent
    Check(SuiteArgs),
    /// Run a suite and seal the result
    Run(RunArgs),
    /// Run fixed slices of several suites under one cap, and compare them set by set
    Tier(TierArgs),
    /// Go on with a stopped or killed run, and play its errored episodes again
    Resume(ResumeArgs),
    /// Print a run's transcripts
    Show(ShowArgs),
    /// Pool runs, or a group, into one set of figures
    Summary(SummaryArgs),
    /// Write the results of runs in another form
    Export(ExportArgs),
    /// Compare two runs or groups item by item
    Compare(CompareArgs),
    /// Check that a run is unchanged, and that its report follows from its journal
    Verify(VerifyArgs),
    /// Judge a finished run afresh, into a new sealed run. The subject is never called
    Rescore(RescoreArgs),
    /// Have a run's conversations searched for errors, each with a quote
    Audit(AuditArgs),
    /// Measure judges on labelled cases
    Calibrate(CalibrateArgs),
    /// Write a sheet of a run's episodes, without their verdicts, for you to judge
    Sample(SampleArgs),
    /// Make a sealed run of conversations that were recorded elsewhere
    Import(ImportArgs),
    /// Sign a run's seal with an SSH key
    Sign(SignArgs),
    /// List, check or amend the record of runs
    #[command(subcommand)]
    Ledger(LedgerCommand),
    /// Declare a series of runs before its first call, and make them
    #[command(subcommand)]
    Cohort(CohortCommand),
    /// Make a group of runs its suite's baseline
    Promote(PromoteArgs),
    /// Write, build or inspect a plugin
    #[command(subcommand)]
    Plugin(PluginCommand),
    /// Serve a stub file on loopback as an OpenAI-compatible endpoint
    Stub(StubArgs),
}

#[derive(Args)]
pub struct InitArgs {
    /// Where to write it
    #[arg(default_value = ".")]
    pub dir: PathBuf,
}

#[derive(Args, Clone)]
pub struct SuiteArgs {
    /// A suite file, or the folder of a suite.toml
    #[arg(default_value = "suite.toml")]
    pub suite: PathBuf,
    /// How often each item is played [default: the suite's, or 1]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=i64::from(MAX_REPLICATES)))]
    replicates: Option<u32>,
    /// Only this variant of the suite's. May be repeated
    #[arg(long, value_name = "NAME")]
    pub variant: Vec<String>,
    #[command(flatten)]
    choice: ChoiceArgs,
    #[command(flatten, next_help_heading = "The subject, and the limits")]
    pub play: PlayArgs,
}

#[derive(Args, Clone)]
pub struct ChoiceArgs {
    /// Only the items with one of these ids or tags
    #[arg(long, value_name = "ID|TAG", value_delimiter = ',')]
    only: Vec<String>,
    /// A seeded slice of N items, the same on every machine
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..))]
    limit: Option<u64>,
}

/// What every command that calls a model takes.
#[derive(Args, Clone)]
pub struct PlayArgs {
    /// PROVIDER/MODEL, or a name that the server at --base-url knows. `run` takes several
    #[arg(long, value_name = "NAME")]
    pub model: Vec<String>,
    /// Its server
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    /// Whose ways that server has [default: any that is compatible with OpenAI]
    #[arg(long, value_name = "NAME")]
    provider: Option<String>,
    /// Its wire format: chat, responses, messages, embeddings or rerank [default: the provider's]
    #[arg(long, value_name = "NAME")]
    api: Option<String>,
    /// The environment variable that holds its key
    #[arg(long, value_name = "VAR")]
    api_key_env: Option<String>,
    /// A stub file to stand in for it
    #[arg(long, value_name = "FILE", conflicts_with_all = ["model", "base_url", "provider", "api", "api_key_env"])]
    stub: Option<PathBuf>,
    /// The most tokens in one of its replies
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    max_output_tokens: Option<u32>,
    /// The most tokens that the whole run may use
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..))]
    max_tokens: Option<u64>,
    /// The most dollars that the whole run may cost
    #[arg(long, value_name = "X", value_parser = parse_dollars)]
    max_usd: Option<Usd>,
    /// The longest that this command may play, such as 90s or 2h
    #[arg(long, value_name = "T", value_parser = parse_time)]
    max_time: Option<Duration>,
    /// How many episodes are played at once [default: 8, or the resumed run's]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=i64::from(MAX_CONCURRENCY)))]
    pub concurrency: Option<u32>,
}

#[derive(Args)]
pub struct ResumeArgs {
    /// A run's folder, or a label for its latest run
    pub run: PathBuf,
    /// The run's suite or file of judges, if it has moved or someone else started the run
    #[arg(long, value_name = "SUITE")]
    pub suite: Option<PathBuf>,
    #[command(flatten)]
    pub play: PlayArgs,
    /// The run that it rescores, if that has moved
    #[arg(long, value_name = "RUN")]
    pub source: Option<PathBuf>,
    /// The run's baseline, if it has moved
    #[arg(long, value_name = "RUN")]
    pub baseline: Option<PathBuf>,
    /// The run that it reuses, if that has moved
    #[arg(long, value_name = "RUN")]
    pub reuse: Option<PathBuf>,
    /// Print report.json in place of the summary
    #[arg(long)]
    pub json: bool,
    #[command(flatten, next_help_heading = "The ledger")]
    pub filing: FilingArgs,
}

#[derive(Args)]
pub struct RunArgs {
    /// The run's folder, which must be new or empty [default: a new one in results/]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// A name by which other commands find this run
    #[arg(long, value_name = "NAME")]
    pub label: Option<String>,
    /// Compare with a run, a baseline file, a promoted baseline, a group, or a label's latest run
    /// that exited 0 [with no value: the suite's promoted baseline]
    #[arg(long, value_name = "RUN", num_args = 0..=1)]
    baseline: Option<Option<PathBuf>>,
    /// Take the answers to unchanged model calls from this run
    #[arg(long, value_name = "RUN")]
    pub reuse: Option<PathBuf>,
    /// Run again whenever an input is saved, reusing model calls. The run's limits cover all runs
    #[arg(long, conflicts_with_all = ["out", "json"])]
    pub watch: bool,
    /// Print report.json in place of the summary
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub filing: FilingArgs,
    #[command(flatten)]
    pub suite: SuiteArgs,
}

#[derive(Args)]
pub struct ShowArgs {
    /// A run's folder, or a label for its latest run
    pub run: PathBuf,
    /// Only episodes that failed, errored or were abstained on
    #[arg(long)]
    pub failed: bool,
    /// Held-out items too
    #[arg(long)]
    pub holdout: bool,
    /// Only this item
    #[arg(long, value_name = "ID")]
    pub item: Option<String>,
    /// Write the item's episode to this folder as a dialogue case, with a stub that reproduces it
    #[arg(long, value_name = "DIR", num_args = 0..=1, default_missing_value = "cases", requires = "item", conflicts_with = "failed")]
    pub as_case: Option<PathBuf>,
}

#[derive(Args)]
pub struct StubArgs {
    /// Recorded replies or a script, as JSON lines
    pub file: PathBuf,
    /// The port on 127.0.0.1 [default: any free one]
    #[arg(long)]
    pub port: Option<u16>,
}

pub fn cache_folder() -> Option<PathBuf> {
    dirs::cache_dir().map(|cache| cache.join("sealbench"))
}

impl RunArgs {
    /// Empty for the suite's promoted one.
    pub fn baseline(&self) -> Option<&Path> {
        self.baseline.as_ref().map(|name| name.as_deref().unwrap_or(Path::new("")))
    }
}

impl SuiteArgs {
    pub fn into_options(self) -> (PathBuf, Options) {
        let mut options = self.choice.of(self.play);
        (options.overrides.replicates, options.overrides.variant) =
            (self.replicates, self.variant.into_iter().next());
        (self.suite, options)
    }
}

impl ChoiceArgs {
    pub fn of(self, play: PlayArgs) -> Options {
        let mut options = play.into_options();
        options.overrides.only = self.only.iter().map(|name| name.trim().into()).collect();
        options.overrides.limit = self.limit;
        options
    }
}

impl PlayArgs {
    pub fn check_one_model(&self) -> Result<(), Failure> {
        match self.model.len() {
            ..2 => Ok(()),
            _ => Err(Failure::input("only `run` takes --model more than once", "give one")),
        }
    }

    pub fn into_options(self) -> Options {
        let Self { model, provider, api, base_url, api_key_env, stub, max_output_tokens, .. } =
            self;
        let model = model.into_iter().next();
        let subject =
            SubjectFlags { model, provider, api, base_url, api_key_env, stub, max_output_tokens };
        let caps = RunLimits {
            tokens: self.max_tokens,
            usd: self.max_usd,
            time_ms: self.max_time.map(millis),
        };
        Options {
            overrides: Overrides { subject, caps, ..Overrides::default() },
            concurrency: self.concurrency.unwrap_or(DEFAULT_CONCURRENCY),
            cache: cache_folder(),
            needs_keys: true,
            resumes: None,
            adopts: None,
        }
    }
}
