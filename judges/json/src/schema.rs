//! The JSON Schema that the output must follow.
//!
//! The `jsonschema` and `boon` crates need JavaScript bindings on this target, for their hashing.

use corvus_json_schema::{
    CompileOptions, JsonSchemaResultsCollector, ResultsLevel, SchemaResult, Validator,
};
use sealbench_plugin::{Check, Error, Finding, Result, Value, files};

use crate::Settings;
use sealbench_checks::show;

pub const CHECK: &str = "schema";
const DEFAULT_DRAFT: &str = "https://json-schema.org/draft/2020-12/schema";

pub struct Schema {
    source: Value,
    validator: Validator,
}

impl Schema {
    /// It trusts that the schema follows its draft, which is checked once, before the run.
    pub fn of(settings: &Settings) -> Result<Option<Self>, Finding> {
        let source = match (&settings.schema, &settings.schema_file) {
            (None, None) => return Ok(None),
            (Some(schema), None) => Value::Object(schema.clone()),
            (None, Some(path)) => read(path)?,
            (Some(_), Some(_)) => {
                let message = "there is both a `schema` and a `schema_file`";
                return Err(Finding::setting("schema_file", message).hint("keep one"));
            }
        };
        let validator = corvus_json_schema::compile_with(&source, &options()).map_err(|error| {
            broken(settings, &error.to_string())
                .hint("correct it; a `$ref` can name only a part of the schema itself")
        })?;
        Ok(Some(Self { source, validator }))
    }

    pub fn check(&self, document: &Value) -> Result<Check> {
        let Some(fault) = first_fault(&self.validator, document)? else {
            return Ok(Check::new(CHECK, true, "it follows the schema"));
        };
        let (rule, place) =
            (&fault.schema_evaluation_location, &fault.document_evaluation_location);
        let expected = match self.source.pointer(rule) {
            Some(demand) => format!("{rule} = {}", show(Some(demand))),
            None => rule.clone(),
        };
        let at = if place.is_empty() { String::new() } else { format!(" at {place}") };
        let found = show(document.pointer(place));
        Ok(Check::new(CHECK, false, format!("expected the schema's {expected}, got {found}{at}")))
    }
}

/// Holds the schema to the schema of its draft.
pub fn check_settings(settings: &Settings) -> Result<(), Finding> {
    let Some(Schema { source, validator }) = Schema::of(settings)? else { return Ok(()) };
    if validator.try_validate(&Value::Null).is_err() {
        return Err(broken(settings, "it refers to itself without end").hint("correct its `$ref`"));
    }
    let draft = source["$schema"].as_str().unwrap_or(DEFAULT_DRAFT);
    let rules = corvus_json_schema::compile_from_uri(draft, &options()).map_err(|_| {
        broken(settings, &format!("`{draft}` is no known draft"))
            .hint(format!("leave `$schema` out, or set it to {DEFAULT_DRAFT}"))
    })?;
    match first_fault(&rules, &source).map_err(|error| broken(settings, &error.to_string()))? {
        None => Ok(()),
        Some(SchemaResult { document_evaluation_location: place, .. }) => {
            let fault = format!("`{place}` cannot be {}", show(source.pointer(&place)));
            Err(broken(settings, &fault).hint(format!("correct it to follow {draft}")))
        }
    }
}

fn options() -> CompileOptions {
    CompileOptions {
        assert_format: Some(true),
        base_uri: Some("sealbench:///schema".into()),
        // The library's limit reads a clock, which this target lacks. The CPU limit stands in.
        pattern_match_limit: None,
        ..CompileOptions::default()
    }
}

/// The library lists the innermost subschema that failed, and then its keywords.
fn first_fault(validator: &Validator, document: &Value) -> Result<Option<SchemaResult>> {
    if validator.try_validate(document)? {
        return Ok(None);
    }
    let mut collector = JsonSchemaResultsCollector::new(ResultsLevel::Detailed);
    validator.try_evaluate(document, &mut collector)?;
    let mut faults = collector.take_results().into_iter().filter(|row| !row.is_match);
    let subschema = faults.next().ok_or_else(|| Error::new("the validator gave no reason"))?;
    let within = format!("{}/", subschema.evaluation_location);
    let keyword = faults.next().filter(|row| row.evaluation_location.starts_with(&within));
    Ok(Some(keyword.unwrap_or(subschema)))
}

fn read(path: &str) -> Result<Value, Finding> {
    let problem = |message: String| Finding::setting("schema_file", message);
    if !files::paths().iter().any(|listed| listed == path) {
        let hint = format!("add files = [\"{path}\"] to this judge");
        return Err(problem(format!("`{path}` is not among this judge's `files`")).hint(hint));
    }
    let text = files::read_text(path).map_err(|error| problem(error.to_string()))?;
    serde_json::from_str(&text)
        .map_err(|error| problem(format!("`{path}` is not JSON: {error}")).hint("correct the file"))
}

fn broken(settings: &Settings, fault: &str) -> Finding {
    let key = if settings.schema.is_some() { "schema" } else { "schema_file" };
    Finding::setting(key, format!("`{key}` is not a valid JSON Schema: {fault}"))
}
