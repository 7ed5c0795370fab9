//! A file that is read only for its judges and their models, since the plays come from elsewhere.

use std::path::Path;

use sealbench_record::{AuditFlags, Cast, Plan, PluginUse, SUBJECT};
use serde_json::{Value, json};

use crate::document::Document;
use crate::{Problems, Suite, UseSpec};

/// The mode in which the built-in `audit` calls no model.
const PROGRAM_MODE: &str = "program";

#[derive(Clone, Default)]
pub struct Judging {
    /// Whether the file's items are wanted. Otherwise its cases only lend their judges.
    pub reads_items: bool,
    /// The built-in `audit` takes the place of the file's judges.
    pub audit: Option<AuditFlags>,
}

impl Judging {
    /// Takes out what would play, so that a whole suite can be given for its judges.
    pub(crate) fn reduce(
        &self,
        file: &mut Value,
        document: &mut Document,
        problems: &mut Problems,
    ) {
        remove(file, &["scenario", "variants"]);
        file.get_mut("models").into_iter().for_each(|models| remove(models, &[SUBJECT]));
        let cases = file.get_mut("cases").and_then(Value::as_array_mut);
        cases.into_iter().flatten().for_each(|case| remove(case, &["scenario"]));
        if !self.reads_items {
            remove(file, &["dataset"]);
        }
        if let Some(audit) = &self.audit {
            remove(file, &["cases", "gates"]);
            file["judges"] = json!([audit_table(audit, document, problems)]);
        }
    }
}

fn remove(table: &mut Value, keys: &[&str]) {
    if let Some(table) = table.as_object_mut() {
        table.retain(|key, _| !keys.contains(&key.as_str()));
    }
}

fn audit_table(audit: &AuditFlags, document: &mut Document, problems: &mut Problems) -> Value {
    let read = |path: &Path| Document::read_as("criteria", path, problems);
    let (part, mut table) = match audit.criteria.as_deref().and_then(read) {
        Some((part, table, _)) => (part, table),
        None => (Document::default(), json!({})),
    };
    if audit.criteria.is_some() && problems.is_empty() && table == json!({}) {
        let hint = "start from `sealbench audit --print-criteria`";
        problems.add(part.place(""), "the criteria are empty", hint);
    }
    document.parts.insert("/judges/0".into(), part);
    table["use"] = json!("audit");
    for (key, flag) in [("scope", &audit.scope), ("mode", &audit.mode)] {
        flag.iter().for_each(|flag| table[key] = json!(flag));
    }
    if table["mode"] == PROGRAM_MODE {
        table["models"] = json!([]);
    }
    table
}

impl Suite {
    /// Takes what decides a verdict from the run that is rescored. Its judges come too, unless
    /// this file has some. With `copies`, none of them is run again.
    pub fn adopt(&mut self, source: &Plan, scores: &Path, copies: bool) {
        (self.name, self.seed) = (source.name.clone(), source.seed);
        (self.dataset, self.columns) = (source.dataset.clone(), source.columns.clone());
        (self.replicates, self.variant) = (source.replicates, source.variant.clone());
        (self.cluster, self.has_holdout) = (source.cluster.clone(), source.has_holdout);
        self.items_file = scores.into();
        if !self.uses.is_empty() {
            return;
        }
        if !copies {
            self.gates = source.gates.clone();
        }
        let mut judges = Vec::from_iter(source.casts.iter().flat_map(|cast| cast.judges.clone()));
        judges.sort_unstable();
        judges.dedup();
        let place = |judge: &usize| judges.partition_point(|other| other < judge);
        let cast =
            |cast: &Cast| Cast { scenario: None, judges: cast.judges.iter().map(place).collect() };
        self.casts = source.casts.iter().map(cast).collect();
        let spec = |&index: &usize| {
            let judge = source.plugins[index].clone();
            UseSpec::of_pinned(if copies || judge.unconfined { as_copy(judge) } else { judge })
        };
        self.uses = judges.iter().map(spec).collect();
    }
}

fn as_copy(judge: PluginUse) -> PluginUse {
    let (models, apps, servers) = Default::default();
    PluginUse { copied: true, aggregates: false, models, apps, servers, ..judge }
}
