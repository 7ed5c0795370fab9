//! Labelled cases: a conversation, often a base with a few edits, and what a judge should say.

use std::collections::HashMap;

use sealbench_import::play_of;
use sealbench_record::{Item, Label, Stage, as_text};
use sealbench_suite::{Problems, Row, Suite, read_toml};
use serde::Deserialize;
use serde_json::Value;

const NO_LIST: &str = "its `findings` are not a list of names";
const LABEL_HINT: &str = "give it `label` = \"pass\" or \"fail\", or `findings`: \
                          a list of the checks that must fail, empty if none may";
const LABEL_KEYS: [&str; 2] = ["label", "findings"];
const EDITABLE: [&str; 7] =
    ["content", "fields", "perceived_by", "role", "speaker", "tool_calls", "turn"];
const EDIT_HINT: &str = "write edits = [{ record = 3, content = \"…\" }]; records count from 1";

pub struct Cases<'a> {
    suite: &'a Suite,
    /// `None` for one that has been reported.
    bases: HashMap<String, Option<Row>>,
}

#[derive(Deserialize)]
struct Edit {
    record: usize,
    #[serde(flatten)]
    keys: Row,
}

impl<'a> Cases<'a> {
    pub fn new(suite: &'a Suite) -> Self {
        Self { suite, bases: HashMap::new() }
    }

    /// Takes the conversation out of the item's fields, and the label out of the judges' sight.
    pub fn play_of(
        &mut self,
        item: &mut Item,
        line: u64,
        problems: &mut Problems,
    ) -> Option<Stage> {
        let (fields, id) = (&mut item.fields, &item.id);
        let is_labelled = fields.keys().any(|key| LABEL_KEYS.contains(&&*key.to_lowercase()));
        if let Some(name) = fields.shift_remove("base") {
            let name = as_text(&name).unwrap_or_default();
            let base = self.bases.entry(name.to_string()).or_insert_with(|| {
                let (base, _) = read_toml(&self.suite.resolve(&name), problems)?;
                serde_json::from_value(base).ok()
            });
            for (key, value) in base.as_ref()? {
                match &**key {
                    "tags" if item.tags.is_empty() => {
                        item.tags = Vec::deserialize(value).unwrap_or_default()
                    }
                    "target" => _ = item.target.get_or_insert_with(|| value.clone()),
                    "tags" => {}
                    _ if is_labelled && LABEL_KEYS.contains(&&*key.to_lowercase()) => {}
                    _ => _ = fields.entry(key).or_insert_with(|| value.clone()),
                }
            }
        }
        let label = take_label(fields).map_err(|why| (why, LABEL_HINT));
        let made = label.and_then(|label| {
            apply_edits(fields).map_err(|why| (why, EDIT_HINT))?;
            let hint = "give it `messages`, a `base` that has them, or an `input` and an `output`";
            Ok((play_of(fields).map_err(|why| (why, hint))?, label))
        });
        let report = |(why, hint)| {
            problems.add_for_row(
                self.suite.place_of_item(line),
                format!("case `{id}`: {why}"),
                hint,
            )
        };
        let (play, label) = made.map_err(report).ok()?;
        item.label = Some(label.into());
        Some(play)
    }
}

fn take_label(fields: &mut Row) -> Result<Label, String> {
    let mut take = |name: &str| {
        let key = fields.keys().find(|key| key.eq_ignore_ascii_case(name))?.clone();
        fields.shift_remove(&key).filter(|value| !value.is_null() && value != "")
    };
    let passed = take("label").map(|label| {
        let word = as_text(&label).unwrap_or_default();
        Label::is_pass(&word).ok_or_else(|| format!("its label is `{word}`"))
    });
    let findings = take("findings").map(|findings| match findings {
        // As in a cell of a table.
        Value::String(list) if list.trim_start().starts_with('[') => {
            serde_json::from_str(&list).map_err(|_| NO_LIST)
        }
        Value::String(list) => Ok(list.split(',').map(|name| name.trim().into()).collect()),
        list => Vec::<String>::deserialize(list).map_err(|_| NO_LIST),
    });
    let findings: Option<Vec<String>> = findings.transpose()?;
    match (passed.transpose()?, findings.as_ref().map(Vec::is_empty)) {
        (None, None) => Err("it has no label".into()),
        (Some(a), Some(b)) if a != b => Err("its `label` and its `findings` disagree".into()),
        (Some(passed), _) | (_, Some(passed)) => Ok(Label { passed, findings, row: None }),
    }
}

fn apply_edits(fields: &mut Row) -> Result<(), String> {
    let Some(edits) = fields.shift_remove("edits") else { return Ok(()) };
    let edits = Vec::<Edit>::deserialize(edits).map_err(|why| format!("its `edits`: {why}"))?;
    let messages = fields.get_mut("messages").and_then(Value::as_array_mut);
    let messages = messages.ok_or("it has `edits`, and no messages to edit")?;
    for Edit { record, keys } in edits {
        let count = messages.len();
        if record == count + 1 {
            messages.push(keys.into());
            continue;
        }
        let message = record.checked_sub(1).and_then(|at| messages.get_mut(at)?.as_object_mut());
        let message = message.ok_or_else(|| format!("it edits record {record} of {count}"))?;
        // A slip here would leave the defect unplanted, and count against the judge.
        let is_known =
            |key: &&String| message.contains_key(*key) || EDITABLE.contains(&key.as_str());
        if let Some(key) = keys.keys().find(|key| !is_known(key)) {
            return Err(format!("a message has no `{key}`"));
        }
        message.extend(keys);
    }
    Ok(())
}
