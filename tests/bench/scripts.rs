//! What plugins in JavaScript and Python cost.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use crate::{Bench, ROUNDS, Result, Started, Workload, median, meets, output};

pub const FILES: [(&str, &str); 3] = [
    (
        "both.js",
        "export const play = ({ chat, item }) => chat('subject', [{ role: 'user', content: item.input }]).text;\n\
         export const judge = ({ output, target }) => ({ passed: output.trim() === target, reason: 'exact' });",
    ),
    (
        "judge.py",
        "def judge(episode):\n    return {'passed': episode.output.strip() == episode.target, 'reason': 'exact'}",
    ),
    // An instance that has only reached its first call may be dropped while it waits. This has not.
    (
        "held.py",
        "def play(episode):\n    episode.add('narrator', 'It begins.')\n    return episode.chat('subject', episode.item.input)",
    ),
];

fn suite(scenario: &str, judge: &str) -> String {
    format!("[scenario]\nuse = '{scenario}'\n[[judges]]\nuse = '{judge}'")
}

pub fn cpu(bench: &Bench, workload: &Workload, best_peer: Option<f64>) -> Result<bool> {
    let mut all_met = true;
    for (what, suite, target) in [
        ("JavaScript scenario and judge", suite("both.js", "both.js"), 1.0 / 3.0),
        ("Python judge", suite("qa", "judge.py"), 1.0),
    ] {
        // The first round may compile the interpreter.
        let rounds = (0..=ROUNDS).map(|_| bench.own("sealbench", workload, &suite));
        let [wall, cpu, memory] = median(&rounds.collect::<Result<Vec<_>>>()?[1..]);
        println!("{what}: {wall:.2} wall s, {cpu:.2} CPU s, {memory:.0} peak MB");
        all_met &= best_peer
            .is_none_or(|best| meets("  CPU time over the best peer's", cpu / best, target));
    }
    Ok(all_met)
}

fn sealbench(bench: &Bench, folder: &Path, args: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_sealbench"));
    command
        .current_dir(folder)
        .env_clear()
        .env("HOME", bench.work.join("home"))
        .args(args.split(' '));
    command
}

pub fn memory(bench: &Bench) -> Result<bool> {
    let workload =
        Workload { name: "", items: 1000, concurrency: 500, latency_ms: 3000, has_tools: false };
    let (folder, _mock, url) = bench.set_up(&workload, &suite("held.py", "match"))?;
    let args = format!(
        "run --out run --model mock --base-url {url} --concurrency {}",
        workload.concurrency
    );
    let mut run = Started(
        sealbench(bench, folder.path(), &args)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()?,
    );
    let (mut peak_kb, mut most_in_flight) = (0.0f64, 0);
    while run.0.try_wait()?.is_none() {
        let rollup =
            fs::read_to_string(format!("/proc/{}/smaps_rollup", run.0.id())).unwrap_or_default();
        let pss = rollup
            .lines()
            .find_map(|line| line.strip_prefix("Pss:")?.split_whitespace().next()?.parse().ok());
        peak_kb = peak_kb.max(pss.unwrap_or_default());
        let journal =
            fs::read_to_string(folder.path().join("run/journal.jsonl")).unwrap_or_default();
        let [sent, answered] =
            ["{\"reserved\"", "{\"answered\""].map(|event| journal.matches(event).count());
        most_in_flight = most_in_flight.max((sent - answered) as u64);
        std::thread::sleep(Duration::from_millis(50));
    }
    if !run.0.wait()?.success() || most_in_flight != workload.concurrency || peak_kb == 0.0 {
        return Err(format!("the run failed, or had only {most_in_flight} in flight").into());
    }
    Ok(meets(
        "\nproportional set size of 500 Python scenarios in flight, in GB",
        peak_kb * 1024.0 / 1e9,
        1.5,
    ))
}

pub fn edit_loop(bench: &Bench) -> Result<bool> {
    let mut all_met = true;
    for ending in ["js", "py"] {
        let folder = tempfile::tempdir_in(&bench.work)?;
        output(&mut sealbench(
            bench,
            folder.path(),
            &format!("plugin new judge --language {ending}"),
        ))?;
        let mut watch = sealbench(bench, folder.path(), "run --watch");
        let mut watch = Started(watch.stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?);
        let lines = BufReader::new(watch.0.stdout.take().ok_or("no pipe")?).lines();
        let mut results =
            lines.map_while(|line| line.ok()).filter(|line| line.contains(" passed: "));
        results.next().ok_or("the watch gave no result")?;

        let (file, mut slowest) = (folder.path().join(format!("judge.{ending}")), 0.0f64);
        for (from, to, passed) in
            [("<=", ">", "0 of 2"), ("words >", "words <=", "2 of 2")].repeat(3)
        {
            let (edited, saved) = (fs::read_to_string(&file)?.replace(from, to), Instant::now());
            fs::write(&file, edited)?;
            results
                .next()
                .filter(|result| result.contains(passed))
                .ok_or("the result is not that of the edit")?;
            slowest = slowest.max(saved.elapsed().as_secs_f64());
        }
        all_met &= meets(
            &format!("seconds from saving judge.{ending} to its result, at worst of six"),
            slowest,
            1.0,
        );
    }
    Ok(all_met)
}
