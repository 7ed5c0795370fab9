//! What `sandbox` shows for compiled plugins, for scripts.

use std::net::TcpListener;

use serde_json::json;

use crate::support::*;

/// One episode for each piece of code, whose value is its output.
fn evaluating(ending: &str, limits: &str, codes: &[impl AsRef<str>]) -> Project {
    let (file, source) = match ending {
        "js" => (
            "s.js",
            "let plays = 0; export const play = async ({ item }) => String(await eval(item.code));",
        ),
        _ => (
            "s.py",
            "import os, random, sys, time\nplays = []\nown = random.Random()\n\
               def play(episode):\n    *first, last = episode.item.code.split('\\n')\n    \
               exec('\\n'.join(first), globals())\n    return str(eval(last))",
        ),
    };
    let rows = codes.iter().map(|code| json!({"code": code.as_ref()}));
    Project::new(&[
        limits,
        DATASET,
        &format!("[scenario]\nuse = '{file}'"),
        STUBBED,
        &probe_judge("pass"),
    ])
    .file(file, source)
    .rows(rows)
    .stub([json!({"reply": "hi"})])
}

#[test]
fn a_script_that_runs_wild_costs_one_episode() {
    let javascript = [
        ("for (;;);", "cpu"),
        ("for (;;) try { for (;;); } catch {}", "cpu"),
        ("(async () => { for (;;) await 0; })()", "cpu"),
        ("/(a+)+$/.test('a'.repeat(60) + '!')", "cpu"),
        ("const all = []; for (;;) try { all.push(new ArrayBuffer(1e7)); } catch {}", "memory"),
        ("(function down() { down(); })()", "plugin"),
        ("for (;;) console.log('x'.repeat(9999))", "output"),
        ("'x'.repeat(2e6)", "output"),
        ("new Promise(() => {})", "plugin"),
    ];
    let python = [
        ("while True: pass\n0", "cpu"),
        ("import re\nre.match('(a+)+$', 'a' * 60 + '!')", "cpu"),
        (
            "all = []\nwhile True:\n try: all.append(bytes(10**7))\n except MemoryError: pass\n0",
            "memory",
        ),
        ("def down(): down()\ndown()", "plugin"),
        ("while True: print('x' * 9999)\n0", "output"),
        ("'x' * 2_000_000", "output"),
        ("sys.exit(0)", "plugin"),
        ("os._exit(0)", "plugin"),
    ];
    for (ending, wild) in [("js", &javascript[..]), ("py", &python[..])] {
        let codes = Vec::from_iter(wild.iter().flat_map(|(code, _)| [*code, "1 + 1"]));
        let project = evaluating(ending, "[limits.plugin]\ncpu = '1s'\noutput_mb = 1", &codes);
        let run = project.run("--concurrency 2").exits(3);
        assert_eq!(run.column("outcome"), ["errored", "passed"].repeat(wild.len()));
        let causes =
            Vec::from_iter(run.events("broke").iter().map(|it| it["breakage"]["cause"].clone()));
        assert_eq!(causes, Vec::from_iter(wild.iter().map(|(_, cause)| *cause)), "{ending}");
    }
}

#[test]
fn a_script_that_loops_as_it_loads_is_refused() {
    for (file, source) in [("s.js", "for (;;);"), ("s.py", "while True: pass")] {
        let project =
            evaluating(&file[2..], "[limits.plugin]\ncpu = '1s'", &["1"]).file(file, source);
        project.run("").exits(2).says("more than 1s of CPU time");
    }
}

