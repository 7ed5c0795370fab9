//! A suite file and its items, as far as they can be checked without the plugins.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use sealbench_record::{Cast, Columns, Gates, Limits, Pin, RunLimits, SubjectFlags};
use serde_json::Value;

use crate::document::{Document, child};
use crate::file::{SuiteFile, read_checked};
use crate::grouping::Grouping;
use crate::items::Selector;
use crate::outside::{AppTable, ServerTable};
use crate::source::ItemReader;
use crate::template::TemplateError;
use crate::uses::Uses;
use crate::{
    Images, Items, Judging, ModelSpec, Place, Problems, Settings, UseSpec, Variables, case_folder,
    limits, models, schema, variants,
};

const DEFAULT_FILE: &str = "suite.toml";

/// What the command line says in place of the suite.
#[derive(Clone, Default)]
pub struct Overrides {
    pub subject: SubjectFlags,
    pub caps: RunLimits,
    /// Caps that may lower the suite's, and not raise them.
    pub other_caps: RunLimits,
    pub only: Vec<String>,
    pub limit: Option<u64>,
    pub seed: Option<u64>,
    pub replicates: Option<u32>,
    pub variant: Option<String>,
    /// With this, `subject` is about the role `judge`, and the path may be empty for no file.
    pub judging: Option<Judging>,
}

pub struct Suite {
    pub name: String,
    pub seed: u64,
    pub pin: Pin,
    pub dataset: Option<Pin>,
    pub columns: Columns,
    pub replicates: u32,
    pub variant: Option<String>,
    pub cluster: Option<String>,
    pub has_holdout: bool,
    pub gates: Gates,
    pub uses: Vec<UseSpec>,
    pub casts: Vec<Cast>,
    pub models: BTreeMap<String, ModelSpec>,
    pub apps: BTreeMap<String, AppTable>,
    pub servers: BTreeMap<String, ServerTable>,
    pub limits: Limits,
    pub images: Images,
    /// The file that the items' lines are in.
    pub(crate) items_file: PathBuf,
    case_files: Vec<PathBuf>,
    document: Document,
}

impl Suite {
    /// `path` is the file or its folder. What comes back may be run only if no problem was added.
    pub fn load(
        path: &Path,
        overrides: &Overrides,
        problems: &mut Problems,
    ) -> Option<(Self, Items)> {
        let read = match &overrides.judging {
            Some(_) if path == "" => (Document::default(), serde_json::json!({}), Pin::default()),
            _ => Document::read(&Self::file(path), problems)?,
        };
        Self::of_value(read, overrides, problems)
    }

    pub(crate) fn of_value(
        (mut document, mut value, mut pin): (Document, Value, Pin),
        overrides: &Overrides,
        problems: &mut Problems,
    ) -> Option<(Self, Items)> {
        let (path, judging) = (document.path.clone(), overrides.judging.as_ref());
        let case_files = case_folder::take_in(&mut document, &mut value, &mut pin, problems);
        if let Some(judging) = judging {
            judging.reduce(&mut value, &mut document, problems);
        }
        let variant =
            variants::apply(overrides.variant.as_deref(), &mut value, &mut document, problems);
        let mut file: SuiteFile = read_checked(value, &mut document, problems)?;
        file.seed = overrides.seed.unwrap_or(file.seed);
        let needs_items = judging.is_none_or(|judging| judging.reads_items);

        let columns = file.dataset.as_ref().map_or_else(Columns::default, |dataset| Columns {
            target: dataset.target.clone(),
            id: dataset.id.clone(),
            tags: dataset.tags.clone(),
            hidden: dataset.hidden.clone(),
            images: dataset.images.clone(),
        });
        let mut reader = ItemReader {
            uses: Uses::of_suite(
                file.scenario,
                file.judges,
                judging.is_some(),
                &document,
                problems,
            ),
            selector: match needs_items {
                true => Selector::new(&overrides.only, overrides.limit, file.seed),
                false => Selector::new(&[], None, file.seed),
            },
            needs_items,
            grouping: Grouping::new(
                file.cluster.clone().filter(|_| needs_items),
                file.holdout && needs_items,
            ),
            images: Images::default(),
            document: &document,
        };
        let read = reader.read(file.dataset, file.cases, problems);
        let ItemReader { uses, selector, images, .. } = reader;
        let (items, (items_file, dataset)) = read
            .and_then(|source| Ok((selector.finish()?, source)))
            .map_err(|error| problems.add_temporary_file_error(&path, &error))
            .ok()?;

        let suite = Self {
            name: file.name.unwrap_or_else(|| default_name(&path)),
            seed: file.seed,
            pin,
            dataset,
            columns,
            replicates: overrides.replicates.or(file.replicates).unwrap_or(1),
            variant,
            cluster: file.cluster,
            has_holdout: file.holdout,
            gates: file.gates.resolve(&uses.specs, &document, problems),
            uses: uses.specs,
            casts: uses.casts,
            models: models::resolve(file.models, overrides, &document, problems),
            apps: file.apps,
            servers: file.servers,
            limits: limits::resolve(&file.limits, overrides, &document, problems),
            images,
            items_file,
            case_files,
            document,
        };
        Some((suite, items))
    }

