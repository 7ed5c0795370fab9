//! Turns a row into an item: sets the target and hidden fields apart, and gives it an id.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};

use sealbench_record::{Item, as_text, hash_content};
use serde_json::{Map, Value};

use crate::{Place, Problems, file, suggest};

pub type Row = Map<String, Value>;

pub const ID: &str = "id";
pub const TARGET: &str = "target";
const TAGS: &str = "tags";
const DERIVED_ID_DIGITS: usize = 12;

#[derive(Default)]
pub struct RowReader {
    /// The line of each id, and how often each derived id has come up. Hashes keep this small.
    seen: HashMap<[u32; 3], u32>,
    /// Of the hidden, tag and image fields that the suite names, those that some row has.
    pub found: HashSet<String>,
}

/// Makes items of rows under the default columns, with ids that are unique.
#[derive(Default)]
pub struct RowItems(RowReader);

impl RowItems {
    pub fn item(&mut self, row: Row, place: Place, problems: &mut Problems) -> Option<Item> {
        self.0.item(row, &file::Dataset::default(), || place.clone(), problems)
    }
}

impl RowReader {
    pub fn item(
        &mut self,
        mut fields: Row,
        columns: &file::Dataset,
        place: impl Fn() -> Place,
        problems: &mut Problems,
    ) -> Option<Item> {
        for name in [&columns.id, &columns.target].into_iter().flatten() {
            if find(&fields, name).is_none() {
                let hint = suggest(name, fields.keys().map(String::as_str), "fields");
                problems.add_for_row(place(), format!("this row has no field `{name}`"), hint);
                return None;
            }
        }
        for name in columns.hidden.iter().chain(&columns.tags).chain(&columns.images) {
            if !self.found.contains(name) && find(&fields, name).is_some() {
                self.found.insert(name.clone());
            }
        }
        let id = find(&fields, columns.id.as_deref().unwrap_or(ID)).cloned();
        let tags =
            find(&fields, columns.tags.as_deref().unwrap_or(TAGS)).map(tags).unwrap_or_default();
        let target =
            take(&mut fields, columns.target.as_deref().unwrap_or(TARGET)).filter(|t| !t.is_null());
        let hidden: Row = columns
            .hidden
            .iter()
            .filter_map(|path| Some((path.clone(), take(&mut fields, path)?)))
            .collect();

        let id = match id.as_ref().map(as_text) {
            None => self.derive_id(&fields),
            Some(Some(id)) if !id.trim().is_empty() => id.trim().into(),
            Some(_) => {
                let hint = "give every item an id that is text or a number";
                problems.add_for_row(place(), "this item's id is empty, or is not text", hint);
                return None;
            }
        };
        let place = place();
        match self.seen.entry(key(0, &id)) {
            Entry::Vacant(slot) => _ = slot.insert(place.line.unwrap_or(0) as u32),
            Entry::Occupied(first) => {
                let lines = match (first.get(), place.line) {
                    (first @ 1.., Some(line)) => format!("lines {first} and {line}"),
                    _ => "this case and another".into(),
                };
                let hint = "baselines pair items by id, so each needs its own";
                problems.add_for_row(place, format!("{lines} both have the id `{id}`"), hint);
            }
        }
        Some(Item { id, tags, fields, target, hidden, ..Item::default() })
    }

    /// From what the scenario sees, so that inserting a row changes no other row's id.
    fn derive_id(&mut self, fields: &Row) -> String {
        let id = &hash_content(fields).to_hex()[..DERIVED_ID_DIGITS];
        if !self.seen.contains_key(&key(0, id)) {
            return id.into();
        }
        let count = self.seen.entry(key(1, id)).or_insert(1);
        *count += 1;
        format!("{id}-{count}")
    }
}

fn key(kind: u8, id: &str) -> [u32; 3] {
    let hash = blake3::Hasher::new().update(&[kind]).update(id.as_bytes()).finalize();
    std::array::from_fn(|word| u32::from_le_bytes(hash.as_bytes().as_chunks().0[word]))
}

/// A list, or text with commas.
fn tags(value: &Value) -> Vec<String> {
    let texts = match value {
        Value::Array(values) => values.iter().filter_map(as_text).map(String::from).collect(),
        one => Vec::from_iter(as_text(one).unwrap_or_default().split(',').map(String::from)),
    };
    texts.iter().map(|tag| tag.trim()).filter(|tag| !tag.is_empty()).map(String::from).collect()
}

/// Spreadsheets' headers come in any case, and `Target` must not stay in the scenario's sight.
fn spelling<'a>(fields: &'a Row, name: &'a str) -> &'a str {
    let other_case = || fields.keys().find(|key| key.eq_ignore_ascii_case(name));
    if fields.contains_key(name) { name } else { other_case().map_or(name, String::as_str) }
}

/// A field by its name, or else by its dotted path.
pub fn find<'a>(fields: &'a Row, path: &str) -> Option<&'a Value> {
    fields.get(spelling(fields, path)).or_else(|| {
        let (head, rest) = path.split_once('.')?;
        match fields.get(spelling(fields, head))? {
            Value::Object(inner) => find(inner, rest),
            list => list.pointer(&format!("/{}", rest.replace('.', "/"))),
        }
    })
}

fn take(fields: &mut Row, path: &str) -> Option<Value> {
    let name = spelling(fields, path).to_owned();
    fields.shift_remove(&name).or_else(|| {
        let (head, rest) = path.split_once('.')?;
        let head = spelling(fields, head).to_owned();
        match fields.get_mut(&head)? {
            Value::Object(inner) => take(inner, rest),
            // An element of a list leaves a null, so that the others keep their places.
            list => list.pointer_mut(&format!("/{}", rest.replace('.', "/"))).map(Value::take),
        }
    })
}
