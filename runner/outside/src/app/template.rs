//! Placeholders in a request. A template is parsed once, so no value is ever read as one.

use std::borrow::Cow;
use std::collections::BTreeSet;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use sealbench_record::Fault;
use sealbench_suite::child;
use serde_json::{Map, Value};

use super::lookup::lookup;
use crate::setup::Setup;
use crate::turn::into_text;
use crate::{Turn, fault};

const NAMES: [&str; 6] =
    ["message", "messages", "system", "conversation", "item.FIELD", "env.NAME"];
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

/// What placeholders stand for.
pub struct Values<'a> {
    pub turn: &'a Turn<'a>,
    /// `None` until the app has given one.
    pub conversation: Option<&'a Value>,
}

enum Placeholder {
    Message,
    Messages,
    System,
    Conversation,
    Item(String),
    Variable(String),
}

enum Part {
    Literal(String),
    Value(Placeholder),
}

pub struct Text(Vec<Part>);

pub enum Json {
    Fixed(Value),
    Text(Text),
    List(Vec<Json>),
    Object(Vec<(String, Json)>),
}

/// Parses the templates of one app, and notes which of the item's fields they use.
pub struct Parser<'a> {
    pub setup: Setup<'a>,
    pub item_fields: BTreeSet<String>,
    /// Not so in the request whose reply gives the id.
    pub knows_conversation: bool,
}

impl Parser<'_> {
    pub fn text(&mut self, pointer: &str, template: &str) -> Text {
        Text::split(template, |name| self.placeholder(pointer, name)).unwrap_or_else(|| {
            self.setup.report(pointer, "a `{{` is not closed", "write it like {{ message }}");
            Text(Vec::new())
        })
    }

    pub fn json(&mut self, pointer: &str, template: &Value) -> Json {
        match template {
            Value::String(text) => Json::Text(self.text(pointer, text)),
            Value::Array(values) => {
                let entry = |(index, value)| self.json(&format!("{pointer}/{index}"), value);
                Json::List(values.iter().enumerate().map(entry).collect())
            }
            Value::Object(fields) => {
                let field = |(key, value): (&String, _)| {
                    (key.clone(), self.json(&child(pointer, key), value))
                };
                Json::Object(fields.iter().map(field).collect())
            }
            other => Json::Fixed(other.clone()),
        }
    }

    fn placeholder(&mut self, pointer: &str, name: &str) -> Option<Placeholder> {
        Some(match (name, name.split_once('.')) {
            ("message", _) => Placeholder::Message,
            ("messages", _) => Placeholder::Messages,
            ("system", _) => Placeholder::System,
            ("conversation", _) => {
                if !self.knows_conversation {
                    let message = "`conversation` is not known until this request is answered";
                    self.setup.report(pointer, message, "leave it out here");
                }
                Placeholder::Conversation
            }
            (_, Some(("item", path))) if !path.is_empty() && !path.contains('|') => {
                self.item_fields.extend(path.split('.').next().map(String::from));
                Placeholder::Item(path.into())
            }
            (_, Some(("env", name))) => Placeholder::Variable(self.setup.secret(pointer, name)),
            _ => {
                let hint = sealbench_suite::suggest(name, NAMES, "placeholders");
                self.setup.report(pointer, format!("unknown placeholder `{name}`"), hint);
                Placeholder::Variable(String::new())
            }
        })
    }
}

impl Placeholder {
    fn value(&self, values: &Values) -> Result<Value, Fault> {
        Ok(match self {
            Self::Message => values.turn.last_text().into(),
            Self::Messages => values.turn.history(),
            Self::System => values.turn.system_text().into(),
            Self::Variable(value) => value.as_str().into(),
            Self::Conversation => values.conversation.cloned().ok_or_else(|| {
                fault::malformed("there is no conversation yet: nothing was said to the app")
            })?,
            Self::Item(path) => {
                let (field, rest) = path.split_once('.').unwrap_or((path, ""));
                let found = values.turn.item.get(field).and_then(|value| lookup(value, rest));
                found.ok_or_else(|| fault::malformed(format!("the item has no field `{path}`")))?
            }
        })
    }
}

impl Text {
    /// A plugin's own path, which must not reach the environment's secrets.
    pub fn of_plugin(template: &str) -> Result<Self, Fault> {
        Self::split(template, |name| (name == "conversation").then_some(Placeholder::Conversation))
            .ok_or_else(|| fault::malformed("the only placeholder here is {{ conversation }}"))
    }

    fn split(mut rest: &str, mut known: impl FnMut(&str) -> Option<Placeholder>) -> Option<Self> {
        let mut parts = Vec::new();
        let literal = |text: &str| (!text.is_empty()).then(|| Part::Literal(text.into()));
        while let Some((before, opened)) = rest.split_once("{{") {
            let (name, after) = opened.split_once("}}")?;
            parts.extend(literal(before));
            parts.push(Part::Value(known(name.trim())?));
            rest = after;
        }
        parts.extend(literal(rest));
        Some(Self(parts))
    }

    pub fn render(&self, values: &Values) -> Result<String, Fault> {
        self.render_with(values, |text| text)
    }

    pub fn render_for_url(&self, values: &Values) -> Result<String, Fault> {
        self.render_with(values, |text| utf8_percent_encode(&text, RESERVED).to_string())
    }

    fn render_with(&self, values: &Values, escape: fn(String) -> String) -> Result<String, Fault> {
        let parts = self.0.iter().map(|part| match part {
            Part::Literal(text) => Ok(Cow::from(text)),
            Part::Value(placeholder) => Ok(escape(into_text(placeholder.value(values)?)).into()),
        });
        parts.collect()
    }
}

impl Json {
    pub fn render(&self, values: &Values) -> Result<Value, Fault> {
        match self {
            Self::Fixed(value) => Ok(value.clone()),
            Self::Text(Text(parts)) if let [Part::Value(alone)] = &parts[..] => alone.value(values),
            Self::Text(text) => text.render(values).map(Value::from),
            Self::List(entries) => entries.iter().map(|entry| entry.render(values)).collect(),
            Self::Object(fields) => {
                let fields =
                    fields.iter().map(|(key, json)| Ok((key.clone(), json.render(values)?)));
                fields.collect::<Result<Map<_, _>, _>>().map(Value::from)
            }
        }
    }
}
