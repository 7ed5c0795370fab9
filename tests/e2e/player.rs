use serde_json::{Value, json};

use crate::support::*;

const CASE: &str = "[[cases]]\nid = 'soak'\ngoal = 'Escape.'\n";
const PLAYER: &str = "[models.player]\nstub = 'player.jsonl'\n";

/// A player that sees the whole conversation, so that its stub is simply a list of actions.
fn game(settings: &str, actions: impl IntoIterator<Item = Value>, mut reply: Value) -> Project {
    let scenario = "[scenario]\nuse = 'player'\nsees = 'conversation'";
    let project = Project::new(&[CASE, STUBBED, PLAYER, scenario, settings]);
    reply["repeat"] = true.into();
    project.write_lines("player.jsonl", actions);
    project.stub([reply])
}

fn saying<const N: usize>(actions: [&str; N]) -> [Value; N] {
    actions.map(|action| json!({"reply": action}))
}

fn wandering() -> impl Iterator<Item = Value> {
    (1..=40).map(|n| json!({"reply": format!("step {n}"), "usage": {"input": 900, "output": 100}}))
}

fn a_room() -> Value {
    json!({"reply": "A room."})
}

/// Asserts why it ended, and returns the actions that reached the subject.
#[track_caller]
fn ends(project: &Project, ending: &str, exit: i32) -> Vec<String> {
    let run = project.run("").exits(exit);
    assert_eq!(run.column("ending"), [ending]);
    assert_eq!(run.report()["endings"][ending], 1);
    let records = run.events("record").into_iter();
    let said = records
        .filter(|record| record["model"] == "subject" && record["message"]["speaker"] == "user");
    said.map(|record| record["message"]["text"].as_str().unwrap().into()).collect()
}

#[test]
fn it_is_done_at_the_stop_mark_and_its_last_words_are_delivered() {
    let with = |last| ends(&game("", saying(["look", last]), a_room()), "done", 0);

    assert_eq!(with("Thanks, bye! [DONE]"), ["look", "Thanks, bye!"]);
    assert_eq!(with("**[DONE]**"), ["look"]);
}

#[test]
fn a_player_that_stops_at_once_has_shown_nothing() {
    assert!(ends(&game("", saying(["[DONE]"]), a_room()), "done", 1).is_empty());
}

#[test]
fn it_plays_six_turns_unless_told_otherwise() {
    let turns = |settings| ends(&game(settings, wandering(), a_room()), "turns", 0).len();

    assert_eq!(turns(""), 6);
    assert_eq!(turns("turns = 30\ntokens = 200000"), 30);
    assert_eq!(turns("[limits.episode]\nturns = 2"), 2);
    assert_eq!(turns("[limits.episode]\ncalls = 6"), 3);
}

#[test]
fn it_makes_no_call_that_could_pass_its_tokens() {
    let turns = |settings| ends(&game(settings, wandering(), a_room()), "tokens", 0).len();

    assert_eq!(turns("tokens = 3200"), 3);
    // At 1,000 tokens a call, the 30th no longer fits in the default 30,000 at a token a byte.
    assert_eq!(turns("turns = 30"), 29);
    assert_eq!(turns("[limits.episode]\ntokens = 2100"), 2);
}

#[test]
fn it_starts_no_turn_that_would_pass_its_time_or_the_episodes() {
    for settings in ["time = '2990ms'", "[limits.episode]\ntime = '2990ms'"] {
        let project = game(settings, wandering(), json!({"reply": "A room.", "delay": "1s"}));

        assert_eq!(ends(&project, "time", 0), ["step 1", "step 2"]);
    }
}

#[test]
fn it_is_stuck_when_it_repeats_a_recent_action() {
    let project = game("", saying(["go north", "look", "Go  north."]), a_room());

    assert_eq!(ends(&project, "stuck", 0), ["go north", "look"]);
}

