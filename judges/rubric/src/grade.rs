//! Grades one answer or conversation, criterion by criterion.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use sealbench_checks::asking::object_schema;
use sealbench_checks::subject;
use sealbench_plugin::{Aggregate, Check, Episode, Result, Row, Value, Verdict, json};
use serde::Deserialize;
use serde::de::{Deserializer, Error, MapAccess, Visitor};

use crate::material;
use crate::panel::{Panel, Question, Vote, majority};
use crate::settings::{Scope, Settings};

const DECIDED: &str = "decided";

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Grade {
    Pass,
    Fail,
    Unsure,
}

const GRADES: [&str; 3] = ["pass", "fail", "unsure"];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Graded {
    evidence: String,
    #[serde(default)]
    records: Vec<u32>,
    verdict: Grade,
}

/// One member's reply, by criterion.
type Sheet = BTreeMap<String, Graded>;

pub fn verdict(settings: &Settings, episode: &Episode, panel: &mut Panel) -> Result<Verdict> {
    let names = Vec::from_iter(settings.criteria().into_iter().map(|(name, _)| name));
    let is_whole = settings.scope == Scope::Conversation;
    let shown = subject::conversation(episode).filter(|_| is_whole);
    let shown = BTreeSet::from_iter(shown.map(|record| record.number));
    let mut material = material::background(settings, episode)?;
    let is_in_conversation =
        is_whole && episode.last_reply().is_some_and(|reply| reply.text == episode.output);
    if settings.shows_answer() && !is_in_conversation {
        material["answer"] = json!(episode.output);
    }
    let (task, form) = wording(is_whole);
    let question = Question { task, form: &form, schema: schema(&names, is_whole), material };
    let sheets = panel.ask(&question, |json| read(json, &names, &shown))?;

    let (mut checks, mut open, mut cites) = (Vec::new(), Vec::new(), BTreeSet::new());
    for name in &names {
        let all = || sheets.iter().map(|(role, sheet)| (*role, &sheet[*name]));
        let votes = all().map(|(role, Graded { evidence, verdict, .. })| Vote {
            role,
            choice: *verdict,
            word: GRADES[*verdict as usize],
            evidence,
        });
        let (grade, evidence) = majority(&Vec::from_iter(votes));
        let deciding =
            all().filter(|(_, graded)| grade.is_none_or(|grade| graded.verdict == grade));
        cites.extend(deciding.flat_map(|(_, graded)| graded.records.iter().copied()));
        match grade {
            Some(Grade::Unsure) | None => open.push(format!("{name} is undecided: {evidence}")),
            Some(grade) => {
                checks.push(Check::new(*name, grade == Grade::Pass, format!("{name}: {evidence}")))
            }
        }
    }
    let (met, decided) = (checks.iter().filter(|check| check.passed).count(), checks.len());
    let verdict = if open.is_empty() || met < decided {
        Verdict::all(checks)
    } else {
        Verdict::abstain(open.join("; ")).with_checks(checks)
    };
    let verdict = if is_whole {
        cites.into_iter().fold(verdict, Verdict::citing)
    } else {
        verdict.citing_last_reply(episode)
    };
    let share = |count: usize| count as f64 / names.len() as f64;
    Ok(verdict.with_metrics([("score", share(met)), (DECIDED, share(decided))]))
}

/// Unlike the share that was met, more of this is better also where the judge is negated.
pub fn aggregate(rows: &[&Row]) -> Option<Aggregate> {
    crate::mean(rows, DECIDED).map(|share| Aggregate::higher(DECIDED, share))
}

fn wording(is_whole: bool) -> (&'static str, String) {
    let (task, records) = match is_whole {
        true => (
            "You grade the assistant of a conversation against criteria. Its replies are the answer.",
            "\"records\" (a list of the numbers of the records that show it), ",
        ),
        false => ("You grade an answer against criteria.", ""),
    };
    let form = format!(
        "Reply with one JSON object and nothing else. Under the name of each criterion it has an \
         object with \"evidence\" (one short sentence on what decides it), {records}and \
         \"verdict\" (\"pass\" if the criterion holds, \"fail\" if it does not, or \"unsure\" if \
         the material cannot show it)."
    );
    (task, form)
}

/// The evidence comes first, so that the verdict can follow from it.
fn schema(names: &[&str], is_whole: bool) -> Value {
    let graded = [
        Some(("evidence", json!({ "type": "string" }))),
        is_whole.then(|| ("records", json!({ "type": "array", "items": { "type": "integer" } }))),
        Some(("verdict", json!({ "type": "string", "enum": GRADES }))),
    ];
    let graded = object_schema(graded.into_iter().flatten());
    object_schema(names.iter().map(|name| (*name, graded.clone())))
}

fn read(json: &str, names: &[&str], shown: &BTreeSet<u32>) -> Option<Sheet> {
    let sheet = serde_json::Deserializer::from_str(json).deserialize_map(EachOnce).ok()?;
    let is_sound = |graded: &Graded| {
        !graded.evidence.trim().is_empty()
            && graded.records.iter().all(|number| shown.contains(number))
    };
    let has_all = names.iter().all(|name| sheet.get(*name).is_some_and(is_sound));
    (has_all && sheet.len() == names.len()).then_some(sheet)
}

/// A plain map would let the later of two verdicts on one criterion stand.
struct EachOnce;

impl<'de> Visitor<'de> for EachOnce {
    type Value = Sheet;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("one verdict for each criterion")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Sheet, A::Error> {
        let mut sheet = Sheet::new();
        while let Some((name, graded)) = entries.next_entry()? {
            if sheet.insert(name, graded).is_some() {
                return Err(A::Error::custom("a criterion comes twice"));
            }
        }
        Ok(sheet)
    }
}
