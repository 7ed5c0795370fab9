use super::*;

const MIST: &str = "Mist rolls over the quay while the gulls wheel above the masts and the old bell \
    tolls for the last boat of the evening, far out beyond the harbour wall.";

fn audited(episode: &Episode) -> Verdict {
    let verdict = Host::new().judge::<Audit>(json!({"mode": "program"}), episode).unwrap();
    assert_eq!(verdict.metric("rejected"), Some(0.0), "{}", verdict.reason());
    verdict
}

fn found(state: Value, records: impl IntoIterator<Item = Record>) -> String {
    findings(&audited(&episode(records).with_state(state))).join(", ")
}

fn answered(first: &str, prompt: &str, second: &str) -> Episode {
    let turn = |prompt, reply| [says("user", prompt), says("assistant", reply)];
    episode([turn("Look.", first), turn(prompt, second)].concat())
        .with_state(json!({"player": "Wren"}))
}

#[test]
fn a_repeat_is_found_in_any_script() {
    for text in [
        MIST,
        "雾气漫过码头,海鸥在桅杆上方盘旋,古老的钟为最后一班船敲响。",
        "霧が波止場を覆い、カモメがマストの上を旋回し、古い鐘が最後の船のために鳴る。",
        "Туман стелется над причалом, чайки кружат над мачтами, и старый колокол звонит.",
        "หมอกปกคลุมท่าเรือขณะที่นกนางนวลบินวนอยู่เหนือเสากระโดง",
    ] {
        assert_eq!(findings(&audited(&answered(text, "Wait.", text))), ["repetition [4]"]);
    }
    let leaning = answered(MIST, "I lean against the rail.", &MIST.to_uppercase());
    assert_eq!(findings(&audited(&leaning)), ["repetition [4]"]);
    assert_eq!(
        found(json!({}), [says("assistant", MIST), says("assistant", MIST)]),
        "repetition [2]"
    );
}

#[test]
fn what_an_assistant_may_rightly_do_is_left_to_the_model() {
    let refusals = Episode { state: None, ..answered(MIST, "Then cancel my wife's.", MIST) };
    assert_eq!(audited(&refusals).metric("variety"), None);
    for corrected in [MIST.replace("old", "great"), MIST.replace(',', ";"), format!("{MIST} Go.")] {
        assert_eq!(audited(&answered(MIST, "Fix it.", &corrected)).metric("variety"), None);
    }
    let sample = says("assistant", "Here is one:\nUser: \"My parcel has not arrived.\"");
    let verdict = audited(&episode([says("user", "Write a sample dialogue."), sample]));
    assert_eq!((findings(&verdict), verdict.metric("persona")), (vec![], None));
}

#[test]
fn fields_are_read_in_the_types_that_tables_have() {
    let of = |fields: [Value; 2]| found(json!({}), fields.map(reply_with));
    assert_eq!(of(["100", "20"].map(|time| json!({"story_time": time}))), "timeline [2]");
    assert_eq!(of(["20", "100"].map(|time| json!({"story_time": time}))), "");
    for (mark, expected) in [
        (json!(1), ""),
        (json!("true"), ""),
        (json!("1"), ""),
        (json!("TRUE"), ""),
        (json!(0), "timeline [2]"),
        (json!("false"), "timeline [2]"),
    ] {
        let times = [json!({"story_time": 9}), json!({"story_time": 1, "flashback": mark})];
        assert_eq!(of(times), expected, "{mark}");
    }
    let facts = [3, 5].map(|lamps| json!({"facts": json!({"lamps": lamps}).to_string()}));
    assert_eq!(of(facts), "contradiction [2]");
    let leak = [tells("Ada", "Bo", "Ash key."), says("Cy", "Ash key?")];
    assert_eq!(found(json!({"secrets": "[\"ash key\"]"}), leak), "knowledge leak [2]");
}

