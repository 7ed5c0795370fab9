use serde_json::{Value, json};

use crate::support::*;

const SUITE: [&str; 3] = ["name = 'sums'", DATASET, QA];
const SOMEONE_ELSE: &str = "export XDG_STATE_HOME=$PWD/someone-else";

fn declare(project: &Project, model: &Mock, args: &str) -> Ran {
    let subject = format!("--model mock --base-url {} --max-output-tokens 5", model.url());
    project.sealbench(&format!("cohort declare c {subject} {args}"))
}

fn shown(project: &Project) -> Value {
    project.sealbench("cohort show c --json").exits(0).json()
}

fn of_attempts(project: &Project, field: &str) -> Value {
    shown(project)["attempts"].as_array().unwrap().iter().map(|run| run[field].clone()).collect()
}

/// What one call of `SUITE` holds back from a cap while it is in flight.
fn reservation() -> u64 {
    let model = Mock::echo();
    let run = Project::new(&SUITE).numbers(1).against(&model).run("--max-output-tokens 5");
    run.exits(0).report()["usage"]["reserved_tokens"].as_u64().unwrap()
}

#[test]
fn a_cohort_is_declared_before_any_call_and_makes_each_attempt_once() {
    let model = Mock::echo();
    let other = ["name = 'more'", DATASET, QA].join("\n");
    let project = Project::new(&SUITE).numbers(2).file("more.toml", other);
    declare(&project, &model, "suite.toml --repetitions 2").exits(2).says("--total-usd");
    declare(&project, &model, "suite.toml --repetitions 2 --total-usd 1").exits(2).says("price");
    assert!(!project.path("results").exists());
    let both = "suite.toml more.toml --repetitions 2 --total-tokens 10000";
    declare(&project, &model, &format!("{both} --model other")).exits(2).says("more than once");
    declare(&project, &model, both).exits(0).says("4 attempts due");
    declare(&project, &model, both).exits(2).says("declared once");
    assert_eq!(model.count(), 0);

    project.sealbench("cohort run c").exits(0).says("every attempt was made");
    assert_eq!(of_attempts(&project, "suite"), json!(["sums", "more", "sums", "more"]));
    assert_eq!(shown(&project)["spent"]["tokens"], 8 * 15);
    project.sealbench("cohort run c --json").exits(0);
    assert_eq!(model.count(), 8);
    project.sealbench("summary c").exits(2).says("choose one, as in c/more");
    project.start_limited("export SEALBENCH_AUTHOR=reviewer", "promote c/sums").finish().exits(0);
}

#[test]
fn the_total_cap_holds_over_all_attempts() {
    let (model, project) = (Mock::echo(), Project::new(&SUITE).numbers(1));
    // A call is charged 15, so two fit and the third does not.
    let cap = reservation() + 20;
    declare(&project, &model, &format!("suite.toml --repetitions 5 --total-tokens {cap}")).exits(0);
    for _ in 0..2 {
        project.sealbench("cohort run c").exits(3).says("the total cap is used up");
        assert_eq!(of_attempts(&project, "status"), json!(["complete", "complete", "incomplete"]));
        assert_eq!(model.count(), 2);
    }
    let last = of_attempts(&project, "path")[2].clone();
    let resume = format!("resume {} --max-tokens {cap}", last.as_str().unwrap());
    project.sealbench(&resume).exits(2).says(&format!("room for --max-tokens {}", cap - 30));
    assert_eq!(model.count(), 2);
}

#[test]
fn a_killed_attempt_counts_with_its_reservation_and_a_second_process_is_refused() {
    let model = Mock::playing([Reply::never(), Reply::text("0")]);
    let (project, held) = (Project::new(&SUITE).numbers(1), reservation());
    let args = format!("suite.toml --repetitions 3 --total-tokens {}", 2 * held - 1);
    declare(&project, &model, &args).exits(0);
    let first = project.start("cohort run c");
    wait_for("the call", || (model.count() == 1).then_some(()));
    project.sealbench("cohort run c").exits(2).says("another process is playing");
    first.kill();
    assert_eq!(shown(&project)["spent"]["tokens"], held);

    project.sealbench("cohort run c").exits(3).says("the total cap is used up");
    assert_eq!(of_attempts(&project, "status"), json!(["unfinished", "incomplete"]));
    assert_eq!(model.count(), 1);
    // Deleting the evidence frees nothing.
    let killed = of_attempts(&project, "path")[0].clone();
    std::fs::remove_dir_all(project.path(killed.as_str().unwrap())).unwrap();
    assert_eq!(shown(&project)["spent"]["tokens"], 2 * held - 1);
}

