//! Puts sealbench beside other runners: `cargo bench --bench peers -- KIT [--alone]`.
//!
//! KIT is the folder with `peers.sh`, `dataset.py` and `mock-endpoint.mjs`. Every runner is timed
//! by GNU time, in alternating rounds. It fails if a run does other work or a target is missed.

mod bare;
mod comparing;
mod rescoring;
mod scripts;

use std::collections::BTreeMap;
use std::error::Error;
use std::fs;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const ROUNDS: usize = 3;
const PEERS: [&str; 3] = ["inspect", "promptfoo", "pydantic"];
const SUITE: &str = r#"
[scenario]
use = "qa"
prompt = "{{ input }}"
[[judges]]
use = "match"
mode = "exact"
"#;

/// The mock asks for the tool four times before it answers.
const TOOL_SUITE: &str = r#"
[scenario]
use = "agent"
[[scenario.tools]]
name = "add"
parameters = { type = "object", properties = { a = { type = "integer" }, b = { type = "integer" } } }
result = "{{ input }}"
[[judges]]
use = "match"
mode = "exact"
"#;
const CALLS_WITH_TOOLS: u64 = 5;

struct Workload {
    name: &'static str,
    items: u64,
    concurrency: u64,
    latency_ms: u64,
    has_tools: bool,
}

const WORKLOADS: [Workload; 4] = [
    Workload { name: "W1", items: 1, concurrency: 64, latency_ms: 0, has_tools: false },
    Workload { name: "W2", items: 2000, concurrency: 64, latency_ms: 0, has_tools: false },
    Workload { name: "W3", items: 300, concurrency: 64, latency_ms: 0, has_tools: true },
    Workload { name: "W4", items: 2000, concurrency: 500, latency_ms: 500, has_tools: false },
];

/// Wall seconds, CPU seconds and peak megabytes.
type Cost = [f64; 3];

fn main() -> Result<()> {
    let args = Vec::from_iter(std::env::args().skip(1).filter(|arg| arg != "--bench"));
    let (kit, peers) = match Vec::from_iter(args.iter().map(String::as_str))[..] {
        ["--bare", url, concurrency] => return bare::run(url, concurrency.parse()?),
        [kit] => (kit, &PEERS[..]),
        [kit, "--alone"] => (kit, &[][..]),
        _ => return Err("usage: cargo bench --bench peers -- KIT [--alone]".into()),
    };
    // Cargo starts a benchmark in its package's folder, and the user is at the root.
    let kit = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(kit).canonicalize()?;
    let bench = Bench { kit, work: Path::new(env!("CARGO_TARGET_TMPDIR")).join("bench") };
    fs::create_dir_all(&bench.work)?;
    if !peers.is_empty() && !bench.work.join("peers/installed").exists() {
        output(
            Command::new(bench.kit.join("peers.sh")).arg("install").arg(bench.work.join("peers")),
        )?;
        fs::write(bench.work.join("peers/installed"), "")?;
    }

    let mut all_met = true;
    for workload in &WORKLOADS {
        let (suite, runners) = match workload.has_tools {
            true => (TOOL_SUITE, &["sealbench"][..]),
            false => (SUITE, &["sealbench", "bare loop"][..]),
        };
        // Compiles the plugins, as any earlier run would have.
        bench.own("sealbench", workload, suite)?;
        let mut rounds = BTreeMap::<&str, Vec<Cost>>::new();
        for _ in 0..ROUNDS {
            for runner in runners {
                rounds.entry(runner).or_default().push(bench.own(runner, workload, suite)?);
            }
            for peer in peers {
                rounds.entry(peer).or_default().push(bench.peer(peer, workload)?);
            }
        }
        let costs =
            BTreeMap::from_iter(rounds.into_iter().map(|(runner, costs)| (runner, median(&costs))));
        all_met &= report(workload, &costs, peers);
        if workload.name == "W2" {
            let best = peers.iter().map(|peer| costs[peer][1]).reduce(f64::min);
            all_met &= scripts::cpu(&bench, workload, best)?;
            all_met &= rescoring::beside_peers(&bench, workload, peers)?;
        }
    }
    all_met &= scripts::memory(&bench)? & scripts::edit_loop(&bench)? & comparing::large(&bench)?;
    if all_met { Ok(()) } else { Err("a target was missed".into()) }
}

fn median(costs: &[Cost]) -> Cost {
    std::array::from_fn(|column| {
        let mut values = Vec::from_iter(costs.iter().map(|cost| cost[column]));
        values.sort_by(f64::total_cmp);
        values[values.len() / 2]
    })
}

/// Prints one workload's figures, and returns whether its targets are met.
fn report(workload: &Workload, costs: &BTreeMap<&str, Cost>, peers: &[&str]) -> bool {
    println!("\n{:<12} {:>8} {:>8} {:>8}", workload.name, "wall s", "CPU s", "peak MB");
    for (runner, [wall, cpu, memory]) in costs {
        println!("{runner:<12} {wall:>8.2} {cpu:>8.2} {memory:>8.0}");
    }
    let best = |column: usize| peers.iter().map(|peer| costs[peer][column]).reduce(f64::min);
    let bare_wall = (workload.latency_ms > 0).then(|| costs["bare loop"][0]);
    let targets = [
        ("wall time over the bare loop's", 0, bare_wall, 1.15),
        ("CPU time over the best peer's", 1, best(1), 0.1),
        ("memory over the best peer's", 2, best(2), 0.5),
    ];
    let mut all_met = true;
    for (what, column, reference, target) in targets {
        if let Some(ratio) = reference.map(|reference| costs["sealbench"][column] / reference) {
            all_met &= meets(what, ratio, target);
        }
    }
    all_met
}

