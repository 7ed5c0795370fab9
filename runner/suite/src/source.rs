//! Reads a suite's items from its dataset or its cases.

use std::io;
use std::path::{Path, PathBuf};

use sealbench_record::{Item, Pin};
use serde_json::Value;

use crate::document::{Document, child};
use crate::grouping::Grouping;
use crate::items::Selector;
use crate::row::{ID, Row, RowReader, TARGET};
use crate::uses::Uses;
use crate::{Images, Place, Problems, dataset, file};

pub struct ItemReader<'a> {
    pub uses: Uses,
    pub selector: Selector,
    pub images: Images,
    pub needs_items: bool,
    pub grouping: Grouping,
    pub document: &'a Document,
}

impl ItemReader<'_> {
    /// Returns the file that held the items, and its pin if it is a dataset.
    pub fn read(
        &mut self,
        dataset: Option<file::Dataset>,
        cases: Vec<file::Case>,
        problems: &mut Problems,
    ) -> io::Result<(PathBuf, Option<Pin>)> {
        let document = self.document;
        let problems_before = problems.count();
        let source = match dataset {
            Some(dataset) => {
                if !cases.is_empty() {
                    let message = "the suite has both a [dataset] and [[cases]]";
                    problems.add(
                        document.place("/cases"),
                        message,
                        "move one to a suite of its own",
                    );
                }
                self.read_dataset(&dataset, problems)?
            }
            None => {
                self.read_cases(cases, problems)?;
                (document.path.clone(), None)
            }
        };
        // What is missing may be in the rows that could not be read.
        if problems.count() > problems_before
            || ["/dataset/path", "/cases"].iter().any(|p| document.was_dropped(p))
        {
            return Ok(source);
        }
        let place = || Place::new(&source.0, None);
        if self.selector.is_empty() && self.needs_items {
            problems.add(
                place(),
                "there are no items",
                "add rows to a [dataset], or add [[cases]]",
            );
        }
        self.grouping.check_holdout(document.place("/holdout"), problems);
        self.selector.report_unmatched(&place(), problems);
        Ok(source)
    }

    fn read_dataset(
        &mut self,
        columns: &file::Dataset,
        problems: &mut Problems,
    ) -> io::Result<(PathBuf, Option<Pin>)> {
        let document = self.document;
        let cast = self.uses.cast(None, Vec::new(), "", document, problems);
        let Some(name) = &columns.path else {
            if !document.was_dropped("/dataset/path") {
                let hint = "set it to a JSONL, JSON, CSV or TSV file";
                problems.add(document.place("/dataset"), "`path` is missing", hint);
            }
            return Ok((document.path.clone(), None));
        };
        let path = document.resolve(name);
        let as_typed =
            [columns.id.as_deref().unwrap_or(ID), columns.target.as_deref().unwrap_or(TARGET)];
        let mut rows = RowReader::default();
        let mut kept = Ok(());
        let pin =
            dataset::read_rows(&path, name, &as_typed, problems, &mut |line, row, problems| {
                if let Some(mut item) =
                    self.item(&mut rows, row, columns, Place::new(&path, line), problems)
                {
                    item.cast = cast;
                    kept = self.selector.offer(line, &item);
                }
                kept.as_ref().copied().map_err(|error| error.kind().into())
            });
        kept?;
        match &pin {
            Err(error) => {
                let message = format!("cannot read the dataset {}: {error}", path.display());
                let hint = "name a JSONL, JSON, CSV or TSV file, relative to the suite";
                problems.add(document.place("/dataset/path"), message, hint);
            }
            Ok(_) if self.selector.is_empty() => {}
            Ok(_) => report_unfound(&rows, columns, "/dataset", document, problems),
        }
        Ok((path, pin.ok()))
    }

    fn item(
        &mut self,
        rows: &mut RowReader,
        mut row: Row,
        columns: &file::Dataset,
        place: Place,
        problems: &mut Problems,
    ) -> Option<Item> {
        let folder = place.file.parent().filter(|folder| *folder != "").unwrap_or(Path::new("."));
        if let Err(message) = self.images.take_in(&mut row, &columns.images, folder) {
            problems.add_for_row(
                place,
                message,
                "give the path of an image in or below this file's folder, or a data URL",
            );
            return None;
        }
        let cluster = self.grouping.cluster_of(&row, &place, problems);
        let mut item = rows.item(row, columns, || place.clone(), problems)?;
        self.grouping.assign(&mut item, cluster);
        Some(item)
    }

    fn read_cases(&mut self, cases: Vec<file::Case>, problems: &mut Problems) -> io::Result<()> {
        let document = self.document;
        let mut rows = RowReader::default();
        for (index, case) in cases.into_iter().enumerate() {
            let pointer = format!("/cases/{index}");
            for (key, hint) in
                case.fields.iter().filter_map(|(key, value)| Some((key, slip(key, value)?)))
            {
                problems.add(
                    document.place(&child(&pointer, key)),
                    format!("unknown key `{key}`"),
                    hint,
                );
            }
            let cast = self.uses.cast(case.scenario, case.judges, &pointer, document, problems);
            let columns =
                file::Dataset { hidden: case.hidden, images: case.images, ..Default::default() };
            let place = document.place(&pointer);
            rows.found.clear();
            if let Some(mut item) =
                self.item(&mut rows, case.fields, &columns, place.clone(), problems)
            {
                report_unfound(&rows, &columns, &pointer, document, problems);
                (item.tags, item.cast, item.critical) = (case.tags, cast, case.critical);
                if item.critical {
                    self.grouping.keep_open(&mut item);
                }
                self.selector.offer(index as u64, &item)?;
            }
        }
        Ok(())
    }
}

/// A case may have any fields, but these were meant to do something, and silently would not.
fn slip(key: &str, value: &Value) -> Option<String> {
    let is_near = |known: &&str| strsim::osa_distance(key, known) == 1;
    let meant = ["critical", "hidden", "judges", "scenario"].into_iter().find(is_near);
    if let Some(meant) = meant.or(["tag", "Tags"].contains(&key).then_some("tags")) {
        return Some(format!("did you mean `{meant}`?"));
    }
    let names_a_plugin = value.get(0).unwrap_or(value).get("use").is_some();
    (names_a_plugin || (["limits", "models"].contains(&key) && value.is_object())).then(|| {
        "beside its fields, a case takes `tags`, `hidden`, `images`, `critical`, `scenario` and `judges`".into()
    })
}

/// A slip in the name of a hidden field would show that field to the scenario.
fn report_unfound(
    rows: &RowReader,
    columns: &file::Dataset,
    pointer: &str,
    document: &Document,
    problems: &mut Problems,
) {
    let named = columns.hidden.iter().map(|name| ("hidden", name));
    let named = named.chain(columns.images.iter().map(|name| ("images", name)));
    for (key, name) in named.chain(columns.tags.iter().map(|name| ("tags", name))) {
        if !rows.found.contains(name) {
            let message = format!("`{key}` names `{name}`, which no item has");
            problems.add(
                document.place(&child(pointer, key)),
                message,
                "correct it, or leave it out",
            );
        }
    }
}
