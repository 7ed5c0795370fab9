use std::time::Duration;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use sealbench_plugin::model::Reply;
use sealbench_plugin::testing::Host;
use sealbench_plugin::{Value, json};
use serde::Deserialize;

use super::*;
use crate::clock::Clock;
use crate::player::most_input_tokens;

fn play(host: &Host, settings: Value) -> String {
    host.play::<PlayerScenario>(settings, &Item::new("a").with_field("goal", "Escape.")).unwrap();
    host.ending().unwrap()
}

fn scripted(turns: impl IntoIterator<Item = (&'static str, Reply)>) -> Host {
    turns
        .into_iter()
        .fold(Host::new(), |host, (action, reply)| host.reply(PLAYER, action).reply(SUBJECT, reply))
}

fn last_sent(host: &Host, role: &str) -> Vec<String> {
    let request = host.requests().into_iter().rfind(|request| request.model == role).unwrap();
    request.messages.into_iter().map(|message| message.text).collect()
}

fn walk() -> Host {
    scripted([("a", "A".into()), ("b", "B".into()), ("c", "C".into()), ("a", "D".into())])
}

#[test]
fn it_is_sent_the_latest_reply_and_its_recent_actions_and_may_repeat_an_older_one() {
    let host = walk();

    assert_eq!(play(&host, json!({"turns": 4, "recent_actions": 2})), "turns");
    let sent = last_sent(&host, PLAYER);
    assert!(sent[0].contains("Escape.") && sent[0].ends_with(":\n- b\n- c"), "{}", sent[0]);
    assert_eq!(sent[1..], ["C"]);
    assert_eq!(last_sent(&host, SUBJECT), ["a", "A", "b", "B", "c", "C", "a"]);
}

#[test]
fn a_customer_sees_the_whole_conversation() {
    let host = walk();

    assert_eq!(play(&host, json!({"sees": "conversation", "persona": "You shop."})), "stuck");
    let sent = last_sent(&host, PLAYER);
    assert!(sent[0].starts_with("You shop."));
    assert_eq!(sent[1..], ["Begin.", "a", "A", "b", "B", "c", "C"]);
}

#[test]
fn fields_or_tool_calls_alone_are_delivered_but_are_nothing_to_read() {
    let fields = Reply::from("").with_fields(json!({"room": 1}));
    let host =
        scripted([("a", fields), ("b", Reply::calling("wave", json!({})))]).reply(SUBJECT, "");

    assert_eq!(play(&host, json!({})), "stuck");
    assert!(host.checks()[0].passed);
}

#[test]
fn a_reply_that_a_shrunken_cap_cut_is_not_delivered() {
    let host = Host::new().reply(PLAYER, Reply { cut_off: true, ..Reply::from("go no") });

    assert_eq!(play(&host, json!({"tokens": 480})), "tokens");
    assert!(host.requests()[0].max_output_tokens.unwrap() < 160);
    assert_eq!((host.requests().len(), host.checks()[0].passed), (1, false));
}

#[test]
fn one_slow_turn_does_not_set_the_typical_time() {
    let has_time = |episode: u64, own, turns: &[u64]| {
        let (mut clock, mut left) = (Clock::start(episode, Duration::from_millis(own)), episode);
        for turn in turns {
            left -= turn;
            clock.end_turn(left);
        }
        clock.has_time_for_a_turn()
    };

    assert!(has_time(1000, 100, &[10, 70, 10]));
    assert!(!has_time(1000, 99, &[10, 70, 10]));
    assert!(!has_time(99, 1000, &[10, 70, 10]));
    assert!(!has_time(1000, 100, &[0, 0, 100]));
}

#[test]
fn it_has_forty_minutes_unless_told_otherwise() {
    let time = |settings| Settings::deserialize(settings).unwrap().time().ok();

    assert_eq!(time(json!({})), Some(Duration::from_mins(40)));
    assert_eq!(time(json!({"time": "2h"})), Some(Duration::from_mins(120)));
    assert_eq!(time(json!({"time": "0s"})), None);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), ..Default::default() })]

    #[test]
    fn no_call_could_pass_the_token_bound(bound in 1..3000u64, each in 1..400u64, narration in ".{1,200}") {
        let host = (0..30).fold(Host::new(), |host, turn| {
            let action = Reply { tokens: each, ..Reply::from(&*format!("step {turn}")) };
            host.reply(PLAYER, action).reply(SUBJECT, &*format!("x{narration}"))
        });
        play(&host, json!({"tokens": bound, "turns": 30}));

        let calls = host.requests().into_iter().filter(|request| request.model == PLAYER);
        for (earlier, call) in (0..).zip(calls) {
            let worst = most_input_tokens(&call.messages) + u64::from(call.max_output_tokens.unwrap());
            prop_assert!(earlier * each + worst <= bound);
        }
    }
}
