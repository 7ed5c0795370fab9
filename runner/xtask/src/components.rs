//! Builds the built-in plugins and those of the tests.

use std::fs;

use crate::tools::{self, root, run};
use crate::{Prebuilt, Result};

/// Each package, and where its component is committed.
const COMPONENTS: [(&str, &str); 19] = [
    ("sealbench-qa", "runner/builtins/components/qa.wasm"),
    ("sealbench-agent", "runner/builtins/components/agent.wasm"),
    ("sealbench-dialogue", "runner/builtins/components/dialogue.wasm"),
    ("sealbench-player", "runner/builtins/components/player.wasm"),
    ("sealbench-match", "runner/builtins/components/match.wasm"),
    ("sealbench-text", "runner/builtins/components/text.wasm"),
    ("sealbench-json", "runner/builtins/components/json.wasm"),
    ("sealbench-usage", "runner/builtins/components/usage.wasm"),
    ("sealbench-trajectory", "runner/builtins/components/trajectory.wasm"),
    ("sealbench-evidence", "runner/builtins/components/evidence.wasm"),
    ("sealbench-rank", "runner/builtins/components/rank.wasm"),
    ("sealbench-rubric", "runner/builtins/components/rubric.wasm"),
    ("sealbench-similar", "runner/builtins/components/similar.wasm"),
    ("sealbench-audit", "runner/builtins/components/audit.wasm"),
    ("sealbench-ranking", "runner/builtins/components/ranking.wasm"),
    ("probe-scenario", "tests/plugins/probe-scenario.wasm"),
    ("probe-judge", "tests/plugins/probe-judge.wasm"),
    ("conformance-scenario", "tests/conformance/scenario.wasm"),
    ("conformance-judge", "tests/conformance/judge.wasm"),
];

/// Those whose package or built-in is among `names`, or else all.
pub fn build(names: &[&str]) -> Result<Prebuilt> {
    // A heap to start with, so that a short call never has to grow memory.
    let link_args = ["-zstack-size=262144", "--initial-heap=131072"];
    // One at a time, since a feature that one needs of a library would otherwise be in all.
    let read = |(package, committed): (&str, _)| {
        let (mut cargo, built) = tools::cargo_for_wasm("components", &link_args)?;
        run(cargo.current_dir(root()).args(["--quiet", "--package", package]))?;
        Ok((committed, fs::read(built.join(package.replace('-', "_")).with_extension("wasm"))?))
    };
    let is_it = |package: &str, name: &str| package.trim_start_matches("sealbench-") == name;
    let find = |name: &&str| {
        let found = COMPONENTS.into_iter().find(|(package, _)| is_it(package, name));
        read(found.ok_or(format!("there is no component `{name}`"))?)
    };
    match names {
        [] => COMPONENTS.into_iter().map(read).collect(),
        names => names.iter().map(find).collect(),
    }
}