#[test]
fn it_is_stuck_when_it_twice_has_nothing_to_read() {
    assert_eq!(ends(&game("", wandering(), json!({"reply": " \n"})), "stuck", 0).len(), 2);
}

#[test]
fn a_command_or_silence_is_invalid_and_is_not_delivered() {
    for action in ["/reset", " ", "/quit [DONE]"] {
        assert_eq!(ends(&game("", saying(["look", action]), a_room()), "invalid", 0), ["look"]);
    }
}

#[test]
fn a_turn_that_delivers_nothing_fails() {
    assert_eq!(ends(&game("", wandering(), json!({"reply": ""})), "failed", 1), ["step 1"]);
}

#[test]
fn a_turn_whose_endpoint_fails_is_reported_as_failed_and_is_no_wrong_answer() {
    let project = game("", wandering(), a_room()).stub([
        json!({"prompt": "step 1", "reply": "A room."}),
        json!({"prompt": "step 2", "status": 400, "error": "no"}),
    ]);
    let run = project.run("").exits(3);

    assert_eq!([run.column("ending"), run.column("outcome")], [["failed"], ["errored"]]);
    assert_eq!(run.report()["endings"]["failed"], 1);
}

#[test]
fn a_reply_is_capped_and_an_action_is_cut() {
    let length = |settings| {
        let project = game(settings, saying([&"a".repeat(2000)]), a_room());
        ends(&project, "turns", 0)[0].len()
    };

    assert_eq!(length("turns = 1"), 300);
    // The stub counts four bytes as a token.
    assert_eq!(length("turns = 1\naction_chars = 2000"), 160 * 4);
    assert_eq!(length("turns = 1\nreply_tokens = 20"), 20 * 4);
}

#[test]
fn by_default_it_is_sent_only_the_latest_reply_and_its_last_five_actions() {
    let scenario = "[scenario]\nuse = 'player'\nopening = 'step 0'\nturns = 8";
    let answer = |prompt, reply| json!({"prompt": prompt, "reply": reply});
    let project = Project::new(&[CASE, STUBBED, PLAYER, scenario])
        .stub((0..8).map(|n| answer(format!("step {n}"), format!("room {n}"))));
    project.write_lines(
        "player.jsonl",
        (0..8).map(|n| answer(format!("room {n}"), format!("step {}", n + 1))),
    );
    let run = project.run("").exits(0);

    let records = run.events("record");
    let mut sent = records
        .iter()
        .filter(|record| record["model"] == "player" && record["message"]["speaker"] == "system");
    let last = sent.next_back().unwrap()["message"]["text"].as_str().unwrap();
    assert!(last.ends_with(":\n- step 2\n- step 3\n- step 4\n- step 5\n- step 6"), "{last}");
    assert_eq!(run.report()["usage"]["calls"], 8 + 7);
}

#[test]
fn only_the_listed_endings_pass() {
    let project = game("passing_endings = ['done']", wandering(), a_room());

    project.run("").exits(1).says("expected the ending done, got turns");
}

#[test]
fn bounds_above_the_maxima_are_refused() {
    for (settings, key) in
        [("turns = 31", "`turns`"), ("tokens = 200001", "`tokens`"), ("time = '121m'", "`time`")]
    {
        game(settings, wandering(), a_room()).run("").exits(2).says(key);
    }
}

#[test]
fn without_a_player_model_its_cases_are_skipped_by_name() {
    let other = "[[cases]]\nid = 'look'\nturns = [{ say = 'look', min_words = 1 }]";
    let suite =
        [CASE, "[cases.scenario]\nuse = 'player'", other, "[scenario]\nuse = 'dialogue'", STUBBED];
    let run = Project::new(&suite).stub([a_room()]).run("").exits(0).says("soak").says("player");

    let counts = &run.report()["counts"];
    assert_eq!([&counts["planned"], &counts["passed"], &counts["skipped"]], [1, 1, 1]);
    assert_eq!(run.column("id"), ["look"]);
}
