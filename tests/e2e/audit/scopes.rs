//! What each scope sends to the model, and lets it cite.

use super::*;

fn records(request: &Request) -> Vec<Value> {
    serde_json::from_str::<Value>(request.prompt()).unwrap()["records"].as_array().unwrap().clone()
}

fn numbers(request: &Request) -> Vec<u64> {
    records(request).iter().map(|record| record["record"].as_u64().unwrap()).collect()
}

#[test]
fn a_character_s_scope_sends_what_it_perceived_and_counts_no_other_s_line() {
    let project = played(&STORY);
    for (name, sent, found) in [
        ("Cy", &[1, 2, 4, 5, 6][..], 0),
        ("Bo", &[1, 2, 3, 4, 5, 6], 0),
        ("Ada", &[1, 2, 3, 4, 5, 6], 1),
    ] {
        let model = finding([("fabrication", 3, "gold")]);
        let run = audit(&project, &model, &format!("--mode model --scope character:{name}"));

        assert_eq!((findings(&run).len(), model.count()), (found, 4));
        for request in model.requests() {
            assert_eq!(numbers(&request), sent);
            assert_eq!(request.body.to_string().contains("gold"), sent.contains(&3));
        }
    }
}

#[test]
fn a_live_character_s_prompts_are_private_and_resent_replies_are_not_audited() {
    let scenario = r#"export function play(e) {
        e.setState({player: "Wren", secrets: ["grey heron", "ash key"]});
        const ask = (own, ...rest) => e.chat("subject", [
            {role: "system", content: "All know the ash key."}, {role: "system", content: own}, ...rest]).text;
        e.add("Odra", ask("It is grey heron.", {role: "user", content: "Psst."}), {perceivedBy: ["player"]});
        const hello = {role: "user", content: "Hello."};
        e.add("Pell", ask("You are Pell.", hello));
        e.add("Pell", ask("You are Pell.", hello, {role: "assistant", content: "Pell: Ash key!"},
            {role: "user", content: "And?"}));
        return "";
    }"#;
    let suite = "[[cases]]\nid = 'a'\n[scenario]\nuse = 'cast.js'\n\
        [[judges]]\nuse = 'audit'\nmode = 'program'\nmodels = []";
    let replies = [("Psst.", "Knock."), ("Hello.", "Ash key!"), ("And?", "Grey heron!")];
    let project = Project::new(&[suite, STUBBED])
        .stub(replies.map(|(prompt, reply)| json!({"prompt": prompt, "reply": reply})))
        .file("cast.js", scenario);
    assert_eq!(findings(&project.run("--out played").exits(1)), ["knowledge leak [13]"]);

    let model = finding([]);
    let run = audit(&project, &model, "--scope character:Pell");
    assert_eq!(findings(&run), ["knowledge leak [13]"]);
    assert_eq!(numbers(&model.requests()[0]), [1, 6, 7, 9, 11, 13]);
}

#[test]
fn a_turn_is_sent_with_what_came_before_and_only_it_can_be_cited() {
    let claims =
        [("fabrication", 3, "gold"), ("contradiction", 4, "blue"), ("timeline", 6, "left")];
    let model = finding(claims);
    let run = audit(&played(&STORY), &model, "--scope turn:2");

    assert_eq!(numbers(&model.requests()[0]), [1, 2, 3, 4, 5]);
    assert_eq!(findings(&run), ["contradiction [4]"]);
    assert_eq!(metric(&run, "rejected"), Some(2.0));
}

#[test]
fn a_slip_in_the_scope_is_refused_and_what_an_episode_lacks_is_abstained_on() {
    let (project, model) = (played(&STORY), finding([]));

    audit(&project, &model, "--scope turn:two").exits(2).says("`turn:two` is not a scope");
    let no_turn = audit(&project, &model, "--scope turn:9").says("there is no turn 9");
    let no_one = audit(&project, &model, "--scope character:Dee").says("no record names `Dee`");
    assert_eq!([no_turn.column("outcome"), no_one.column("outcome")], [["abstained"]; 2]);
    assert_eq!(model.count(), 0);
}
