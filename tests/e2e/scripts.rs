//! Plugins in JavaScript and Python, as their authors write them.

use serde_json::{Value, json};

use crate::support::*;

#[test]
fn the_smallest_scenario_and_judge_run_with_no_toolchain() {
    let scenario = "export function play(episode) {\n\
        const reply = episode.chat('subject', [{ role: 'user', content: episode.item.question }]);\n\
        return reply.text;\n}";
    let judge = "def judge(episode):\n    return {'passed': episode.target in episode.output, 'reason': 'names the target'}";
    let suite = "[scenario]\nuse = './haggle.js'\n[[judges]]\nuse = './polite.py'";
    let rows = ["a", "b"].map(|question| json!({"question": question, "target": "a"}));
    let (model, project) = (Mock::echo(), Project::new(&[DATASET, suite]).rows(rows));
    let run = project.file("haggle.js", scenario).file("polite.py", judge).against(&model).run("");
    assert_eq!(run.exits(0).column("reason"), ["", "polite: names the target"]);
}

#[test]
fn javascript_has_modules_promises_and_timers() {
    let source = "import greet, { count, bump } from './lib/greet.js';\nimport table from './table.json' with { type: 'json' };\n\
        const ready = await Promise.resolve('ready');\n\
        export async function play({ chat }) {\n\
          const order = [], wait = (ms) => new Promise((done) => setTimeout(() => done(order.push(ms)), ms));\n\
          const start = Date.now(); await Promise.all([wait(60000), wait(5)]); bump();\n\
          const { late } = await import('./lib/late');\n\
          const bytes = new TextEncoder().encode('é🙂'), copy = structuredClone(new Map([[1, [2]]]));\n\
          return [ready, greet(), count, table.a, order, Date.now() - start >= 60000, late, `${await chat('subject', 'hi')}`,\n\
            bytes.length, new TextDecoder().decode(bytes), [...copy], '🙂'.slice(0, 1)]; }";
    let project = Project::playing("s.js", "files = ['table.json']", source)
        .file("lib/greet.js", "import { name } from '../name.mjs'; export let count = 0; export const bump = () => count++; export default () => name;")
        .file("name.mjs", "\u{feff}import './lib/greet.js';\r\nexport const name = 'ada';")
        .file("lib/late.js", "export const late = 'late';")
        .file("table.json", "\u{feff}{\"a\": 1}");
    let expected = json!([
        "ready",
        "ada",
        1,
        1,
        [5, 60000],
        true,
        "late",
        "hi",
        6,
        "é🙂",
        [[1, [2]]],
        "\u{fffd}"
    ]);
    assert_eq!(project.run("").exits(0).outputs(), [expected.to_string()]);
}

#[test]
fn python_has_its_standard_library() {
    let source = r#"
import argparse, ast, asyncio, base64, bisect, calendar, collections, configparser, contextlib, copy, csv
import dataclasses, datetime, decimal, difflib, email.utils, enum, fnmatch, fractions, functools, glob, gzip
import hashlib, heapq, hmac, html.parser, inspect, io, ipaddress, itertools, json, logging, math, numbers
import operator, pickle, pprint, queue, random, re, shlex, sqlite3, statistics, string, struct, tempfile
import textwrap, tomllib, typing, unicodedata, unittest, urllib.parse, uuid, warnings, zipfile, zlib
import xml.etree.ElementTree as xml

@dataclasses.dataclass
class Point:
    x: int

async def play(episode):
    import colorsys
    logging.warning("logged")
    return [
        Point(1), str(decimal.Decimal("0.1") + decimal.Decimal("0.2")), statistics.median([1, 5, 3]),
        datetime.datetime.strptime("2 Jan 2027", "%d %b %Y").isoformat(), math.isqrt(17),
        difflib.SequenceMatcher(None, "abcd", "bcde").ratio(), list(csv.reader(['a,"b,c"'])),
        collections.Counter("aab").most_common(1), re.findall(r"\w+", "né 東京"), "é".encode("cp1252").hex(),
        "東".encode("shift_jis").hex(), unicodedata.name("é"), hashlib.sha256(b"").hexdigest()[:4],
        tomllib.loads("a = 1"), xml.fromstring("<a>b</a>").text, fractions.Fraction(1, 4),
        sqlite3.connect(":memory:").execute("select 2").fetchone(), colorsys.rgb_to_hsv(0, 0, 0)[0],
    ]
"#;
    let run = Project::playing("s.py", "", source).run("").exits(0);
    let expected = json!([
        {"x": 1}, "0.3", 3, "2027-01-02T00:00:00", 4, 0.75, [["a", "b,c"]], [["a", 2]], ["né", "東京"], "e9",
        "938c", "LATIN SMALL LETTER E WITH ACUTE", "e3b0", {"a": 1}, "b", "1/4", [2], 0.0
    ]);
    assert_eq!(run.outputs(), [expected.to_string()]);
    assert_eq!(run.events("printed"), ["WARNING:root:logged\n"]);
}

