//! What Inspect's scorers said, and which of them decides.

use sealbench_record::Stage;
use sealbench_suite::{Place, Problems, suggest};
use serde_json::Value;

use super::list;
use crate::log::Reading;
use crate::score::{abstention, judge, verdict_of};

/// Every episode gets a stage for each.
pub const MAX_SCORES: usize = 200;
const MAX_NAME_BYTES: usize = 200;
/// A score's first value has the whole explanation, and the others this much of it.
const REPEATED_CHARS: usize = 2000;

/// A score with several values gives a judge for each, named `SCORER.KEY`.
pub fn judges(scores: &Value) -> Result<Vec<Stage>, String> {
    let mut judges = Vec::new();
    for (scorer, score) in scores.as_object().into_iter().flatten() {
        let values: Vec<_> = match &score["value"] {
            Value::Object(values) => values.iter().map(|(key, v)| (format!(".{key}"), v)).collect(),
            Value::Array(values) => {
                (1..).zip(values).map(|(at, v)| (format!(".{at}"), v)).collect()
            }
            // An unscored sample says nothing of which values its scorer has.
            Value::Null => Vec::new(),
            value => vec![(String::new(), value)],
        };
        let said = score["explanation"].as_str().or(score["answer"].as_str()).unwrap_or_default();
        for (at, (key, value)) in values.into_iter().enumerate() {
            if scorer.is_empty() || scorer.len() + key.len() > MAX_NAME_BYTES {
                return Err(format!("a score's name is empty, or over {MAX_NAME_BYTES} bytes"));
            }
            if judges.len() == MAX_SCORES {
                return Err(format!("it has more than {MAX_SCORES} scores"));
            }
            let reason = if at == 0 { said.into() } else { format!("{said:.REPEATED_CHARS$}") };
            let unknown =
                || abstention(&format!("its value {:.100} is no number", value.to_string()));
            let verdict = verdict_of(value, reason).unwrap_or_else(unknown);
            judges.push(judge(&format!("{scorer}{key}"), verdict));
        }
    }
    Ok(judges)
}

/// The one that `--score` names, or else the one that Inspect puts first.
pub fn choose(header: &Value, reading: &mut Reading, problems: &mut Problems) {
    let names = || reading.spool.is_graded.keys().map(String::as_str);
    let results = &header["results"];
    let (headline, first) = (&results["headline"], &results["scores"][0]);
    let scorers = [
        (&headline["scorer"], &headline["score"]),
        (&first["scorer"], &first["name"]),
        (&header["eval"]["scorers"][0]["name"], &Value::Null),
    ];
    let find = |(scorer, key): (&Value, &Value)| {
        let (scorer, key) = (scorer.as_str()?, key.as_str().unwrap_or_default());
        let exact = names().find(|name| *name == scorer || *name == format!("{scorer}.{key}"));
        exact.or_else(|| names().find(|name| name.starts_with(&format!("{scorer}."))))
    };
    let deciding = match reading.options.score {
        Some(asked) if names().all(|name| name != asked) => {
            let message = format!("the log has no score `{asked}`, which --score names");
            return problems.add(
                Place::new(reading.path, None),
                message,
                suggest(asked, names(), "scores"),
            );
        }
        Some(asked) => Some(asked),
        None => scorers.into_iter().find_map(find).or(names().next()),
    };
    let deciding = deciding.map(String::from);
    if let Some(name) = deciding.as_ref().filter(|_| names().count() > 1) {
        reading.notes.push(format!(
            "`{name}` decides and the other scores are advisory; --score picks another"
        ));
    }
    reading.spool.deciding = deciding;
}

/// Inspect's reducers and metrics are not run again, so what they gave is worth showing.
pub fn own_results(header: &Value) -> Option<String> {
    let figure = |score: &Value| {
        let (metric, result) = score["metrics"].as_object()?.iter().next()?;
        Some(format!("{:.60} {metric:.60} {}", score["name"].as_str()?, result["value"].as_f64()?))
    };
    let figures =
        Vec::from_iter(list(&header["results"]["scores"]).iter().filter_map(figure).take(8));
    (!figures.is_empty()).then(|| format!("Inspect's own results: {}", figures.join(", ")))
}
