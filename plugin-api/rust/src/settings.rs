use std::borrow::Cow;
use std::ops::Deref;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use serde::de::DeserializeOwned;

/// A plugin's keys in the suite. Derive `Deserialize` and `JsonSchema` to get this.
///
/// The host checks a suite against the schema before any call, and refuses unknown keys.
pub trait Settings: DeserializeOwned + JsonSchema {}

impl<T: DeserializeOwned + JsonSchema> Settings for T {}

/// For a plugin that takes no settings.
#[derive(Deserialize, JsonSchema)]
pub struct NoSettings {}

/// A setting that the suite writes as a Jinja template. It arrives rendered over the item.
#[derive(Deserialize)]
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
