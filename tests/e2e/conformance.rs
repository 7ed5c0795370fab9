//! One scenario and one judge, in Rust, JavaScript and Python.

use std::fs;

use serde_json::json;

use crate::support::*;

const ENDINGS: [&str; 3] = ["wasm", "js", "py"];
const CERTAIN: &str =
    "--only ask,tools,options,complete,notes,caught,stopped,vectors,agent,broken,skipped";

fn project(ending: &str, edit: (&str, &str)) -> Project {
    let read = |name: &str| fs::read(repository().join("tests/conformance").join(name)).unwrap();
    let suite = String::from_utf8(read("suite.toml")).unwrap();
    let project = Project::new(&[&suite.replace("EXT", ending).replace(edit.0, edit.1)]);
    for name in
        [&format!("scenario.{ending}"), &format!("judge.{ending}"), "persona.txt", "replies.jsonl"]
    {
        project.write(name, read(name));
    }
    project
}

#[test]
fn all_three_languages_give_the_same_transcripts_and_verdicts() {
    let [rust, others @ ..] = ENDINGS.map(|ending| {
        let project = project(ending, ("", ""));
        let run =
            project.run(CERTAIN).exits(1).says("skipped: it asked to be").says("out of ideas");
        project.sealbench(&format!("verify {}", run.folder())).exits(0);
        run
    });
    let outcomes = "passed passed passed failed passed abstained passed passed passed errored";
    assert_eq!(rust.column("outcome").join(" "), outcomes);
    let outputs = [
        "In Japan 🗾. 3 id,input persona.txt",
        "",
        "A dot,  true",
        "",
        "1 2 3 30",
        "turns",
        "",
        "0.5 0.10000000149011612 -0.25 0.75 -1.5 2.5 0",
        "glad 64 8 2 0",
    ];
    assert_eq!(rust.outputs(), outputs);
    assert_eq!(rust.events("record")[0]["message"]["text"], "You are brief — très.\nHello, ask.");
    assert_eq!(rust.report()["aggregates"]["judge/records"]["value"], 33.0);

    let results = rust.events("record").into_iter().rev().skip(1).take(5).rev();
    let results = Vec::from_iter(
        results.map(|record| record["message"]["text"].as_str().unwrap().to_owned()),
    );
    let starts = [
        "{\"left\":1}",
        "Error: too many",
        "Error: the arguments are wrong: /count",
        "Error: the arguments are not valid JSON",
        "Error: there is no tool `give`",
    ];
    results.iter().zip(starts).for_each(|(result, start)| assert_has(result, start));

    let verdicts =
        |run: &Ran| Vec::from_iter(run.events("judged").iter().map(|it| it["verdict"].clone()));
    for other in others {
        for kind in ["record", "tools", "asked", "check", "reached", "state", "ending"] {
            assert_eq!(json!(other.events(kind)), json!(rust.events(kind)), "{kind}");
        }
        assert_eq!(verdicts(&other), verdicts(&rust));
        assert_eq!(other.events("printed"), ["noted\n"]);
        for key in ["digest", "aggregates", "metrics"] {
            assert_eq!(other.report()[key], rust.report()[key], "{key}");
        }
    }
}

#[test]
fn randomness_differs_between_episodes_and_repeats_between_runs() {
    for ending in ENDINGS {
        let draws = |seed: &str, flags: &str| {
            let project = project(ending, ("[scenario]", &format!("{seed}\n[scenario]")));
            project.run(&format!("--only random {flags}")).outputs().join(" ")
        };
        let first = draws("", "");
        assert_eq!(first, draws("", "--concurrency 1"));
        let all = format!("{first} {}", draws("seed = 1", ""));
        let distinct = std::collections::HashSet::<_>::from_iter(all.split(' '));
        assert_eq!(distinct.len(), 8, "{ending}: {all}");
        assert!(distinct.iter().all(|draw| (0.0..1.0).contains(&draw.parse::<f64>().unwrap())));
    }
}

#[test]
fn settings_items_and_grants_are_refused_alike_before_any_call() {
    for ending in ENDINGS {
        for (edit, said) in [
            (("\"Hello, {{ id }}.\"", "''"), "error: it is empty"),
            (("greeting =", "greting ="), "did you mean `greeting`?"),
            (("\"psst\"", "''"), "item `notes`, for `scenario`: there is no input"),
            (
                ("models = [\"judge\"]", ""),
                "judge `judge` needs model `judge`, which it was not granted",
            ),
        ] {
            project(ending, edit).run("").exits(2).says(said).says("nothing was sent");
        }
    }
}

#[test]
fn an_error_names_the_author_s_file_and_line_in_every_language() {
    for (ending, file) in
        ENDINGS.into_iter().zip(["rust-scenario/src/lib.rs", "scenario.js", "scenario.py"])
    {
        let source = fs::read_to_string(repository().join("tests/conformance").join(file)).unwrap();
        let line = 1 + source.lines().position(|line| line.contains("out of ideas")).unwrap();
        project(ending, ("", "")).run("--only broken").exits(3).says(&format!("{file}:{line}"));
    }
}
