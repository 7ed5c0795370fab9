//! What an author is told when a script is wrong.

use crate::support::*;

#[test]
fn an_exception_shows_the_author_s_files_lines_and_traceback() {
    let python = Project::judging(
        "judges/j.py",
        "",
        "import helper\n\ndef judge(episode):\n    return helper.share(0)",
    )
    .file("judges/helper.py", "def share(n):\n    return 1 / n");
    let run = python
        .run("--label it")
        .exits(3)
        .says("j: judges/helper.py:2: ZeroDivisionError: division by zero");
    let run = run.says("File \"judges/j.py\", line 4, in judge").says("return 1 / n");
    assert!(!run.stdout.contains("_main.py"), "{}", run.stdout);
    python.sealbench("show it").says("File \"judges/helper.py\", line 2, in share");

    let javascript = Project::judging("judges/j.js", "", "import { share } from './helper.js';\n\nexport async function judge() {\n  await 0;\n  share();\n}")
        .file("judges/helper.js", "export function share(n) {\n  return n.part;\n}");
    let run = javascript
        .run("")
        .exits(3)
        .says("j: judges/helper.js:2: TypeError")
        .says("at judge (judges/j.js:5)");
    assert!(!run.stdout.contains("main.js"), "{}", run.stdout);
}

#[test]
fn a_script_that_cannot_load_is_refused_before_any_call() {
    for (file, source, said) in [
        ("j.py", "x = 1\ndef judge(episode)\n    pass", "j.py:2: SyntaxError: expected ':'"),
        ("j.js", "let x;\nexport function judge( {\n;", "j.js:3: SyntaxError"),
        ("j.py", "print('so far')\nraise KeyError('k')", "so far"),
        (
            "j.py",
            "\nimport numpy as np",
            "j.py:2: ModuleNotFoundError: `numpy` is not in the standard library, nor beside",
        ),
        (
            "j.py",
            "import requests",
            "`requests` needs the network, which no plugin has: call models with `episode.chat`",
        ),
        ("j.py", "import ctypes", "`ctypes` is not in the sandbox's Python"),
        ("j.py", "import lzma", "is not in the sandbox's Python"),
        ("j.py", "from json import lods", "cannot import name 'lods'"),
        (
            "j.py",
            "open('words.txt')",
            "`words.txt` is not among this plugin's files: list it in `files`",
        ),
        (
            "j.js",
            "import _ from 'lodash'",
            "`lodash` is a package: install it with npm, and run `sealbench plugin build`",
        ),
        ("j.js", "import path from 'node:path'", "`node:path` is part of Node.js"),
        (
            "j.js",
            "import './absent.js'",
            "j.js imports `./absent.js`, and there is no such .js file",
        ),
        ("j.js", "import rows from './rows.json'", "`rows.json` is not among this plugin's files"),
        ("j.js", "const a = require('./a.js')", "cannot be loaded with `require`"),
        ("j.js", "function judge() {}", "write `export function judge(episode)"),
        ("j.py", "def play(episode): pass", "it is not a judge: it exports no `judge`"),
        ("j.py", "describe = {'model': ['judge']}", "unknown field `model`"),
        (
            "j.py",
            "describe = {'api': '0.2.0'}\ndef judge(e): pass",
            "it is for version 0.2.0 of the plugin API",
        ),
        (
            "j.js",
            "export const describe = { settings: { type: 'thing' } }, judge = () => 1",
            "broken settings schema",
        ),
        ("j.py", "d\0e\0f\0", "j.py is not UTF-8 text"),
    ] {
        Project::judging(file, "", source).run("").exits(2).says(said).says("suite.toml:4");
    }
    Project::judging("j.js", "files = ['absent.txt']", "")
        .run("")
        .exits(2)
        .says("cannot read absent.txt");
}

#[test]
fn a_sibling_named_like_a_standard_module_does_not_hide_the_traceback() {
    let project = Project::judging(
        "j.py",
        "",
        "from tokenize import words\ndef judge(episode):\n    return 1 / words",
    );
    project
        .file("tokenize.py", "words = 0")
        .run("")
        .exits(3)
        .says("j.py:3: ZeroDivisionError")
        .says("return 1 / words");
}

