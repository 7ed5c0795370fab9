//! `negate`, `advisory` and `weight`.

use serde_json::json;

use crate::support::*;

fn judged(judges: &[(&str, &str)]) -> Project {
    let table =
        |(act, keys): &(&str, &str)| format!("{}name = '{act}'\n{keys}\n", probe_judge(act));
    Project::judged_by(&String::from_iter(judges.iter().map(table)))
}

#[test]
fn negation_turns_a_verdict_and_never_makes_one() {
    for (act, outcome) in [
        ("pass", "failed"),
        ("fail", "passed"),
        ("abstain", "abstained"),
        ("crash", "errored"),
        ("measure", "errored"),
    ] {
        assert_eq!(judged(&[(act, "negate = true")]).run("").column("outcome"), [outcome], "{act}");
    }
    let run =
        judged(&[("detail", "negate = true")]).run("").exits(1).says("negated, and it passed");
    assert_eq!(run.scores()[0]["checks"], json!({"detail": false}));
    for (holds, outcome) in [(true, "failed"), (false, "passed")] {
        let source =
            format!("export const judge = ({{ check }}) => (check('rude', {holds}), true);");
        assert_eq!(
            Project::judging("j.js", "negate = true", &source).run("").column("outcome"),
            [outcome]
        );
    }
}

#[test]
fn an_advisory_judge_is_reported_and_decides_nothing() {
    let advisory = ["fail", "abstain", "crash"].map(|act| (act, "advisory = true"));
    let project = judged(&[&[("pass", "")], &advisory[..]].concat());
    let run = project
        .run("--label now")
        .exits(0)
        .says("fail/passed: mean 0.0000")
        .says("crash errored on 1 episode");
    assert_eq!(run.scores()[0]["checks"], json!({"pass": true}));
    project.sealbench("show now").says("advisory judge fail: failed");
    project.sealbench("verify now").exits(0);

    project.suite(&[&project.read("suite.toml").replace("act = 'fail'", "act = 'pass'")]);
    project.run("--label before").exits(0).says("fail/passed: mean 1.0000");
    project.sealbench("compare before now").exits(0);
    judged(&advisory).run("").exits(2).says("an advisory judge does not count");
}

#[test]
fn weights_give_a_combined_metric_where_every_judge_that_weighs_has_a_result() {
    let weighted = |project: Project| project.run("").scores()[0]["metrics"]["weighted"].as_f64();
    assert_eq!(weighted(judged(&[("pass", "weight = 3"), ("fail", "")])), Some(0.75));
    assert_eq!(weighted(judged(&[("pass", ""), ("fail", "")])), None);
    assert_eq!(weighted(judged(&[("pass", "weight = 2"), ("fail", "advisory = true")])), Some(1.0));
    assert_eq!(
        weighted(judged(&[("pass", ""), ("fail", "advisory = true\nweight = 1")])),
        Some(0.5)
    );
    assert_eq!(weighted(judged(&[("pass", "weight = 1"), ("abstain", "")])), None);
    assert_eq!(weighted(judged(&[("pass", "weight = 1"), ("abstain", "weight = 0")])), Some(1.0));
    let graded = format!(
        "{}[[judges]]\nuse = 'js'\nexpression = '{{ score: 0.5 }}'\nweight = 4",
        probe_judge("pass")
    );
    assert_eq!(weighted(Project::judged_by(&graded)), Some(0.6));
    judged(&[("pass", "weight = -1")]).run("").exits(2).says("`weight`");
    Project::playing("s.js", "advisory = true", "export function play() {}")
        .run("")
        .exits(2)
        .says("only a judge takes");
}

#[test]
fn episodes_that_are_only_measured_beside_scored_ones_widen_the_score_s_range() {
    let project = judged(&[("measure", "")]);
    let own = format!("[[cases]]\ninput = 'ho'\n{}", probe_judge("pass").replace("[[", "[[cases."));
    project.suite(&[&project.read("suite.toml"), &own]);
    project.run("").exits(0).says("1, so the score could have been 50.0% to 100.0%");
}

#[test]
fn a_case_adds_judges_of_its_own() {
    let project = judged(&[("pass", "")]);
    let own = "[[cases]]\nid = 'two'\ninput = 'hi'\n[[cases.judges]]\nuse = 'text'\ncontains_any = ['hi']\nnegate = true";
    project.suite(&[&project.read("suite.toml"), own]);
    let checks =
        Vec::from_iter(project.run("").exits(1).scores().iter().map(|it| it["checks"].clone()));
    assert_eq!(checks, [json!({"pass": true}), json!({"pass": true, "text": false})]);
}
