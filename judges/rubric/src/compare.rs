//! Compares the output with another answer. Models favour a place, so each gets to be first.

use sealbench_checks::asking::object_schema;
use sealbench_plugin::{Aggregate, Episode, Result, Row, Verdict, json};
use serde::Deserialize;

use crate::panel::{Panel, Question, Vote, majority};
use crate::settings::{Order, Settings};
use crate::{material, mean};

const TASK: &str = "You decide which of two answers meets the criteria better. Neither their \
    order nor their length counts.";
const FORM: &str = "Reply with one JSON object and nothing else. It has \"evidence\" (one short \
    sentence on what decides it) and \"winner\" (\"first\" or \"second\", or \"tie\" only if \
    neither is better).";

/// What the output scores in one order.
const WON: f64 = 1.0;
const TIED: f64 = 0.5;
const LOST: f64 = 0.0;

const OUTPUT_FIRST: &str = "output_first";
const OUTPUT_SECOND: &str = "output_second";
const WIN: &str = "win";
const CONSISTENT: &str = "consistent";

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Winner {
    First,
    Second,
    Tie,
}

const WINNERS: [&str; 3] = ["first", "second", "tie"];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Compared {
    evidence: String,
    winner: Winner,
}

pub fn verdict(
    settings: &Settings,
    episode: &Episode,
    other: &str,
    panel: &mut Panel,
) -> Result<Verdict> {
    let orders = [
        (Order::OutputFirst, OUTPUT_FIRST, Winner::First, [&episode.output, other]),
        (Order::OutputSecond, OUTPUT_SECOND, Winner::Second, [other, &episode.output]),
    ];
    let is_asked = |order| settings.order.is_none_or(|asked| [Order::Both, order].contains(&asked));
    let (mut metrics, mut reasons) = (Vec::new(), Vec::new());
    for (_, metric, place, answers) in orders.into_iter().filter(|(order, ..)| is_asked(*order)) {
        let (winner, evidence) = ask(settings, episode, answers, panel)?;
        let (points, result) = match winner {
            Winner::Tie => (TIED, "tied"),
            winner if winner == place => (WON, "won"),
            _ => (LOST, "lost"),
        };
        metrics.push((metric, points));
        reasons.push(format!("shown {}, the output {result}: {evidence}", WINNERS[place as usize]));
    }
    let points = Vec::from_iter(metrics.iter().map(|(_, points)| *points));
    let (win, reason) = (points.iter().sum::<f64>() / points.len() as f64, reasons.join("; "));
    let is_consistent = points.iter().all(|each| *each == win);
    metrics.push((WIN, win));
    metrics.extend((points.len() > 1).then_some((CONSISTENT, is_consistent.into())));
    let verdict = match is_consistent {
        false => Verdict::abstain(format!("the two orders disagree; {reason}")),
        true if win == TIED => Verdict::abstain(reason),
        true => Verdict::check(win == WON).because(reason),
    };
    Ok(verdict.with_metrics(metrics).citing_last_reply(episode))
}

/// A panel without a majority gives a tie.
fn ask(
    settings: &Settings,
    episode: &Episode,
    [first, second]: [&str; 2],
    panel: &mut Panel,
) -> Result<(Winner, String)> {
    let mut material = material::background(settings, episode)?;
    material["first"] = json!(first);
    material["second"] = json!(second);
    let schema = object_schema([
        ("evidence", json!({ "type": "string" })),
        ("winner", json!({ "type": "string", "enum": WINNERS })),
    ]);
    let read = |json: &str| {
        serde_json::from_str(json).ok().filter(|said: &Compared| !said.evidence.trim().is_empty())
    };
    let said = panel.ask(&Question { task: TASK, form: FORM, schema, material }, read)?;
    let votes = said.iter().map(|(role, Compared { evidence, winner })| Vote {
        role,
        choice: *winner,
        word: WINNERS[*winner as usize],
        evidence,
    });
    let (winner, evidence) = majority(&Vec::from_iter(votes));
    Ok((winner.unwrap_or(Winner::Tie), evidence))
}

pub fn aggregates(rows: &[&Row]) -> impl Iterator<Item = Aggregate> + use<> {
    let figures = [
        ("win_rate", mean(rows, WIN)),
        ("order_agreement", mean(rows, CONSISTENT)),
        ("order_kappa", kappa(rows)),
    ];
    figures.into_iter().filter_map(|(name, value)| Some(Aggregate::higher(name, value?)))
}

/// Cohen's, with the two orders as the raters. There is none where both always say the same thing.
fn kappa(rows: &[&Row]) -> Option<f64> {
    let pairs =
        rows.iter().filter_map(|row| Some([*row.get(OUTPUT_FIRST)?, *row.get(OUTPUT_SECOND)?]));
    let pairs = Vec::from_iter(pairs);
    let share = |order: usize, points: f64| {
        pairs.iter().filter(|pair| pair[order] == points).count() as f64 / pairs.len() as f64
    };
    let agreement = mean(rows, CONSISTENT)?;
    let by_chance: f64 =
        [WON, TIED, LOST].map(|points| share(0, points) * share(1, points)).iter().sum();
    (by_chance < 1.0).then(|| (agreement - by_chance) / (1.0 - by_chance))
}