const READER: &str = "import csv, os, statistics\nfrom pathlib import Path\nfrom lib import words\n\
    HERE = Path(__file__).resolve().parent\nwith open('data/a.csv', newline='') as file:\n    ROWS = list(csv.DictReader(file))\n\
    def play(episode):\n    import late\n    return [ROWS, words.WORD, late.WORD, statistics.OURS, (HERE / 'near.txt').read_text(),\n\
    sorted(it.name for it in Path('data').glob('*')), os.path.exists('suite.toml')]";

fn reader() -> Project {
    Project::playing(
        "plugins/s.py",
        "files = ['data', './plugins/near.txt']",
        &READER.replace('\n', "\r\n"),
    )
    .file("plugins/lib/__init__.py", "")
    .file("plugins/lib/words.py", "\u{feff}from .deep import WORD\r\n")
    .file("plugins/lib/deep.py", "WORD = 'deep'")
    .file("plugins/late.py", "WORD = 'late'")
    .file("plugins/statistics/__init__.py", "OURS = True")
    .file("plugins/unused.py", "KEY = 'planted'")
    .file("plugins/near.txt", "near")
    .file("data/a.csv", "\u{feff}name\r\nada\r\n")
    .file("data/.env", "KEY=planted")
}

#[test]
fn python_imports_its_siblings_and_reads_listed_files() {
    let expected = json!([[{"name": "ada"}], "deep", "late", true, "near", ["a.csv"], false]);
    assert_eq!(reader().run("").exits(0).outputs(), [expected.to_string()]);
}

#[test]
fn all_that_a_script_can_read_is_pinned_and_kept_and_nothing_else() {
    let project = reader();
    let pinned = || {
        let run = project.run("--label it").exits(0);
        (serde_json::from_str::<Value>(&run.file("plan.json")).unwrap()["plugins"][0].take(), run)
    };
    let (first, run) = pinned();
    let blob = |hash: &Value| run.file(&format!("blobs/{}", hash.as_str().unwrap()));
    assert!(
        blob(&first["blake3"]).contains("WORD = 'deep'")
            && !blob(&first["blake3"]).contains("planted")
    );
    assert_eq!(first["files"].as_array().unwrap().len(), 2);
    assert_eq!(
        (&first["files"][1]["path"], blob(&first["files"][1]["blake3"])),
        (&json!("plugins/near.txt"), "near".into())
    );

    project.write("plugins/unused.py", "");
    assert_eq!(pinned().0, first);
    project.write("plugins/lib/deep.py", "WORD = 'deeper'");
    let (second, run) = pinned();
    assert_ne!(second["blake3"], first["blake3"]);

    project.sealbench("verify it").exits(0);
    let interpreter =
        |hash: &Value| format!("{}/blobs/{}.zst", run.folder(), hash.as_str().unwrap());
    project.write(&interpreter(&second["runtime"]), "another");
    project.reseal(run.folder());
    project.sealbench("verify it").exits(1).says("is not the plugin `s` that the plan pins");
}

#[test]
fn a_resumed_run_goes_on_with_the_source_and_files_that_it_began_with() {
    let source = "from word import WORD\ndef play(episode):\n    episode.chat('subject', 'hi')\n    return WORD + open('a.txt').read()";
    let project = Project::playing("s.py", "files = ['a.txt']", source)
        .file("word.py", "WORD = 'old'")
        .file("a.txt", "1");
    project.suite(&[&project
        .read("suite.toml")
        .replace("[models.subject]", "[models.subject]\nmax_output_tokens = 9")]);
    let run = project.run("--label it --max-tokens 1").exits(3);
    project.write("word.py", "WORD = 'new'");
    std::fs::remove_file(project.path("a.txt")).unwrap();
    project.sealbench("resume it --max-tokens 9999").exits(0);
    assert_eq!(run.outputs(), ["old1"]);
}

