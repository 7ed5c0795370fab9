//! Loads the suite's plugins, and checks their settings.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::Arc;

use sealbench_outside::Program;
use sealbench_package::{Error, Files, read_data};
use sealbench_record::{AppUse, Blob, EpisodeLimits, Limits, Pin, PluginUse};
use sealbench_sandbox::{Description, Grants, Kind, Plugin, Sandbox};
use sealbench_suite::outside::ProgramTable;
use sealbench_suite::{Problems, Settings, Suite, UseSpec};

use super::grants::{self, Granted};
use super::pinned::{Shelf, undescribed};
use super::{Adoption, Options, outside};
use crate::locate::Source;

#[derive(Clone)]
pub enum Code {
    Sandboxed(Plugin),
    /// A judge that is the user's own program.
    Program(Arc<Program>),
    /// A judge that cannot be run again. Its verdicts are taken from the record.
    Copied,
}

/// One use of a plugin, ready to run.
pub struct LoadedPlugin {
    pub code: Code,
    pub kind: Kind,
    pub description: Arc<Description>,
    /// A role that the suite does not have, for which its items are skipped.
    pub lacks: Option<String>,
    pub settings: Settings,
    pub pinned: PluginUse,
    /// Whether its settings are fit to be shown to it.
    pub is_usable: bool,
}

impl LoadedPlugin {
    pub fn limits(&self, limits: &Limits) -> EpisodeLimits {
        if self.kind == Kind::Judge { limits.judge } else { limits.episode }
    }
}

#[derive(Clone)]
struct Opened {
    code: Code,
    description: Arc<Description>,
    source: String,
    is_builtin: bool,
    identity: String,
    runtime: Option<String>,
    files: Vec<Pin>,
}

/// A kind, `use`, `blake3` and `files`.
type Key<'a> = (Kind, &'a str, &'a Option<String>, &'a [String]);

/// Loads each plugin once, however many cases use it.
pub struct Library<'a> {
    sandbox: Sandbox,
    suite: &'a Suite,
    options: &'a Options,
    inputs: &'a mut Vec<PathBuf>,
    opened: HashMap<Key<'a>, Result<Opened, Error>>,
    programs: HashMap<String, Option<outside::PinnedProgram>>,
    blobs: HashMap<blake3::Hash, Blob>,
    /// The plugins of the run that is rescored.
    shelf: Option<Shelf>,
    /// The apps that can be inspected.
    evidence: BTreeMap<String, AppUse>,
}

impl<'a> Library<'a> {
    pub fn new(
        sandbox: Sandbox,
        suite: &'a Suite,
        options: &'a Options,
        inputs: &'a mut Vec<PathBuf>,
    ) -> Self {
        let source = options.adopts.as_ref().and_then(Adoption::source);
        let own =
            suite.apps.iter().filter(|(_, app)| app.evidence.is_some() && options.adopts.is_none());
        let own = own.map(|(name, app)| (name.clone(), outside::app_use(app)));
        let recorded = source.iter().flat_map(|source| source.plan.apps.clone());
        Self {
            shelf: source.map(|source| Shelf::new(source.plan.clone(), source.folder.clone())),
            evidence: own
                .chain(recorded.filter(|(_, app)| app.database || app.log || app.get))
                .collect(),
            sandbox,
            suite,
            options,
            inputs,
            opened: HashMap::new(),
            programs: HashMap::new(),
            blobs: HashMap::new(),
        }
    }

    pub async fn load(&mut self, index: usize, problems: &mut Problems) -> Option<LoadedPlugin> {
        let (suite, spec) = (self.suite, &self.suite.uses[index]);
        if let Some(pinned) = &spec.pinned {
            return self.load_pinned(spec, pinned, problems).await;
        }
        let kind = if spec.is_judge { Kind::Judge } else { Kind::Scenario };
        let Opened { mut code, description, source, is_builtin, identity, runtime, files } =
            match &spec.program {
                Some(table) => self.open_program(spec, table, problems)?,
                None => self.open_once(index, kind, problems).await?,
            };
        let Granted { models, apps, servers, lacks } =
            grants::resolve(suite, spec, &self.evidence, &description, is_builtin, problems);
        if let Code::Sandboxed(plugin) = code {
            let offered = apps.iter().map(|name| (name.clone(), self.evidence[name].clone()));
            code =
                Code::Sandboxed(plugin.granting(Grants {
                    apps: offered.collect(),
                    has_servers: !servers.is_empty(),
                }));
        }
        let problems_before = problems.count();
        let settings = suite.settings(spec, &description.settings_schema, problems)?;
        let pinned = PluginUse {
            name: spec.name.clone(),
            source,
            plugin: description.name.clone(),
            version: description.version.clone(),
            blake3: identity,
            runtime,
            files,
            settings: spec.settings.clone(),
            templates: settings.template_pointers(),
            models,
            apps,
            servers,
            unconfined: spec.program.is_some(),
            copied: false,
            negated: spec.negate,
            counting: spec.counting,
            aggregates: spec.is_judge && description.aggregates,
        };
        Some(LoadedPlugin {
            code,
            kind,
            description,
            settings,
            pinned,
            lacks,
            is_usable: problems.count() == problems_before,
        })
    }

