//! `verify --replay` against forgeries. That honest runs replay is asserted by every other test.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};
use serde_json::{Value, json};

use crate::support::*;

/// Three items, of which `q1` is answered wrongly. The model is gone once this returns.
fn one_wrong(judges: &str) -> Project {
    let model = Mock::new(|request| Reply::text(&request.prompt().replace('1', "7")));
    let project = Project::new(&[DATASET, QA, judges]).numbers(3).against(&model);
    project.run("--out run --concurrency 1").exits(0);
    project
}

fn replay_of_forgery(project: &Project, edit: impl FnOnce(&mut Value, &mut Vec<Value>)) -> Ran {
    project.forge("run", "forged", edit);
    project.sealbench("verify forged").exits(0);
    project.sealbench("verify forged --replay")
}

#[test]
fn an_honest_run_replays_to_its_digest() {
    let project = one_wrong("");
    let found = project.sealbench("verify run --replay --json").exits(0).json();
    let report: Value = serde_json::from_str(&project.read("run/report.json")).unwrap();
    assert_eq!(found["replay"]["digest"], report["digest"]);
    assert_eq!([&found["replay"]["plays"], &found["replay"]["verdicts"]], [3, 3]);
}

#[test]
fn a_forged_verdict_under_a_fresh_seal_is_named() {
    let forged = replay_of_forgery(&one_wrong(""), |_, lines| {
        event(lines, 1, "judged")["verdict"]["decision"] = "passed".into();
    });
    let said = r#"item `q1`, judge `match`: its result: the journal has "passed", and the replay gives "failed""#;
    forged.exits(1).says("not verified").says(said);
}

#[test]
fn an_easier_prompt_is_named_as_the_first_call_that_differs() {
    let forged = replay_of_forgery(&one_wrong(""), |_, lines| {
        for episode in [2, 1] {
            event(lines, episode, "record")["message"]["text"] = "Say the target.".into();
        }
    });
    forged
        .exits(1)
        .says("differs in 2 episodes, first in item `q1`, the play: call 1, in record 1");
}

#[test]
fn a_failure_cannot_be_explained_away() {
    let project = one_wrong("");
    let is_of_q1 =
        |line: &Value, kind: &str| line["episode"] == 1 && line["event"].get(kind).is_some();
    let broke = |cause: &'static str| {
        move |_: &mut Value, lines: &mut Vec<Value>| {
            let line = lines.iter_mut().find(|line| is_of_q1(line, "judged")).unwrap();
            line["event"] =
                json!({"broke": {"breakage": {"cause": cause, "message": "no"}, "ms": 10_000}});
        }
    };
    for cause in ["cpu", "memory", "endpoint", "plugin"] {
        replay_of_forgery(&project, broke(cause)).exits(1).says("and the replay gives \"failed\"");
    }
    let advisory = |_: &mut Value, lines: &mut Vec<Value>| {
        event(lines, 1, "judging")["counting"] = json!({"advisory": true});
    };
    replay_of_forgery(&project, advisory).exits(1).says("how it counts");
    let unjudged = |_: &mut Value, lines: &mut Vec<Value>| {
        lines.retain(|line| !is_of_q1(line, "judging") && !is_of_q1(line, "judged"));
    };
    replay_of_forgery(&project, unjudged)
        .exits(1)
        .says("judge `match` is missing from the journal");
    let copied = |_: &mut Value, lines: &mut Vec<Value>| {
        event(lines, 1, "judged")["verdict"]["decision"] = "passed".into();
        let at = lines.iter().position(|line| is_of_q1(line, "judged")).unwrap();
        lines.insert(at, json!({"episode": 1, "event": {"adopted": {}}}));
    };
    replay_of_forgery(&project, copied).exits(1).says("item `q1`");
}

#[test]
fn a_run_that_played_cannot_call_its_verdicts_copies() {
    let project = one_wrong("");
    project.forge_files("run", "forged", |plan, _| plan["plugins"][1]["copied"] = true.into());
    project.sealbench("verify forged --replay").exits(1);
    project.sealbench("rescore forged").exits(2);
}

#[test]
fn an_outage_is_the_journal_s_word_and_said_to_be() {
    let model = Mock::playing([Reply::error(400, "no")]);
    let project = Project::new(&[DATASET, QA]).numbers(1).against(&model);
    project.run("--out run").exits(3);
    project
        .sealbench("verify run --replay")
        .exits(0)
        .says("not recomputed: 1 error put down to an outage");
}

