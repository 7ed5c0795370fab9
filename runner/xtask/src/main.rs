//! Chores for maintainers.
//!
//! `cargo xtask components` rebuilds the prebuilt plugins; with `--check` it fails if one differs
//! from its source. The bytes depend on the compiler, so a pinned one is installed from conda-forge.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, fs};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const RUST: &str = "1.96.0";
const TARGET: &str = "wasm32-unknown-unknown";

/// Each package, and where its component is committed.
const COMPONENTS: [(&str, &str); 4] = [
    ("sealbench-qa", "runner/builtins/components/qa.wasm"),
    ("sealbench-match", "runner/builtins/components/match.wasm"),
    ("probe-scenario", "tests/plugins/probe-scenario.wasm"),
    ("probe-judge", "tests/plugins/probe-judge.wasm"),
];

fn main() -> ExitCode {
    let args: Vec<String> = env::args().skip(1).collect();
    let done = match Vec::from_iter(args.iter().map(String::as_str))[..] {
        ["components"] => components(false),
        ["components", "--check"] => components(true),
        _ => Err("usage: cargo xtask components [--check]".into()),
    };
    match done {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn components(check_only: bool) -> Result<()> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").canonicalize()?;
    let built = build(&root, &toolchain(&root)?)?;
    let mut stale = Vec::new();
    for (package, committed) in COMPONENTS {
        let bytes = fs::read(built.join(package.replace('-', "_")).with_extension("wasm"))?;
        if fs::read(root.join(committed)).is_ok_and(|old| old == bytes) {
            println!("{committed} matches its source ({} bytes)", bytes.len());
        } else if check_only {
            stale.push(committed);
        } else {
            fs::write(root.join(committed), &bytes)?;
            println!("{committed} rebuilt ({} bytes)", bytes.len());
        }
    }
    if !stale.is_empty() {
        return Err(format!("stale: {}; run `cargo xtask components`", stale.join(", ")).into());
    }
    Ok(())
}

fn toolchain(root: &Path) -> Result<PathBuf> {
    let prefix = root.join(format!("target/tools/rust-{RUST}"));
    if !prefix.join("lib/rustlib").join(TARGET).exists() {
        run(Command::new("micromamba")
            .args(["create", "--yes", "--quiet", "--override-channels", "--channel", "conda-forge"])
            .arg("--prefix")
            .arg(&prefix)
            .args([format!("rust={RUST}"), format!("rust-std-{TARGET}={RUST}")]))?;
    }
    Ok(prefix)
}

fn build(root: &Path, toolchain: &Path) -> Result<PathBuf> {
    let linkers =
        toolchain.join(format!("lib/rustlib/{}-unknown-linux-gnu/bin", env::consts::ARCH));
    let mut path = vec![toolchain.join("bin"), linkers];
    path.extend(env::split_paths(&env::var_os("PATH").unwrap_or_default()));

    // Panic messages name source files, so the builder's own paths must not get in.
    let registries = Path::new(&env::var("CARGO_HOME")?).join("registry/src");
    let mut flags = vec![format!("--remap-path-prefix={}=.", root.display())];
    for registry in fs::read_dir(registries).into_iter().flatten() {
        flags.push(format!("--remap-path-prefix={}=crates", registry?.path().display()));
    }

    // A heap to start with, so that a short call never has to grow memory.
    flags.extend(
        ["-zstack-size=262144", "--initial-heap=131072"].map(|arg| format!("-Clink-arg={arg}")),
    );

    let out = root.join("target/components");
    run(Command::new(toolchain.join("bin/cargo"))
        .current_dir(root)
        .args(["build", "--locked", "--profile", "component", "--target", TARGET, "--target-dir"])
        .arg(&out)
        .args(COMPONENTS.iter().flat_map(|(package, _)| ["--package", package]))
        .env("PATH", env::join_paths(path)?)
        .env("RUSTC", toolchain.join("bin/rustc"))
        .env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f"))
        .env("CARGO_TARGET_WASM32_UNKNOWN_UNKNOWN_LINKER", "wasm-component-ld"))?;
    Ok(out.join(TARGET).join("component"))
}

fn run(command: &mut Command) -> Result<()> {
    let program = command.get_program().display().to_string();
    match command.status() {
        Ok(status) if status.success() => Ok(()),
        Ok(status) => Err(format!("{program} failed: {status}").into()),
        Err(error) => Err(format!("cannot run {program}: {error}").into()),
    }
}
