use sealbench_plugin::model::ToolCall;

use super::*;

fn quote_counts(text: &str, quote: &str) -> bool {
    let host = answering(&[&naming("slip", &[(1, quote)])]);
    !host.judge::<Audit>(one_dimension(5), &episode([says("assistant", text)])).unwrap().passed()
}

#[test]
fn a_quote_is_found_whatever_its_typography() {
    assert!(quote_counts("“It’s late\u{a0}— go,”\r\nshe said…", "\"it's late - go,\" she said..."));
    assert!(quote_counts("他说:「钥匙是铁的。」", "他说: “钥匙 是铁的.”"));
    assert!(quote_counts("The cafe\u{301} is shut.", "“café is shut”"));
    assert!(!quote_counts("钥匙是铁的。", "钥匙是铜的"));
    assert!(!quote_counts("It costs 1.5 shells.", "It costs 15 shells"));
    for empty in ["", " \n", "“”", "\u{200b}"] {
        assert!(!quote_counts("She said “” and left.", empty), "{empty:?}");
    }
}

#[test]
fn only_the_subject_s_conversation_is_read_with_its_tool_calls() {
    let of_player = |record| Record { model: Some("player".into()), ..record };
    let call = ToolCall { id: "c".into(), name: "refund".into(), arguments: "{\"n\":7}".into() };
    let played = episode([
        of_player(says("system", "Your goal: a refund.")),
        of_player(says("assistant", "Refund it.")),
        says("user", "Refund it."),
        Record { tool_calls: vec![call], ..says("assistant", "") },
        says("tool", "Done."),
    ]);
    let host =
        answering(&[&naming("slip", &[(2, "Refund"), (4, "refund {\"n\": 7}"), (5, "Done")])]);
    let verdict = host.judge::<Audit>(one_dimension(5), &played).unwrap();

    assert_eq!((findings(&verdict), verdict.metric("rejected")), (vec!["slip [4]"], Some(2.0)));
    let records = sent(&host, 0)["records"].as_array().unwrap().clone();
    assert_eq!(Vec::from_iter(records.iter().map(|it| &it["record"])), [3, 4, 5]);
}

#[test]
fn a_reply_that_a_note_makes_a_whisper_is_not_public() {
    let played = episode([
        says("assistant", "The code is 41."),
        tells("Ada", "Bo", "The code is 41."),
        says("Cy", "Hello."),
    ]);
    let (host, mut settings) = (answering(&[NOTHING]), one_dimension(5));
    settings["scope"] = "character:cy".into();
    host.judge::<Audit>(settings, &played).unwrap();

    let hello = json!({"record": 3, "turn": 1, "speaker": "Cy", "audit": true, "text": "Hello."});
    assert_eq!(sent(&host, 0), json!({"records": [hello]}));
}

#[test]
fn emphasis_is_no_part_of_a_quote_and_a_trifle_is_no_quote() {
    assert!(quote_counts("There are **five** _old_ `lamps`.", "are five old lamps"));
    assert!(quote_counts("There are five lamps.", "are **five** lamps"));
    for trifle in [".", "a", "e.", "**", "的"] {
        assert!(!quote_counts("We have **5** red lamps, a gate. 绿色的。", trifle), "{trifle}");
    }
    for enough in ["5", "red", "绿色"] {
        assert!(quote_counts("We have **5** red lamps, a gate. 绿色的。", enough), "{enough}");
    }
    assert!(quote_counts("No.", "No."));
}

#[test]
fn the_report_says_what_windows_could_not_show() {
    let played = episode([says("assistant", &"Rain falls. ".repeat(350))]);
    let cannot = NOTHING.replace("true", "false");
    let (host, mut settings) = (answering(&[NOTHING, &cannot, &cannot]), one_dimension(5));
    settings["window_bytes"] = 2000.into();
    let verdict = host.judge::<Audit>(settings, &played).unwrap();

    let report = verdict.reason();
    assert!(report.contains("care: 100, though the model found that 2 of 3 windows"), "{report}");
    assert!(report.contains("such as fabrication"), "{report}");
}

#[test]
fn hybrid_asks_about_variety_only_where_the_program_is_in_doubt() {
    let sentence = "The wind howls over the black water and the lamps swing low.";
    let fallbacks = |second: &str| {
        let played = episode([says("assistant", sentence), says("assistant", second)]);
        let host = answering(&[NOTHING; 4]);
        let verdict = host.judge::<Audit>(json!({}), &played).unwrap();
        assert_eq!(verdict.metric("variety"), Some(100.0));
        (verdict.metric("fallbacks").unwrap(), host.requests().len())
    };
    assert_eq!(fallbacks("A gale screams across the dark lake."), (3.0, 3));
    assert_eq!(fallbacks(&format!("You wake at last, cold and very hungry. {sentence}")), (4.0, 4));
}

#[test]
fn the_turn_under_audit_is_in_every_window() {
    let filler = "Rain falls. ".repeat(30);
    let earlier = (0..20).flat_map(|_| [says("user", "Wait."), says("assistant", &filler)]);
    let played = episode(earlier.chain([says("user", "Look."), says("assistant", "It is dry.")]));
    let (host, mut settings) = (answering(&[NOTHING; 20]), one_dimension(5));
    (settings["scope"], settings["window_bytes"]) = ("turn:21".into(), 2000.into());
    host.judge::<Audit>(settings, &played).unwrap();

    assert!(host.requests().len() > 4);
    assert!(host.requests().iter().all(|it| it.messages[1].text.contains("It is dry.")));
}
