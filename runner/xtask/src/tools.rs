//! The outside programs that the chores run. What they build depends on their versions, so pinned
//! ones are installed from conda-forge.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use crate::Result;

const RUST: &str = "1.96.0";
const TARGET: &str = "wasm32-unknown-unknown";

pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).expect("this crate is two deep")
}

/// Returns the folder that the packages are in. `last` is a path that shows they are all there.
pub fn install(name: &str, version: &str, packages: &[&str], last: &str) -> Result<PathBuf> {
    let prefix = root().join(format!("target/tools/{name}-{version}"));
    if !prefix.join(last).exists() {
        run(Command::new("micromamba")
            .args(["create", "--yes", "--quiet", "--override-channels", "--channel", "conda-forge"])
            .arg("--prefix")
            .arg(&prefix)
            .args(packages.iter().map(|package| format!("{package}={version}"))))?;
    }
    Ok(prefix)
}

/// A `cargo build` of components under `target/{name}`, and the folder that they land in.
pub fn cargo_for_wasm(name: &str, link_args: &[&str]) -> Result<(Command, PathBuf)> {
    let packages = ["rust", &format!("rust-std-{TARGET}")];
    let toolchain = install("rust", RUST, &packages, &format!("lib/rustlib/{TARGET}"))?;
    let linkers =
        toolchain.join(format!("lib/rustlib/{}-unknown-linux-gnu/bin", env::consts::ARCH));
    let mut path = vec![toolchain.join("bin"), linkers];
    path.extend(env::split_paths(&env::var_os("PATH").unwrap_or_default()));

    // Panic messages name source files, so the builder's own paths must not get in.
    let mut flags = vec![format!("--remap-path-prefix={}=.", root().display())];
    let registries = Path::new(&env::var("CARGO_HOME")?).join("registry/src");
    for registry in fs::read_dir(registries).into_iter().flatten() {
        flags.push(format!("--remap-path-prefix={}=crates", registry?.path().display()));
    }
    flags.extend(link_args.iter().map(|arg| format!("-Clink-arg={arg}")));

    let (out, mut cargo) =
        (root().join("target").join(name), Command::new(toolchain.join("bin/cargo")));
    cargo
        .args(["build", "--locked", "--profile", "component", "--target", TARGET, "--target-dir"])
        .arg(&out)
        .env("PATH", env::join_paths(path)?)
        .env("RUSTC", toolchain.join("bin/rustc"))
        .env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f"))
        .env("CARGO_TARGET_WASM32_UNKNOWN_UNKNOWN_LINKER", "wasm-component-ld");
    Ok((cargo, out.join(TARGET).join("component")))
}

pub fn run(command: &mut Command) -> Result<()> {
    let program = command.get_program().display().to_string();
    match command.status() {
        Ok(status) if status.success() => Ok(()),
        Ok(status) => Err(format!("{program} failed: {status}").into()),
        Err(error) => Err(format!("cannot run {program}: {error}").into()),
    }
}
