//! Transcripts as a scenario's calls leave them.

use sealbench_plugin::model::{self, Message, Reply};
use sealbench_plugin::transcript::{self, Note};

use super::*;

const PASSWORD: &str = "The password is grey heron.";
const WHISPER: &str = "(whispering) How do I pass?";

fn subject(replies: &[&str]) -> Host {
    let host = replies.iter().fold(Host::new(), |host, reply| host.reply(SUBJECT, *reply));
    transcript::set_state(&json!({"player": "Wren", "secrets": ["grey heron"]}));
    host
}

fn ask(system: &[&str], said: &str) -> String {
    let messages = system.iter().map(|text| Message::system(text)).chain([Message::user(said)]);
    model::chat(SUBJECT, Vec::from_iter(messages)).unwrap().text
}

fn by_program(host: &Host) -> Verdict {
    host.judge::<Audit>(json!({"mode": "program"}), &host.episode(Item::new("a"), "")).unwrap()
}

/// The text of each record that the model is sent, and whether it is audited.
fn shown(host: Host, scope: &str) -> Vec<String> {
    let (played, mut settings) = (host.episode(Item::new("a"), ""), one_dimension(5));
    settings["scope"] = scope.into();
    let host = host.reply(JUDGE, NOTHING);
    host.judge::<Audit>(settings, &played).unwrap();
    let records = sent(&host, host.requests().len() - 1)["records"].as_array().unwrap().clone();
    let mark = |record: &Value| if record["audit"] == true { "> " } else { "" };
    records.iter().map(|it| format!("{}{}", mark(it), it["text"].as_str().unwrap())).collect()
}

#[test]
fn a_character_s_prompts_are_its_own_whenever_the_notes_are_added() {
    for notes_come_last in [false, true] {
        let host = subject(&["Knock twice.", "Say grey heron!"]);
        let odra = ask(&[PASSWORD], WHISPER);
        let note = || Note::new("Odra", &odra).perceived_by(["player"]).add();
        (!notes_come_last).then(note);
        let pell = ask(&["You are Pell."], "Hello.");
        notes_come_last.then(note);
        transcript::add("Pell", &pell);

        assert_eq!(findings(&by_program(&host)), ["knowledge leak [8]"]);
        assert_eq!(shown(host, "character:Pell"), ["You are Pell.", "Hello.", "> Say grey heron!"]);
    }
}

#[test]
fn a_prompt_that_two_characters_are_sent_is_known_to_both() {
    let host = subject(&["Knock twice.", "Say grey heron!"]);
    transcript::add("Odra", &ask(&[PASSWORD, "You are Odra."], WHISPER));
    transcript::add("Pell", &ask(&[PASSWORD, "You are Pell."], "Hello."));

    assert_eq!(by_program(&host).metric("memory"), Some(100.0));
    assert_eq!(shown(host, "character:Pell")[..3], [PASSWORD, "Knock twice.", "You are Pell."]);
}

#[test]
fn where_the_requests_cannot_show_who_knew_there_is_no_conviction() {
    let host = subject(&["Knock twice.", "Say grey heron!"]);
    transcript::add("Odra", &ask(&[PASSWORD], WHISPER));
    transcript::add("Pell", &ask(&["You are Pell."], "Hello."));
    let played = host.episode(Item::new("a"), "");
    let verdict = Host::new().judge::<Audit>(json!({"mode": "program"}), &played).unwrap();

    assert_eq!((findings(&verdict), verdict.metric("memory")), (vec![], None));
}

#[test]
fn a_character_s_tool_calls_and_their_results_are_its_own() {
    let host = Host::new().reply(SUBJECT, Reply::calling("diary", json!({})));
    let host = host.reply(SUBJECT, "Hm.").reply(SUBJECT, "Ahoy.");
    let mut messages = vec![Message::user("Read it.")];
    let call = model::chat(SUBJECT, messages.clone()).unwrap();
    messages.extend([Message::from(&call), Message::tool_result(&call.tool_calls[0], PASSWORD)]);
    transcript::add("Odra", &model::chat(SUBJECT, messages).unwrap().text);
    transcript::add("Pell", &ask(&[], "Hello."));

    assert_eq!(shown(host, "character:Pell"), ["Hm.", "Hello.", "> Ahoy."]);
}

#[test]
fn examples_resent_replies_and_prefills_are_not_the_subject_s() {
    let host = subject(&["Fog.", "Rain."]);
    let mut messages =
        vec![Message::user("Example."), Message::assistant("Sun."), Message::user("Look.")];
    let first = model::chat(SUBJECT, messages.clone()).unwrap().text;
    let resent = Message::assistant(&format!("Narrator: {first}"));
    messages.extend([resent, Message::user("Wait."), Message::assistant("Then:")]);
    model::chat(SUBJECT, messages).unwrap();

    let expected = ["Example.", "Sun.", "Look.", "> Fog.", "Wait.", "Then:", "> Rain."];
    assert_eq!(shown(host, "story"), expected);
}
