//! The `json` judge: the output is JSON, follows a schema and has given values.

mod document;
mod schema;
#[cfg(test)]
mod tests;
mod values;

use schemars::JsonSchema;
use sealbench_plugin::{Check, Episode, Finding, Item, Judge, Result, Value, Verdict};
use serde::Deserialize;
use serde_json::Map;

use schema::Schema;
use values::Expectation;

#[derive(Deserialize, JsonSchema)]
struct Settings {
    /// Whether an output that is one Markdown code fence is judged by what the fence holds.
    #[serde(default)]
    allow_fence: bool,
    /// A JSON Schema that the output must follow.
    schema: Option<Map<String, Value>>,
    /// The path of such a schema, which must also be listed in `files`.
    schema_file: Option<String>,
    /// What the output must hold, and where.
    values: Option<Vec<Expectation>>,
}

struct Json;

impl Judge for Json {
    type Settings = Settings;

    fn judge(settings: &Settings, episode: &Episode) -> Result<Verdict> {
        let schema = Schema::of(settings)?;
        let expectations = settings.values.iter().flatten();
        let expected = expectations.map(|expectation| expectation.resolve(&episode.item));
        let expected = expected.collect::<Result<Vec<_>, _>>()?;

        let verdict = match document::parse(&episode.output, settings.allow_fence) {
            Ok(document) => {
                let mut checks = vec![Check::new(document::CHECK, true, "the output is JSON")];
                checks.extend(schema.map(|schema| schema.check(&document)).transpose()?);
                checks.extend(expected.iter().map(|value| value.check(&document)));
                Verdict::all(checks)
            }
            // The other checks fail too, so that a baseline sees them regress.
            Err(reason) => {
                let names = schema.map(|_| schema::CHECK.into()).into_iter();
                let names = names.chain(expected.iter().map(|value| value.name()));
                Verdict::all([Check::new(document::CHECK, false, reason)]).with_checks(
                    names.map(|name| Check::new(name, false, "the output is not JSON")),
                )
            }
        };
        Ok(verdict.citing_last_reply(episode))
    }

    fn check_settings(settings: &Settings) -> Vec<Finding> {
        let mut findings = Vec::from_iter(schema::check_settings(settings).err());
        findings.extend(settings.values.as_deref().into_iter().flat_map(values::problems));
        findings
    }

    fn check_item(settings: &Settings, item: &Item) -> Option<Finding> {
        let needs_target = settings.values.iter().flatten().any(|value| value.equals_target);
        item.require_target().err().filter(|_| needs_target)
    }
}

sealbench_plugin::export_judge!(Json, name = "json");
