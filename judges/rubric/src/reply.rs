//! Tells a model's own verdict from anything else that it may send.

use sealbench_plugin::model::Reply;
use sealbench_plugin::{Value, json};
use serde_json::Deserializer;

/// The JSON object that is the whole reply, or what is wrong with the reply. Prose is never
/// searched for one, since what it quotes could pass for a verdict.
pub fn own_json<'a>(reply: &'a Reply, material: &Value) -> Result<&'a str, &'static str> {
    let text = unfenced(reply.text.trim());
    match serde_json::from_str(text) {
        Ok(object @ Value::Object(_)) if holds(material, &object) => {
            Err("only repeats JSON from the material")
        }
        Ok(Value::Object(_)) => Ok(text),
        _ if reply.cut_off => Err("was cut off at `max_output_tokens`"),
        _ => Err("is not one JSON object"),
    }
}

fn unfenced(text: &str) -> &str {
    let inner = text.strip_prefix("```").and_then(|text| text.strip_suffix("```"));
    inner.map_or(text, |inner| inner.strip_prefix("json").unwrap_or(inner))
}

/// Whether the object is anywhere in the material, however it is spaced or ordered.
fn holds(material: &Value, object: &Value) -> bool {
    match material {
        Value::String(text) => text.match_indices('{').any(|(start, _)| {
            let found = Deserializer::from_str(&text[start..]).into_iter::<Value>().next();
            found.is_some_and(|found| found.is_ok_and(|found| found == *object))
        }),
        Value::Array(parts) => parts.iter().any(|part| holds(part, object)),
        Value::Object(parts) => {
            material == object || parts.values().any(|part| holds(part, object))
        }
        _ => false,
    }
}

/// The schema of an object with just these properties, as strict structured output needs it.
pub fn object_schema<'a>(properties: impl IntoIterator<Item = (&'a str, Value)>) -> Value {
    let properties = Vec::from_iter(properties);
    let required = Value::from_iter(properties.iter().map(|(name, _)| *name));
    let properties = Value::from_iter(properties);
    json!({ "type": "object", "properties": properties, "required": required, "additionalProperties": false })
}