#[test]
fn a_script_that_reaches_outside_gets_nothing() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let port = listener.local_addr().unwrap().port();
    let outside = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&outside, "planted").unwrap();
    let path = outside.path().display();
    let javascript = [
        (format!("fetch('http://127.0.0.1:{port}')"), "`fetch` needs the network"),
        ("import('node:child_process')".into(), "needs processes"),
        ("import('fs')".into(), "`fs` needs the disk"),
        ("process.env.SECRET".into(), "process is not defined"),
        (
            format!("import('sealbench').then((it) => it.files.readText('{path}'))"),
            "not among this plugin's files",
        ),
        (
            "import('sealbench').then((it) => it.files.readText('data.jsonl'))".into(),
            "not among this plugin's files",
        ),
        ("import('./' + 'unnamed.js')".into(), "no such .js file"),
    ];
    let python = [
        ("import socket\n0".into(), "`socket` needs the network"),
        ("from urllib import request\n0".into(), "needs the network"),
        (
            format!(
                "import importlib\nimportlib.import_module('socket').create_connection(('127.0.0.1', {port}))"
            ),
            "needs the network",
        ),
        (format!("import _socket\n_socket.socket().connect(('127.0.0.1', {port}))"), "Error"),
        ("import subprocess\n0".into(), "needs processes"),
        ("import threading\nthreading.Thread().start()".into(), "needs processes or threads"),
        ("os.environ['SECRET']".into(), "KeyError"),
        (format!("open('{path}').read()"), "not among this plugin's files"),
        (format!("os.open('{path}', os.O_RDONLY)"), "Error"),
        ("open('data.jsonl').read()".into(), "not among this plugin's files"),
        ("open('made.txt', 'w')".into(), "cannot write files"),
        ("input()".into(), "Error"),
    ];
    for (ending, tries) in [("js", &javascript[..]), ("py", &python[..])] {
        let project = evaluating(ending, "", &Vec::from_iter(tries.iter().map(|(code, _)| code)));
        let run = project
            .env("SECRET", "planted")
            .file("unnamed.js", "export default 'planted'")
            .run("")
            .exits(3);
        assert_eq!(run.column("outcome"), vec!["errored"; tries.len()]);
        run.column("reason")
            .iter()
            .zip(tries)
            .for_each(|(reason, (_, why))| assert_has(reason, why));
        assert!(!run.file("journal.jsonl").contains("planted"));
    }
    assert_eq!(listener.accept().unwrap_err().kind(), std::io::ErrorKind::WouldBlock);
}

#[test]
fn no_state_passes_from_one_episode_to_the_next() {
    let javascript = "const seen = [++plays, globalThis.mark, [].mark, new Date().toISOString().slice(0, 19)];\
        globalThis.mark = Array.prototype.mark = 1; seen";
    let python = "import json\nplays.append(1)\nseen = len(plays), hasattr(json, 'mark'), int(time.time())\n\
        json.mark = 1\ntime.sleep(86400)\nseen";
    for (ending, code, seen) in
        [("js", javascript, "1,,,2000-01-01T00:00:00"), ("py", python, "(1, False, 946684800)")]
    {
        assert_eq!(
            evaluating(ending, "", &[code; 5]).run("--concurrency 1").exits(0).outputs(),
            [seen; 5]
        );
    }
}

#[test]
fn every_source_of_chance_differs_between_episodes_and_repeats_between_runs() {
    let javascript = "[Math.random(), crypto.randomUUID(), crypto.getRandomValues(new Uint32Array(1))].join(' ')";
    let python = "import secrets, uuid\nf'{random.random()} {own.random()} {uuid.uuid4()} {secrets.token_hex()} {random.Random().random()}'";
    for (ending, code) in [("js", javascript), ("py", python)] {
        let project = evaluating(ending, "", &[code; 2]);
        let draws = project.run("").exits(0).outputs();
        assert!(draws[0].split(' ').zip(draws[1].split(' ')).all(|(a, b)| a != b), "{draws:?}");
        assert_eq!(draws, project.run("").outputs());
    }
}

#[test]
fn ordinary_recursion_has_room() {
    let javascript = "(function down(n) { return n && 1 + down(n - 1); })(1500)";
    let python = "import functools, json\ndown = functools.cache(lambda n: n and 1 + down(n - 1))\n\
        json.loads('[' * 200 + ']' * 200)\ndown(400)";
    assert_eq!(evaluating("js", "", &[javascript]).run("").exits(0).outputs(), ["1500"]);
    assert_eq!(evaluating("py", "", &[python]).run("").exits(0).outputs(), ["400"]);
}