    async fn load_pinned(
        &mut self,
        spec: &UseSpec,
        pinned: &PluginUse,
        problems: &mut Problems,
    ) -> Option<LoadedPlugin> {
        let loaded = self.shelf.as_mut()?.load(&mut self.sandbox, pinned, Kind::Judge).await;
        let report = |error: Error| {
            let message = format!("cannot load the run's judge `{}`: {}", spec.name, error.message);
            problems.add(
                self.suite.place_of(spec, "use"),
                message,
                "name other judges with --judges",
            )
        };
        let mut loaded = loaded.map_err(report).ok()?;
        grants::keep_named(self.suite, spec, &mut loaded.pinned.models, problems);
        Some(loaded)
    }

    /// Judges that name the same program share its workers.
    fn open_program(
        &mut self,
        spec: &UseSpec,
        table: &ProgramTable,
        problems: &mut Problems,
    ) -> Option<Opened> {
        let key = format!("{table:?}");
        if !self.programs.contains_key(&key) {
            let program = outside::program(
                self.suite,
                self.options,
                table,
                &spec.pointer,
                self.inputs,
                problems,
            );
            self.programs.insert(key.clone(), program);
        }
        let (program, source) = self.programs[&key].clone()?;
        let blob = source.unwrap_or_else(|| Blob::new(program.command().into_bytes()));
        let (identity, source) =
            (blob.hash().to_string(), table.python.clone().unwrap_or_else(|| program.command()));
        self.blobs.insert(blob.hash(), blob);
        let (code, description) = (Code::Program(program), undescribed(&spec.name).into());
        Some(Opened {
            code,
            description,
            source,
            is_builtin: false,
            identity,
            runtime: None,
            files: Vec::new(),
        })
    }

    async fn open_once(
        &mut self,
        index: usize,
        kind: Kind,
        problems: &mut Problems,
    ) -> Option<Opened> {
        let (suite, spec) = (self.suite, &self.suite.uses[index]);
        let written = spec.source.as_deref()?;
        let (source, key) = (Source::of(written), (kind, written, &spec.blake3, &*spec.files));
        if !self.opened.contains_key(&key) {
            let opened = self.open(index, source, kind).await;
            self.opened.insert(key, opened.map_err(|error| source.cannot_load(Some(kind), error)));
        }
        let report =
            |error: Error| problems.add(suite.place_of(spec, "use"), error.message, error.hint);
        self.opened[&key].clone().map_err(report).ok()
    }

    async fn open(
        &mut self,
        index: usize,
        source: Source<'_>,
        kind: Kind,
    ) -> Result<Opened, Error> {
        let (spec, root) = (&self.suite.uses[index], self.suite.resolve(""));
        let (package, data) = match &self.options.resumes {
            Some(earlier) => earlier.plugin(index)?,
            None => {
                let pin = source.required_pin(spec.blake3.as_deref())?;
                let cache = self.options.cache.as_deref();
                let (package, _) = source.read(Some(kind), pin, &root, cache, self.inputs).await?;
                (package, read_data(&root, &spec.files, self.inputs)?)
            }
        };
        let files = Files::new(package.script(), source.folder(), &data)?;
        let plugin = self.sandbox.load(&package, Some(kind), files).await?;
        self.blobs
            .extend(package.blobs().chain(data.values()).map(|blob| (blob.hash(), blob.clone())));
        let pin = |(path, blob): (String, Blob)| Pin { path, blake3: blob.hash().to_string() };
        Ok(Opened {
            description: plugin.description.clone(),
            code: Code::Sandboxed(plugin),
            source: source.to_string(),
            is_builtin: matches!(source, Source::Builtin(_)),
            identity: package.identity().to_string(),
            runtime: package.script().map(|script| script.runtime.clone()),
            files: data.into_iter().map(pin).collect(),
        })
    }

    /// All that the run must keep of its plugins.
    pub fn into_blobs(mut self) -> Vec<Blob> {
        let adopted = self.shelf.into_iter().flat_map(|shelf| shelf.blobs);
        self.blobs.extend(adopted.map(|blob| (blob.hash(), blob)));
        self.blobs.into_values().collect()
    }
}
