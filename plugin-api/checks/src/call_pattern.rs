//! What a tool call must look like to count.

use std::borrow::Cow;
use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use sealbench_plugin::model::ToolCall;
use sealbench_plugin::{Value, json};
use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer};

use crate::equality::{Text, equal, has_subset};
use crate::{Fault, Templated, show};

#[derive(Deserialize, JsonSchema)]
pub struct Pattern {
    /// The tool's name.
    pub tool: String,
    /// A table of the arguments that the call must have.
    arguments: Option<Templated>,
    /// Whether the call may have no other arguments.
    #[serde(default)]
    exact_arguments: bool,
}

impl Pattern {
    /// A text also fits the value that it spells, since a template such as `{{ id }}` gives text.
    pub fn fits(&self, call: &ToolCall) -> bool {
        let has_arguments = |Templated(wanted): &Templated| {
            call.parse_arguments().is_ok_and(|given| match self.exact_arguments {
                true => equal(&given, wanted, Text::AlsoAsJson),
                false => has_subset(&given, wanted, Text::AlsoAsJson),
            })
        };
        call.name == self.tool && self.arguments.as_ref().is_none_or(has_arguments)
    }

    pub fn fault(&self) -> Option<Fault> {
        let (fault, hint) = match &self.arguments {
            _ if self.tool.trim().is_empty() => ("names no tool", "fill it in"),
            Some(Templated(arguments)) if !arguments.is_object() => {
                ("has `arguments` that are not a table", "write them like { id = 7 }")
            }
            None if self.exact_arguments => {
                ("has `exact_arguments` without `arguments`", "for none, write arguments = {}")
            }
            _ => return None,
        };
        Some((fault.into(), hint))
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match &self.arguments {
            Some(Templated(arguments)) => write!(out, "{}({})", self.tool, show(Some(arguments))),
            None => out.write_str(&self.tool),
        }
    }
}

/// A table that may be written as just the name of its `tool`.
pub struct OrName<T>(pub T);

impl<'de, T: DeserializeOwned> Deserialize<'de> for OrName<T> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let table = match Value::deserialize(from)? {
            Value::String(tool) => json!({ "tool": tool }),
            table => table,
        };
        T::deserialize(table).map(Self).map_err(D::Error::custom)
    }
}

impl<T: JsonSchema> JsonSchema for OrName<T> {
    fn schema_name() -> Cow<'static, str> {
        format!("{}OrName", T::schema_name()).into()
    }

    /// Unlike `anyOf`, a second type lets the host say which key of a table is wrong.
    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let mut schema = T::json_schema(generator);
        schema.insert("type".into(), json!(["object", "string"]));
        schema
    }
}
