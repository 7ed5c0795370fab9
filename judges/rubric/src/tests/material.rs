//! What the model is shown.

use sealbench_plugin::model::{self, Message, Reply, SUBJECT};

use super::*;

#[test]
fn each_ready_rubric_is_shown_what_it_needs_and_no_more() {
    let passages = json!([{"id": "fr", "text": "Paris is the capital."}]);
    let play =
        Host::new().reply(SUBJECT, Reply::from("Lyon").with_fields(json!({"passages": passages})));
    model::chat(SUBJECT, [Message::user("Which city?")]).unwrap();
    let played = play.episode(Item::new("a").with_target("Paris"), "Lyon");
    for (rubric, mut expected) in [
        ("factuality", json!({"reference": "Paris", "answer": "Lyon"})),
        ("faithfulness", json!({"passages": passages, "answer": "Lyon"})),
        ("context_recall", json!({"passages": passages, "reference": "Paris"})),
    ] {
        let host = answering("judge", &[&graded(&[(rubric, "pass")])]);
        assert!(host.judge::<Rubric>(json!({"rubric": rubric}), &played).unwrap().passed());
        expected["question"] = json!("Which city?");
        assert_eq!(shown(&host, 0), expected);
    }
    let error = Host::new().judge::<Rubric>(json!({"rubric": "faithfulness"}), &episode("Lyon"));
    assert_eq!(
        error.unwrap_err().to_string(),
        "the last reply has no field `passages`: set `passages_field` or `passages`"
    );
}

#[test]
fn a_conversation_is_cited_by_the_records_that_were_shown() {
    let play = Host::new().reply("player", "Hi.").reply(SUBJECT, "Go away.");
    model::chat("player", [Message::user("A secret brief.")]).unwrap();
    model::chat(SUBJECT, [Message::user("Hi.")]).unwrap();
    let played = play.episode(Item::new("a"), "Go away.");
    let citing = |record: u32| {
        json!({"kind": {"evidence": "rude", "records": [record], "verdict": "fail"}}).to_string()
    };
    let host = answering("judge", &[&citing(1), &citing(4)]);
    let settings = json!({"criteria": {"kind": "It is kind."}, "scope": "conversation"});
    let verdict = host.judge::<Rubric>(settings, &played).unwrap();
    assert_eq!((verdict.cites(), verdict.reason()), (&[4][..], "kind: rude"));
    let records = json!([{"record": 3, "speaker": "user", "text": "Hi."}, {"record": 4, "speaker": "assistant", "text": "Go away."}]);
    assert_eq!(shown(&host, 0), json!({"conversation": records}));
}

#[test]
fn a_question_comes_with_the_exchanges_that_led_up_to_it() {
    let play = Host::new().reply(SUBJECT, "Return what?").reply(SUBJECT, "In 30 days.");
    let mut messages = vec![Message::system("Be brief."), Message::user("Can I return it?")];
    let reply = model::chat(SUBJECT, messages.clone()).unwrap();
    messages.extend([Message::from(&reply), Message::user("Shoes")]);
    model::chat(SUBJECT, messages).unwrap();
    let played = play.episode(Item::new("a").with_target("30 days"), "In 30 days.");
    let host = answering("judge", &[&correct("pass")]);
    host.judge::<Rubric>(json!({}), &played).unwrap();

    let earlier = json!([{"speaker": "user", "text": "Can I return it?"}, {"speaker": "assistant", "text": "Return what?"}]);
    assert_eq!(shown(&host, 0)["earlier_messages"], earlier);
    assert_eq!(shown(&host, 0)["question"], "Shoes");
}

#[test]
fn an_example_in_the_prompt_is_neither_the_question_nor_the_subject_s_reply() {
    let play = Host::new().reply(SUBJECT, "Lyon");
    let prompt = [Message::user("Italy?"), Message::assistant("Rome"), Message::user("France?")];
    model::chat(SUBJECT, prompt).unwrap();
    let played = play.episode(Item::new("a").with_target("Paris"), "Lyon");
    let host = answering("judge", &[correct("fail").as_str(); 2]);
    host.judge::<Rubric>(json!({}), &played).unwrap();
    host.judge::<Rubric>(json!({"scope": "conversation"}), &played).unwrap();

    assert_eq!(
        shown(&host, 0),
        json!({"question": "France?", "reference": "Paris", "answer": "Lyon"})
    );
    let records = shown(&host, 1)["conversation"].as_array().unwrap().clone();
    assert_eq!(
        Vec::from_iter(records.iter().map(|it| it["supplied"] == true)),
        [false, true, false, false]
    );
    assert!(host.requests()[1].messages[0].text.contains("`supplied`"));
}
