use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use sealbench_record::{Item, Recorder};

use super::*;

fn read(row: Value) -> Result<Stage, String> {
    play_of(&mut serde_json::from_value(row).unwrap())
}

/// The turn, speaker and text of each record.
fn lines(play: &Stage) -> Vec<String> {
    let records = play.records.iter();
    records.map(|r| format!("{} {}: {}", r.turn, r.message.speaker, r.message.text)).collect()
}

#[test]
fn openai_and_anthropic_spell_the_same_play() {
    let openai = read(json!({
        "tools": [{"type": "function", "function": {"name": "add", "parameters": {}}}],
        "messages": [
            {"role": "developer", "content": "Be brief."},
            {"role": "user", "content": "1+1?"},
            {"role": "assistant", "content": null, "reasoning_content": "Use the tool.", "tool_calls":
                [{"id": "x", "type": "function", "function": {"name": "add", "arguments": "{\"a\":1}"}}]},
            {"role": "tool", "tool_call_id": "x", "name": "add", "content": "2"},
            {"role": "assistant", "content": "<think>Done.</think>2"},
            {"role": "user", "content": [{"type": "image_url", "image_url": {"url": "data:,"}}]},
        ],
    }));
    let anthropic = read(json!({
        "system": [{"type": "text", "text": "Be brief."}],
        "tools": [{"name": "add", "input_schema": {}}],
        "messages": [
            {"role": "user", "content": "1+1?"},
            {"role": "assistant", "content": [
                {"type": "thinking", "thinking": "Use the tool.", "signature": "s"},
                {"type": "tool_use", "id": "toolu_1", "name": "add", "input": {"a": 1}}]},
            {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "toolu_1", "content": "2"}]},
            {"role": "assistant", "content": [
                {"type": "thinking", "thinking": "Done."}, {"type": "text", "text": "2"}]},
            {"role": "user", "content": [{"type": "image", "source": {}}]},
        ],
    }));
    let (openai, anthropic) = (openai.unwrap(), anthropic.unwrap());
    assert_eq!(json!(openai.records), json!(anthropic.records));
    assert_eq!(openai.toolsets, anthropic.toolsets);
    let expected = [
        "1 system: Be brief.",
        "1 user: 1+1?",
        "1 assistant: ",
        "1 tool: 2",
        "1 assistant: 2",
        "2 user: [image: not imported]",
    ];
    assert_eq!(lines(&openai), expected);
    assert_eq!(openai.records[4].reasoning.as_deref(), Some("Done."));
    assert_eq!(openai.records[3].message.tool_call_id.as_deref(), Some("call_1"));
    assert_eq!(Vec::from_iter(openai.calls[1].request.messages.iter()), [1, 2, 3, 4]);
    let answer = openai.calls[1].answer().unwrap();
    assert_eq!((answer.untimed, answer.usage, openai.output()), (true, None, Some("2")));
}

#[test]
fn results_find_their_calls_out_of_order_without_ids_and_with_ids_used_twice() {
    let call = |id: Option<&str>, name| json!({"id": id, "function": {"name": name}});
    let play = read(json!({"messages": [
        {"role": "assistant", "tool_calls": [call(Some("a"), "f"), call(Some("b"), "f")]},
        {"role": "tool", "tool_call_id": "b", "content": {"data": 1}},
        {"role": "tool", "tool_call_id": "a", "content": ""},
        {"role": "assistant", "tool_calls": [call(Some("a"), "f"), call(None, "g")]},
        {"role": "function", "name": "g", "content": ""},
        {"role": "tool", "tool_call_id": "a", "content": ""},
        {"role": "tool", "tool_call_id": "call_1", "content": ""},
    ]}));
    let records = play.unwrap().records;
    let answered = Vec::from_iter(records.iter().filter_map(|r| r.message.tool_call_id.as_deref()));
    assert_eq!(answered, ["call_2", "call_1", "call_4", "call_3", "unpaired_call_1"]);
    assert_eq!(records[1].message.text, "{\"data\":1}");
}

#[test]
fn a_tool_that_the_provider_ran_stays_out_of_the_reply() {
    let play = read(json!({"messages": [{"role": "assistant", "content": [
        {"type": "server_tool_use", "id": "s", "name": "web_search", "input": {}},
        {"type": "web_search_tool_result", "tool_use_id": "s", "content": [{"type": "hit"}]},
        {"type": "text", "text": "Found."},
    ]}]}));
    let play = play.unwrap();
    assert_eq!(lines(&play), ["1 assistant: Found.", "1 tool: [{\"type\":\"hit\"}]"]);
    assert_eq!(play.records[1].message.tool_call_id.as_deref(), Some("call_1"));
}

#[test]
fn characters_keep_their_names_turns_and_audience() {
    let messages = json!([
        {"speaker": "Player", "role": "user", "content": "Hello."},
        {"speaker": "Mira", "role": "assistant", "content": "Hi.", "perceived_by": "Player, Tom"},
        {"speaker": "Tom", "role": "assistant", "content": "Hey.", "mood": "calm"},
        {"speaker": "Narrator", "turn": 7, "content": "Night falls.", "fields": {"day": 2}},
        {"speaker": "Narrator", "content": "It rains."},
    ]);
    let play = read(json!({"messages": messages.to_string(), "state": "{\"gold\": 3}"})).unwrap();
    let expected = [
        "1 Player: Hello.",
        "1 Mira: Hi.",
        "1 Tom: Hey.",
        "7 Narrator: Night falls.",
        "7 Narrator: It rains.",
    ];
    assert_eq!(lines(&play), expected);
    assert!(play.calls.is_empty() && play.records.iter().all(|record| record.model.is_none()));
    assert_eq!(play.records[1].perceived_by, ["Player", "Tom"]);
    assert_eq!(
        json!([&play.records[2].fields, &play.records[3].fields]),
        json!([{"mood": "calm"}, {"day": 2}])
    );
    assert_eq!((play.output(), &play.state), (Some("Hey."), &Some(json!({"gold": 3}))));
}

