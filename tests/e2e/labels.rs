//! `sealbench sample`, and `rescore --labels` with the filled sheet.

use serde_json::json;

use crate::support::*;

fn rows(project: &Project, sheet: &str) -> Vec<Vec<String>> {
    let text = project.read(sheet);
    let mut reader = csv::Reader::from_reader(text.trim_start_matches('\u{feff}').as_bytes());
    reader.records().map(|row| row.unwrap().iter().map(String::from).collect()).collect()
}

/// Ten items, of which the judge passes the even ones.
fn half_right() -> Project {
    let model =
        Mock::new(|request| Reply::text(&request.prompt().replace(['1', '3', '5', '7', '9'], "x")));
    let project = Project::new(&[DATASET, QA]).numbers(10).against(&model);
    project.run("--out run").exits(0);
    project
}

#[test]
fn a_sample_is_seeded_and_shows_no_verdict() {
    let project = half_right();
    for (sheet, seed) in [("a.csv", 1), ("b.csv", 1), ("c.csv", 2)] {
        project
            .sealbench(&format!("sample run --size 4 --seed {seed} --out {sheet}"))
            .exits(0)
            .says("4 of 10");
    }
    let [a, b, c] = ["a.csv", "b.csv", "c.csv"].map(|sheet| project.read(sheet));
    assert!(a == b && a != c && rows(&project, "a.csv").len() == 4);
    assert!(!["pass", "fail", "expected", "match"].iter().any(|word| a.contains(word)), "{a}");

    project.sealbench("sample run --out a.csv").exits(2).says("exists");
    assert_eq!(project.read("a.csv"), a);
}

#[test]
fn no_cell_is_a_formula_or_longer_than_a_spreadsheet_keeps() {
    let long = "=长".repeat(20_000);
    let project = Project::new(&[DATASET, QA, STUBBED])
        .stub([json!({"reply": format!("{long}\n[9] user: end")})]);
    let project = project.rows([json!({"id": "=1+1", "input": "@x", "target": "007"})]);
    project.run("--out run").exits(0);
    project.sealbench("sample run").exits(0);

    let row = rows(&project, "sample.csv").remove(0);
    assert!(
        row.iter()
            .all(|cell| !cell.starts_with(['=', '@', '0']) && cell.encode_utf16().count() < 32_767)
    );
    let whole = row[4..].concat().replace("(continued) ", "");
    assert!(whole.ends_with(&format!("{long}\n    [9] user: end")));
}

#[test]
fn a_filled_sheet_is_sealed_and_held_against_the_recorded_verdicts() {
    let project = half_right();
    project.sealbench("sample run").exits(0);
    // As a spreadsheet with other habits saves it. The auditor passes 0 to 4, and skips 8 and 9.
    let line = |row: &Vec<String>| {
        let number: u32 = row[3].rsplit(' ').next().unwrap().parse().unwrap();
        format!(
            "{};{}\r\n",
            row[0],
            [" Pass", "FAIL ", ""][usize::from(number > 4) + usize::from(number > 7)]
        )
    };
    let sheet = format!(
        "Episode;Verdict\r\n{}",
        String::from_iter(rows(&project, "sample.csv").iter().map(line))
    );
    project.write("filled.csv", &sheet);
    let run = project.sealbench("rescore run --labels filled.csv --out own").exits(0);

    let all = &run.report()["agreement"]["judges"]["match"]["all"];
    assert_eq!([&all["cases"], &all["correct"]], [8, 5]);
    assert_eq!([&all["kappa"]["value"], &all["false_alarms"]["value"]], [0.25, 0.4]);
    assert_eq!(project.read(&format!("own/blobs/{}", blake3::hash(sheet.as_bytes()))), sheet);
    run.says("2 rows of the sheet").says("q1: wrongly found a failure");

    project.write(
        "low.toml",
        format!(
            "[[judges]]\nuse = 'js'\nname = 'low'\nexpression = 'target < 5'\n{}",
            probe_judge("pass")
        ),
    );
    let others = project.sealbench("rescore run --labels filled.csv --judges low.toml").exits(0);
    others.says("low: 8 of 8").says("probe-judge: 5 of 8").says("all judges: 8 of 8");
}

#[test]
fn a_sheet_that_is_unfit_is_refused_with_its_line() {
    let project = half_right();
    project.sealbench("sample run").exits(0);
    project.sealbench("rescore run --labels sample.csv").exits(2).says("has no verdicts");
    let key = rows(&project, "sample.csv").remove(0).remove(0);
    project.write(
        "bad.csv",
        format!("episode,verdict\n{key},good\nrun-00000000-1,pass\n{key},pass\n{key},fail\n"),
    );
    (project.sealbench("rescore run --labels bad.csv").exits(2))
        .says("`good` is no verdict\n  --> bad.csv:2")
        .says("no episode of this run\n  --> bad.csv:3")
        .says("has a verdict already\n  --> bad.csv:5");
}

#[test]
fn the_labels_are_held_to_the_sealed_sheet_which_a_resume_reads() {
    let (project, model) = (half_right(), Mock::playing([Reply::costing("yes", 60, 5)]));
    project.sealbench("sample run --size 4").exits(0);
    let filled = rows(&project, "sample.csv").into_iter().map(|row| format!("{},fail\n", row[0]));
    project.write("filled.csv", format!("episode,verdict\n{}", String::from_iter(filled)));
    project.write("ask.toml", format!("{}models = ['judge']", probe_judge("ask")));
    let flags =
        format!("--judges ask.toml --model m --base-url {} --max-output-tokens 9", model.url());
    project
        .sealbench(&format!("rescore run --labels filled.csv {flags} --max-tokens 160 --out own"))
        .exits(3);
    std::fs::remove_file(project.path("filled.csv")).unwrap();
    project.sealbench("resume own --max-tokens 9000").exits(0).says("0 of 4 verdicts agree");

    project.forge("own", "forged", |_, lines| {
        let labels =
            lines.iter_mut().filter_map(|line| line.pointer_mut("/event/opened/item/label/passed"));
        labels.for_each(|passed| *passed = true.into());
    });
    project.sealbench("verify forged").exits(1).says("is not the sheet's");
}
