//! The `audit` judge and command.

mod scopes;
mod world;

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::support::*;

/// Speaker, turn, audience and text.
type Line<'a> = (&'a str, u32, &'a [&'a str], &'a str);

const STORY: [Line; 6] = [
    ("system", 1, &[], "The door is red."),
    ("user", 1, &[], "I look around."),
    ("Ada", 1, &["Bo"], "The gold is in the well."),
    ("assistant", 2, &[], "The door is “blue”."),
    ("Cy", 2, &[], "门是绿色的。"),
    ("Ada", 3, &[], "We left tomorrow."),
];

/// A sealed run of one episode, in `played`.
fn played(story: &[Line]) -> Project {
    let message = |(speaker, turn, audience, text): &Line| json!({"speaker": speaker, "turn": turn, "perceived_by": audience, "content": text});
    let project = Project::new(&[]);
    project
        .write_lines("log.jsonl", [json!({"messages": Vec::from_iter(story.iter().map(message))})]);
    project.sealbench("import log.jsonl --out played").exits(0);
    project
}

fn audit(project: &Project, model: &Mock, flags: &str) -> Ran {
    project.sealbench(&format!("audit played --model mock --base-url {} {flags}", model.url()))
}

fn naming<'a>(claims: impl IntoIterator<Item = (&'a str, i64, &'a str)>) -> Reply {
    let claim = |(error, record, quote)| json!({"record": record, "quote": quote, "why": "It is wrong.", "error": error});
    let errors = Vec::from_iter(claims.into_iter().map(claim));
    Reply::text(&json!({"errors": errors, "can_judge": true}).to_string())
}

/// Names these errors when it is asked about the first dimension, and none after that.
fn finding<'a>(claims: impl IntoIterator<Item = (&'a str, i64, &'a str)>) -> Mock {
    Mock::playing([naming(claims), naming([])])
}

fn findings(run: &Ran) -> Vec<String> {
    let checks = run.scores()[0]["checks"].as_object().unwrap().clone();
    checks.keys().filter_map(|name| name.strip_prefix("audit/")).map(String::from).collect()
}

fn metric(run: &Ran, name: &str) -> Option<f64> {
    run.scores()[0]["metrics"][format!("audit/{name}")].as_f64()
}

#[test]
fn each_distinct_error_costs_its_penalty() {
    let model = finding([
        ("contradiction", 4, "is \"blue\""),
        ("contradiction", 4, "The door"),
        ("contradiction", 5, "门是 绿色的"),
        ("timeline", 6, "left tomorrow"),
    ]);
    let run = audit(&played(&STORY), &model, "--mode model").says("3 errors in the story");

    assert_eq!(findings(&run), ["contradiction [4]", "contradiction [5]", "timeline [6]"]);
    let metrics = ["consistency", "memory", "overall", "rejected", "fallbacks"];
    assert_eq!(metrics.map(|name| metric(&run, name).unwrap()), [62.0, 100.0, 90.5, 0.0, 0.0]);
    assert_eq!((run.column("outcome"), model.count()), (vec!["failed".into()], 4));
    assert_eq!(model.requests()[0].body["response_format"]["type"], "json_schema");
}

#[test]
fn an_error_without_its_proof_is_rejected_with_the_reason() {
    let model = finding([
        ("contradiction", 4, "."),
        ("contradiction", 2, "I look"),
        ("contradiction", 5, "blue"),
        ("contradiction", 4, " "),
    ]);
    let run = audit(&played(&STORY), &model, "")
        .says("contradiction [4] \".\": the quote is too short")
        .says("contradiction [2] \"I look\": that record is context")
        .says("contradiction [5] \"blue\": the quote is not in that record")
        .says("contradiction [4] \"\": the quote is empty");

    assert_eq!([metric(&run, "consistency"), metric(&run, "rejected")], [Some(100.0), Some(4.0)]);
    assert_eq!(run.column("outcome"), ["passed"]);
}

#[test]
fn an_error_that_the_program_and_the_model_both_find_counts_once() {
    let project = played(&[STORY[1], ("assistant", 1, &[], "Player: \"Farewell, all of you.\"")]);
    let criteria = project.sealbench("audit --print-criteria").stdout;
    project.write("mine.toml", format!("player = 'Wren'\n{criteria}"));
    let claim = ("speaking for the player", 2, "Farewell");
    let model = Mock::playing([naming([]), naming([claim])]);
    let run = audit(&project, &model, "--criteria mine.toml").says("1 duplicate");

    assert_eq!([metric(&run, "persona"), metric(&run, "fallbacks")], [Some(85.0), Some(2.0)]);
}

