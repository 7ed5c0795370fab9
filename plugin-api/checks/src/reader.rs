//! Reads checks from an item's field, as strictly as the host reads settings.

use std::marker::PhantomData;

use schemars::generate::SchemaSettings;
use sealbench_plugin::{Finding, Settings, Value, json};

/// Reads tables of type `T`, all of whose own keys must be optional.
pub struct Reader<T> {
    schema: Value,
    reads: PhantomData<T>,
}

impl<T: Settings> Default for Reader<T> {
    fn default() -> Self {
        let inlined = SchemaSettings::draft2020_12().with(|all| all.inline_subschemas = true);
        let schema = inlined.into_generator().into_root_schema_for::<T>().to_value();
        Self { schema, reads: PhantomData }
    }
}

impl<T: Settings> Reader<T> {
    pub fn read(&self, table: &Value) -> Result<T, Finding> {
        if let Some(unknown) = unfit_key(&self.schema, table) {
            return Err(unknown);
        }
        T::deserialize(table).map_err(|error| {
            // Serde's error does not say which key it is about.
            let mut entries = table.as_object().into_iter().flatten();
            let wrong = entries.find_map(|(key, value)| {
                let error = T::deserialize(json!({ key: value })).err()?;
                let finding = Finding::problem(format!("`{key}`: {error}"));
                Some(finding.hint(hint(&self.schema["properties"][key])))
            });
            wrong.unwrap_or_else(|| Finding::problem(error.to_string()))
        })
    }
}

/// What serde lets through: a number out of range, and an unknown key in a table that is put
/// together from several types.
fn unfit_key(schema: &Value, value: &Value) -> Option<Finding> {
    if let Some(entries) = value.as_array() {
        return entries.iter().find_map(|entry| unfit_key(&schema["items"], entry));
    }
    let known = schema["properties"].as_object()?;
    value.as_object()?.iter().find_map(|(key, value)| match known.get(key) {
        Some(inner) if is_out_of_range(inner, value) => {
            Some(Finding::problem(format!("`{key}` cannot be {value}")).hint(hint(inner)))
        }
        Some(inner) => unfit_key(inner, value),
        None => {
            let keys = Vec::from_iter(known.keys().map(String::as_str)).join(", ");
            Some(
                Finding::problem(format!("unknown key `{key}`"))
                    .hint(format!("the keys are: {keys}")),
            )
        }
    })
}

fn is_out_of_range(schema: &Value, value: &Value) -> bool {
    let against = |keyword: &str| value.as_f64().zip(schema[keyword].as_f64());
    against("minimum").is_some_and(|(number, bound)| number < bound)
        || against("exclusiveMinimum").is_some_and(|(number, bound)| number <= bound)
        || against("maximum").is_some_and(|(number, bound)| number > bound)
}

fn hint(schema: &Value) -> &str {
    schema["description"].as_str().unwrap_or("correct it")
}
