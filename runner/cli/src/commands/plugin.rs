//! `sealbench plugin`.

use std::path::{Path, PathBuf};

use clap::{Subcommand, ValueEnum};
use sealbench_engine::Inspection;
use sealbench_package::{Language, Starter};
use sealbench_record::{Error, RunFolder};
use sealbench_report::Exit;

use super::init::write_new;
use super::{Done, block_on};
use crate::args::cache_folder;
use crate::failure::{Failure, printed};
use crate::screen::{self, Text};
use crate::views::{self, shell_word};

#[derive(Subcommand)]
pub enum PluginCommand {
    /// Write a plugin, with a suite and a stub that pass
    New {
        kind: KindArg,
        /// Where to write it
        #[arg(default_value = ".")]
        dir: PathBuf,
        #[arg(long, short, alias = "lang", default_value = "python")]
        language: LanguageArg,
    },
    /// Make one .wasm file of a plugin and its dependencies
    Build {
        /// A .py or .js file, or the folder of a Rust crate
        #[arg(default_value = ".")]
        source: PathBuf,
        /// Where to write it [default: beside the source]
        #[arg(long, short, value_name = "FILE")]
        out: Option<PathBuf>,
        /// A data file or folder to put in a script's package, relative to the script
        #[arg(long, value_name = "PATH")]
        file: Vec<String>,
    },
    /// Print a plugin's identity, settings and grants
    Inspect {
        /// A built-in's name, a file or a URL
        plugin: String,
        /// A data file or folder that it reads as it loads
        #[arg(long, value_name = "PATH")]
        file: Vec<String>,
        /// Print JSON, with the whole schema of its settings
        #[arg(long)]
        json: bool,
    },
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum KindArg {
    Scenario,
    Judge,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum LanguageArg {
    #[value(alias = "py")]
    Python,
    #[value(alias = "js")]
    Javascript,
    #[value(alias = "rs")]
    Rust,
}

pub fn plugin(command: PluginCommand) -> Done {
    match command {
        PluginCommand::New { kind, dir, language } => new(kind, &dir, language),
        PluginCommand::Build { source, out, file } => block_on(build(&source, out, &file)),
        PluginCommand::Inspect { plugin, file, json } => block_on(async {
            let found =
                sealbench_engine::inspect(&plugin, &file, cache_folder().as_deref()).await?;
            printed(match json {
                true => screen::print_json(&RunFolder::json_text(&found)),
                false => views::inspection(&mut Text::default(), &found).print(),
            })
            .map(|()| Exit::Done)
        }),
    }
}

fn new(kind: KindArg, dir: &Path, language: LanguageArg) -> Done {
    let script = match language {
        LanguageArg::Python => Some(Language::Python),
        LanguageArg::Javascript => Some(Language::JavaScript),
        LanguageArg::Rust => None,
    };
    let mut said = write_new(dir, Starter { is_judge: kind == KindArg::Judge, script }.files())?;
    let dir = Some(shell_word(dir)).filter(|word| !word.is_empty()).unwrap_or(".".into());
    if script.is_none() {
        said.line(format!("build it with: sealbench plugin build {dir}"));
    }
    printed(said.line(format!("run it offline with: sealbench run {dir} --watch")).print())
        .map(|()| Exit::Done)
}

async fn build(source: &Path, out: Option<PathBuf>, data: &[String]) -> Done {
    let (package, beside) = sealbench_package::build(source, data)?;
    let out = out.unwrap_or(beside);
    if out.extension().is_none_or(|ending| ending != "wasm") {
        return Err(Failure::input("--out must end in .wasm", "name the file, such as judge.wasm"));
    }
    let loaded = sealbench_engine::try_out(&package, "", &[], cache_folder().as_deref()).await;
    let found = loaded.map_err(|error| {
        let hint =
            format!("{}; a data file that it reads as it loads goes in with --file", error.hint);
        let hint = if error.message.contains("`files`") { hint } else { error.hint };
        Failure::input(format!("it does not load, so nothing was written: {}", error.message), hint)
    })?;
    let bytes = package.standalone()?;

    // By a rename, so that a watch never reads half of it.
    let folder = std::fs::create_dir_all(out.parent().unwrap_or(&out));
    let written = folder.and_then(|()| crate::files::replace(&out, &bytes));
    written.map_err(Error::at(&out))?;
    let found = Inspection { pin: Some(blake3::hash(&bytes).to_string()), ..found };
    let size = indicatif::DecimalBytes(bytes.len() as u64);
    let mut said = Text::default();
    said.line(format!("wrote {} ({size})", out.display()));
    printed(views::inspection(&mut said, &found).print()).map(|()| Exit::Done)
}
