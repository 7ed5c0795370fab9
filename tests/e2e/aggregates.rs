//! Figures of a whole run.

use serde_json::{Value, json};

use crate::support::*;

const MEAN: &str = "export const judge = ({ output }) => ({ metrics: { x: Number(output) } });\n\
    export function aggregate(rows) {\n\
      const mean = rows.reduce((first, row) => (first.x += row.x, first)).x / rows.length;\n\
      return { mean, loss: { value: -mean, better: 'lower' } };\n}";

/// A run whose subject says these numbers.
fn measuring(source: &str) -> Project {
    let subject = "[models.subject]\nstub = 'stub.jsonl'\nmax_output_tokens = 9";
    Project::new(&[DATASET, "[scenario]\nuse = 'qa'\n[[judges]]\nuse = 'j.js'", subject])
        .file("j.js", source)
        .numbers(100)
}

fn saying(project: &Project, number: impl Fn(f64) -> f64) {
    let line = |n: u32| json!({"prompt": n.to_string(), "reply": number(n.into()).to_string()});
    project.write_lines("stub.jsonl", (0..100).map(line));
}

fn near(found: &Value, expected: f64, within: f64) -> bool {
    (found.as_f64().unwrap() - expected).abs() < within
}

#[test]
fn an_aggregate_has_a_direction_and_the_interval_that_theory_gives() {
    let project = measuring(MEAN);
    saying(&project, |n| n);
    let run = project
        .run("--label it")
        .exits(0)
        .says("j/mean: 49.5000 (95% interval")
        .says("lower is better");
    let aggregates = &run.report()["aggregates"];
    // The numbers 0 to 99 have a standard deviation of 28.87, so their mean has 2.887.
    let mean = &aggregates["j/mean"];
    assert!(
        near(&mean["low"], 49.5 - 5.66, 0.7) && near(&mean["high"], 49.5 + 5.66, 0.7),
        "{mean}"
    );
    assert_eq!([&mean["better"], &aggregates["j/loss"]["better"]], ["higher", "lower"]);
    project.sealbench("verify it").exits(0);
    assert_eq!(project.run("--concurrency 1").report()["aggregates"], *aggregates);
    project.run("--limit 9").exits(0).says("(no interval;");
}

#[test]
fn a_macro_f1_in_python_is_not_a_mean_over_episodes() {
    let source = "import functools\ndef judge(episode):\n    said, truth = episode.output, episode.target\n    \
        counts = {f'hit {truth}': 1} if said == truth else {f'miss {said}': 1, f'miss {truth}': 1}\n    \
        return {'passed': said == truth, 'metrics': counts}\n\
        @functools.wraps(lambda rows, settings: 0)\ndef aggregate(rows, settings):\n    total = lambda name: sum(row.get(name, 0) for row in rows)\n    \
        f1 = [2 * total(f'hit {c}') / (2 * total(f'hit {c}') + total(f'miss {c}')) for c in settings.classes]\n    \
        return {'macro_f1': sum(f1) / len(f1)}";
    let rows = (0..20).map(|n| json!({"id": n, "input": if n < 18 { "a" } else { "b" }, "target": if n < 16 { "a" } else { "b" }}));
    let (model, judge) =
        (Mock::echo(), "[scenario]\nuse = 'qa'\n[[judges]]\nuse = 'j.py'\nclasses = ['a', 'b']");
    let report = Project::new(&[DATASET, judge])
        .rows(rows)
        .file("j.py", source)
        .against(&model)
        .run("")
        .exits(0)
        .report();
    let f1 = &report["aggregates"]["j/macro_f1"];
    assert!(
        near(&f1["value"], (32.0 / 34.0 + 4.0 / 6.0) / 2.0, 1e-12)
            && report["score"]["mean"] == 0.9
    );
    assert!(
        f1["low"].as_f64() < f1["value"].as_f64(),
        "a resample without class b is left out: {f1}"
    );
}

