//! Builds the interpreters of JavaScript and Python plugins.

use std::fs;
use std::process::Command;

use crate::tools::{self, root, run};
use crate::{Prebuilt, Result, image};

const CLANG: &str = "18.1.4";
const COMPONENTIZE_PY: &str = "0.25.1";
const SOURCE: &str = "plugin-api/runtimes";
const ZSTD_LEVEL: i32 = 19;

pub fn javascript() -> Result<Prebuilt> {
    let llvm = tools::install("clang", CLANG, &["clang", "llvm-tools"], "bin/llvm-ar")?.join("bin");
    let (mut cargo, built) = tools::cargo_for_wasm("quickjs", &["-zstack-size=1048576"])?;
    run(cargo
        .current_dir(root().join(SOURCE).join("quickjs"))
        .env("CC_wasm32_unknown_unknown", llvm.join("clang"))
        .env("AR_wasm32_unknown_unknown", llvm.join("llvm-ar")))?;
    pack(
        "runner/builtins/runtimes/javascript.wasm.zst",
        &fs::read(built.join("sealbench_quickjs.wasm"))?,
    )
}

pub fn python() -> Result<Prebuilt> {
    let venv = root().join("target/tools/componentize-py");
    let built = venv.join("python.wasm");
    run(Command::new("python3").args(["-m", "venv"]).arg(&venv))?;
    run(Command::new(venv.join("bin/pip"))
        .args(["install", "--quiet", "--disable-pip-version-check"])
        .arg(format!("componentize-py=={COMPONENTIZE_PY}")))?;
    // It would leave its bytecode beside the source.
    let copy = venv.join("app");
    fs::create_dir_all(&copy)?;
    fs::copy(root().join(SOURCE).join("cpython/interpreter.py"), copy.join("interpreter.py"))?;
    run(Command::new(venv.join("bin/componentize-py"))
        .current_dir(copy)
        .arg("--wit-path")
        .arg(root().join(SOURCE).join("runtime.wit"))
        .args(["componentize", "interpreter", "--output"])
        .arg(&built))?;
    pack("runner/builtins/runtimes/python.wasm.zst", &fs::read(built)?)
}

fn pack(committed: &'static str, component: &[u8]) -> Result<Prebuilt> {
    Ok(vec![(committed, zstd::bulk::compress(&image::split_out(component)?, ZSTD_LEVEL)?)])
}
