//! Asks a judge's model for one JSON object, and tells its own answer from anything else.

use sealbench_plugin::model::{Message, Reply, Request};
use sealbench_plugin::text::quoted;
use sealbench_plugin::{Limit, Value, json};
use serde_json::Deserializer;

/// What is wrong with a reply, to follow "the reply". It is told to the model as an instruction, so
/// it can hold nothing that was judged or replied.
pub type Flaw = &'static str;

pub const NOT_OF_THE_FORM: Flaw = "is not of the form that was asked for";

pub struct Question<'a> {
    pub role: &'a str,
    pub instructions: &'a str,
    /// All that is judged.
    pub material: &'a Value,
    pub schema: &'a Value,
    /// How to shorten a reply that was cut off.
    pub to_be_brief: &'a str,
    pub max_retries: u32,
}

pub enum NoAnswer {
    Limit(Limit),
    /// What was wrong with the last reply, and how it began.
    Invalid(String),
}

impl Question<'_> {
    /// Asks until `read` takes the JSON of a reply, and counts each time that it asks again.
    pub fn ask<T>(
        &self,
        retries: &mut u32,
        mut read: impl FnMut(&str) -> Result<T, Flaw>,
    ) -> Result<T, NoAnswer> {
        let (mut system, material) = (self.instructions.to_string(), self.material.to_string());
        let mut tries = 1;
        loop {
            let request =
                Request::new(self.role, [Message::system(&system), Message::user(&material)]);
            let reply = request.schema(self.schema).send().map_err(NoAnswer::Limit)?;
            let flaw = match own_json(&reply, self.material).and_then(&mut read) {
                Ok(answer) => return Ok(answer),
                Err(flaw) => flaw,
            };
            if tries > self.max_retries {
                let said = quoted(&Vec::from_iter(reply.text.split_whitespace()).join(" "));
                let last = format!("its reply {tries} of {tries} {flaw}: {said}");
                return Err(NoAnswer::Invalid(last));
            }
            let advice = match reply.cut_off {
                true => self.to_be_brief,
                false => "Reply with your own JSON object alone, and with every one of its keys.",
            };
            // The reply is not sent back: a small model copies it, and it may fill the context.
            system += &format!("\n\nTry {tries} failed: your reply {flaw}. {advice}");
            tries += 1;
            *retries += 1;
        }
    }
}

/// The schema of an object with just these properties, as strict structured output needs it.
pub fn object_schema<'a>(properties: impl IntoIterator<Item = (&'a str, Value)>) -> Value {
    let properties = Vec::from_iter(properties);
    let required = Value::from_iter(properties.iter().map(|(name, _)| *name));
    let properties = Value::from_iter(properties);
    json!({ "type": "object", "properties": properties, "required": required, "additionalProperties": false })
}

/// The object that is the whole reply. Prose is never searched for one, since what it quotes could
/// pass for an answer.
fn own_json<'a>(reply: &'a Reply, material: &Value) -> Result<&'a str, Flaw> {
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