#[test]
fn compare_pairs_aggregates_and_they_decide_where_nothing_is_scored() {
    let project = measuring(MEAN);
    saying(&project, |n| n);
    project.run("--label base").exits(0);
    // Far inside either run's own interval, and plain once items are paired.
    saying(&project, |n| n - n % 2.0);
    let run = project
        .run("--label worse --baseline base")
        .exits(1)
        .says("regressed: worse in j/loss, j/mean");
    let run = run.says("j/mean: 49.5000 to 49.0000, -0.5000 (95% interval -0.");
    let compared = project.sealbench("compare base worse --json").exits(1).json();
    assert_eq!(compared["aggregates"], run.report()["baseline"]["aggregates"]);
    assert!(near(&compared["aggregates"]["j/mean"]["low"], -0.598, 0.02), "{compared}");
    project
        .sealbench(&format!("compare {} base", run.folder()))
        .exits(0)
        .says("improved: better in");

    saying(&project, |n| if n % 2.0 == 0.0 { n + 1.0 } else { n - 1.0 });
    project.run("--baseline base").exits(0).says("inconclusive: no clear change");
    project.run("--baseline base --limit 60").exits(0).says("not of the same items");
    project.run("--label few --limit 20").exits(0);
    project.run("--baseline few").exits(3).says("covers only 20 of the 100 measured items");
}

#[test]
fn an_advisory_judge_s_aggregates_decide_nothing() {
    let project =
        measuring("export const judge = () => ({ score: 1 }), aggregate = () => ({ same: 1 });");
    project.suite(&[&project.read("suite.toml"), "[[judges]]\nuse = 'a.js'\nadvisory = true"]);
    project.write("a.js", MEAN);
    saying(&project, |n| n);
    project.run("--label base").exits(0);
    saying(&project, |n| n / 2.0);
    project
        .run("--baseline base")
        .exits(0)
        .says(": worse (not gated)")
        .says("no clear change in j/same");
    project.file("a.js", MEAN.replace("rows.length", "0")).run("").exits(0).says("a errored");
}

#[test]
fn resamples_that_cannot_be_had_cost_only_the_interval() {
    let source = MEAN.replace(
        "const mean =",
        "while (new Set(rows.map((row) => row.x)).size < 100);\nconst mean =",
    );
    let project = measuring(&source);
    project.suite(&[&project.read("suite.toml"), "[limits.plugin]\ncpu = '500ms'"]);
    saying(&project, |n| n);
    project.run("").exits(0).says("j/mean: 49.5000 (no interval;");
}

#[test]
fn a_resumed_run_aggregates_all_of_its_episodes() {
    let project = measuring(MEAN);
    saying(&project, |n| n);
    let stopped = project.run("--label it --max-tokens 200 --concurrency 1").exits(3);
    assert!(
        stopped.report()["counts"]["measured"] != 0 && stopped.report()["aggregates"] == json!({})
    );
    let resumed = project.sealbench("resume it --max-tokens 99999 --json").exits(0).json();
    assert_eq!(resumed["aggregates"], project.run("").report()["aggregates"]);
    project.sealbench("verify it").exits(0);
}

#[test]
fn an_aggregate_that_breaks_is_no_answer_and_loses_no_episode() {
    for (body, said) in [
        ("throw new Error('no')", "j errored: j.js:2: Error: no"),
        ("return { a: 0 / 0 }", "it returned NaN"),
        ("return 3", "what `aggregate` returned is not valid"),
        ("return { a: { value: 1, better: 'more' } }", "unknown variant `more`"),
    ] {
        let project = measuring(&format!(
            "export const judge = () => ({{ score: 1 }});\nexport function aggregate() {{ {body} }}"
        ));
        saying(&project, |n| n);
        assert_eq!(
            project.run("--label it").exits(3).says(said).report()["counts"]["measured"],
            100
        );
        project.sealbench("verify it").exits(0);
    }
}