#[test]
fn settings_have_their_schema_s_defaults_and_with_no_schema_any_key_but_a_slip() {
    let play = "export const play = ({ settings }) => settings;";
    let described = format!(
        "export const describe = () => ({{ settings: {{ properties: {{\
        a: {{ type: 'integer' }}, b: {{ format: 'template', default: 'id {{{{ id }}}}' }} }} }} }}); {play}"
    );
    assert_eq!(
        Project::playing("s.js", "a = 1", &described).run("").outputs(),
        [r#"{"a":1,"b":"id one"}"#]
    );
    Project::playing("s.js", "a = 'x'", &described)
        .run("")
        .exits(2)
        .says("`a` must be a whole number");
    assert_eq!(
        Project::playing("s.js", "height = [2]", play).run("").outputs(),
        [r#"{"height":[2]}"#]
    );
    Project::judging("j.js", "negated = true", "export const judge = () => true")
        .run("")
        .exits(2)
        .says("did you mean `negate`?");
}

#[test]
fn a_judge_can_be_one_expression() {
    let model = Mock::echo();
    let outcome = |expression: &str| {
        let judge = format!("[[judges]]\nuse = 'js'\nexpression = '''{expression}'''");
        let case = "[[cases]]\ninput = 'it is 42'\ntarget = 42\nunit = 'kg'\nhidden = ['unit']";
        Project::new(&["[scenario]\nuse = 'qa'", &judge, case]).against(&model).run("")
    };
    outcome("output.includes(target) && item.unit === 'kg' && usage.calls === 1;").exits(0);
    outcome("output.length > 99 // long").exits(1).says("js: output.length > 99 // long is false");
    outcome("{ score: output.length / 16 }").exits(0).says("js/score: mean 0.5000");
    outcome("{ passed: await Promise.resolve(false), reason: lastReply.text }")
        .exits(1)
        .says("js: it is 42");
    outcome("output.match(/4/)").exits(3).says(r#"returned ["4"], and not true, false"#);
    outcome("output.indexOf('it') && true")
        .exits(3)
        .says("returned 0: return true or false, or {\"score\": 0}");
    outcome("outptu === 1").exits(3).says("js: ReferenceError: outptu is not defined");
    outcome("output ===")
        .exits(2)
        .says("`expression` is not valid: SyntaxError")
        .says("suite.toml:5");
}

#[test]
fn an_output_keeps_its_value_or_is_an_error() {
    let output = |file, source: &str| {
        let run = Project::playing(file, "", source).run("");
        [run.outputs(), run.column("reason")].concat().concat()
    };
    let python =
        |value| output("s.py", &format!("import decimal, math\ndef play(episode): return {value}"));
    assert_eq!(python("decimal.Decimal('12345678901234567.89')"), "12345678901234567.89");
    assert_eq!(
        python("[math.factorial(25), decimal.Decimal(42), True]"),
        r#"[15511210043330985984000000,"42",true]"#
    );
    let javascript = |value| output("s.js", &format!("export const play = () => ({value});"));
    assert_eq!(
        javascript("{ a: new Set([1]), b: new Map([['c', 2]]) }"),
        r#"{"a":[1],"b":{"c":2}}"#
    );
    assert_eq!(javascript("2n ** 70n"), "1180591620717411303424");
    assert_has(&javascript("[1].map(async () => 1)"), "await it");
    assert_has(&javascript("Number('text')"), "it returned NaN");
}

#[test]
fn python_has_an_event_loop_on_the_virtual_clock() {
    let source = "import asyncio\nasync def ask(episode, wait):\n    await asyncio.sleep(wait)\n    return episode.chat('subject', str(wait)).number\n\
        async def play(episode):\n    return await asyncio.gather(ask(episode, 3600), ask(episode, 1))";
    assert_eq!(Project::playing("s.py", "", source).run("").exits(0).outputs(), ["[4,2]"]);
}

#[test]
fn hooks_work_in_either_spelling_and_empty_keys_of_a_verdict_are_absent() {
    let javascript = "export const check_item = () => 'refused', judge = () => true;";
    Project::judging("j.js", "", javascript).run("").exits(2).says("refused");
    Project::judging("j.py", "", "checkItem = lambda facts: 'refused'\njudge = bool")
        .run("")
        .exits(2)
        .says("refused");
    Project::judging(
        "j.py",
        "",
        "judge = lambda _: {'passed': True, 'metrics': None, 'abstain': None}",
    )
    .run("")
    .exits(0);
}

#[test]
fn many_waiting_scripts_give_what_one_at_a_time_does() {
    let source = "export const play = ({ chat, item }) => Math.random() + chat('subject', item.input + Math.random()).text;";
    let suite = [DATASET, "[scenario]\nuse = 's.js'", &probe_judge("pass")];
    let digest = |model: &Mock, flags| {
        let project = Project::new(&suite).file("s.js", source).numbers(100).against(model);
        project.run(flags).exits(0).report()["digest"].take()
    };
    let held = Mock::new(|request| Reply::text(request.prompt()).held_until(100));
    assert_eq!(digest(&held, "--concurrency 100"), digest(&Mock::echo(), "--concurrency 1"));
}