#[test]
fn a_swapped_judge_replays_and_is_called_no_built_in() {
    let project = Project::judged_by(&probe_judge("pass"));
    project.run("--out run").exits(0);
    let posing = replay_of_forgery(&project, |plan, _| plan["plugins"][1]["use"] = "match".into());
    posing.exits(0).says("`match` is named as a built-in, and is not this sealbench's");
}

#[test]
fn the_verdicts_of_a_program_are_marked_as_not_recomputed() {
    let judge = "[[judges]]\nname = 'own'\ncommand = ['/bin/sh', 'worker.sh']";
    let project = Project::judged_by(judge).file("worker.sh", include_str!("../support/worker.sh"));
    let run = project.run("--out run");
    let started = project.pids().len();
    project
        .sealbench("verify run --replay")
        .exits(0)
        .says("verified, with verdicts that were not recomputed")
        .says("1 verdict of `own`");
    let again = project.sealbench("rescore run").says("the verdicts of `own` were not recomputed");
    assert_eq!((again.column("outcome"), project.pids().len()), (run.column("outcome"), started));
}

#[test]
fn a_real_cpu_trap_is_taken_from_the_journal_and_said_to_be() {
    let project =
        Project::judged_by(&format!("{}[limits.plugin]\ncpu = '300ms'", probe_judge("loop")));
    project.run("--out run").exits(3);
    project.sealbench("verify run --replay").exits(0).says("not recomputed: 1 verdict");
}

#[test]
fn a_forged_aggregate_is_caught() {
    let source = "export const judge = (episode) => ({ metrics: { n: Number(episode.output) } });
        export const aggregate = (rows) => ({ most: { value: Math.max(...rows.map((row) => row.n)) + Math.random() / 1e6, better: 'higher' } });";
    let model = Mock::echo();
    let judge = "[scenario]\nuse = 'qa'\n[[judges]]\nuse = 'most.js'";
    let project =
        Project::new(&[DATASET, judge]).file("most.js", source).numbers(3).against(&model);
    project.run("--out run").exits(0).says("most/most: 2.0");
    let forged = replay_of_forgery(&project, |_, lines| {
        let found =
            lines.iter_mut().find_map(|line| line.pointer_mut("/run/aggregated/figures/most"));
        found.unwrap()["value"] = 9.0.into();
    });
    forged.exits(1).says("the aggregates of judge `most`").says("\"value\":9.0");
    let narrowed = replay_of_forgery(&project, |_, lines| {
        let found = lines
            .iter_mut()
            .find_map(|line| line.pointer_mut("/run/aggregated/figures/most/resamples"));
        found.unwrap().as_array_mut().unwrap().extend(vec![json!(2.0); 5000]);
    });
    narrowed.exits(1).says("the aggregates of judge `most`");
}

/// Where each number, text and flag is that a plugin, and not the world, decided.
fn decided_parts(value: &Value, pointer: String, found: &mut Vec<String>) {
    match value {
        Value::Object(fields) => fields
            .iter()
            .for_each(|(key, inner)| decided_parts(inner, format!("{pointer}/{key}"), found)),
        Value::String(_)
            if pointer.contains("/verdict/reason") || pointer.contains("/judging/") =>
        {
            found.push(pointer)
        }
        Value::String(_) if pointer.contains("/record/message/") && value != "assistant" => {
            found.push(pointer)
        }
        _ => {}
    }
}

#[test]
fn any_edit_of_what_a_plugin_decided_fails_the_replay() {
    let project = one_wrong("[[judges]]\nuse = 'text'\ncontains_all = ['0']");
    let config = Config { cases: 8, failure_persistence: None, ..Config::default() };
    let mut runner =
        TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha));
    let edited = runner.run(&(any::<prop::sample::Index>(), "[a-z]{3,9}"), |(place, text)| {
        let forged = replay_of_forgery(&project, |_, lines| {
            let mut places = Vec::new();
            for (number, line) in lines.iter().enumerate() {
                // A reply is the world's.
                if line["event"]["record"]["message"]["speaker"] != "assistant" {
                    decided_parts(line, format!("/{number}"), &mut places);
                }
            }
            let mut whole = Value::from(std::mem::take(lines));
            *whole.pointer_mut(place.get::<String>(&places)).unwrap() = text.into();
            *lines = serde_json::from_value(whole).unwrap();
        });
        forged.exits(1).says("the replay differs");
        Ok(())
    });
    edited.unwrap();
}
