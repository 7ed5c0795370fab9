use std::process::Command;

use serde_json::Value;

use crate::support::repository;

/// Each crate, and the crates of ours that it may use.
const LAYERS: [(&str, &[&str]); 16] = [
    ("record", &[]),
    ("stats", &[]),
    ("builtins", &[]),
    ("plugin", &[]),
    ("checks", &["plugin"]),
    ("suite", &["record"]),
    ("endpoint", &["record"]),
    ("outside", &["record", "suite", "endpoint"]),
    ("import", &["record", "suite", "outside", "endpoint"]),
    ("ledger", &["record"]),
    ("signature", &["record"]),
    ("package", &["record", "builtins"]),
    ("sandbox", &["record", "package"]),
    ("report", &["record", "stats"]),
    (
        "engine",
        &["record", "suite", "endpoint", "outside", "sandbox", "package", "import", "builtins"],
    ),
    (
        "sealbench",
        &[
            "record",
            "suite",
            "endpoint",
            "engine",
            "package",
            "report",
            "import",
            "signature",
            "ledger",
        ],
    ),
];

/// Libraries with a power that only the named crates may have.
const POWERS: [(&[&str], &[&str]); 5] = [
    (&["wasmtime", "wasmtime-wasi"], &["sandbox"]),
    (&["reqwest", "async-openai", "axum", "hyper"], &["endpoint", "outside"]),
    (&["rmcp", "rusqlite"], &["outside"]),
    (&["tokio"], &["endpoint", "outside", "sandbox", "engine", "sealbench"]),
    (&["anstream", "indicatif", "clap"], &["sealbench"]),
];

#[test]
fn crates_use_only_the_layers_below_them() {
    let mut cargo = Command::new(env!("CARGO"));
    let listed = cargo
        .args(["metadata", "--no-deps", "--offline", "--format-version=1"])
        .current_dir(repository());
    let metadata: Value = serde_json::from_slice(&listed.output().unwrap().stdout).unwrap();
    let short = |package: &Value| {
        package["name"].as_str().unwrap().trim_start_matches("sealbench-").to_owned()
    };

    let packages = metadata["packages"].as_array().unwrap();
    assert!(LAYERS.iter().all(|(name, _)| packages.iter().any(|package| short(package) == *name)));
    for package in packages {
        let name = short(package);
        // Whatever is not listed is a plugin or a chore, and gets the public API and what is built on it.
        let below = LAYERS
            .iter()
            .find(|(layer, _)| *layer == name)
            .map_or(&["plugin", "checks", "conversation"][..], |(_, below)| below);
        for dependency in
            package["dependencies"].as_array().unwrap().iter().filter(|d| d["kind"] != "dev")
        {
            let used = short(dependency);
            let is_ours = dependency.get("path").is_some();
            assert!(!is_ours || below.contains(&&*used), "{name} may not use {used}");
            let holders = POWERS.iter().find(|(libraries, _)| libraries.contains(&&*used));
            assert!(
                holders.is_none_or(|(_, crates)| crates.contains(&&*name)),
                "{name} may not use {used}"
            );
        }
    }
}
