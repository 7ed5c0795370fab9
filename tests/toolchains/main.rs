//! Follows the tutorials, and builds plugins with real packages. `.ci/run` runs this, with
//! `WASM_RUST` set to the `bin` folder of a Rust that has a WebAssembly target.

#[path = "../support/mod.rs"]
mod support;

mod fixtures;
mod functions;
mod mcp;

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use support::*;

/// Runs a script with `sealbench` and the user's tools on the path. Returns all that it printed.
fn shell(folder: &Path, script: &str) -> String {
    let ours = Path::new(env!("CARGO_BIN_EXE_sealbench")).parent().unwrap().display();
    let path = format!("{ours}:{}:{}", env::var("WASM_RUST").unwrap(), env::var("PATH").unwrap());
    let mut bash = Command::new("bash");
    bash.args(["-ec", &format!("exec 2>&1\n{script}")]).current_dir(folder).env("PATH", path);
    bash.env("XDG_CACHE_HOME", Project::home().join(".cache"))
        .env("XDG_STATE_HOME", Project::home().join(".local/state"))
        .env("CARGO_TARGET_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("toolchains"))
        .env("npm_config_update_notifier", "false")
        .env("npm_config_audit", "false");
    let ran = bash.env_remove("CARGO").env_remove("RUSTUP_TOOLCHAIN").output().unwrap();
    let printed = String::from_utf8(ran.stdout).unwrap();
    assert!(ran.status.success(), "{script}\n{printed}");
    printed
}

/// Writes each block that has a title, and runs each of shell. Returns what those printed.
fn follow(language: &str) -> Vec<String> {
    let page =
        fs::read_to_string(repository().join(format!("docs/tutorials/{language}.md"))).unwrap();
    let (folder, mut printed) = (tempfile::TempDir::with_prefix("tutorial-").unwrap(), Vec::new());
    assert!(!folder.path().starts_with(repository().canonicalize().unwrap()));
    for block in page.split("```").skip(1).step_by(2) {
        match block.split_once('\n').unwrap() {
            ("sh", script) => printed.push(shell(folder.path(), script)),
            (info, text) => {
                fs::write(folder.path().join(info.split('"').nth(1).unwrap()), text).unwrap()
            }
        }
    }
    printed
}

#[test]
fn the_python_tutorial_ends_in_a_passing_run_with_a_package_from_pypi() {
    let printed = follow("python");
    assert_has(&printed[1], "missing ['refunded', 'returning']");
    assert_has(&printed[2], "snowballstemmer-3.2.1");
    assert_has(&printed[2], "1 of 1 passed");
}

#[test]
fn the_javascript_tutorial_ends_in_a_passing_run_with_a_package_from_npm() {
    let printed = follow("javascript");
    assert_has(&printed[1], "That is wrong: it is not JSON");
    assert_has(&printed[3], "1 of 1 passed");
}

#[test]
fn the_rust_tutorial_ends_in_a_passing_run() {
    let printed = follow("rust");
    assert_has(&printed[0], "1 passed; 0 failed");
    assert_has(&printed[1], "it_counts_sentences ... ok");
    assert_has(&printed[1], "judge/words_per_sentence: 3.5000");
    assert_has(&printed[1], "2 of 2 passed");
}

#[test]
fn a_new_rust_scenario_passes_and_both_new_crates_are_lint_free() {
    let folder = tempfile::tempdir().unwrap();
    let script = "for kind in judge scenario; do sealbench plugin new $kind $kind --language rust\n\
        (cd $kind; rustfmt --check --edition 2024 src/lib.rs; cargo clippy --all-targets -- -D warnings); done\n\
        cd scenario; cargo test; sealbench plugin build; sealbench run";
    let printed = shell(folder.path(), script);
    assert_has(&printed, "the_output_is_the_second_reply ... ok");
    assert_has(&printed, "2 of 2 passed");
}

#[test]
fn native_code_in_a_python_package_is_named_unless_the_package_can_do_without() {
    let project = Project::new(&[])
        .file("pyproject.toml", "[project]\ndependencies = ['regex', 'pyyaml']")
        .file("native.py", "import regex\ndef judge(episode): return True")
        .file("optional.py", "import yaml\nassert yaml.safe_load('a: 1') == {'a': 1}\ndef judge(episode): return True");
    let printed = shell(
        &project.path(""),
        "sealbench plugin build optional.py; ! sealbench plugin build native.py",
    );
    assert_has(&printed, "native.py:1: ImportError: `regex._regex` is native code");
    assert!(project.path("optional.wasm").exists() && !project.path("native.wasm").exists());
}

#[test]
fn a_bundle_names_its_author_s_lines_explains_node_s_modules_and_builds_the_same_twice() {
    let project = Project::judged_by("[[judges]]\nuse = 'j.wasm'")
        .file("node_modules/common/index.js", "exports.twice = (n) => n * 2;")
        .file("node_modules/disk/index.js", "module.exports = require('fs');")
        .file("lib/part.js", "import { twice } from 'common';\n\nexport function part() {\n  throw new Error(twice(2));\n}")
        .file("j.js", "import { part } from './lib/part.js';\nexport const judge = () => part();")
        .file("disk.js", "import disk from 'disk';\nexport const judge = () => !disk;");
    let script = "sealbench plugin build j.js; sealbench plugin build j.js --out again.wasm; cmp j.wasm again.wasm\n\
        ! sealbench plugin build disk.js";
    assert_has(&shell(&project.path(""), script), "`fs` needs the disk");
    project.run("").exits(3).says("lib/part.js:4: Error: 4").says("(j.js:2)");
}