    /// `path` is the file or its folder.
    pub fn file(path: &Path) -> PathBuf {
        if path.is_dir() { path.join(DEFAULT_FILE) } else { path.into() }
    }

    pub fn is_only_judging(&self) -> bool {
        self.casts.iter().any(|cast| cast.scenario.is_none())
    }

    pub fn path(&self) -> &Path {
        &self.document.path
    }

    /// The files and folders that the items were read from.
    pub fn item_files(&self) -> impl Iterator<Item = &PathBuf> {
        self.case_files.iter().chain([&self.items_file])
    }

    /// A path that the suite gives, as seen from the current folder.
    pub fn resolve(&self, relative: &str) -> PathBuf {
        self.document.resolve(relative)
    }

    /// Those of a `.env` file beside the suite, and of one in the current folder.
    pub fn variables(&self, problems: &mut Problems) -> Variables {
        Variables::read(&[&self.resolve(""), Path::new("")], problems)
    }

    /// Where a key of a plugin's table is, or else the table.
    pub fn place_of(&self, spec: &UseSpec, key: &str) -> Place {
        self.document.place(&child(&spec.pointer, key))
    }

    /// Where a JSON pointer into the suite leads.
    pub fn place(&self, pointer: &str) -> Place {
        self.document.place(pointer)
    }

    /// For a case, `line` is its index.
    pub fn place_of_item(&self, line: u64) -> Place {
        match self.dataset {
            None if self.items_file == self.document.path => self.place(&format!("/cases/{line}")),
            _ => Place::new(&self.items_file, line),
        }
    }

    /// Whether a key was reported as unknown or wrong, and may have been meant as what is missing.
    pub fn has_faulty_keys(&self) -> bool {
        !self.document.dropped.is_empty()
    }

    /// Checks a plugin's settings against its schema, and compiles the templates among them.
    /// Faulty settings come back too, so that their templates can be tried on the items.
    pub fn settings(
        &self,
        spec: &UseSpec,
        schema: &str,
        problems: &mut Problems,
    ) -> Option<Settings> {
        let checked = serde_json::from_str(schema).map_err(|error| error.to_string()).and_then(
            |schema: Value| {
                self.report_slips(spec, &schema, problems);
                schema::check(
                    schema.clone(),
                    &spec.settings,
                    &self.document,
                    &spec.pointer,
                    problems,
                )?;
                let value = schema::with_defaults(&schema, spec.settings.clone());
                Ok((schema::marked(schema::TEMPLATE, &schema, &value, ""), value))
            },
        );
        let report = |why| {
            let message = format!("`{}` has a broken settings schema: {why}", spec.name);
            problems.add(self.place_of(spec, "use"), message, "correct the plugin's `describe`");
        };
        let (templates, value) = checked.map_err(report).ok()?;
        let settings = Settings::new(value, templates, spec.is_judge, &self.columns);
        let report = |errors: Vec<TemplateError>| {
            for error in errors {
                let place = self.document.place(&format!("{}{}", spec.pointer, error.pointer));
                problems.add(place, error.message, error.hint);
            }
        };
        settings.map_err(report).ok()
    }

    /// A plugin that takes any key would take a misspelt one of ours, which would then do nothing.
    fn report_slips(&self, spec: &UseSpec, schema: &Value, problems: &mut Problems) {
        let given = spec.settings.as_object().into_iter().flat_map(|settings| settings.keys());
        for key in given.filter(|key| schema["properties"].get(key).is_none()) {
            let is_near = |ours: &&str| strsim::osa_distance(&key.to_lowercase(), ours) <= 1;
            let slipped = ["advisory", "blake3", "negate", "weight"].into_iter().find(is_near);
            if let Some(meant) = slipped.filter(|_| key != "height") {
                problems.add(
                    self.place_of(spec, key),
                    format!("unknown key `{key}`"),
                    format!("did you mean `{meant}`?"),
                );
            }
        }
    }
}

fn default_name(path: &Path) -> String {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.into());
    let named = path.parent().filter(|_| path.ends_with(DEFAULT_FILE)).and_then(Path::file_name);
    named.or(path.file_stem()).unwrap_or_default().to_string_lossy().into()
}
