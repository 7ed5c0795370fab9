//! Checks a part of the suite against a JSON Schema: our own, or a plugin's for its settings.

use jsonschema::ValidationError;
use jsonschema::error::ValidationErrorKind as Kind;
use serde_json::Value;

use crate::document::{Document, child};
use crate::{Problems, suggest};

/// The formats by which a plugin marks a setting as a template, or as the name of a model's role.
pub const TEMPLATE: &str = "template";
pub const ROLE: &str = "role";

/// Reports what is wrong with `value`, which lies at `base`, and returns pointers to those parts.
/// An error means that the schema itself is broken.
pub fn check(
    mut schema: Value,
    value: &Value,
    document: &Document,
    base: &str,
    problems: &mut Problems,
) -> Result<Vec<String>, String> {
    refuse_unknown_keys(&mut schema);
    let validator = jsonschema::validator_for(&schema).map_err(|error| error.to_string())?;
    let mut wrong = Vec::new();
    for error in validator.iter_errors(value) {
        for (pointer, message, hint) in explain(&error, &schema) {
            problems.add(document.place(&format!("{base}{pointer}")), message, hint);
            wrong.push(pointer);
        }
    }
    Ok(wrong)
}

/// Adds the default of each setting that is not given.
pub fn with_defaults(schema: &Value, mut settings: Value) -> Value {
    for (key, property) in schema["properties"].as_object().into_iter().flatten() {
        if !property["default"].is_null() && settings.get(key).is_none() {
            settings[key] = property["default"].clone();
        }
    }
    settings
}

/// Pointers to the strings in `value` that the schema marks with this `format`.
pub fn marked(format: &str, schema: &Value, value: &Value, pointer: &str) -> Vec<String> {
    let mut found: Vec<_> =
        alternatives(schema).flat_map(|s| marked(format, s, value, pointer)).collect();
    match value {
        Value::String(_) if schema["format"] == format => found.push(pointer.into()),
        Value::Array(values) => {
            found.extend(values.iter().enumerate().flat_map(|(index, value)| {
                let each = if schema["format"] == format { schema } else { &schema["items"] };
                marked(format, each, value, &format!("{pointer}/{index}"))
            }))
        }
        Value::Object(fields) => found.extend(fields.iter().flat_map(|(key, value)| {
            let inner = schema["properties"].get(key).unwrap_or(&schema["additionalProperties"]);
            marked(format, inner, value, &child(pointer, key))
        })),
        _ => {}
    }
    found.sort();
    found.dedup();
    found
}

fn alternatives(schema: &Value) -> impl Iterator<Item = &Value> {
    ["anyOf", "oneOf"].into_iter().filter_map(|keyword| schema[keyword].as_array()).flatten()
}

/// Closes every table whose schema does not say what other keys may be.
fn refuse_unknown_keys(schema: &mut Value) {
    let is_table = schema["type"] == "object" || schema["properties"].is_object();
    let Some(keywords) = schema.as_object_mut() else { return };
    let open = ["anyOf", "oneOf", "allOf", "$ref", "additionalProperties", "unevaluatedProperties"];
    if is_table && !open.iter().any(|keyword| keywords.contains_key(*keyword)) {
        keywords.entry("properties").or_insert(Value::Object(Default::default()));
        keywords.insert("additionalProperties".into(), false.into());
    }
    for (keyword, inner) in keywords {
        match (keyword.as_str(), inner) {
            ("properties", Value::Object(all)) => all.values_mut().for_each(refuse_unknown_keys),
            ("anyOf" | "oneOf", Value::Array(all)) if !is_table => {
                all.iter_mut().for_each(refuse_unknown_keys);
            }
            ("items" | "additionalProperties", one) => refuse_unknown_keys(one),
            _ => {}
        }
    }
}

/// A pointer, a message and a hint for each thing that the error is about.
fn explain(error: &ValidationError, root: &Value) -> Vec<(String, String, String)> {
    let pointer = error.instance_path().as_str();
    let key = pointer.rsplit('/').find(|part| part.parse::<usize>().is_err()).unwrap_or_default();
    let around = error.schema_path().as_str().rsplit_once('/').map_or("", |(parent, _)| parent);
    let schema = root.pointer(around).unwrap_or(&Value::Null);
    let describe = |schema: &Value| match schema["description"].as_str() {
        Some(description) => description.replace('\n', " "),
        None => "correct it, or leave it out".into(),
    };
    let options = options(schema);
    let (message, hint) = match error.kind() {
        Kind::AdditionalProperties { unexpected } => {
            let known =
                || schema["properties"].as_object().into_iter().flatten().map(|(k, _)| k.as_str());
            let unknown = |key: &String| {
                (child(pointer, key), format!("unknown key `{key}`"), suggest(key, known(), "keys"))
            };
            return unexpected.iter().map(unknown).collect();
        }
        Kind::Required { property } => {
            let key = property.as_str().unwrap_or_default();
            let hint = describe(&schema["properties"][key]);
            return vec![(child(pointer, key), format!("`{key}` is missing"), hint)];
        }
        _ if !options.is_empty() => {
            let given = sealbench_record::as_text(error.instance()).unwrap_or("that".into());
            (format!("`{key}` cannot be `{given}`"), suggest(&given, options, "choices"))
        }
        Kind::Type { .. } => {
            let wanted = schema["type"].get(0).unwrap_or(&schema["type"]).as_str();
            (format!("`{key}` must be {}", type_in_words(wanted, schema, key)), describe(schema))
        }
        _ => (format!("`{key}`: {error}"), describe(schema)),
    };
    vec![(pointer.into(), message, hint)]
}

fn options(schema: &Value) -> Vec<&str> {
    let own = schema["enum"].as_array().into_iter().flatten().chain([&schema["const"]]);
    own.filter_map(Value::as_str).chain(alternatives(schema).flat_map(options)).collect()
}

fn type_in_words(wanted: Option<&str>, schema: &Value, key: &str) -> String {
    match wanted.unwrap_or("something else") {
        "string" => "text in quotes",
        "integer" => "a whole number",
        "number" => "a number",
        "boolean" => "true or false",
        "object" => "a table",
        "array" if schema["items"]["type"] == "object" => {
            return format!("a list of tables: [[{key}]]");
        }
        "array" => "a list",
        other => other,
    }
    .into()
}
