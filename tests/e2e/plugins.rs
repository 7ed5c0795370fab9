use serde_json::json;

use crate::support::*;

#[test]
fn a_scenario_sees_no_target_or_hidden_field_and_a_judge_sees_all() {
    let dataset = "target = 'answer.value'\nhidden = ['solution', 'answer.steps']";
    let row =
        json!({"do": "item", "solution": "s", "answer": {"unit": "kg", "value": 4, "steps": [1]}});
    let project = Project::new(&[DATASET, dataset, PROBE, STUBBED, &probe_judge("item")]);
    let run = project.rows([row]).stub([json!({"reply": ""})]).run("").exits(0);
    assert_eq!(run.outputs(), [r#"{"fields":{"do":"item","answer":{"unit":"kg"}},"target":null}"#]);
    assert_eq!(
        run.events("judged")[0]["verdict"]["reason"],
        r#"{"fields":{"do":"item","answer":{"unit":"kg","steps":[1]},"solution":"s"},"target":4}"#
    );
}

#[test]
fn a_model_that_was_not_granted_is_not_called() {
    let model = Mock::echo();
    let large = format!("[models.judge]\nmodel = 'large'\nbase_url = '{}'", model.url());
    let project = Project::new(&[
        PROBE,
        &probe_judge("ask"),
        &large,
        "[[cases]]\nrole = 'judge'\n[[cases]]\ndo = 'clock'",
    ]);
    let run = project.against(&model).run("").exits(3).says("asked for model `judge`");
    assert_eq!((run.column("outcome"), model.count()), (vec!["errored".into(); 2], 0));

    let ungranted =
        Project::new(&["[scenario]\nuse = 'qa'\nmodels = []", "[[cases]]\ninput = 'hi'"]);
    ungranted
        .against(&model)
        .run("")
        .exits(2)
        .says("needs model `subject`, which it was not granted");
}

#[test]
fn a_plugin_s_check_cannot_call_a_model() {
    let model = Mock::echo();
    let project = Project::new(&[PROBE, "[[cases]]\ndo = 'call-in-check'"]).against(&model);
    project.run("").exits(2).says("it called the host outside an episode");
    assert_eq!(model.count(), 0);
}

#[test]
fn a_skipped_item_is_named_and_is_not_in_the_plan() {
    let model = Mock::echo();
    let cases = "[[cases]]\nid = 'kept'\n[[cases]]\nid = 'left-out'\ndo = 'skip'";
    let project = Project::new(&[PROBE, &probe_judge("pass"), cases]).against(&model);
    let run = project.run("").exits(0).says("left-out: it asked to be skipped");
    assert_eq!(run.column("id"), ["kept"]);
    assert_eq!([&run.report()["counts"]["planned"], &run.report()["counts"]["skipped"]], [1, 1]);
    project.run("--only left-out").exits(2).says("every item was skipped");
}

#[test]
fn a_scenario_s_own_checks_and_records_count_without_a_judge() {
    let model = Mock::echo();
    let cases = "[[cases]]\ndo = 'checks'\ninput = 'north lamp'\n[[cases]]\ndo = 'checks'\ninput = 'north'\n\
                 [[cases]]\ndo = 'note'\ninput = 'psst'";
    let run = Project::new(&[PROBE, cases]).against(&model).run("").exits(1).says("scenario/lamp");
    assert_eq!(run.column("outcome"), ["passed", "failed", "abstained"]);
    let note = json!({"turn": 7, "message": {"speaker": "guard", "text": "psst"}, "perceived_by": ["ada"]});
    assert_eq!(run.events("record").last(), Some(&note));
}

#[test]
fn a_verdict_that_cannot_stand_is_an_error() {
    let model = Mock::echo();
    for (act, why) in
        [("cite-unseen", "cited record 99, which it was not shown"), ("not-a-number", "is NaN")]
    {
        let run = Project::new(&[PROBE, &probe_judge(act), "[[cases]]"]).against(&model).run("");
        assert_eq!(run.exits(3).says(why).column("outcome"), ["errored"]);
    }
}

#[test]
fn a_file_that_is_not_the_plugin_it_should_be_is_refused() {
    let model = Mock::echo();
    for (source, why) in [
        ("probe-judge.wasm", "it is not a scenario"),
        ("core.wasm", "a core module, not a component"),
        ("suite.toml", "it is not WebAssembly"),
        ("torn.wasm", "cannot load the scenario `torn.wasm`"),
        ("absent.wasm", "No such file"),
    ] {
        let project =
            Project::new(&[&format!("[scenario]\nuse = '{source}'\n[[cases]]")]).against(&model);
        project.write("core.wasm", b"\0asm\x01\0\0\0");
        project.write(
            "torn.wasm",
            &std::fs::read(project.path("probe-scenario.wasm")).unwrap()[..5000],
        );
        project.run("").exits(2).says(why).says("suite.toml:2");
    }
    let unknown_setting = Project::new(&[PROBE, "colour = 'red'\n[[cases]]"]).against(&model);
    unknown_setting.run("").exits(2).says("unknown key `colour`");
}
