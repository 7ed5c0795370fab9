//! Reads what a script returns. Nothing is guessed: no truthy value is a pass.

use sealbench_package::{Files, Script, is_our_api};
use sealbench_record::Direction;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value, json};

use super::{broke, read};
use crate::bindings::types::{self, Decision, FindingSubject};
use crate::{Description, Halt, SandboxError};

const QUOTED_CHARS: usize = 60;

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Answer {
    Ok(Value),
    Limit(String),
    Error { message: String, place: Option<String>, stack: Option<String> },
}

impl Answer {
    /// `what` names the value, for when it is not a `T`.
    pub fn read<T: DeserializeOwned>(self, files: &Files, what: &str) -> Result<T, Halt> {
        match self {
            Self::Ok(value) => understand(value, what),
            Self::Limit(limit) => Err(broke(format!("it reached its limit on {limit}"))),
            Self::Error { message, place, stack } => {
                Err(broke(files.explain(&message, place.as_deref(), &stack.unwrap_or_default())))
            }
        }
    }
}

fn understand<T: DeserializeOwned>(value: Value, what: &str) -> Result<T, Halt> {
    read(value).map_err(|why| broke(format!("{what} is not valid: {why}")))
}

#[derive(Deserialize)]
pub struct Loaded {
    describe: Describe,
    pub functions: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "an object")]
struct Describe {
    name: Option<String>,
    version: Option<String>,
    api: Option<String>,
    settings: Option<Map<String, Value>>,
    models: Vec<String>,
    #[serde(alias = "skipsWithout")]
    skips_without: Vec<String>,
    #[serde(alias = "makesChecks")]
    makes_checks: bool,
    #[serde(alias = "callsOnce")]
    calls_once: bool,
}

impl Loaded {
    pub fn description(&self, script: &Script) -> Result<Description, SandboxError> {
        let Describe {
            name,
            version,
            api,
            settings,
            models,
            skips_without,
            makes_checks,
            calls_once,
        } = &self.describe;
        if let Some(api) = api.as_ref().filter(|api| !is_our_api(api)) {
            return Err(SandboxError::other_api(api));
        }
        let stem = script.entry.rsplit_once('.').map_or(&*script.entry, |(stem, _)| stem);
        Ok(Description {
            name: name.as_deref().unwrap_or(stem).into(),
            version: version.as_deref().unwrap_or("0.0.0").into(),
            settings_schema: json!(settings.clone().unwrap_or_default()).to_string(),
            models: models.clone(),
            skips_without: skips_without.clone(),
            inspects_apps: false,
            makes_checks: *makes_checks,
            calls_once: *calls_once,
            aggregates: self.functions.iter().any(|name| name == "aggregate"),
        })
    }
}

#[derive(Deserialize)]
pub struct Checked {
    settings: Value,
    items: Vec<Value>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "nothing, a text, or an object with `problem` or `skip`")]
struct Finding {
    problem: Option<String>,
    skip: Option<String>,
    setting: Option<String>,
    hint: Option<String>,
}

impl Checked {
    pub fn findings(self) -> Result<Vec<types::Finding>, Halt> {
        let of_settings =
            if let Value::Array(all) = self.settings { all } else { vec![self.settings] };
        let of_items = (0..).zip(self.items).map(|(index, found)| (Some(index), found));
        let all = of_settings.into_iter().map(|found| (None, found)).chain(of_items);
        all.filter(|(_, found)| !found.is_null())
            .map(|(item, found)| finding(item, found))
            .collect()
    }
}

