use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use sealbench_plugin::Value;
use serde::Deserialize;

/// The host finds templates by walking the schema, which therefore has to end somewhere.
const DEPTH: u32 = 3;

/// Any value. As a setting, the texts in it are templates.
#[derive(Deserialize)]
pub struct Templated(pub Value);

impl JsonSchema for Templated {
    fn schema_name() -> Cow<'static, str> {
        "Templated".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        (0..DEPTH).fold(json_schema!({ "format": "template" }), |inner, _| {
            json_schema!({ "format": "template", "items": inner, "additionalProperties": inner })
        })
    }
}
