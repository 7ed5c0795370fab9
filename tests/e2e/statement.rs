//! `verify --report` and `--dataset`.

use serde_json::{Value, json};

use crate::support::*;

fn stubbed(count: u32) -> Project {
    Project::new(&[DATASET, QA, STUBBED]).numbers(count).stub([json!({"reply": "1"})])
}

#[test]
fn the_statement_says_who_answered_how_items_were_chosen_and_what_was_tried_again() {
    let model = Mock::new(|request| match request.number {
        2 => Reply::error(500, "later").header("retry-after-ms", "1"),
        _ => Reply::text(request.prompt()),
    });
    let project = Project::new(&[DATASET, QA]).numbers(9).against(&model);
    project.run("--limit 2 --out first").exits(0);
    project.run("--limit 5 --reuse first --out run").exits(0);

    (project.sealbench("verify run --report").exits(0))
        .says(&format!("subject: live, mock at {}", model.url()))
        .says("answered 3 calls; 2 reused from another run; it called itself mock-0613")
        .says("5 episodes of 9 items: a slice of 5 by seed 0")
        .says("requests that failed: 1")
        .says("match: this sealbench's built-in `match`");
}

#[test]
fn each_check_that_is_made_leaves_the_list_of_what_is_not_proven() {
    let project = stubbed(2);
    project.run("--out run").exits(0);
    let unproven = |flags: &str| {
        let found = project.sealbench(&format!("verify run --json {flags}")).exits(0).json();
        assert_has(&found["account"].to_string(), "a stub, not a model");
        found["unproven"].to_string()
    };
    let pin = format!("--pin {}", blake3::hash(project.read("run/SEAL").as_bytes()));
    for flags in ["--replay", "--dataset data.jsonl", &pin] {
        let flag = flags.split(' ').next().unwrap();
        assert!(unproven("").contains(flag) && !unproven(flags).contains(flag), "{flag}");
        assert_has(&unproven(flags), "No provider signs them");
    }
}

#[test]
fn the_items_are_held_to_the_auditor_s_own_copy_in_any_format() {
    let project = stubbed(4);
    project.run("--out run").exits(0);
    project.run("--limit 2 --out slice").exits(0);
    project.write("own.csv", "target,id,input\n3,q3,3\n0,q0,0\n1,q1,1\n2,q2,2\n");
    for run in ["run", "slice"] {
        project
            .sealbench(&format!("verify {run} --dataset own.csv"))
            .exits(0)
            .says("not byte for byte");
    }

    project.write("own.csv", "id,input,target\nq0,0,0\nq1,1,8\nq2,2,2\nq4,4,4\n");
    (project.sealbench("verify run --dataset own.csv").exits(1))
        .says("1 item not as your copy has them: `q1`")
        .says("takes from your copy: `q3`")
        .says("left out of the run: `q4`");
    project.sealbench("verify run --dataset absent.csv").exits(2).says("absent.csv");
}

#[test]
fn an_easy_item_in_place_of_a_hard_one_replays_and_fails_the_dataset_check() {
    let project = stubbed(2);
    project.run("--out run").exits(0).says("1 of 2 passed");
    project.forge("run", "forged", |_, lines| {
        lines.retain(|line| line["episode"] != 0);
        let mut twin = Vec::from_iter(lines.iter().filter(|line| line["episode"] == 1).cloned());
        twin.iter_mut().for_each(|line: &mut Value| line["episode"] = 0.into());
        lines.extend(twin);
    });
    project.sealbench("verify forged --replay").exits(0).says("2 passed");
    let found = project.sealbench("verify forged --dataset data.jsonl").exits(1);
    found.says("more than once: `q1`").says("left out of the run: `q0`");
}

#[test]
fn cases_are_held_to_the_auditor_s_suite() {
    let project = Project::judged_by(&probe_judge("pass"));
    project.run("--out run").exits(0);
    project.sealbench("verify run --dataset suite.toml").exits(0).says("all 1 are as in");
    project
        .write("suite.toml", project.read("suite.toml").replace("target = 'hi'", "target = 'ho'"));
    project.sealbench("verify run --dataset suite.toml").exits(1).says("`one`");
}

#[test]
fn a_case_cannot_be_given_another_s_judge() {
    let case = |id: &str, act: &str| {
        format!(
            "[[cases]]\nid = '{id}'\ninput = 'hi'\n{}",
            probe_judge(act).replace("[[", "[[cases.")
        )
    };
    let project = Project::new(&[
        "[scenario]\nuse = 'qa'",
        STUBBED,
        &case("easy", "pass"),
        &case("hard", "fail"),
    ]);
    let project = project.stub([json!({"reply": "hi"})]);
    project.run("--out run").exits(1);
    project.forge("run", "forged", |_, lines| {
        event(lines, 1, "opened")["item"]["cast"] = 0.into();
        event(lines, 1, "judged")["verdict"]["decision"] = "passed".into();
    });
    project.sealbench("verify forged --replay").exits(0);
    project
        .sealbench("verify forged --dataset suite.toml")
        .exits(1)
        .says("other plugins or settings than in your copy: `hard`");
}

#[test]
fn an_item_counts_as_skipped_only_if_a_plugin_skips_it() {
    let skipping = "export const judge = () => true;\nexport const checkItem = ({ id }) => (id === 'q0' ? { skip: 'no' } : undefined);";
    let project = stubbed(3).file("picky.js", skipping);
    project.suite(&[DATASET, QA, "[[judges]]\nuse = 'picky.js'", STUBBED]);
    project.run("--only q0,q1 --out run").exits(0);
    project.sealbench("verify run --dataset data.jsonl").exits(0).says("1 skipped");
    project.forge("run", "forged", |plan, _| {
        plan["selection"]["only"] = json!([]);
        plan["selection"]["skipped"]
            .as_array_mut()
            .unwrap()
            .push(json!({"id": "q2", "reason": "no"}));
    });
    project
        .sealbench("verify forged --dataset data.jsonl")
        .exits(1)
        .says("1 item in your copy, and left out of the run: `q2`");
}

#[test]
fn a_rescoring_does_not_hide_how_its_source_chose() {
    let project = stubbed(4);
    project.run("--only q1 --out run").exits(0);
    project.sealbench("rescore run --out again").exits(0);
    project
        .sealbench("verify again --dataset data.jsonl")
        .exits(0)
        .says("1 episode of 4 items: only q1; then, on rescoring");
}
