//! Loads the suite's plugins, and checks their settings and grants.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use sealbench_package::{Error, Files, read_data};
use sealbench_record::{Blob, EpisodeLimits, Limits, Pin, PluginUse};
use sealbench_sandbox::{Kind, Plugin, Sandbox};
use sealbench_suite::{Problems, Settings, Suite, UseSpec};

use super::Options;
use crate::locate::Source;

/// One use of a plugin, ready to run.
pub struct LoadedPlugin {
    pub plugin: Arc<Plugin>,
    pub settings: Settings,
    pub pinned: PluginUse,
    /// Whether its settings are fit to be shown to it.
    pub is_usable: bool,
}

impl LoadedPlugin {
    pub fn limits(&self, limits: &Limits) -> EpisodeLimits {
        if self.plugin.kind() == Kind::Judge { limits.judge } else { limits.episode }
    }
}

#[derive(Clone)]
struct Opened {
    plugin: Arc<Plugin>,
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
    blobs: HashMap<blake3::Hash, Blob>,
}

impl<'a> Library<'a> {
    pub fn new(
        sandbox: Sandbox,
        suite: &'a Suite,
        options: &'a Options,
        inputs: &'a mut Vec<PathBuf>,
    ) -> Self {
        Self { sandbox, suite, options, inputs, opened: HashMap::new(), blobs: HashMap::new() }
    }

    pub async fn load(&mut self, index: usize, problems: &mut Problems) -> Option<LoadedPlugin> {
        let (suite, spec) = (self.suite, &self.suite.uses[index]);
        let kind = if spec.is_judge { Kind::Judge } else { Kind::Scenario };
        let written = spec.source.as_deref()?;
        let (source, key) = (Source::of(written), (kind, written, &spec.blake3, &*spec.files));
        if !self.opened.contains_key(&key) {
            let opened = self.open(index, source, kind).await;
            self.opened.insert(key, opened.map_err(|error| source.cannot_load(Some(kind), error)));
        }
        let report =
            |error: Error| problems.add(suite.place_of(spec, "use"), error.message, error.hint);
        let Opened { plugin, identity, runtime, files } =
            self.opened[&key].clone().map_err(report).ok()?;

        let description = &plugin.description;
        check_grants(suite, spec, kind, &description.models, problems);
        let problems_before = problems.count();
        let settings = suite.settings(spec, &description.settings_schema, problems)?;
        let pinned = PluginUse {
            name: spec.name.clone(),
            source: source.to_string(),
            plugin: description.name.clone(),
            version: description.version.clone(),
            blake3: identity,
            runtime,
            files,
            settings: spec.settings.clone(),
            templates: settings.template_pointers(),
            models: spec.models.clone(),
            negated: spec.negate,
            counting: spec.counting,
            aggregates: spec.is_judge && description.aggregates,
        };
        Some(LoadedPlugin {
            plugin,
            settings,
            pinned,
            is_usable: problems.count() == problems_before,
        })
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
            plugin: plugin.into(),
            identity: package.identity().to_string(),
            runtime: package.script().map(|script| script.runtime.clone()),
            files: data.into_iter().map(pin).collect(),
        })
    }

    /// All that the run must keep of its plugins.
    pub fn into_blobs(self) -> Vec<Blob> {
        self.blobs.into_values().collect()
    }
}

fn check_grants(
    suite: &Suite,
    spec: &UseSpec,
    kind: Kind,
    needed: &[String],
    problems: &mut Problems,
) {
    let (kind, name, place) = (kind.name(), &spec.name, || suite.place_of(spec, "models"));
    for role in needed.iter().filter(|role| !spec.models.contains(role)) {
        let message = format!("{kind} `{name}` needs model `{role}`, which it was not granted");
        problems.add(place(), message, format!("add \"{role}\" to this {kind}'s `models`"));
    }
    for role in spec.models.iter().filter(|role| !suite.models.contains_key(*role)) {
        let message =
            format!("{kind} `{name}` is granted model `{role}`, which the suite does not have");
        problems.add(place(), message, format!("add a [models.{role}] table"));
    }
}
