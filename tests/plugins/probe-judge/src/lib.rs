//! A judge that does what its `act` setting says, well-behaved or not.

use schemars::JsonSchema;
use sealbench_plugin::model::{self, Message};
use sealbench_plugin::{Episode, Error, Judge, Result, Template, Verdict, json};
use serde::Deserialize;

#[derive(Deserialize, JsonSchema)]
struct Settings {
    act: Template,
}

struct Probe;

impl Judge for Probe {
    type Settings = Settings;

    fn judge(settings: &Settings, episode: &Episode) -> Result<Verdict> {
        Ok(match &*settings.act {
            "pass" => Verdict::check(true),
            "fail" => Verdict::check(false),
            "abstain" => Verdict::abstain("it cannot tell"),
            "measure" => Verdict::measure("length", episode.output.len() as f64),
            "not-a-number" => Verdict::measure("length", f64::NAN),
            "cite-unseen" => Verdict::check(true).citing(99),
            "detail" => Verdict::check(true).with_check("short", episode.output.len() < 5, ""),
            "item" => Verdict::check(true).because(
                json!({ "fields": episode.item.fields, "target": episode.item.target }).to_string(),
            ),
            "ask" => {
                let reply = model::chat("judge", [Message::user(&episode.output)])?;
                Verdict::check(reply.text == "yes")
            }
            "loop" => loop {
                std::hint::black_box(());
            },
            other => return Err(Error::new(other)),
        })
    }
}

sealbench_plugin::export_judge!(Probe);
