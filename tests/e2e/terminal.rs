use std::fs::File;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::process::Stdio;

use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
use serde_json::json;

use crate::support::*;

const HOSTILE: &str =
    "a\u{1b}[2J\u{1b}]0;title\u{7}\r\u{8}\u{9b}31m\u{7f}\u{202e}z\n::error::forged";

/// Runs a command on a pseudo-terminal, and returns all that it wrote.
fn on_terminal(project: &Project, args: &str) -> String {
    let screen = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC).unwrap();
    grantpt(&screen).and_then(|()| unlockpt(&screen)).unwrap();
    let name = ptsname(&screen, Vec::new()).unwrap();
    let terminal =
        || File::options().write(true).open(std::ffi::OsStr::from_bytes(name.as_bytes())).unwrap();
    let child =
        project.command(args).env("TERM", "xterm").stdout(terminal()).stderr(terminal()).spawn();
    let _process = Process::of(child.unwrap());
    let mut written = Vec::new();
    // Linux ends the read with an error once the other side has closed.
    let _ = File::from(screen).read_to_end(&mut written);
    String::from_utf8(written).unwrap()
}

#[test]
fn control_characters_in_anyone_s_text_reach_no_screen() {
    let model = Mock::new(|request| match request.number {
        0 => Reply::error(503, HOSTILE),
        _ => Reply::text(HOSTILE),
    });
    let project = Project::new(&[DATASET, QA])
        .rows([json!({"id": HOSTILE, "input": HOSTILE, "target": "no"})]);
    let project = project.against(&model);
    let runs = [project.run("--out a"), project.run("--out b --baseline a --json")];
    assert_has(runs[1].json()["first_troubles"][0]["id"].as_str().unwrap(), HOSTILE);
    project.write_lines("data.jsonl", [json!({"id": HOSTILE, HOSTILE: 1})]);
    let others = [project.sealbench("show a"), project.sealbench("check")];
    for ran in runs.iter().chain(&others) {
        let text = format!("{}{}", ran.stdout, ran.stderr);
        assert_has(&text, "[2J");
        assert!(
            !text.contains(|c: char| (c.is_control() && c != '\n') || c == '\u{202e}'),
            "{text:?}"
        );
        assert!(!text.lines().any(|line| line.trim_start().starts_with("::")), "{text}");
    }
    let coloured = on_terminal(&project, "show a");
    assert_has(&coloured, "\u{1b}[0m");
    assert_has(&coloured, r"a\u{1b}[2J");
    assert!(!coloured.contains("\u{1b}[2J") && !coloured.contains('\u{7}'));
}

fn slow(items: u32, delay: &str) -> Project {
    Project::new(&[DATASET, QA, STUBBED])
        .numbers(items)
        .stub([json!({"reply": "0", "delay": delay})])
}

#[test]
fn a_terminal_shows_counts_tokens_and_time_left() {
    let screen = on_terminal(&slow(3, "600ms"), "run --concurrency 1");
    let progress = regex::Regex::new(r"1/3 · 1 passed · 2 tokens · [\d.]+m?s left").unwrap();
    assert!(progress.is_match(&screen), "{screen:?}");
}

#[test]
fn a_log_gets_plain_lines() {
    let project = slow(1000, "1s");
    let process = project.start_run("--concurrency 1");
    let log = wait_for("a line of progress", || {
        Some(process.stderr_so_far()).filter(|log| log.ends_with(" left\n"))
    });
    assert_has(&log, "/1,000 · 1 passed, ");
    assert!(!log.contains(['\u{1b}', '\r']));
}

#[test]
fn show_picks_episodes_and_survives_a_reader_that_leaves() {
    let project = slow(600, "0s");
    project.run("--out run").exits(0);
    let failed = project.sealbench("show run --failed").exits(0).stdout;
    let ids = Vec::<u32>::from_iter(
        failed
            .lines()
            .filter_map(|line| line.strip_prefix("failed: q")?.split(' ').next()?.parse().ok()),
    );
    assert_eq!(ids, Vec::from_iter(1..600u32));
    assert_eq!(
        project.sealbench("show run --item q0").exits(0).stdout.matches("judge match").count(),
        1
    );
    project.sealbench("show run --item q600").exits(2).says("no item `q600`");

    let mut child =
        project.command("show run").stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    drop(child.stdout.take());
    let left = child.wait_with_output().unwrap();
    assert!(left.status.success() && left.stderr.is_empty());
}
