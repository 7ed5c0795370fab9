//! Logs that other programs wrote. `SHARED_DATA` is the folder of public data, and `INSPECT` the
//! `inspect` program of a virtual environment.

use std::process::Command;

use serde_json::Value;

use crate::setting;
use crate::support::*;

/// Twelve sums, each with a tool call. The solver breaks on one, and a third are answered wrongly.
const TASK: &str = r#"
from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.model import ModelOutput, ModelUsage, get_model
from inspect_ai.scorer import Score, match, mean, scorer
from inspect_ai.solver import generate, solver, use_tools
from inspect_ai.tool import tool

@tool
def double():
    async def execute(n: int):
        """Doubles a number.

        Args:
            n: The number.
        """
        return 2 * n
    return execute

def reply(messages, tools, tool_choice, config):
    n = int(messages[0].text.split()[0])
    if messages[-1].role == "user":
        output = ModelOutput.for_tool_call("mockllm", "double", {"n": n})
    else:
        output = ModelOutput.from_content("mockllm", "Well, " * 40 + (messages[-1].text if n % 3 else "-1"))
    output.usage = ModelUsage(input_tokens=20, output_tokens=5, total_tokens=25)
    return output

@solver
def break_on_last():
    async def solve(state, generate):
        if state.sample_id == 12:
            raise RuntimeError("no sandbox")
        return state
    return solve

@scorer(metrics=[mean()])
def size():
    async def score(state, target):
        return Score(value=float("nan") if state.sample_id == 1 else state.sample_id / 4)
    return score

@task
def sums():
    return Task(
        dataset=[Sample(input=f"{n} doubled?" + " Please." * 20, target=str(2 * n)) for n in range(1, 13)],
        solver=[break_on_last(), use_tools(double()), generate()],
        scorer=[match(), size()],
        model=get_model("mockllm/model", custom_outputs=reply),
    )
"#;

fn inspect(project: &Project, args: &str) -> String {
    let ran = Command::new(setting("INSPECT"))
        .args(args.split_whitespace())
        .current_dir(project.path(""))
        .env_clear()
        .envs([("HOME", project.path("home")), ("PATH", "/usr/bin:/bin".into())])
        .envs([("DO_NOT_TRACK", "1"), ("HF_HUB_OFFLINE", "1"), ("INSPECT_DISPLAY", "none")])
        .output()
        .unwrap();
    assert!(ran.status.success(), "{}", String::from_utf8_lossy(&ran.stderr));
    String::from_utf8(ran.stdout).unwrap()
}

/// Has Inspect run the task. Returns the log's path, and its header as Inspect reads it.
fn evaluate(project: &Project, folder: &str, args: &str) -> (String, Value) {
    inspect(project, &format!("eval sums.py --log-dir {folder} {args}"));
    let log = project.path(folder).read_dir().unwrap().map(|entry| entry.unwrap().path());
    let log = log.filter(|path| path.to_string_lossy().contains("_sums_")).last().unwrap();
    let header = inspect(project, &format!("log dump --header-only {}", log.display()));
    (log.display().to_string(), serde_json::from_str(&header.replace("NaN", "null")).unwrap())
}

#[track_caller]
fn assert_close(ours: &Value, theirs: &Value) {
    assert!(
        (ours.as_f64().unwrap() - theirs.as_f64().unwrap()).abs() < 1e-12,
        "{ours} and {theirs}"
    );
}

#[test]
fn a_published_inspect_log_has_its_published_accuracy() {
    let project = Project::new(&[]);
    let import = format!("import {}/inspect/popularity.eval --out run", setting("SHARED_DATA"));
    let run = project.sealbench(&import).exits(0);
    assert_eq!(run.report()["counts"]["planned"], 100);
    assert_eq!(run.report()["score"]["mean"], 0.63);
    let calls = run.events("recalled");
    let input: u64 =
        calls.iter().map(|call| call["answer"]["usage"]["input"].as_u64().unwrap()).sum();
    assert_eq!(input, 6055);
    project.sealbench("verify run").exits(0);
}

#[test]
fn what_the_current_inspect_writes_has_the_score_that_it_gives() {
    let project = Project::new(&[]).file("sums.py", TASK);
    let digests = ["eval", "json"].map(|format| {
        let args = format!("--log-format {format} --epochs 2 --no-fail-on-error");
        let (log, header) = evaluate(&project, format, &args);
        let run = project.sealbench(&format!("import {log}")).exits(0);
        let (report, scores) = (run.report(), &header["results"]["scores"]);
        assert_close(&report["score"]["mean"], &scores[0]["metrics"]["accuracy"]["value"]);
        assert_close(&report["metrics"]["size/score"], &scores[1]["metrics"]["mean"]["value"]);
        assert_eq!(["passed", "failed", "errored"].map(|kind| &report["counts"][kind]), [16, 6, 2]);
        assert!(!run.file("journal.jsonl").contains("attachment://"));
        assert_eq!(run.events("tools")[0][0]["name"], "double");
        assert_eq!(run.events("record")[2]["message"]["tool_call_id"], "call_1");
        assert!(run.events("recalled").iter().all(|call| call["answer"]["usage"]["input"] == 20));
        project.sealbench(&format!("verify {}", run.folder())).exits(0);
        report["digest"].clone()
    });
    assert_eq!(digests[0], digests[1]);
}

#[test]
fn a_slice_of_a_task_is_complete_and_one_that_an_error_stopped_is_not() {
    let project = Project::new(&[]).file("sums.py", TASK);
    let (log, _) = evaluate(&project, "slice", "--limit 3");
    assert_eq!(
        project.sealbench(&format!("import {log}")).exits(0).report()["counts"]["planned"],
        3
    );

    let (log, header) = evaluate(&project, "stopped", "--epochs 3 --max-samples 1");
    assert_eq!(header["status"], "error");
    let report = project.sealbench(&format!("import {log}")).exits(3).report();
    assert_eq!(
        (&report["status"], &report["counts"]["planned"]),
        (&"incomplete".into(), &36.into())
    );
}

#[test]
fn tau_bench_conversations_import_whole() {
    let (project, log) =
        (Project::new(&[]), format!("{}/tau-bench/transcripts.jsonl", setting("SHARED_DATA")));
    let rows = std::fs::read_to_string(&log).unwrap();
    let rows = Vec::from_iter(rows.lines().map(|row| serde_json::from_str::<Value>(row).unwrap()));
    let run = project.sealbench(&format!("import {log} --score reward --out run")).exits(0);
    let outcomes = rows.iter().map(|row| if row["reward"] == 1.0 { "passed" } else { "failed" });
    assert_eq!(run.column("outcome"), Vec::from_iter(outcomes));

    let messages = Vec::from_iter(rows.iter().flat_map(|row| row["messages"].as_array().unwrap()));
    let (records, mut last_call) = (run.events("record"), &Value::Null);
    assert_eq!(records.len(), messages.len());
    for (record, given) in records.iter().map(|record| &record["message"]).zip(messages) {
        assert_eq!(record["speaker"], given["role"]);
        assert_eq!(record["text"], given["content"].as_str().unwrap_or_default());
        let (call, function) = (&record["tool_calls"][0], &given["tool_calls"][0]["function"]);
        assert_eq!(
            [&call["name"], &call["arguments"]],
            [&function["name"], &function["arguments"]]
        );
        assert_eq!(&record["tool_call_id"], last_call);
        last_call = &call["id"];
    }
    project.sealbench("verify run").exits(0);
}
