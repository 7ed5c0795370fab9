//! Chores for maintainers: they rebuild the files that are committed prebuilt.
//!
//! With `--check`, a chore changes nothing, and fails if a file differs from its source.

mod components;
mod image;
mod runtimes;
mod tools;

use std::error::Error;
use std::process::ExitCode;
use std::{env, fs};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Files by where they are committed.
type Prebuilt = Vec<(&'static str, Vec<u8>)>;

fn main() -> ExitCode {
    let args: Vec<String> = env::args().skip(1).collect();
    let done = match Vec::from_iter(args.iter().map(String::as_str))[..] {
        ["components", "--check"] => components::build(&[]).and_then(check),
        ["components", ref names @ ..] => components::build(names).and_then(write),
        ["javascript"] => runtimes::javascript().and_then(write),
        ["javascript", "--check"] => runtimes::javascript().and_then(check),
        // No two builds of it are the same, so there is nothing to check it against.
        ["python"] => runtimes::python().and_then(write),
        _ => {
            Err("usage: cargo xtask components [--check | NAME...] | javascript [--check] | python"
                .into())
        }
    };
    match done {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

/// Prints the names of those that are as they were committed, and returns the others.
fn changed(mut files: Prebuilt) -> Prebuilt {
    files.retain(|(path, bytes)| {
        let is_same = fs::read(tools::root().join(path)).is_ok_and(|old| old == *bytes);
        if is_same {
            println!("{path} matches its source ({} bytes)", bytes.len());
        }
        !is_same
    });
    files
}

fn write(files: Prebuilt) -> Result<()> {
    for (path, bytes) in changed(files) {
        fs::write(tools::root().join(path), &bytes)?;
        println!("{path} rebuilt ({} bytes)", bytes.len());
    }
    Ok(())
}

fn check(files: Prebuilt) -> Result<()> {
    match Vec::from_iter(changed(files).into_iter().map(|(path, _)| path)).join(", ") {
        stale if stale.is_empty() => Ok(()),
        stale => Err(format!("stale: {stale}; run this again without --check").into()),
    }
}
