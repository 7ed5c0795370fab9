//! Reads the item's fields that a setting names as `{{ FIELD }}`.

use sealbench_plugin::{Finding, Item, Value};

/// Splits a text that starts with `{{ FIELD }}` into the field's dotted path and the rest.
pub fn split_placeholder(text: &str) -> Option<(&str, &str)> {
    let (path, rest) = text.strip_prefix("{{")?.split_once("}}")?;
    let path = path.trim();
    let is_path = path.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && path.chars().all(|c| c.is_alphanumeric() || c == '_' || c == '.');
    is_path.then_some((path, rest))
}

/// The text of the field that the setting `key` names.
pub fn text(key: &str, path: &str, item: &Item) -> Result<String, Finding> {
    let problem = |fault: &str| Finding::problem(format!("`{key}` names `{path}`, which {fault}"));
    match lookup(path, item) {
        Some(Value::String(text)) if text.trim().is_empty() => {
            Err(problem("is empty").hint("fill it in, or leave the item out"))
        }
        Some(Value::String(text)) => Ok(text),
        Some(value @ (Value::Number(_) | Value::Bool(_))) => Ok(value.to_string()),
        Some(Value::Array(_) | Value::Object(_)) => {
            Err(problem("is not one text or number").hint("name one part of it"))
        }
        Some(Value::Null) | None => {
            let fields = item.fields.keys().map(String::as_str);
            let known = Vec::from_iter(fields.chain(item.target.as_ref().map(|_| "target")));
            Err(problem("this item does not have").hint(format!("it has: {}", known.join(", "))))
        }
    }
}

/// Templates are not rendered before the run, but one that is only a field can be foreseen.
/// The host reports the fields that are missing.
pub fn problem_with_template(key: &str, template: &str, item: &Item) -> Option<Finding> {
    let (path, _) = split_placeholder(template.trim()).filter(|(_, rest)| rest.is_empty())?;
    lookup(path, item).filter(|value| !value.is_null())?;
    text(key, path, item).err()
}

/// The first of the item's fields that the text names.
pub fn named_in<'a>(text: &'a str, item: &Item) -> Option<&'a str> {
    let placeholders =
        text.match_indices("{{").filter_map(|(at, _)| split_placeholder(&text[at..]));
    placeholders.map(|(path, _)| path).find(|path| lookup(path, item).is_some())
}

/// The value at a dotted path that starts with a field, `target` or `id`.
pub fn lookup(path: &str, item: &Item) -> Option<Value> {
    let id = Value::from(item.id.as_str());
    let mut steps = path.split('.');
    let root = match steps.next()? {
        "target" => item.target.as_ref()?,
        "id" => item.fields.get("id").unwrap_or(&id),
        name => item.fields.get(name)?,
    };
    root.pointer(&String::from_iter(steps.flat_map(|step| ["/", step]))).cloned()
}