#[test]
fn a_script_s_imports_stay_near_it() {
    let project =
        Project::judging("j.js", "", "import '../beyond.js'; export const judge = () => true;");
    for name in ["suite.toml", "stub.jsonl", "j.js"] {
        project.write(&format!("inner/{name}"), project.read(name));
    }
    project
        .file("beyond.js", "")
        .sealbench("run inner")
        .exits(2)
        .says("in or below its folder or the suite's");
}

/// Each item's judge returns the value of one of these, and must be errored for that reason.
fn all_error(file: &str, source: &str, cases: &[(&str, &str)]) {
    let project = Project::new(&[
        DATASET,
        "[scenario]\nuse = 'qa'",
        &format!("[[judges]]\nuse = '{file}'"),
        STUBBED,
    ])
    .rows(cases.iter().map(|(code, _)| serde_json::json!({"input": "hi", "code": code})))
    .stub([serde_json::json!({"reply": "hi"})]);
    let run = project.file(file, source).run("").exits(3);
    assert_eq!(run.column("outcome"), vec!["errored"; cases.len()]);
    run.column("reason").iter().zip(cases).for_each(|(reason, (_, why))| assert_has(reason, why));
}

#[test]
fn what_is_not_plainly_a_verdict_is_an_error_and_never_a_pass() {
    all_error(
        "j.js",
        "export const judge = (episode) => eval(episode.item.code);",
        &[
            ("undefined", "returned nothing"),
            ("'yes'", "returned \"yes\""),
            ("NaN", "it returned NaN"),
            ("1", "return true or false"),
            ("({ pass: true })", "unknown field `pass`"),
            ("({ passed: 1 })", "`passed`: invalid type"),
            ("({ passed: undefined, metrics: { a: 1 } })", "`passed`: invalid type: null"),
            ("({ passed: Promise.resolve(true) })", "await it"),
            ("({ passed: true, abstain: 'both' })", "both `passed` and `abstain`"),
            ("({})", "neither a verdict nor a metric"),
            ("({ metrics: { a: 1 / 0 } })", "it returned Infinity"),
            (
                "({ passed: true, metrics: new Map([['a', 'b']]) })",
                "metric `a` is not a finite number",
            ),
            ("({ passed: true, cites: [99] })", "cited record 99"),
            ("Promise.reject(new Error('lost')); true", "Error: lost"),
            (
                "setTimeout(() => { throw new Error('late'); }); new Promise(() => {})",
                "Error: late",
            ),
            ("throw 'text'", "it threw \"text\""),
            ("episode.chat('judge', 'hi')", "not in its `models`"),
            ("episode.chat('judge', [{ role: 'user', text: 'hi' }])", "unknown field `text`"),
            ("episode.chat('judge', 'hi', { temperature: 0 })", "unknown field `temperature`"),
            ("episode.check('a', 'yes')", "expected a boolean"),
        ],
    );
    all_error(
        "j.py",
        "import re\ndef judge(episode):\n    return eval(episode.item.code)",
        &[
            ("None", "returned nothing"),
            (
                "{'passed': re.search('x', 'y'), 'metrics': {'a': 1}}",
                "`passed`: invalid type: null",
            ),
            ("{'passed': re.search('x', 'x')}", "a Match object cannot be turned into JSON"),
            ("True, 'why'", "returned [true,\"why\"]"),
            ("float('nan')", "not JSON compliant"),
            ("episode.item.inptu", "there is no field 'inptu'; there are: input, code"),
            ("episode.chat('judge', [{'role': 'usr', 'content': ''}])", "j.py:3: ValueError"),
        ],
    );
}

#[test]
fn a_rust_panic_names_its_line() {
    let project = Project::judged_by(&probe_judge("pass"));
    project.suite(&[PROBE, STUBBED, "[[cases]]\ndo = 'panic'\ninput = 'out of ideas'"]);
    project
        .run("")
        .exits(3)
        .says("the plugin crashed at tests/plugins/probe-scenario/src/lib.rs:")
        .says("out of ideas");
}
