//! Renders the templates among a plugin's settings.
//!
//! Only text from the suite is ever a template. An item's fields are values, whatever they hold.

use std::collections::{BTreeMap, BTreeSet};

use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{AutoEscape, Environment, Error, ErrorKind, UndefinedBehavior};
use sealbench_record::{Columns, Item, PluginUse};
use serde_json::{Map, Value};

use crate::row::{ID, TARGET};
use crate::{schema, suggest};

/// Enough for loops over many thousand entries, and too little for a run to hang on.
const FUEL: u64 = 5_000_000;

/// Why a template cannot be used.
pub struct TemplateError {
    /// To the setting.
    pub pointer: String,
    pub message: String,
    pub hint: String,
}

/// A plugin's settings, ready to be rendered over any item.
pub struct Settings {
    value: Value,
    templates: Vec<Template>,
    environment: Environment<'static>,
    for_judge: bool,
    /// What the dataset calls its target.
    target_field: String,
}

struct Template {
    pointer: String,
    /// The dotted paths that it reads.
    reads: BTreeSet<String>,
    /// It provides for fields that an item may lack.
    expects_gaps: bool,
}

impl Settings {
    pub(crate) fn new(
        value: Value,
        pointers: Vec<String>,
        for_judge: bool,
        columns: &Columns,
    ) -> Result<Self, Vec<TemplateError>> {
        let mut environment = environment();
        let (mut templates, mut errors) = (Vec::new(), Vec::new());
        for pointer in pointers {
            let source = value.pointer(&pointer).and_then(Value::as_str).unwrap_or_default();
            let added = environment.add_template_owned(pointer.clone(), source.to_owned());
            match added.and_then(|()| environment.get_template(&pointer)) {
                Ok(template) => {
                    let is_global =
                        |name: &str| environment.globals().any(|(global, _)| global == name);
                    let reads =
                        template.undeclared_variables(true).into_iter().filter(|n| !is_global(n));
                    let expects_gaps = expects_gaps(source);
                    templates.push(Template { reads: reads.collect(), expects_gaps, pointer });
                }
                Err(error) => errors.push(TemplateError {
                    message: format!(
                        "`{}` is not a valid template: {}",
                        &pointer[1..],
                        cause(&error)
                    ),
                    hint: "put literal braces between {% raw %} and {% endraw %}".into(),
                    pointer,
                }),
            }
        }
        let target_field = columns.target.as_deref().unwrap_or(TARGET).into();
        let settings = Self { value, templates, environment, for_judge, target_field };
        if errors.is_empty() { Ok(settings) } else { Err(errors) }
    }

    /// Those that a run pins. They were checked when it was made, and the plugin reads them again.
    pub fn pinned(
        plugin: &PluginUse,
        schema: &str,
        for_judge: bool,
        columns: &Columns,
    ) -> Result<Self, String> {
        let schema = serde_json::from_str(schema).map_err(|why| format!("its schema: {why}"))?;
        let given = plugin.settings.as_object().cloned().unwrap_or_default();
        let value = schema::with_defaults(&schema, given.into());
        let templates = schema::marked(schema::TEMPLATE, &schema, &value, "");
        Self::new(value, templates, for_judge, columns)
            .map_err(|mut errors| errors.remove(0).message)
    }

    /// With their templates as written.
    pub fn unrendered(&self) -> &Value {
        &self.value
    }

    pub fn template_pointers(&self) -> Vec<String> {
        self.templates.iter().map(|template| template.pointer.clone()).collect()
    }

    pub fn render(&self, item: &Item) -> Result<Value, TemplateError> {
        let mut rendered = self.value.clone();
        if self.templates.is_empty() {
            return Ok(rendered);
        }
        let fields = self.visible_fields(item);
        // A null is as absent as a missing field, and never prints as a word.
        let given = fields.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
        let context = minijinja::Value::from(Serde(BTreeMap::from_iter(given)));
        for template in &self.templates {
            let text = self.check_names(template, item, &fields).and_then(|()| {
                let compiled = self.environment.get_template(&template.pointer);
                let text = compiled.and_then(|compiled| compiled.render(context.clone()));
                text.map_err(|error| explain(&error, template, &fields))
            });
            let text = text.map_err(|(what, hint)| TemplateError {
                pointer: template.pointer.clone(),
                message: format!("`{}` {what}", &template.pointer[1..]),
                hint,
            })?;
            if let Some(slot) = rendered.pointer_mut(&template.pointer) {
                *slot = text.into();
            }
        }
        Ok(rendered)
    }

