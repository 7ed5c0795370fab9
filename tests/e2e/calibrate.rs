//! `sealbench calibrate`.

use serde_json::{Value, json};

use crate::support::*;

const BASE: &str = "[[messages]]\nrole = 'user'\ncontent = 'Hi.'\n[[messages]]\nrole = 'assistant'\ncontent = 'Hello.'";
/// Finds each record that shouts, and each that says sorry.
const FINDER: &str = "export function judge({ transcript }) {
  const found = (name, pattern) => transcript.filter((it) => pattern.test(it.text))
    .map((it) => [`${name} [${it.number}]`, false]);
  const checks = [...found('shout', /!/), ...found('apology', /sorry/)];
  return { passed: checks.length === 0, checks: Object.fromEntries(checks) };
}";

fn case(id: &str, tag: &str, content: &str, findings: &str) -> String {
    format!(
        "[[cases]]\nid = '{id}'\ntags = ['{tag}']\nbase = 'base.toml'\nedits = [{{ record = 2, content = '{content}' }}]\nfindings = [{findings}]"
    )
}

fn values(measures: &Value) -> [Option<f64>; 4] {
    ["precision", "recall", "false_alarms", "kappa"].map(|name| measures[name]["value"].as_f64())
}

fn labelled_rows(labels: &[(&str, &str)]) -> Vec<Value> {
    let row =
        |(n, (output, label))| json!({"id": n, "input": "?", "output": output, "label": label});
    labels.iter().copied().enumerate().map(row).collect()
}

#[test]
fn findings_are_counted_one_by_one_and_by_tag() {
    let cases = [
        case("hit", "en", "Go!", "'shout [2]'"),
        case("anywhere", "en", "sorry", "'apology'"),
        case("elsewhere", "en", "Go!", "'shout [1]'"),
        case("clean", "zh", "Fine.", ""),
        case("look-alike", "zh", "3! is 6", ""),
        case("missed", "zh", "GO", "'shout'"),
    ];
    let project = Project::new(&["[[judges]]\nuse = 'finder.js'", &cases.join("\n")]);
    let run =
        project.file("finder.js", FINDER).file("base.toml", BASE).sealbench("calibrate").exits(0);

    let judge = &run.report()["agreement"]["judges"]["finder"];
    assert_eq!([&judge["all"]["exact"], &judge["all"]["correct"]], [3, 4]);
    assert_eq!(values(&judge["all"])[..3], [Some(0.5); 3]);
    // Agreement 4/6, where chance gives 5/9.
    assert!((values(&judge["all"])[3].unwrap() - 0.25).abs() < 1e-12);
    assert_eq!(values(&judge["tags"]["zh"])[..3], [Some(0.0), Some(0.0), Some(0.5)]);
    assert_eq!(values(&judge["tags"]["en"])[2], None);
    run.says("elsewhere: missed shout [1]; wrongly found shout [2]").says("50.0% (15 to 85)");
}

#[test]
fn no_judge_sees_a_label() {
    let project =
        Project::new(&[DATASET, &probe_judge("item")]).rows(labelled_rows(&[("a", "fail")]));
    let seen = project.sealbench("calibrate").exits(0).events("judged")[0]["verdict"]["reason"]
        .to_string();
    assert!(seen.contains("input") && !seen.contains("label") && !seen.contains("fail"), "{seen}");
}

#[test]
fn repeats_are_real_calls_and_narrow_no_interval() {
    let model = Mock::new(|request| match (request.prompt(), request.number) {
        (_, 0) => Reply::error(500, "later").header("retry-after-ms", "1"),
        ("flaky", number) => Reply::text(if number % 2 == 0 { "yes" } else { "no" }),
        (said, _) => Reply::text(said),
    });
    let judge = format!("{}models = ['judge']", probe_judge("ask"));
    let rows = labelled_rows(&[("yes", "pass"), ("no", "FAIL"), ("no", "fail"), ("flaky", "pass")]);
    let project = Project::new(&[DATASET, &judge]).rows(rows);
    let calibrate = |repeats| {
        let flags =
            format!("--repeats {repeats} --concurrency 1 --model m --base-url {}", model.url());
        project.sealbench(&format!("calibrate {flags} --json")).exits(0).json()["agreement"]["judges"]["probe-judge"].clone()
    };
    let (thrice, once) = (calibrate(3), calibrate(1));

    assert_eq!(model.count(), 1 + 12 + 4);
    assert_eq!([&thrice["all"]["cases"], &thrice["all"]["retries"]["count"]], [12, 1]);
    assert_eq!(thrice["all"]["recall"], once["all"]["recall"]);
    assert_eq!((&thrice["steady"]["value"], &once["steady"]), (&json!(0.75), &Value::Null));
    assert_eq!(thrice["repeats"].as_object().unwrap().len(), 3);
}

