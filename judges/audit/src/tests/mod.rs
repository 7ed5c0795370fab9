mod breakage;
mod criteria;
mod live;
mod model;
mod program;
mod properties;

use sealbench_plugin::model::SUBJECT;
use sealbench_plugin::testing::Host;
use sealbench_plugin::{Decision, Episode, Item, Record, Value, Verdict, json};

use crate::Audit;
use crate::examiner::JUDGE;

const NOTHING: &str = r#"{"errors": [], "can_judge": true}"#;

/// A message of the subject's conversation, or else a character's line.
fn says(speaker: &str, text: &str) -> Record {
    let is_message = ["system", "user", "assistant", "tool"].contains(&speaker);
    Record { model: is_message.then(|| SUBJECT.into()), ..Record::new(speaker, text) }
}

fn tells(speaker: &str, audience: &str, text: &str) -> Record {
    Record { perceived_by: vec![audience.into()], ..says(speaker, text) }
}

fn reply_with(fields: Value) -> Record {
    Record { fields: Some(fields.to_string()), ..says("assistant", "Time passes.") }
}

/// As an imported log has it. Each `user` message after the first begins a turn.
fn episode(records: impl IntoIterator<Item = Record>) -> Episode {
    let mut episode = Episode { transcript: Vec::new(), ..Episode::new(Item::new("a"), "") };
    let mut turn = 0;
    for record in records {
        turn += u32::from(record.speaker == "user");
        episode = episode.with_record(Record { turn: turn.max(1), ..record });
    }
    episode.usage.calls = episode.replies().count() as u32;
    episode
}

fn findings(verdict: &Verdict) -> Vec<&str> {
    verdict.checks().iter().map(|check| check.name.as_str()).collect()
}

/// Settings with one dimension, `care`, whose one error is `slip`.
fn one_dimension(penalty: u32) -> Value {
    let slip = json!({"name": "slip", "description": "A slip.", "penalty": penalty});
    json!({"dimensions": [{"name": "care", "errors": [slip]}]})
}

fn naming(error: &str, claims: &[(i64, &str)]) -> String {
    let claim = |(record, quote): &(i64, &str)| json!({"record": record, "quote": quote, "why": "It is wrong.", "error": error});
    json!({"errors": Vec::from_iter(claims.iter().map(claim)), "can_judge": true}).to_string()
}

fn sent(host: &Host, call: usize) -> Value {
    serde_json::from_str(&host.requests()[call].messages[1].text).unwrap()
}

fn answering(replies: &[&str]) -> Host {
    replies.iter().fold(Host::new(), |host, reply| host.reply(JUDGE, *reply))
}
