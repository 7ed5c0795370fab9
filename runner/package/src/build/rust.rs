//! Compiles a crate to a component, by cargo.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde::Deserialize;
use serde_json::Value;

use super::{read, run};
use crate::{Error, Package, Result};

/// The first that is installed is used. Only the first has the standard library's clock and hashing seeds.
const TARGETS: [&str; 2] = ["wasm32-wasip2", "wasm32-unknown-unknown"];
const INSTALL: &str = "install Rust from https://rustup.rs";

pub fn build(folder: &Path) -> Result<(Package, PathBuf)> {
    let sysroot = run(
        Command::new("rustc").current_dir(folder).args(["--print", "sysroot"]),
        INSTALL,
        INSTALL,
    )?;
    let is_installed =
        |target: &&str| Path::new(sysroot.trim()).join("lib/rustlib").join(target).exists();
    let target = TARGETS.into_iter().find(is_installed).ok_or_else(|| {
        Error::new(
            "this Rust has no WebAssembly target",
            format!("run: rustup target add {}", TARGETS[0]),
        )
    })?;
    let mut cargo = Command::new("cargo");
    cargo
        .current_dir(folder)
        .args([
            "build",
            "--release",
            "--lib",
            "--message-format=json-render-diagnostics",
            "--target",
            target,
        ])
        .env("CARGO_TARGET_WASM32_UNKNOWN_UNKNOWN_LINKER", "wasm-component-ld");
    let messages = run(&mut cargo, INSTALL, "correct the crate, and build it again")?;

    let artifacts =
        messages.lines().rev().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    let mut files = artifacts
        .flat_map(|message| Vec::<PathBuf>::deserialize(&message["filenames"]).unwrap_or_default());
    let built = files
        .find(|file| file.extension().is_some_and(|found| found == "wasm"))
        .ok_or_else(|| {
            Error::new(
                "the crate gave no component",
                "add crate-type = [\"cdylib\"] under [lib] in Cargo.toml",
            )
        })?;
    let name = built.file_name().unwrap_or_default();
    Ok((Package::of_file(&name.to_string_lossy(), read(&built)?)?, folder.join(name)))
}