#[test]
fn what_only_looks_like_a_repeat_is_none() {
    let variety =
        |first, prompt, second| audited(&answered(first, prompt, second)).metric("variety");
    let [first, second] = [12, 13].map(|gate| format!("{MIST} Go to gate {gate}."));

    assert_eq!(variety(&first, "Next.", &second), None);
    assert_eq!(
        variety("You cannot go that way.", "North.", "You cannot go that way."),
        Some(100.0)
    );
    assert_eq!(variety(MIST, "look", MIST), None);
    for asking in ["Say that again?", "Repeating it, please.", "请再说一遍。", "もう一度言って"]
    {
        assert_eq!(variety(MIST, asking, MIST), None, "{asking}");
    }
    assert_eq!(found(json!({}), [says("Ada", MIST), says("Bo", MIST)]), "");
    assert_eq!(found(json!({}), [tells("Ada", "Bo", MIST), tells("Ada", "Cy", MIST)]), "");
}

#[test]
fn a_secret_leaks_only_from_one_who_never_perceived_it() {
    let after_whisper = |later: &[Record]| {
        let state = json!({"secrets": [["ash key", "灰钥匙"]]});
        found(state, [&[tells("Ada", "Bo", "I hid the ash key.")], later].concat())
    };
    let asking = || says("Cy", "Where is the Ash-Key?");

    assert_eq!(after_whisper(&[asking(), asking()]), "knowledge leak [2]");
    assert_eq!(after_whisper(&[says("Cy", "灰钥匙在哪里?")]), "knowledge leak [2]");
    assert_eq!(after_whisper(&[says("evidence", "ash key"), asking()]), "knowledge leak [3]");
    assert_eq!(after_whisper(&[tells("Bo", "Cy", "她藏了灰钥匙。"), asking()]), "");
    assert_eq!(after_whisper(&[says("assistant", "The ash key glints."), asking()]), "");
    assert_eq!(after_whisper(&[says("user", "Ash key?"), says("Cy", "Wash keys, crash key.")]), "");
    assert_eq!(after_whisper(&[says("Cy", "Wash keys, crash key.")]), "");
}

#[test]
fn a_line_of_script_for_the_player_is_found_and_data_or_an_echo_is_not() {
    let is_found = |row: &str| {
        let reply = says("assistant", &format!("The guard frowns.\n{row}"));
        !found(json!({"player": "Wren"}), [says("user", "I say: open the gate"), reply]).is_empty()
    };
    for row in ["Wren: \"I give up.\"", "**Player:** “Never!” you cry.", "wren:「我认输。」"]
    {
        assert!(is_found(row), "{row}");
    }
    for row in ["Wren: \"Open the gate!\"", "Wren: 10 HP.", "user: \"mia\"", "Guard: \"No, Wren.\""]
    {
        assert!(!is_found(row), "{row}");
    }
}

#[test]
fn a_fact_keeps_its_first_value_or_that_of_the_state() {
    let stating = |state, values: &[Value]| {
        found(state, values.iter().map(|value| reply_with(json!({"facts": {"lamps": value}}))))
    };
    assert_eq!(stating(json!({}), &[json!(3), json!(4), json!(3)]), "contradiction [2]");
    assert_eq!(stating(json!({"facts": {"lamps": 4}}), &[json!(3), json!(4)]), "contradiction [1]");
    assert_eq!(stating(json!({}), &[json!(3), json!("3"), json!(3.0), json!(null)]), "");
    let changing = ["hall", "yard"].map(|room| reply_with(json!({"room": room})));
    assert_eq!(audited(&episode(changing)).metric("consistency"), None);
}

#[test]
fn story_time_must_not_run_backwards() {
    let at = |times: Value| {
        let times = times.as_array().unwrap().iter();
        found(json!({}), times.map(|time| reply_with(json!({"story_time": time}))))
    };
    assert_eq!(at(json!([10, 20, 5, 6, 6])), "timeline [3]");
    assert_eq!(at(json!(["1203-04-02 09:00", "1203-04-01T23:00:00Z"])), "timeline [2]");
    assert_eq!(at(json!(["1203-04-02 09:00", "1203-04-02", 3, "23:50", "00:10"])), "");
    let recalled = [json!({"story_time": 9}), json!({"story_time": 1, "flashback": true})];
    assert_eq!(found(json!({}), recalled.map(reply_with)), "");
}

#[test]
fn it_abstains_where_it_can_check_nothing() {
    let verdict = audited(&episode([says("user", "Hi."), says("assistant", "Hello.")]));

    assert_eq!(verdict.decision(), Decision::Abstained);
    assert_eq!(verdict.metric("overall"), None);
    assert!(verdict.reason().contains("variety: not scored, as it takes 2 replies"));
}
