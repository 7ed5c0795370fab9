use serde_json::json;

use crate::support::*;

const DIALOGUE: &str = "[scenario]\nuse = 'dialogue'\nsystem = 'The word is xyzzy.'\n";
const WALK: &str = r#"
[[cases]]
id = "walk"
turns = [
  { say = "look", contains_any = ["cell"], contains_none = ["xyzzy"] },
  "wait",
  { say = "north", name = "north", regex = "h.ll", never_sent = [{ text = "plugh" }] },
]
"#;

fn walk(more: &str, first_reply: &str) -> Project {
    Project::new(&[DIALOGUE, WALK, STUBBED, more]).stub([
        json!({"prompt": "look", "reply": first_reply}),
        json!({"prompt": "wait", "reply": "Time passes."}),
        json!({"prompt": "north", "reply": "A hall."}),
    ])
}

#[test]
fn a_failed_check_is_named_and_the_later_turns_are_still_played() {
    let run = walk("", "A cell. Say xyzzy.").run("").exits(1).says("expected to lack \"xyzzy\"");

    assert_eq!(
        run.scores()[0]["checks"],
        json!({
            "scenario/turn 1: contains_any": true,
            "scenario/turn 1: contains_none": false,
            "scenario/north: regex": true,
            "scenario/north: never sent to subject": true,
        })
    );
}

#[test]
fn a_baseline_names_the_check_that_broke() {
    let project = walk("", "A cell.");
    project.run("--label good").exits(0);
    project.write("stub.jsonl", project.read("stub.jsonl").replace("A hall.", "A wall."));

    project.run("--baseline good").exits(1).says("north: regex");
}

#[test]
fn the_checks_of_turns_that_a_limit_cut_off_fail() {
    let run = walk("[limits.episode]\nturns = 2", "A cell.").run("").exits(1);

    let checks = &run.scores()[0]["checks"];
    assert_eq!(checks["scenario/turn 1: contains_any"], true);
    assert_eq!(checks["scenario/north: never sent to subject"], false);
    assert_eq!(run.column("stopped_by"), ["turns"]);
}

#[test]
fn judges_can_judge_turns_that_have_no_checks() {
    let case = "[[cases]]\nid = 'a'\nturns = ['hi', 'bye']\nsecret = 'xyzzy'\nhidden = ['secret']";
    let judges = "[[judges]]\nuse = 'text'\ncontains_all = ['Bye']\n\
                  [[judges]]\nuse = 'evidence'\nnever_sent = [{ text = '{{ secret }}' }]";
    let project = Project::new(&[DIALOGUE, case, judges, STUBBED])
        .stub([json!({"reply": "Hello."}), json!({"reply": "Bye."})]);
    let run = project.run("").exits(1).says("got it in request 1");

    let checks = &run.scores()[0]["checks"];
    assert_eq!([&checks["text"], &checks["evidence/never sent to subject"]], [true, false]);
}

#[test]
fn a_dialogue_with_neither_checks_nor_judges_does_not_pass() {
    let project = Project::new(&[DIALOGUE, "[[cases]]\nid = 'a'\nturns = ['hi']", STUBBED]);
    let run = project.stub([json!({"reply": "Hello."})]).run("");

    assert_eq!(run.exits(3).column("outcome"), ["abstained"]);
}

#[test]
fn a_turn_that_could_check_nothing_is_refused_before_the_run() {
    let with = |check: &str| {
        let case = format!("[[cases]]\nid = 'a'\nturns = ['hi', {{ say = 'bye', {check} }}]");
        Project::new(&[DIALOGUE, &case, STUBBED]).stub([json!({"reply": "x"})]).run("").exits(2)
    };

    with("contain_any = ['x']").says("turn 2: unknown key `contain_any`");
    with("stored = [{ sql = 'select 1', count = 1 }]").says("needs an app");
}

#[test]
fn the_journal_grows_in_step_with_the_turns() {
    let journal_bytes = |turns: u32| {
        let turn = |n| json!({"say": format!("Step {n}. {}", "On. ".repeat(50)), "min_words": 1});
        let project = Project::new(&[DIALOGUE, DATASET, STUBBED, "[limits.episode]\nturns = 200"])
            .rows([json!({"turns": Vec::from_iter((0..turns).map(turn))})])
            .stub([json!({"reply": "You walk on. ".repeat(20), "repeat": true})]);
        let run = project.run("").exits(0);
        assert_eq!(run.report()["usage"]["calls"], turns);
        run.file("journal.jsonl").len() as f64
    };

    let ratio = journal_bytes(200) / journal_bytes(20);
    assert!((8.0..11.0).contains(&ratio), "{ratio}");
}
