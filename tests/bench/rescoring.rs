//! W5: the run of W2, rescored by a judge that passes even numbers.

use std::collections::BTreeMap;
use std::fs;

use serde_json::Value;

use crate::{Bench, Cost, ROUNDS, Result, SUITE, Workload, cost, median, output, report};

const JUDGES: &str = "[[judges]]\nuse = 'text'\nregex = '[02468]$'";

/// The peers must have run `played` last.
pub fn beside_peers(bench: &Bench, played: &Workload, peers: &[&str]) -> Result<bool> {
    let workload = Workload { name: "W5", ..*played };
    let (folder, _mock, url) = bench.set_up(played, SUITE)?;
    let folder = folder.path();
    fs::write(folder.join("even.toml"), JUDGES)?;
    let sealbench = |args: &[&str]| {
        output(bench.timed(folder)?.arg(env!("CARGO_BIN_EXE_sealbench")).args(args))
    };
    sealbench(&[
        "run",
        "--model",
        "mock",
        "--base-url",
        &url,
        "--concurrency",
        "64",
        "--out",
        "played",
    ])?;
    let even = even_replies(&fs::read_to_string(folder.join("played/journal.jsonl"))?)?;

    let own = || -> Result<Cost> {
        let report: Value = serde_json::from_str(&sealbench(&[
            "rescore",
            "played",
            "--judges",
            "even.toml",
            "--json",
        ])?)?;
        if report["counts"]["passed"] != even || report["counts"]["planned"] != played.items {
            return Err(format!("sealbench did other work: {}", report["counts"]).into());
        }
        cost(folder)
    };
    // Compiles the judge, as any earlier run would have.
    own()?;
    let mut rounds = BTreeMap::<&str, Vec<Cost>>::new();
    for _ in 0..ROUNDS {
        rounds.entry("sealbench").or_default().push(own()?);
        for peer in peers {
            rounds.entry(peer).or_default().push(bench.peer(peer, &workload)?);
        }
    }
    let costs = rounds.into_iter().map(|(runner, costs)| (runner, median(&costs))).collect();
    Ok(report(&workload, &costs, peers))
}

fn even_replies(journal: &str) -> Result<u64> {
    let mut count = 0;
    for line in journal.lines() {
        let message = &serde_json::from_str::<Value>(line)?["event"]["record"]["message"];
        if let Some(text) = message["text"].as_str().filter(|_| message["speaker"] == "assistant") {
            count += u64::from(text.parse::<i64>()? % 2 == 0);
        }
    }
    Ok(count)
}