fn finding(item: Option<u32>, found: Value) -> Result<types::Finding, Halt> {
    let found = if found.is_string() { json!({ "problem": found }) } else { found };
    let Finding { problem, skip, setting, hint } = understand(found, "what its check returned")?;
    let (subject, message) = match (item, problem, skip) {
        (Some(index), Some(problem), None) => (FindingSubject::Item(index), problem),
        (Some(index), None, Some(reason)) => (FindingSubject::Skip(index), reason),
        (None, Some(problem), None) => {
            (FindingSubject::Setting(setting.unwrap_or("use".into())), problem)
        }
        _ => return Err(broke("a finding has a `problem`, or for an item a reason to `skip`")),
    };
    Ok(types::Finding { subject, message, hint })
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Verdict {
    #[serde(deserialize_with = "not_null")]
    passed: Option<bool>,
    abstain: Option<String>,
    reason: Option<String>,
    checks: Map<String, Value>,
    score: Option<Value>,
    metrics: Map<String, Value>,
    cites: Vec<u32>,
}

/// A null is what a failed search gives, and must not turn a verdict into none.
fn not_null<'de, D: Deserializer<'de>>(given: D) -> Result<Option<bool>, D::Error> {
    bool::deserialize(given).map(Some)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "true, false, or an object with `passed`")]
struct Check {
    passed: bool,
    #[serde(default)]
    reason: String,
}

pub fn verdict(value: Value) -> Result<types::Verdict, Halt> {
    let value = match value {
        Value::Bool(_) => json!({ "passed": value }),
        // Taken as a metric, the 0 of `length && right` would drop a wrong answer from the score.
        Value::Number(_) => {
            return Err(broke(format!(
                "the judge returned {value}: return true or false, or {{\"score\": {value}}} for a metric"
            )));
        }
        Value::Object(mut keys) => {
            let abstains = keys.get("abstain").is_some_and(Value::is_string);
            keys.retain(|key, value| !value.is_null() || (key == "passed" && !abstains));
            keys.into()
        }
        _ => {
            let given = if value.is_null() {
                "nothing".into()
            } else {
                format!("{:.QUOTED_CHARS$}", value.to_string())
            };
            return Err(broke(format!(
                "the judge returned {given}, and not true, false or a verdict"
            )));
        }
    };
    let Verdict { passed, abstain, reason, checks, score, metrics, cites } =
        understand(value, "its verdict")?;
    let decision = match (passed, &abstain) {
        (Some(_), Some(_)) => return Err(broke("its verdict has both `passed` and `abstain`")),
        (Some(true), _) => Decision::Passed,
        (Some(false), _) => Decision::Failed,
        (None, Some(_)) => Decision::Abstained,
        (None, None) => Decision::Measured,
    };
    let check = |(name, value): (String, Value)| {
        let value = if value.is_boolean() { json!({ "passed": value }) } else { value };
        let Check { passed, reason } = understand(value, &format!("its check `{name}`"))?;
        Ok(types::Check { name, passed, reason })
    };
    let metric =
        |(name, value): (String, Value)| match value.as_f64().or(value.as_bool().map(f64::from)) {
            Some(number) => Ok((name, number)),
            None => Err(broke(format!("the judge's metric `{name}` is not a finite number"))),
        };
    Ok(types::Verdict {
        decision,
        reason: abstain.or(reason).unwrap_or_default(),
        checks: checks.into_iter().map(check).collect::<Result<_, Halt>>()?,
        metrics: metrics
            .into_iter()
            .chain(score.map(|score| ("score".into(), score)))
            .map(metric)
            .collect::<Result<_, _>>()?,
        cites,
    })
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a finite number, or an object with `value` and `better`")]
struct Aggregate {
    value: f64,
    better: Direction,
}

pub fn aggregates(given: Map<String, Value>) -> Result<Vec<types::Aggregate>, Halt> {
    let aggregate = |(name, value): (String, Value)| {
        let value =
            if value.is_number() { json!({ "value": value, "better": "higher" }) } else { value };
        let Aggregate { value, better } = understand(value, &format!("its aggregate `{name}`"))?;
        let better =
            if better == Direction::Higher { types::Direction::Up } else { types::Direction::Down };
        Ok(types::Aggregate { name, value, better })
    };
    given.into_iter().map(aggregate).collect()
}
