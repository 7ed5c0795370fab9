//! Names the first thing in which a replayed episode is not as it was recorded.

use sealbench_record::{Ending, Episode, Stage, Verdict};
use serde::Serialize;

use crate::digest;

const QUOTED_CHARS: usize = 160;

pub fn first(recorded: &Episode, replayed: &Episode) -> Option<String> {
    if !recorded.finished {
        return None;
    }
    let (mut then, mut now) = (recorded.stages(), replayed.stages());
    loop {
        return Some(match (then.next(), now.next()) {
            (None, None) if replayed.finished => return None,
            (None, None) => "it is on record as finished, and one of its stages never ended".into(),
            (Some(then), Some(now)) if then.name == now.name => match of_stage(then, now) {
                Some(what) => format!("{}: {what}", who(then)),
                None => continue,
            },
            (_, Some(now)) => format!("{} is missing from the journal", who(now)),
            (Some(then), None) => {
                format!("the journal has {}, which would not have run", who(then))
            }
        });
    }
}

fn who(stage: &Stage) -> String {
    if stage.name.is_empty() { "the play".into() } else { format!("judge `{}`", stage.name) }
}

fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("episodes have only string keys")
}

fn of_stage(then: &Stage, now: &Stage) -> Option<String> {
    // This is not in the digest, and yet it decides the outcome.
    if then.counting != now.counting {
        return differ("how it counts", &then.counting, &now.counting);
    }
    if json(&digest::essence(then)) == json(&digest::essence(now)) {
        return None;
    }
    let records =
        |stage: &Stage| Vec::from_iter(stage.records.iter().map(|it| json(&digest::of_record(it))));
    let calls =
        |stage: &Stage| Vec::from_iter(stage.calls.iter().map(|it| json(&digest::of_call(it))));
    let record = first_of(&records(then), &records(now)).and_then(|at| {
        let number = at as u32 + 1;
        let sends_it =
            |call: &sealbench_record::Call| call.request.messages.iter().any(|sent| sent == number);
        let call = [now, then].iter().find_map(|stage| stage.calls.iter().position(sends_it));
        let place = call.map_or(String::new(), |call| format!("call {}, in ", call + 1));
        let [a, b] = [then, now].map(|stage| stage.records.get(at));
        let what = format!("{place}record {number}");
        differ(&what, &a.map(|it| &it.message.text), &b.map(|it| &it.message.text))
            .or_else(|| differ(&what, &a.map(digest::of_record), &b.map(digest::of_record)))
    });
    let call = || {
        let at = first_of(&calls(then), &calls(now))?;
        let [a, b] = [then, now].map(|stage| stage.calls.get(at).map(digest::of_call));
        differ(&format!("call {}", at + 1), &a, &b)
    };
    (record.or_else(call))
        .or_else(|| differ("its tools", &then.toolsets, &now.toolsets))
        .or_else(|| differ("what it consulted", &then.consultations, &now.consultations))
        .or_else(|| differ("its checks", &then.checks, &now.checks))
        .or_else(|| differ("its result", &result(then), &result(now)))
        .or_else(|| differ("its verdict", &then.verdict(), &now.verdict()))
        .or_else(|| differ("its output", &then.output(), &now.output()))
        .or_else(|| differ("its end", &digest::essence(then), &digest::essence(now)))
}

fn result(stage: &Stage) -> String {
    match &stage.ending {
        None => "none".into(),
        Some(Ending::Played(_)) => "played".into(),
        Some(Ending::Judged(Verdict { decision, .. })) => json(decision).replace('"', ""),
        Some(Ending::Broke(breakage)) => format!("errored: {}", breakage.message),
    }
}

fn first_of(a: &[String], b: &[String]) -> Option<usize> {
    (0..a.len().max(b.len())).find(|&at| a.get(at) != b.get(at))
}

/// Quotes both from just before where they part.
pub fn differ<T: Serialize>(what: &str, then: &T, now: &T) -> Option<String> {
    let (then, now) = (json(then), json(now));
    let alike = then.chars().zip(now.chars()).take_while(|(a, b)| a == b).count();
    let skipped = alike.saturating_sub(QUOTED_CHARS / 4);
    let quote = |text: &str| match text {
        "null" => "nothing".into(),
        _ => {
            let mut rest = text.chars().skip(skipped);
            let part = String::from_iter(rest.by_ref().take(QUOTED_CHARS));
            let dots = |is_cut| if is_cut { "…" } else { "" };
            format!("{}{part}{}", dots(skipped > 0), dots(rest.next().is_some()))
        }
    };
    (then != now).then(|| {
        format!("{what}: the journal has {}, and the replay gives {}", quote(&then), quote(&now))
    })
}
