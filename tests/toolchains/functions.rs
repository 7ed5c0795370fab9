//! Python functions as subjects and judges.

use serde_json::json;

use crate::shell;
use crate::support::*;

fn with_python(suite: &[&str]) -> Project {
    let found = shell(&repository(), "python3 -c 'import sys; print(sys.executable)'");
    Project::new(suite).env("PATH", found.trim().rsplit_once('/').unwrap().0)
}

fn asking(source: &str) -> Project {
    let subject =
        "[models.subject]\npython = 'app/bot.py:answer'\nworkers = 1\nitem_fields = ['input']";
    with_python(&[DATASET, QA, subject]).file("app/bot.py", source)
}

#[test]
fn a_function_is_imported_once_and_its_prints_stay_off_the_protocol() {
    let source = r#"
import os, sys
from helper import same
print(os.getpid(), file=open("pids", "a"))
print("loading")

def answer(text):
    print('{"text": "printed"}')
    os.write(1, b"native\n")
    return same(text) + sys.stdin.read()
"#;
    let project = asking(source).file("app/helper.py", "def same(x): return x");
    let project = project.inputs(&["a", "é\u{2028}\n\"b"]);
    let run = project.run("").exits(0);
    assert_eq!(run.column("outcome"), ["passed"; 2]);
    assert_eq!(run.events("printed"), ["{\"text\": \"printed\"}\nnative\n"; 2]);
    assert_eq!(project.pids().len(), 1);
    project.assert_no_process_is_left();
}

#[test]
fn an_async_function_gets_what_it_names_and_may_return_a_dataclass() {
    let source = r#"
from __future__ import annotations
import asyncio, dataclasses
loops = set()

@dataclasses.dataclass
class Answer:
    text: str
    passages: list[object]

async def answer(message, item, *, messages, conversation):
    loops.add(asyncio.get_running_loop())
    return Answer(message, [item["input"], messages[0]["role"], len(conversation), len(loops)])
"#;
    let run = asking(source).inputs(&["a", "b"]).run("").exits(0);
    assert_eq!(run.column("outcome"), ["passed"; 2]);
    assert_has(&run.file("journal.jsonl"), &json!(["b", "user", 36, 1]).to_string());
}

#[test]
fn an_exception_shows_the_user_s_traceback_and_only_a_crash_costs_the_worker() {
    let source = r#"
import os
print(os.getpid(), file=open("pids", "a"))

def answer(text):
    if text == "raise":
        return {}["customer"]
    if text == "crash":
        os._exit(9)
    return None if text == "none" else text
"#;
    let project = asking(source).inputs(&["raise", "none", "crash", "fine"]);
    let run = project.run("--concurrency 1").exits(3);
    assert_eq!(run.column("outcome"), ["errored", "errored", "errored", "passed"]);
    let why = run.breakages();
    assert_has(&why[0], "bot.py\", line 7, in answer");
    assert_has(&why[0], "KeyError: 'customer'");
    assert!(!why[0].contains("<string>"), "{}", why[0]);
    assert_has(&why[1], "must return text");
    assert_has(&why[2], "exit status: 9");
    assert_eq!(project.pids().len(), 2);
}

#[test]
fn a_function_calls_the_tools_that_it_is_offered() {
    let source = r#"
def answer(messages, tools):
    if messages[-1]["role"] == "tool":
        return messages[-1]["content"]
    return {"tool_calls": [{"name": tools[0]["name"], "arguments": {}}]}
"#;
    let suite = "[scenario]\nuse = 'agent'\nservers = ['box']\n[[judges]]\nuse = 'match'
        [servers.box]\ncommand = ['/bin/sh', 'mcp.sh']\n[models.subject]\npython = 'bot.py:answer'";
    let project = with_python(&[DATASET, suite]).file("bot.py", source).inputs(&["1"]);
    let run = project.file("mcp.sh", include_str!("../support/mcp.sh")).run("").exits(0);
    assert_eq!(run.said_by("assistant"), ["", "1"]);
}

#[test]
fn an_import_error_stops_the_run_before_any_call() {
    asking("import cheese").numbers(1).run("").exits(2).says("No module named 'cheese'");
    asking("def other(): pass").numbers(1).run("").exits(2).says("no attribute 'answer'");
}

#[test]
fn a_judge_uses_numpy_from_the_virtualenv_beside_the_suite() {
    let source = r#"
import numpy as np

def judge(episode):
    assert episode.last_reply.text == episode["output"] == episode.item.input
    size = np.float32(len(episode.output))
    return {"passed": size > 1, "metrics": {"size": size}, "cites": np.array([1])}
"#;
    let model = Mock::echo();
    let judge = "[scenario]\nuse = 'qa'\n[[judges]]\npython = 'size.py:judge'";
    let project = Project::new(&[DATASET, judge]).file("size.py", source).against(&model);
    let install = "python3 -m venv .venv; .venv/bin/pip -q --disable-pip-version-check install";
    shell(&project.path(""), &format!("{install} numpy==2.4.6"));
    let run = project.inputs(&["a", "abc"]).run("").exits(0).says("size/size: mean 2.0000");
    assert_eq!(run.column("outcome"), ["failed", "passed"]);
}
