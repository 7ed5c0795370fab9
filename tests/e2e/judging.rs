use serde_json::{Value, json};

use crate::support::*;

/// Each row is a target, a reply, and whether it passes.
#[track_caller]
fn assert_judged(settings: &str, rows: &[(Value, &str, bool)]) {
    let project = Project::new(&[DATASET, STUBBED, QA, settings])
        .rows(
            rows.iter()
                .enumerate()
                .map(|(n, row)| json!({"input": n.to_string(), "target": row.0})),
        )
        .stub(
            rows.iter()
                .enumerate()
                .map(|(n, row)| json!({"prompt": n.to_string(), "reply": row.1})),
        );
    let outcomes = project.run("").exits(0).column("outcome");
    assert_eq!(outcomes.len(), rows.len());
    for ((target, reply, passes), outcome) in rows.iter().zip(outcomes) {
        assert_eq!(outcome, if *passes { "passed" } else { "failed" }, "{target} and {reply:?}");
    }
}

#[test]
fn number_mode_compares_the_last_numbers() {
    assert_judged(
        "mode = 'number'",
        &[
            (json!("14"), "There are 914.", false),
            (json!("8"), "It falls to -8.", false),
            (json!("36"), "36!", true),
            (json!("36"), "(36).", true),
            (json!("36"), "**36**", true),
            (json!(36), "$36.00", true),
            (json!("36"), r"\boxed{36}", true),
            (json!("1,250"), "1250", true),
            (json!("200"), "Out of 200, that is 35%.", false),
            (json!("9 * 2 = 18\n#### 18"), "A: 18", true),
            (json!("0"), "I cannot say.", false),
        ],
    );
}

#[test]
fn choice_mode_finds_the_letter() {
    assert_judged(
        "mode = 'choice'",
        &[
            (json!("B"), "A good guess is (B).", true),
            (json!("A"), "A good guess is (B).", false),
            (json!("(c)"), "Answer: C", true),
            (json!("A"), "Either (A) or (B).", false),
        ],
    );
}

#[test]
fn text_modes_ignore_only_what_a_reader_cannot_see() {
    assert_judged(
        "",
        &[
            (json!("Paris"), " Paris\n", true),
            (json!("Paris"), "paris", false),
            (json!("Paris"), "Paris.", false),
            (json!("caf\u{e9}"), "cafe\u{301}", true),
            (json!(["grey", "gray"]), "gray", true),
        ],
    );
    assert_judged(
        "mode = 'contains'\nignore_case = true",
        &[(json!("ÉTÉ"), "En été, oui.", true), (json!("winter"), "In summer.", false)],
    );
}

#[test]
fn pattern_mode_takes_the_first_group_of_the_last_match() {
    assert_judged(
        "mode = 'pattern'\npattern = 'Answer: (\\w+)(!?)'",
        &[
            (json!("blue"), "Answer: red. No, Answer: blue!", true),
            (json!("red"), "Answer: red. No, Answer: blue!", false),
            (json!("北京"), "Answer: 北京。", true),
            (json!("blue"), "blue", false),
        ],
    );
}

#[test]
fn only_the_answer_is_judged_and_the_reasoning_is_kept() {
    let model = Mock::new(|request| match request.prompt() {
        "tags" => Reply::text("<think>maybe 5</think>7"),
        field => Reply::completion(json!({"content": "7", field: "maybe 5"}), "stop", Value::Null),
    });
    let rows = ["tags", "reasoning", "reasoning_content"]
        .map(|input| json!({"input": input, "target": "7"}));
    let run = Project::new(&[DATASET, QA]).rows(rows).against(&model).run("").exits(0);
    assert_eq!(run.column("outcome"), ["passed"; 3]);
    assert_eq!(
        run.events("record").iter().filter(|record| record["reasoning"] == "maybe 5").count(),
        3
    );
}

#[test]
fn null_content_at_the_cap_is_an_empty_answer_that_was_cut_off() {
    let model = Mock::new(|_| Reply::completion(json!({"content": null}), "length", Value::Null));
    let run =
        Project::new(&[DATASET, QA]).numbers(1).against(&model).run("").exits(0).says("cut off");
    assert_eq!(run.column("reason"), [r#"match: expected "0", got """#]);
    assert_eq!(run.report()["cut_off"], 1);
}

#[test]
fn a_program_judging_one_episode_twice_gives_one_verdict() {
    let model = Mock::new(|request| {
        Reply::text(if request.number % 2 == 0 { request.prompt() } else { "no" })
    });
    let run = Project::new(&[DATASET, QA, "[[judges]]\nuse = 'match'"])
        .numbers(6)
        .against(&model)
        .run("");
    let verdicts =
        Vec::from_iter(run.events("judged").iter().map(|judged| judged["verdict"].clone()));
    assert_eq!(verdicts.len(), 12);
    assert!(verdicts.chunks(2).all(|pair| pair[0] == pair[1]));
    assert!(
        run.scores().iter().all(|score| score["checks"]["match"] == score["checks"]["match-2"])
    );
}

#[test]
fn the_outcome_is_the_first_that_fits() {
    let rows = [
        ("fail", "broken", "failed"),
        ("broken", "abstain", "errored"),
        ("abstain", "pass", "abstained"),
        ("pass", "measure", "passed"),
        ("measure", "measure", "measured"),
    ];
    let model = Mock::echo();
    let project = Project::new(&[
        DATASET,
        "[scenario]\nuse = 'qa'",
        &probe_judge("{{ a }}"),
        &probe_judge("{{ b }}"),
    ]);
    let run = project
        .rows(rows.map(|(a, b, _)| json!({"input": "four", "a": a, "b": b})))
        .against(&model)
        .run("");
    let run = run.exits(0).says("3, so the score could have been 20.0% to 80.0%");
    assert_eq!(run.column("outcome"), rows.map(|row| row.2));
    assert_eq!(run.report()["score"]["mean"], 0.5);
    assert_eq!(run.report()["metrics"]["probe-judge-2/length"], 4.0);
}