fn meets(what: &str, figure: f64, target: f64) -> bool {
    println!(
        "{what}: {figure:.3} (target {target:.3}, {})",
        if figure <= target { "met" } else { "MISSED" }
    );
    figure <= target
}

struct Bench {
    kit: PathBuf,
    work: PathBuf,
}

struct Started(Child);

impl Drop for Started {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

impl Bench {
    fn peer(&self, peer: &str, workload: &Workload) -> Result<Cost> {
        let mut command = Command::new(self.kit.join("peers.sh"));
        command.arg("run").arg(self.work.join("peers")).args([workload.name, peer]);
        let result: Value = serde_json::from_str(&output(&mut command)?)?;
        let figure = |key| result[key].as_f64().ok_or("the peer's result lacks a figure");
        Ok([figure("wall_s")?, figure("cpu_s")?, figure("peak_rss_mb")?])
    }

    /// A folder with the items and these plugins, and the mock with its URL.
    fn set_up(&self, workload: &Workload, suite: &str) -> Result<(TempDir, Started, String)> {
        let folder = tempfile::tempdir_in(&self.work)?;
        let dataset = output(
            Command::new("python3")
                .arg(self.kit.join("dataset.py"))
                .arg(workload.items.to_string()),
        )?;
        fs::write(folder.path().join("dataset.jsonl"), dataset)?;
        fs::write(
            folder.path().join("suite.toml"),
            format!("[dataset]\npath = 'dataset.jsonl'\n{suite}"),
        )?;
        for (name, source) in scripts::FILES {
            fs::write(folder.path().join(name), source)?;
        }

        let mut node = Command::new("node");
        node.arg(self.kit.join("mock-endpoint.mjs"))
            .args(["--latency-ms", &workload.latency_ms.to_string()]);
        let mut mock = Started(node.stdout(Stdio::piped()).spawn()?);
        let url = BufReader::new(mock.0.stdout.take().ok_or("no pipe")?)
            .lines()
            .next()
            .ok_or("no URL")??;

        Ok((folder, mock, url))
    }

    /// Times sealbench or the bare loop, and checks that it did the expected work.
    fn own(&self, runner: &str, workload: &Workload, suite: &str) -> Result<Cost> {
        let (folder, _mock, url) = self.set_up(workload, suite)?;
        let mut timed = self.timed(folder.path())?;
        match runner {
            "sealbench" => timed.arg(env!("CARGO_BIN_EXE_sealbench")).args([
                "run",
                "--json",
                "--model",
                "mock",
                "--base-url",
                &url,
                "--concurrency",
            ]),
            _ => timed.arg(std::env::current_exe()?).args(["--bare", &url]),
        };
        let result: Value =
            serde_json::from_str(&output(timed.arg(workload.concurrency.to_string()))?)?;

        let stats = output(Command::new("curl").args([
            "-fsS",
            "--noproxy",
            "*",
            &url.replace("/v1", "/stats"),
        ]))?;
        let requests = serde_json::from_str::<Value>(&stats)?["requests"].as_u64();
        let right = (0..workload.items).filter(|item| item % 10 != 3).count();
        let calls = workload.items * if workload.has_tools { CALLS_WITH_TOOLS } else { 1 };
        if requests != Some(calls) || result["counts"]["passed"] != right {
            return Err(format!(
                "{runner} did other work: {requests:?} requests, {}",
                result["counts"]
            )
            .into());
        }
        cost(folder.path())
    }

    /// GNU time, to be given a program. It leaves its figures in the folder.
    fn timed(&self, folder: &Path) -> Result<Command> {
        let mut timed = Command::new("time");
        timed.current_dir(folder).env_clear().env("HOME", self.work.join("home"));
        timed.env("PATH", std::env::var("PATH")?).args(["-o", "time.txt", "-f", "%e %U %S %M"]);
        Ok(timed)
    }
}

fn cost(folder: &Path) -> Result<Cost> {
    let times = fs::read_to_string(folder.join("time.txt"))?;
    match times.split_whitespace().map(str::parse).collect::<std::result::Result<Vec<f64>, _>>()?[..]
    {
        [wall, user, system, peak_kb] => Ok([wall, user + system, peak_kb / 1024.0]),
        _ => Err(format!("time printed: {times}").into()),
    }
}

fn output(command: &mut Command) -> Result<String> {
    let ran = command.output().map_err(|error| format!("cannot run {command:?}: {error}"))?;
    if !ran.status.success() {
        return Err(format!("{command:?} failed: {}", String::from_utf8_lossy(&ran.stderr)).into());
    }
    Ok(String::from_utf8(ran.stdout)?)
}