#[test]
fn an_output_is_one_turn_and_its_input_stays() {
    let mut row = Map::from_iter([("input".into(), "2+2?".into()), ("output".into(), 4.into())]);
    assert_eq!(lines(&play_of(&mut row).unwrap()), ["1 user: 2+2?", "1 assistant: 4"]);
    assert_eq!(Value::from(row), json!({"input": "2+2?"}));
    assert_eq!(lines(&read(json!({"output": ""})).unwrap()), ["1 assistant: "]);
}

#[test]
fn an_output_follows_the_messages_unless_they_end_with_it() {
    let asked = json!({"role": "user", "content": "2+2?"});
    let reply = json!({"role": "AI", "content": "<think>Easy.</think>4"});
    for (messages, output) in
        [(json!([asked]), "4"), (json!([asked, reply]), "4"), (json!([asked, reply]), "")]
    {
        let play = read(json!({"messages": messages, "output": output})).unwrap();
        assert_eq!(lines(&play), ["1 user: 2+2?", "1 assistant: 4"]);
    }
    let prefill = json!({"role": "assistant", "content": "It is"});
    let play = read(json!({"messages": [asked, prefill], "output": " 4"})).unwrap();
    assert_eq!((play.records.len(), play.output()), (3, Some(" 4")));
    let refused = read(json!({"messages": [asked], "output": {"sum": 4}}));
    assert_eq!(refused.err().as_deref(), Some("`output` is not text"));
}

#[test]
fn only_a_leading_think_tag_is_reasoning() {
    for (output, text, reasoning) in [
        ("Paris. It ends with </think>.", "Paris. It ends with </think>.", None),
        ("Use <think> and </think>.", "Use <think> and </think>.", None),
        ("\n<think>Hm.</think>End with </think>.", "End with </think>.", Some("Hm.")),
    ] {
        let play = read(json!({"output": output})).unwrap();
        assert_eq!((play.output(), play.records[0].reasoning.as_deref()), (Some(text), reasoning));
    }
}

#[test]
fn a_tools_data_is_kept_whole_and_its_blocks_are_read() {
    let assert_reads = |content: Value, expected: &str| {
        let block = json!({"type": "tool_result", "tool_use_id": "x", "content": content});
        let messages =
            json!([{"role": "tool", "content": content}, {"role": "user", "content": [block]}]);
        let records = read(json!({"messages": messages})).unwrap().records;
        assert_eq!(Vec::from_iter(records.iter().map(|r| &r.message.text)), [expected; 2]);
    };
    for data in [
        json!([{"type": "file", "name": "paris.txt"}, {"type": "dir", "name": "src"}]),
        json!({"type": "image", "width": 3}),
        json!([{"type": "document", "source": "wiki"}]),
        json!([{"type": "text", "name": "a.txt"}]),
        json!([{"type": "text", "text": "Hi", "author": "Tom"}]),
        json!([{"type": "reasoning", "score": 3}, {"type": "tool_use", "count": 2}]),
        json!(["a", "b"]),
        json!([]),
    ] {
        assert_reads(data.clone(), &data.to_string());
    }
    let blocks = json!([
        {"type": "text", "text": "Look."},
        {"type": "image", "source": {"type": "base64", "data": "AAAA"}},
        {"type": "file", "file": {"file_data": "AAAA"}},
        {"type": "file"},
    ]);
    assert_reads(blocks, "Look.\n[image: not imported]\n[file: not imported]\n{\"type\":\"file\"}");
}

/// JSON of any shape, made of the words that messages use.
fn any_message() -> impl Strategy<Value = Value> {
    let pick =
        |words: &str| prop::sample::select(Vec::from_iter(words.split(' ').map(String::from)));
    let word =
        pick("type text tool_use tool_result thinking name input id content function 1 <think>");
    let leaf = prop_oneof![word.clone().prop_map(Value::from), Just(Value::Null), Just(1.into())];
    let value = leaf.prop_recursive(3, 30, 5, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            prop::collection::vec((word.clone(), inner), 0..6).prop_map(Value::from_iter),
        ]
    });
    let other = pick("speaker tool_calls function_call usage reasoning tool_call_id note");
    (pick("system user assistant tool"), value.clone(), other, value).prop_map(
        |(role, content, key, value)| json!({"role": role, "content": content, key: value}),
    )
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn whatever_is_read_is_a_play_that_a_journal_takes(messages in prop::collection::vec(any_message(), 1..4)) {
        if let Ok(play) = read(json!({"messages": messages})) {
            prop_assert!(play.records.len() >= messages.len());
            prop_assert!(play.records.is_sorted_by_key(|record| record.turn));
            let mut recorder = Recorder::open(0, Item::default(), 1);
            recorder.adopt(play, None);
            prop_assert!(recorder.episode().play.output().is_some());
        }
    }
}
