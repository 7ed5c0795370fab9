//! `compare` on two runs of 100,000 items, which differ by chance on about a third.

use std::fmt::Write;
use std::fs;

use serde_json::{Value, json};

use crate::{Bench, Cost, ROUNDS, Result, SUITE, cost, median, meets, output};

const ITEMS: u64 = 100_000;
const TARGET_SECONDS: f64 = 1.5;

pub fn large(bench: &Bench) -> Result<bool> {
    let folder = tempfile::tempdir()?;
    let folder = folder.path();
    let sealbench = |args: &[&str]| {
        output(bench.timed(folder)?.arg(env!("CARGO_BIN_EXE_sealbench")).args(args))
    };
    fs::write(folder.join("suite.toml"), format!("[dataset]\npath = 'data.jsonl'\n{SUITE}"))?;
    let item = |n: u64| json!({"id": n, "input": n.to_string(), "target": "yes"});
    fs::write(folder.join("data.jsonl"), lines(item)?)?;
    // Each run gets a fifth wrong: every fifth item, or every fifth stretch of seven.
    for (run, stretch) in [("before", 1), ("after", 7)] {
        let reply = |n: u64| {
            let reply = if (n / stretch).is_multiple_of(5) { "no" } else { "yes" };
            json!({"prompt": n.to_string(), "reply": reply})
        };
        fs::write(folder.join("stub.jsonl"), lines(reply)?)?;
        sealbench(&["run", "--stub", "stub.jsonl", "--concurrency", "64", "--out", run])?;
    }

    let compare = |_| -> Result<Cost> {
        let found: Value =
            serde_json::from_str(&sealbench(&["compare", "before", "after", "--json"])?)?;
        if found["paired"] != ITEMS || found["lost"].as_u64() < Some(ITEMS / 10) {
            return Err(format!("sealbench did other work: {}", found["reason"]).into());
        }
        cost(folder)
    };
    let [wall, cpu, memory] = median(&(0..ROUNDS).map(compare).collect::<Result<Vec<_>>>()?);
    println!("\ncompare, twice {ITEMS} items: {wall:.2} s, {cpu:.2} CPU s, {memory:.0} MB");
    Ok(meets("wall seconds", wall, TARGET_SECONDS))
}

fn lines(line: impl Fn(u64) -> Value) -> Result<String> {
    let mut text = String::new();
    (0..ITEMS).try_for_each(|n| writeln!(text, "{}", line(n)))?;
    Ok(text)
}