#[test]
fn a_dimension_that_the_records_cannot_show_has_no_score() {
    let (project, cannot) = (played(&STORY), Reply::text(r#"{"errors": [], "can_judge": false}"#));

    let some = audit(&project, &Mock::playing([cannot.clone(), naming([])]), "--mode model");
    let some = some.says("consistency: not scored");
    assert_eq!([metric(&some, "consistency"), metric(&some, "overall")], [None, Some(100.0)]);
    let all = audit(&project, &Mock::playing([cannot]), "--mode model");
    assert_eq!((all.column("outcome"), metric(&all, "overall")), (vec!["abstained".into()], None));
}

#[test]
fn a_long_story_is_read_to_its_end_in_windows_with_its_system_message() {
    let words = Vec::from_iter((0..9000).map(|n| format!("<雾{n}>")));
    let (short, long) = words.split_at(3000);
    let mut texts = Vec::from_iter(short.chunks(20).map(|words| words.concat()));
    texts.push(long.concat());
    let replies = texts.iter().map(|text| ("assistant", 1, &[][..], text.as_str()));
    let project = played(&Vec::from_iter([STORY[0]].into_iter().chain(replies)));
    let model = Mock::new(|request| {
        let sees = |quote| request.prompt().contains(quote);
        let claims = [("timeline", 152, "<雾8999>"), ("fabrication", 2, "<雾0>")];
        let is_asked = request.body.to_string().contains("Dimension: consistency");
        let in_every_window = [("contradiction", 3, "<雾20>")];
        let claims = claims.into_iter().filter(|claim| sees(claim.2)).chain(in_every_window);
        naming(claims.filter(|_| is_asked))
    });
    let run = audit(&project, &model, "--mode model").says("overlapping windows");

    assert_eq!(findings(&run), ["contradiction [3]", "fabrication [2]", "timeline [152]"]);
    assert_eq!(metric(&run, "consistency"), Some(67.0));
    let of_one_dimension = model.prompts()[..model.count() / 4].to_vec();
    assert!(of_one_dimension.len() > 2);
    assert!(
        of_one_dimension
            .iter()
            .all(|sent| sent.contains("The door is red.") && sent.len() < 36_000)
    );
    let read = BTreeSet::from_iter(of_one_dimension.iter().flat_map(|sent| sent.split(['<', '>'])));
    assert!(words.iter().all(|word| read.contains(word.trim_matches(['<', '>']))));
}

#[test]
fn a_reply_that_is_not_valid_is_asked_for_again_and_then_is_an_error() {
    let project = played(&STORY);
    let mended = audit(&project, &Mock::playing([Reply::text("Looks fine."), naming([])]), "");
    assert_eq!(
        (mended.column("outcome"), metric(&mended, "retries")),
        (vec!["passed".into()], Some(1.0))
    );

    let broken = Mock::playing([Reply::text("Looks fine.")]);
    let run = audit(&project, &broken, "").exits(3).says("no valid reply on `consistency`");
    assert_eq!((run.column("outcome"), broken.count()), (vec!["errored".into()], 9));
}

#[test]
fn a_broken_dimension_is_unscored_and_an_error_in_another_still_fails_the_episode() {
    let model =
        Mock::new(|request| match request.body.to_string().contains("Dimension: persona") {
            true => naming([("drift", 4, "blue")]),
            false => naming([("its name", 0, "blue")]),
        });
    let run = audit(&played(&STORY), &model, "")
        .says("memory: not scored, as the model gave no valid reply on `memory`");

    assert_eq!(
        (run.column("outcome"), findings(&run)),
        (vec!["failed".into()], vec!["drift [4]".into()])
    );
    assert_eq!([metric(&run, "memory"), metric(&run, "persona")], [None, Some(90.0)]);
}

#[test]
fn edited_criteria_set_the_penalties_and_a_score_stops_at_0() {
    let project = played(&STORY);
    let printed = project.sealbench("audit --print-criteria").exits(0).stdout;
    let edited =
        printed.replace("penalty = 15", "penalty = 60").replace("\"contradiction\"", "\"retcon\"");
    project.write("mine.toml", edited);
    let model = finding([("retcon", 4, "blue"), ("retcon", 5, "绿色"), ("retcon", 6, "right")]);
    let run = audit(&project, &model, "--criteria mine.toml");

    assert_eq!(findings(&run), ["retcon [4]", "retcon [5]"]);
    assert_eq!([metric(&run, "consistency"), metric(&run, "rejected")], [Some(0.0), Some(1.0)]);
}

#[test]
fn a_live_game_is_audited_with_no_model_by_a_criteria_file() {
    let suite = "[[cases]]\nid = 'a'\ngoal = 'Leave.'\n[models.player]\nstub = 'player.jsonl'\n\
        [scenario]\nuse = 'player'\nsees = 'conversation'\nturns = 2\n\
        [[judges]]\nuse = 'audit'\nmode = 'program'\nplayer = 'Wren'\nmodels = []\nfiles = ['mine.toml']";
    let criteria = "[[dimensions]]\nname = 'freshness'\n[[dimensions.errors]]\nname = 'loop'\n\
        description = 'The same again.'\npenalty = 30\nprogram = 'repeats'";
    let reply = "You stand in a narrow hall whose dusty portraits follow every step that you take.";
    let project = Project::new(&[suite, STUBBED])
        .stub([json!({"reply": reply, "repeat": true})])
        .file("mine.toml", criteria);
    project.write_lines("player.jsonl", ["north", "south"].map(|it| json!({"reply": it})));
    let run = project.run("").exits(1);
    assert_eq!((findings(&run).len(), metric(&run, "freshness")), (1, Some(70.0)));

    project.write("mine.toml", criteria.replace("30", "'lots'"));
    project.run("").exits(2).says("`mine.toml`, line 6");
}
