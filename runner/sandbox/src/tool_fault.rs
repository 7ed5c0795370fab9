//! What is wrong with a model's tool call, in words for the model. Every SDK's loop asks here.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use jsonschema::Validator;
use serde_json::Value;

use crate::bindings::{model, types};

const SCHEMAS_KEPT: usize = 1024;
const FAULTS_TOLD: usize = 5;

/// By the hash of their schema. `None` for one that is no schema, which then checks nothing: a
/// server's slip there is not the model's.
static VALIDATORS: LazyLock<Mutex<HashMap<blake3::Hash, Option<Arc<Validator>>>>> =
    LazyLock::new(Mutex::default);

pub fn find(call: &types::ToolCall, among: &[model::Tool]) -> Option<String> {
    let Some(tool) = among.iter().find(|tool| tool.name == call.name) else {
        let names = Vec::from_iter(among.iter().map(|tool| &*tool.name)).join(", ");
        return Some(format!("there is no tool `{}`; the tools are: {names}", call.name));
    };
    let arguments = match serde_json::from_str::<Value>(&call.arguments) {
        Ok(arguments) if arguments.is_object() => arguments,
        Ok(_) => return Some("the arguments are not a JSON object".into()),
        Err(why) => return Some(format!("the arguments are not valid JSON: {why}")),
    };
    let validator = validator(&tool.parameters)?;
    let word = |fault: jsonschema::ValidationError| match fault.instance_path().as_str() {
        "" => fault.to_string(),
        path => format!("{path}: {fault}"),
    };
    let faults = Vec::from_iter(validator.iter_errors(&arguments).take(FAULTS_TOLD).map(word));
    (!faults.is_empty()).then(|| format!("the arguments are wrong: {}", faults.join("; ")))
}

fn validator(schema: &str) -> Option<Arc<Validator>> {
    let mut kept = VALIDATORS.lock().unwrap_or_else(PoisonError::into_inner);
    if kept.len() == SCHEMAS_KEPT {
        kept.clear();
    }
    let compile =
        || Some(jsonschema::validator_for(&serde_json::from_str(schema).ok()?).ok()?.into());
    kept.entry(blake3::hash(schema.as_bytes())).or_insert_with(compile).clone()
}
