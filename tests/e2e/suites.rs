use serde_json::json;

use crate::support::*;

#[test]
fn every_problem_is_reported_in_one_pass_with_its_line_and_a_hint() {
    let project = Project::new(&[r#"nmae = "sums"

[dataset]
path = "data.jsonl"
hidden = ["soluton"]

[scenario]
use = "qa"
prompt = "{{ questoin }}"
sytem = "Be brief."

[[judges]]
use = "match"
mode = "numbr"

[[judges]]
use = "mtach"

[[judges]]
use = "match"
pattern = "("
models = ["large"]

[models.subject]
model = "gpt-5"
temperature = "low"

[limits.episode]
turns = 0
time = "soon"

[limits.run]
tokens = 1000"#]);
    let rows = String::from_iter(
        (0..6).map(|n| format!("{{\"id\": {n}, \"question\": \"?\", \"target\": 1}}\n")),
    );
    let project = project.file("data.jsonl", rows + "[1]\n");
    let checked = project.sealbench("check suite.toml").exits(2);
    insta::assert_snapshot!(checked.stderr);
    assert_eq!(project.run("").exits(2).stderr, checked.stderr);
}

#[test]
fn a_faulty_suite_is_refused_with_the_cause() {
    let case = "[[cases]]\ninput = 'hi'\ntarget = 'hi'\n";
    let suites: [(&[&str], &str); 19] = [
        (&["name = sums"], "not valid TOML"),
        (&[QA, STUBBED], "there are no items"),
        (&[QA, STUBBED, case, "hiden = ['input']"], "did you mean `hidden`?"),
        (&[QA, STUBBED, case, "[cases.limits]\nturns = 1"], "unknown key `limits`"),
        (&[STUBBED, case], "the suite has no scenario"),
        (&["[scenario]\nuse = 'qa'", STUBBED, case], "nothing would judge"),
        (&["[scenario]\nprompt = 'hi'", STUBBED, case], "`use` is missing"),
        (&["[judges]\nuse = 'match'", STUBBED, case], "must be a list of tables: [[judges]]"),
        (&[QA, case], "role `subject` names no model"),
        (&[QA, STUBBED, "model = 'openai/x'", case], "both a stub and a live model"),
        (&[QA, STUBBED, DATASET, case], "both a [dataset] and [[cases]]"),
        (&[QA, STUBBED, case, "[[cases.judge]]\nuse = 'match'"], "unknown key `judge`"),
        (&[QA, STUBBED, "[[cases]]\ninput = 'hi'"], "there is no target to match"),
        (&[QA, STUBBED, "[[cases]]\nquestion = 'hi'\ntarget = 1"], "fields are: question"),
        (
            &[QA, "mode = 'number'", STUBBED, "[[cases]]\ninput = 'hi'\ntarget = '3,5'"],
            "decimal comma",
        ),
        (
            &[QA, "name = 'x'\n[[judges]]\nuse = 'match'\nname = 'x'", STUBBED, case],
            "two judges are named `x`",
        ),
        (&["[scenario]\nuse = 'qa'\nprompt = '{% if'", STUBBED, case], "not a valid template"),
        (
            &["[scenario]\nuse = 'qa'\nexamples = [{ prompt = 'a', answer = 'b' }]", STUBBED, case],
            "unknown key `answer`",
        ),
        (&[QA, STUBBED, case, "[limits.run]\ntime = '30M'"], "means months"),
    ];
    for (suite, cause) in suites {
        Project::new(suite)
            .stub([json!({"reply": "hi"})])
            .run("")
            .exits(2)
            .says(cause)
            .says("help: ");
    }
    Project::new(&[]).sealbench("run nowhere.toml").exits(2).says("cannot read the suite");
}

#[test]
fn a_suite_saved_on_windows_sends_the_same_prompt() {
    let model = Mock::echo();
    let suite = format!("{QA}[[cases]]\ninput = \"\"\"\none\ntwo\"\"\"\ntarget = 1.50\n");
    let project =
        Project::new(&[]).file("suite.toml", format!("\u{feff}{}", suite.replace('\n', "\r\n")));
    project.against(&model).run("").exits(1).says(r#"expected "1.50""#);
    assert_eq!(model.prompts(), ["one\ntwo"]);
}

#[test]
fn a_case_may_bring_its_own_scenario_and_judges() {
    let model = Mock::echo();
    let project = Project::new(&[
        QA,
        "[[cases]]\nid = 'plain'\ninput = 'a'\ntarget = 'a'",
        "[[cases]]\nid = 'own'\nword = 'b'\ntarget = 'b'\n[cases.scenario]\nuse = 'qa'\nprompt = '{{ word }}'",
        "[[cases.judges]]\nuse = 'probe-judge.wasm'\nact = 'fail'\nname = 'strict'",
    ]);
    let scores = project.against(&model).run("").exits(1).scores();
    assert_eq!(scores[0]["checks"], json!({"match": true}));
    assert_eq!(scores[1]["checks"], json!({"match": true, "strict": false}));
}