#[test]
fn whatever_changed_since_the_declaration_is_named_and_nothing_is_sent() {
    let (model, elsewhere) = (Mock::echo(), Mock::echo());
    let suite = ["name = 'sums'", DATASET, QA, "[[judges]]\nuse = 'kind.js'"];
    let judge = "export function judge() { return { passed: true }; }";
    let project = Project::new(&suite).numbers(1).file("kind.js", judge);
    declare(&project, &model, "suite.toml --repetitions 1 --total-tokens 10000").exits(0);

    let rebuilt = r#"cp "$0" rebuilt; echo >> rebuilt; exec ./rebuilt "$@""#;
    project.start_limited(rebuilt, "cohort run c").finish().exits(2).says("runtime has changed");
    for (file, added, what) in [
        ("kind.js", "// edited", "plugin `kind.js` of `sums`"),
        ("suite.toml", "\n# edited", "the suite file of `sums`"),
        ("data.jsonl", r#"{"id": "new", "input": "1", "target": 1}"#, "the dataset of `sums`"),
    ] {
        let before = project.read(file);
        project.write(file, format!("{before}{added}"));
        project.sealbench("cohort run c").exits(2).says(what).says("new cohort");
        project.write(file, before);
    }
    for (flag, what) in [
        ("--model other", "model `subject`"),
        (&format!("--base-url {}", elsewhere.url()), "model `subject`"),
        ("--max-output-tokens 6", "model `subject`"),
        ("--max-tokens 500", "a limit"),
    ] {
        project.sealbench(&format!("cohort run c {flag}")).exits(2).says(what);
    }
    assert_eq!((model.count(), elsewhere.count(), &shown(&project)["due"]), (0, 0, &json!(1)));
    project.sealbench("cohort run c").exits(0);
}

#[test]
fn a_bad_attempt_cannot_be_replaced() {
    let model = Mock::echo();
    let project = Project::new(&SUITE).numbers(1).against(&model);
    declare(&project, &model, "suite.toml --repetitions 2 --total-tokens 10000").exits(0);
    project.sealbench("cohort run c").exits(0);
    let bad = of_attempts(&project, "id")[0].as_str().unwrap().to_owned();

    let regroup = |args: &str| project.sealbench(&format!("ledger regroup {args} --reason luck"));
    regroup(&format!("{bad} --no-group")).exits(2).says("keeps every attempt");
    project.sealbench(&format!("ledger invalidate {bad} --reason unlucky")).exits(0);
    project.sealbench("cohort run c").exits(3).says("invalidated: unlucky");
    assert_eq!(model.count(), 2);

    project.run("--out lucky").exits(0);
    regroup("lucky --group c").exits(2).says("cannot join a cohort");
    project.run("--out luckier --group c").exits(0);
    project.sealbench("summary c").exits(0).says("luckier: it is no attempt of the cohort");
}

#[test]
fn anothers_declaration_names_no_endpoint_and_none_holds_a_secret() {
    let (model, project) = (Mock::echo(), Project::new(&SUITE).numbers(1));
    declare(&project, &model, "suite.toml --repetitions 1 --total-tokens 10000").exits(0);
    let as_another = |args: &str| project.start_limited(SOMEONE_ELSE, args).finish();
    as_another("cohort run c").exits(2).says("you did not declare this cohort");
    as_another("cohort run c suite.toml").exits(2);
    assert_eq!(model.count(), 0);
    let flags = format!("--model mock --max-output-tokens 5 --base-url {}", model.url());
    as_another(&format!("cohort run c suite.toml {flags}")).exits(0);

    let project = project.env("MODEL_KEY", "secret-in-a-variable");
    let series = "suite.toml --repetitions 1 --total-tokens 10000 --api-key-env MODEL_KEY";
    project.sealbench(&format!("cohort declare d {series} {flags}?key=secret-in-a-url")).exits(0);
    project.sealbench("cohort run d").exits(2).says("give --base-url again");
    project.sealbench(&format!("cohort run d {flags}?key=secret-in-a-url")).exits(0);
    assert_eq!(model.count(), 2);
    assert!(!project.read("results/ledger.jsonl").contains("secret-in"));
}
