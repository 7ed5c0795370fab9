//! What a plugin is, takes and needs.

use sealbench_engine::Inspection;
use serde_json::Value;

use crate::screen::{BOLD, FAINT, GOOD, Text};

pub fn inspection<'a>(text: &'a mut Text, found: &Inspection) -> &'a mut Text {
    let language =
        found.language.map_or("a compiled component".into(), |name| format!("in {name}"));
    text.put(GOOD, format!("{} {}: ", found.name, found.version));
    text.line(format!("{}, {language}, for API {}", found.kinds.join(" and "), found.api));
    text.row("identity", &found.identity);
    if let Some(pin) = &found.pin {
        text.row("pin", format!("blake3 = \"{pin}\""));
    }
    for (label, names) in [("sources", &found.sources), ("packages", &found.packages)] {
        if !names.is_empty() {
            text.row(label, names.join(", "));
        }
    }
    let grants = Vec::from_iter(found.models.iter().map(|role| format!("model `{role}`")));
    text.row("needs", if grants.is_empty() { "no grant".into() } else { grants.join(", ") });
    if found.aggregates {
        text.row("aggregates", "yes");
    }

    let schema = &found.settings;
    let Some(settings) = schema["properties"].as_object().filter(|all| !all.is_empty()) else {
        let is_open = schema.as_object().is_some_and(|keywords| keywords.is_empty());
        return text
            .row("settings", if is_open { "any, since it gives no schema" } else { "none" });
    };
    text.line("").put(BOLD, "settings").line("");
    for (name, setting) in settings {
        let mut notes = Vec::from_iter(
            Some(kinds_of_value(setting).join(" or ")).filter(|kinds| !kinds.is_empty()),
        );
        if schema["required"]
            .as_array()
            .is_some_and(|required| required.contains(&name.as_str().into()))
        {
            notes.push("required".into());
        }
        notes.extend(
            setting
                .get("default")
                .filter(|value| !value.is_null())
                .map(|value| format!("default {value}")),
        );
        text.put(BOLD, format!("  {name}  ")).put(FAINT, notes.join(", ")).line("");
        if let Some(description) = setting["description"].as_str() {
            text.line(format!("    {}", description.replace('\n', " ")));
        }
    }
    text
}

fn kinds_of_value(schema: &Value) -> Vec<String> {
    let listed = |key: &str| {
        schema
            .get(key)
            .map_or(&[][..], |one| one.as_array().map_or(std::slice::from_ref(one), Vec::as_slice))
            .iter()
    };
    let choices = Vec::from_iter(
        listed("enum").chain(listed("const")).filter(|one| !one.is_null()).map(Value::to_string),
    );
    if schema["format"] == "template" {
        vec!["template".into()]
    } else if choices.is_empty() {
        let own = listed("type")
            .filter_map(Value::as_str)
            .filter(|kind| *kind != "null")
            .map(String::from);
        own.chain(listed("anyOf").chain(listed("oneOf")).flat_map(kinds_of_value)).collect()
    } else {
        choices
    }
}