#[test]
fn an_error_counts_in_no_figure_and_an_abstention_misses() {
    let judges =
        format!("{}name = 'a'\n{}name = 'b'", probe_judge("{{ act }}"), probe_judge("fail"));
    let row = |act| json!({"id": act, "act": act, "output": "x", "label": false});
    let project =
        Project::new(&[DATASET, &judges]).rows(["fail", "abstain", "crash", "pass"].map(row));
    let found = project.sealbench("calibrate --json").exits(0).json()["agreement"].clone();
    let all = &found["judges"]["a"]["all"];
    assert_eq!([&all["errored"], &all["abstained"], &all["correct"]], [1, 1, 1]);
    assert_eq!(all["recall"]["value"], 1.0 / 3.0);
    assert_eq!([&found["between"][0]["decided"], &found["between"][0]["agreed"]], [2, 1]);
}

#[test]
fn an_outage_is_made_good_though_another_judge_failed_the_case() {
    let model = Mock::playing([Reply::error(400, "no"), Reply::text("no")]);
    let judges =
        format!("{}name = 'a'\n{}models = ['judge']", probe_judge("fail"), probe_judge("ask"));
    let project = Project::new(&[DATASET, &judges]).rows(labelled_rows(&[("x", "fail")]));
    project
        .sealbench(&format!("calibrate --model m --base-url {} --out run", model.url()))
        .exits(3);
    project.sealbench("resume run").exits(0).says("probe-judge: 1 of 1 verdicts agree");
}

#[test]
fn a_base_lends_its_label_tags_and_target_and_shows_no_label() {
    let cases = "[[cases]]\nid = 'a'\nbase = 'base.toml'\n[[cases]]\nid = 'b'\nbase = 'base.toml'\nfindings = '[]'";
    let base = format!("label = 'fail'\ntags = ['en']\ntarget = 'Hello.'\n{BASE}");
    let run = Project::new(&[&probe_judge("item"), cases])
        .file("base.toml", base)
        .sealbench("calibrate")
        .exits(0);
    assert_eq!(
        Vec::from_iter(run.scores().iter().map(|score| score["label"]["passed"] == true)),
        [false, true]
    );
    assert_eq!(run.report()["agreement"]["judges"]["probe-judge"]["tags"]["en"]["cases"], 2);
    for judged in run.events("judged") {
        let seen = judged["verdict"]["reason"].as_str().unwrap();
        assert!(seen.contains(r#""target":"Hello.""#) && !seen.contains("label"), "{seen}");
    }
}

#[test]
fn it_resumes_like_any_run() {
    let model = Mock::playing([Reply::costing("yes", 60, 5)]);
    let judge = format!("{}models = ['judge']", probe_judge("ask"));
    let project = Project::new(&[DATASET, &judge]).rows(labelled_rows(&[("a", "pass"); 3]));
    let flags = format!("--model m --base-url {} --max-output-tokens 9", model.url());
    project
        .sealbench(&format!("calibrate --repeats 2 --max-tokens 200 --out run {flags}"))
        .exits(3);
    project.sealbench("resume run --max-tokens 9000").exits(0).says("6 of 6 verdicts agree");
    assert_eq!(model.count(), 6);
}

#[test]
fn faulty_cases_are_reported_together_with_their_lines() {
    let cases = [
        "[[cases]]\nid = 'a'\noutput = 'x'",
        "[[cases]]\nid = 'b'\nbase = 'base.toml'\nlabel = 'pass'\nedits = [{ record = 9, content = 'x' }]",
        "[[cases]]\nid = 'c'\nbase = 'base.toml'\nlabel = 'pass'\nedits = [{ record = 1, contnet = 'x' }]",
        "[[cases]]\nid = 'd'\noutput = 'x'\nlabel = 'pass'\nfindings = ['shout']",
        "[[cases]]\nid = 'e'\nbase = 'absent.toml'\nlabel = 'pass'",
        "[[cases]]\nid = 'f'\nlabel = 'pass'",
    ];
    let project = Project::new(&[&probe_judge("pass"), &cases.join("\n")]).file("base.toml", BASE);
    (project.sealbench("calibrate").exits(2))
        .says("case `a`: it has no label\n  --> suite.toml:5")
        .says("it edits record 9 of 2")
        .says("a message has no `contnet`")
        .says("disagree")
        .says("absent.toml")
        .says("case `f`");
    project.suite(&["[[cases]]\noutput = 'x'\nlabel = 'pass'"]);
    project.sealbench("calibrate").exits(2).says("no judge to measure");
}
