use std::borrow::Cow;
use std::ops::Deref;

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

/// A plugin's keys in the suite. Derive `Deserialize` and `JsonSchema` to get this.
///
/// The host checks a suite against the schema before any call, and refuses unknown keys.
pub trait Settings: DeserializeOwned + JsonSchema {}

impl<T: DeserializeOwned + JsonSchema> Settings for T {}

pub(crate) fn schema<S: Settings>() -> Value {
    let inlined = SchemaSettings::draft2020_12().with(|settings| settings.inline_subschemas = true);
    inlined.into_generator().into_root_schema_for::<S>().to_value()
}

/// For a plugin that takes no settings.
#[derive(Deserialize, JsonSchema)]
pub struct NoSettings {}

/// A setting that the suite writes as a Jinja template. It arrives rendered over the item.
#[derive(Debug, Clone, Deserialize)]
pub struct Template(String);

impl Deref for Template {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl JsonSchema for Template {
    fn schema_name() -> Cow<'static, str> {
        "Template".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": "string", "format": "template" })
    }
}
