//! What an episode asked, was answered and was judged, and nothing that varies between equal runs:
//! no time, token count, retry, provider id or error text.

use sealbench_record::{Call, Episode, Record, Stage};
use serde::Serialize;

pub fn of_episode(episode: &Episode, fingerprint: &str) -> blake3::Hash {
    // How far an unfinished episode got is a matter of timing.
    let stages = Vec::from_iter(episode.stages().filter(|_| episode.finished).map(essence));
    let whole = (&episode.item.id, episode.replicate, fingerprint, &episode.item.label, stages);
    blake3::hash(&serde_json::to_vec(&whole).expect("episodes have only string keys"))
}

pub fn of_record(r: &Record) -> impl Serialize {
    (r.turn, &r.model, &r.message, &r.reasoning, &r.perceived_by, &r.fields, &r.vectors)
}

pub fn of_call(call: &Call) -> impl Serialize {
    (&call.request, call.answer().map(|answer| (answer.record, answer.finish)))
}

pub fn essence(stage: &Stage) -> impl Serialize {
    let (records, calls) = (stage.records.iter().map(of_record), stage.calls.iter().map(of_call));
    let ending =
        (stage.reached, stage.output(), stage.verdict(), stage.breakage().map(|b| b.cause));
    (
        &stage.name,
        Vec::from_iter(records),
        &stage.toolsets,
        Vec::from_iter(calls),
        &stage.checks,
        (&stage.consultations, &stage.state, &stage.why_ended),
        ending,
    )
}