    /// Catches the names that rendering would let pass, such as a slip in `{% if contxt %}`.
    fn check_names(
        &self,
        template: &Template,
        item: &Item,
        fields: &Value,
    ) -> Result<(), (String, String)> {
        if let Some(path) = template.reads.iter().find(|path| self.is_hidden(path, item, fields)) {
            let hint = "take it out: a scenario never sees the target or hidden fields";
            return Err((format!("names `{path}`, which only judges see"), hint.into()));
        }
        let is_missing =
            |path: &String| path.split('.').next().and_then(|name| fields.get(name)).is_none();
        if !template.expects_gaps && template.reads.iter().any(is_missing) {
            return Err(explain(&ErrorKind::UndefinedError.into(), template, fields));
        }
        Ok(())
    }

    fn visible_fields(&self, item: &Item) -> Value {
        let mut fields: Map<_, _> = match self.for_judge {
            true => item.all_fields().into_owned(),
            false => item.fields.clone(),
        };
        if let Some(target) = item.target.as_ref().filter(|_| self.for_judge) {
            fields.insert(TARGET.into(), target.clone());
            fields.entry(&*self.target_field).or_insert_with(|| target.clone());
        }
        fields.entry(ID).or_insert_with(|| item.id.as_str().into());
        fields.into()
    }

    fn is_hidden(&self, path: &str, item: &Item, visible: &Value) -> bool {
        let targets = item.target.iter().flat_map(|_| [&*self.target_field, TARGET]);
        let mut secret = item.hidden.keys().map(String::as_str).chain(targets);
        let holds_path = |name| {
            path.strip_prefix(name).is_some_and(|r: &str| r.is_empty() || r.starts_with('.'))
        };
        !self.for_judge && secret.any(holds_path) && lookup(visible, path).is_none()
    }
}

fn lookup<'a>(fields: &'a Value, path: &str) -> Option<&'a Value> {
    path.split('.').try_fold(fields, |value, key| value.get(key))
}

fn explain(error: &Error, template: &Template, fields: &Value) -> (String, String) {
    let absent = |path: &&String| lookup(fields, path).is_none_or(Value::is_null);
    let missing = Vec::from_iter(template.reads.iter().filter(absent).map(String::as_str));
    let is_about_a_value =
        matches!(error.kind(), ErrorKind::UndefinedError | ErrorKind::InvalidOperation);
    match missing.first().filter(|_| is_about_a_value) {
        None => (
            format!("cannot be rendered: {}", cause(error)),
            "correct the template or the row".into(),
        ),
        Some(first) => {
            let present =
                fields.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
            let hint = suggest(first, present.map(|(name, _)| name.as_str()), "fields");
            (format!("names `{}`, which this item does not have", missing.join("`, `")), hint)
        }
    }
}

fn cause(error: &Error) -> String {
    error.detail().map_or_else(|| error.kind().to_string(), String::from)
}

fn environment() -> Environment<'static> {
    let mut environment = Environment::new();
    let syntax = SyntaxConfig::builder().keep_trailing_newline(true).build();
    environment.set_syntax(syntax.expect("the delimiters are the default ones"));
    environment.set_undefined_behavior(UndefinedBehavior::SemiStrict);
    environment.set_auto_escape_callback(|_| AutoEscape::None);
    environment.set_fuel(Some(FUEL));
    environment.set_formatter(|out, _, value| match value.as_str() {
        Some(text) => Ok(out.write_str(text)?),
        // What `{{ a if b }}` gives when `b` is false. A missing field has failed before this.
        None if value.is_undefined() => Ok(()),
        None => Ok(out.write_str(&to_json(value)?)?),
    });
    // The library's own is for web pages, and would escape `<` and `'`.
    environment.add_filter("tojson", |value: &minijinja::Value| to_json(value));
    environment
}

/// Only the text between braces counts, since prose may say "default" too.
fn expects_gaps(source: &str) -> bool {
    let mut tags = source.split('{').skip(1).filter_map(|rest| Some(rest.split_once('}')?.0));
    tags.any(|tag| tag.contains("default") || tag.contains("defined"))
}

fn to_json(value: &minijinja::Value) -> Result<String, Error> {
    if value.is_undefined() || value.is_none() {
        return Err(ErrorKind::UndefinedError.into());
    }
    serde_json::to_string(value).map_err(|e| Error::new(ErrorKind::BadSerialization, e.to_string()))
}
