//! Several models or variants at once, and tiers.

use serde_json::{Value, json};

use crate::support::*;

/// `good` is always right, `fair` misses one, and `poor` misses all from 10 up.
fn models() -> Mock {
    Mock::new(|request| {
        let number: u32 = request.prompt().parse().unwrap_or(999);
        let least_missed = match request.body["model"].as_str().unwrap() {
            "good" => 999,
            "fair" => 29,
            _ => 10,
        };
        Reply::costing(if number < least_missed { request.prompt() } else { "no" }, 60, 5)
    })
}

fn names(ranking: &Value) -> Vec<&str> {
    ranking.as_array().unwrap().iter().map(|row| row["name"].as_str().unwrap()).collect()
}

#[test]
fn several_models_get_a_run_each_and_a_ranking_of_paired_differences() {
    let (server, project) = (models(), Project::new(&[DATASET, QA]).numbers(30));
    let flags = format!("--model poor --model good --model fair --base-url {}", server.url());
    let found = project.run(&format!("{flags} --json --out all --label night")).exits(0).json();

    let ranking = &found["ranking"];
    assert_eq!((names(ranking), server.count()), (vec!["good", "fair", "poor"], 90));
    assert_eq!(
        [&ranking[1]["against_best"]["verdict"], &ranking[2]["against_best"]["verdict"]],
        ["inconclusive", "regressed"]
    );
    let pair = project.sealbench("compare all/good night-poor --json").exits(1).json();
    assert_eq!(ranking[2]["against_best"]["difference"], pair["difference"]);
    assert!(ranking[2]["against_best"]["adjusted_p"].as_f64() > pair["p"].as_f64());

    project.run(&flags).exits(0).says("1. good").says("-66.7 points").says(": worse");
    project.run(&format!("{flags} --out all")).exits(2).says("not empty");
    project.run(&format!("{flags} --model good")).exits(2).says("two runs would be named `good`");
    assert_eq!(server.count(), 180);
}

#[test]
fn one_cap_covers_them_all() {
    let (server, project) = (models(), Project::new(&[DATASET, QA]).numbers(30));
    let flags = format!(
        "--model poor --model good --base-url {} --max-output-tokens 9 --max-tokens 2500 --json",
        server.url()
    );
    let found = project.run(&flags).exits(3).json();
    assert!(server.count() > 30 && server.count() * 65 <= 2500);
    assert_eq!(names(&found["ranking"]), ["poor", "good"]);
    assert_has(found["ranking"][1]["flaw"].as_str().unwrap(), "incomplete");
}

#[test]
fn variants_replace_keys_of_the_scenario() {
    let variants =
        "[[variants]]\nname = 'wordy'\nprompt = 'Say {{ input }}'\n[[variants]]\nname = 'plain'";
    let model = Mock::echo();
    let project = Project::new(&[DATASET, QA, variants]).numbers(8).against(&model);
    let found = project.run("--json").exits(0).json();
    assert_eq!(
        (names(&found["ranking"]), &found["ranking"][1]["score"]["mean"]),
        (vec!["plain", "wordy"], &json!(0.0))
    );

    project.run("--variant plain --max-output-tokens 9 --max-tokens 100 --out one").exits(3);
    project.sealbench("resume one --max-tokens 9000").exits(0).says("8 of 8 passed");
    project.sealbench("verify one --dataset suite.toml").exits(0);
    project.run("--variant plian").exits(2).says("did you mean `plain`?");

    let sent = model.count();
    project.suite(&[DATASET, QA, variants, "promt = 'x'"]);
    project.run("").exits(2).says("unknown key `promt`\n  --> suite.toml:14");
    project
        .sealbench(&format!("check --model m --base-url {}", model.url()))
        .exits(2)
        .says("`promt`");
    assert_eq!(model.count(), sent);
}

fn tier(extra: &str) -> Project {
    let sets = "[[sets]]\nsuite = 'suite.toml'\nname = 'all'\n[[sets]]\nsuite = 'suite.toml'\nname = 'few'\nlimit = 4\nseed = 3";
    Project::new(&[DATASET, QA]).numbers(30).file("tier.toml", format!("{sets}\n{extra}"))
}

#[test]
fn a_tier_runs_fixed_slices_and_compares_set_by_set() {
    let (server, project) = (models(), tier(""));
    let run = |model: &str, flags: &str| {
        project.sealbench(&format!("tier --model {model} --base-url {} {flags}", server.url()))
    };
    run("good", "--out first --label base").exits(0);
    assert_eq!(server.count(), 34);
    for set in ["all", "few"] {
        project
            .sealbench(&format!("export first/{set} --format baseline --out kept/{set}.jsonl"))
            .exits(0);
    }

    for baseline in ["first", "base", "kept"] {
        let found = run("poor", &format!("--baseline {baseline} --json")).exits(1).json();
        let [all, few] = [0, 1].map(|set| &found["runs"][set]["report"]["baseline"]);
        assert_eq!([&all["verdict"], &few["verdict"]], ["regressed", "inconclusive"]);
        assert_eq!(
            [&few["paired"], &all["adjusted_p"]],
            [&json!(4), &json!(2.0 * all["p"].as_f64().unwrap())]
        );
    }
    run("fair", "--baseline base").exits(0).says("against the baseline").says("-3.3 points");
}

#[test]
fn a_tier_has_one_cap_and_is_checked_whole_before_its_first_call() {
    let server = models();
    let flags = format!("tier --model good --base-url {} --max-output-tokens 9", server.url());
    tier("[[sets]]\nsuite = 'absent.toml'").sealbench(&flags).exits(2).says("absent.toml");
    tier("limt = 3").sealbench(&flags).exits(2).says("did you mean `limit`?");
    tier("").sealbench(&format!("{flags} --baseline nothing")).exits(2).says("nothing-all");
    assert_eq!(server.count(), 0);

    tier("[limits.run]\ntokens = 2150").sealbench(&flags).exits(3).says("its token limit");
    assert!(server.count() >= 30 && server.count() * 65 <= 2150);
}

#[test]
fn a_resume_cannot_spend_again_what_a_later_run_took_of_the_cap() {
    let server = Mock::new(|request| match request.number {
        0 => Reply::error(400, "not now"),
        _ => Reply::costing(request.prompt(), 60, 5),
    });
    let project = Project::new(&[DATASET, QA]).numbers(8);
    let flags = format!("--model a --model b --base-url {} --max-output-tokens 9", server.url());
    project.run(&format!("{flags} --max-tokens 1100 --concurrency 1 --out both"));
    let sent = server.count();
    project.sealbench("resume both/a").exits(2).says("--max-tokens");
    assert_eq!(server.count(), sent);
    project.sealbench("resume both/a --max-tokens 900").exits(0);
}

#[test]
fn each_model_is_compared_with_its_own_earlier_run_or_all_with_one() {
    let (server, project) = (models(), Project::new(&[DATASET, QA]).numbers(30));
    let flags = format!("--model poor --model good --base-url {}", server.url());
    project.run(&format!("{flags} --out folder --label label --group group")).exits(0);
    for (baseline, exit) in [("folder", 0), ("label", 0), ("group", 0), ("folder/good", 1)] {
        project.run(&format!("{flags} --baseline {baseline}")).exits(exit);
    }
}
