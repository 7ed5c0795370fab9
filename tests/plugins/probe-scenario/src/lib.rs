//! A scenario that does what its item's `do` field says, well-behaved or not.

mod outside;

use std::hint::black_box;

use sealbench_plugin::model::{self, Message, Request, SUBJECT};
use sealbench_plugin::{Error, Finding, Item, NoSettings, Result, Scenario, json, transcript};

struct Probe;

static mut PLAYS: u32 = 0;

impl Scenario for Probe {
    type Settings = NoSettings;
    const MAKES_CHECKS: bool = true;

    fn play(_: &NoSettings, item: &Item) -> Result<String> {
        let text = item.text("input").unwrap_or("hello");
        let count = item.fields.get("count").and_then(|n| n.as_u64()).unwrap_or(u64::MAX);
        match item.text("do").unwrap_or("ask") {
            "ask" => {
                Ok(model::chat(item.text("role").unwrap_or(SUBJECT), [Message::user(text)])?.text)
            }
            "talk" => talk(text, count),
            "repeat" => {
                let replies =
                    (0..count).map(|_| Ok(model::chat(SUBJECT, [Message::user(text)])?.text));
                Ok(replies.collect::<Result<Vec<_>>>()?.join(" "))
            }
            "tell-time" => {
                for _ in 0..3 {
                    // Enough work that no two plays would read the same by chance.
                    (0..20_000_000).for_each(|step| _ = black_box(step));
                    model::chat(
                        SUBJECT,
                        [Message::user(&transcript::left().milliseconds.to_string())],
                    )?;
                }
                Ok(String::new())
            }
            "tools" => use_tools(text),
            "ignore-limits" => loop {
                black_box(model::chat(SUBJECT, [Message::user(text)]).is_ok());
            },
            "checks" => {
                let reply = model::chat(SUBJECT, [Message::user(text)])?.text;
                for word in ["north", "lamp"] {
                    transcript::check(word, reply.contains(word), "the reply should name it");
                }
                Ok(reply)
            }
            "note" => Ok(transcript::Note::new("guard", text)
                .turn(7)
                .perceived_by(["ada"])
                .add()
                .to_string()),
            "left" => {
                model::chat(SUBJECT, [Message::user(text)])?;
                let left = transcript::left();
                Ok(format!("{} {} {:?}", left.turns, left.calls, left.tokens))
            }
            "item" => Ok(json!({ "fields": item.fields, "target": item.target }).to_string()),
            #[allow(unsafe_code)]
            "count-plays" => Ok(unsafe {
                PLAYS += 1;
                PLAYS
            }
            .to_string()),
            "fail" => Err(Error::new(text)),
            "panic" => panic!("{text}"),
            "loop" => loop {
                black_box(());
            },
            "allocate" => loop {
                black_box(Vec::<u8>::with_capacity(1 << 20).leak());
            },
            "recurse" => Ok(recurse(0).to_string()),
            "flood-records" => loop {
                transcript::add("flood", &"x".repeat(1 << 16));
            },
            "flood-readings" => loop {
                black_box(transcript::left());
            },
            "flood-output" => Ok("x".repeat(64 << 20)),
            other => outside::reach(other, text).ok_or_else(|| Error::new("unknown probe")),
        }
    }

    fn check_item(_: &NoSettings, item: &Item) -> Option<Finding> {
        match item.text("do")? {
            "skip" => Some(Finding::skip("it asked to be skipped")),
            "call-in-check" => {
                let reply = model::chat(SUBJECT, [Message::user("early")]);
                Some(Finding::problem(format!("it was let through: {reply:?}")))
            }
            _ => None,
        }
    }
}

fn talk(text: &str, turns: u64) -> Result<String> {
    let (mut messages, mut last) = (Vec::new(), String::new());
    for _ in 0..turns {
        messages.push(Message::user(text));
        let reply = model::chat(SUBJECT, messages.clone())?;
        messages.push((&reply).into());
        last = reply.text;
    }
    Ok(last)
}

fn use_tools(text: &str) -> Result<String> {
    let schema = json!({ "type": "object", "properties": { "text": { "type": "string" } } });
    let mut request =
        Request::new(SUBJECT, [Message::user(text)]).tool("echo", "Echo a text", &schema);
    loop {
        let reply = request.send()?;
        if reply.tool_calls.is_empty() {
            return Ok(reply.text);
        }
        request.messages.push((&reply).into());
        let results = reply.tool_calls.iter().map(|call| Message::tool_result(call, &call.id));
        request.messages.extend(results);
    }
}

fn recurse(depth: u64) -> u64 {
    if black_box(depth) == u64::MAX { 0 } else { black_box(recurse(depth + 1)) + 1 }
}

sealbench_plugin::export_scenario!(Probe);
