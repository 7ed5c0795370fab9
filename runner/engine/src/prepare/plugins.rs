//! Loads the suite's plugins, and checks their settings and grants.

use std::borrow::Cow;
use std::collections::HashMap;

use sealbench_record::{EpisodeLimits, Limits, PluginUse};
use sealbench_sandbox::{Description, Kind, Plugin, Sandbox};
use sealbench_suite::{Place, Problems, Settings, Suite, UseSpec, read_bounded, suggest};

use super::Earlier;

const MAX_PLUGIN_MB: u64 = 128;
const BUILD_HINT: &str = "name a component that was built for sealbench:plugin@0.1.0; \
                          its path is relative to the suite";

/// One use of a plugin, ready to run.
pub struct LoadedPlugin {
    pub plugin: Plugin,
    pub settings: Settings,
    pub pinned: PluginUse,
    /// Whether its settings are fit to be shown to it.
    pub is_usable: bool,
    pub calls_once: bool,
    makes_checks: bool,
}

impl LoadedPlugin {
    pub fn limits(&self, limits: &Limits) -> EpisodeLimits {
        if self.plugin.kind() == Kind::Judge { limits.judge } else { limits.episode }
    }
}

struct Component {
    bytes: Cow<'static, [u8]>,
    hash: blake3::Hash,
    plugin: Plugin,
    description: Description,
}

/// Loads each component once, however many cases use it.
pub struct Library {
    sandbox: Sandbox,
    /// Those that cannot be loaded have a message and a hint.
    components: HashMap<(Kind, String), Result<Component, (String, String)>>,
}

impl Library {
    pub fn new(sandbox: Sandbox) -> Self {
        Self { sandbox, components: HashMap::new() }
    }

    pub async fn load(
        &mut self,
        suite: &Suite,
        index: usize,
        earlier: Option<&Earlier>,
        problems: &mut Problems,
    ) -> Option<LoadedPlugin> {
        let spec = &suite.uses[index];
        let kind = if spec.is_judge { Kind::Judge } else { Kind::Scenario };
        let source = spec.source.as_ref()?;
        let key = (kind, source.clone());
        if !self.components.contains_key(&key) {
            let pinned = earlier.map(|earlier| earlier.component(index));
            self.components.insert(key.clone(), self.open(suite, source, kind, pinned).await);
        }
        let report = |(message, hint): &(String, String)| {
            problems.add(suite.place_of(spec, "use"), message, hint)
        };
        let Component { hash, plugin, description, .. } =
            self.components[&key].as_ref().map_err(report).ok()?;

        check_grants(suite, spec, kind, &description.models, problems);
        let problems_before = problems.count();
        let settings = suite.settings(spec, &description.settings_schema, problems)?;
        let pinned = PluginUse {
            name: spec.name.clone(),
            source: source.clone(),
            plugin: description.name.clone(),
            version: description.version.clone(),
            blake3: hash.to_string(),
            settings: spec.settings.clone(),
            templates: settings.template_pointers(),
            models: spec.models.clone(),
        };
        let (is_usable, makes_checks) =
            (problems.count() == problems_before, description.makes_checks);
        Some(LoadedPlugin {
            plugin: plugin.clone(),
            settings,
            pinned,
            is_usable,
            calls_once: description.calls_once,
            makes_checks,
        })
    }

    async fn open(
        &self,
        suite: &Suite,
        source: &str,
        kind: Kind,
        pinned: Option<Result<Vec<u8>, String>>,
    ) -> Result<Component, (String, String)> {
        let cannot_load = |why: &dyn std::fmt::Display| {
            (format!("cannot load the {} `{source}`: {why}", kind.name()), BUILD_HINT.to_owned())
        };
        let bytes = match pinned {
            Some(pinned) => Cow::from(pinned.map_err(|why| cannot_load(&why))?),
            None if source.contains(['.', '/', '\\']) => {
                let bytes = read_bounded(&suite.resolve(source), MAX_PLUGIN_MB);
                Cow::from(bytes.map_err(|why| cannot_load(&why))?)
            }
            None => Cow::from(builtin(source, kind)?),
        };
        let plugin = self.sandbox.load(&bytes, kind).map_err(|why| cannot_load(&why))?;
        let description = plugin.describe().await.map_err(|why| cannot_load(&why))?;
        Ok(Component { hash: blake3::hash(&bytes), bytes, plugin, description })
    }

    /// The bytes of each distinct component.
    pub fn into_components(self) -> Vec<Cow<'static, [u8]>> {
        let distinct: HashMap<_, _> =
            self.components.into_values().flatten().map(|c| (c.hash, c.bytes)).collect();
        distinct.into_values().collect()
    }
}

fn builtin(name: &str, kind: Kind) -> Result<&'static [u8], (String, String)> {
    let catalogue = match kind {
        Kind::Scenario => sealbench_builtins::SCENARIOS,
        Kind::Judge => sealbench_builtins::JUDGES,
    };
    catalogue.iter().find(|(known, _)| *known == name).map(|(_, bytes)| *bytes).ok_or_else(|| {
        let hint = suggest(name, catalogue.iter().map(|(known, _)| *known), "built-ins");
        (format!("there is no built-in {} `{name}`", kind.name()), hint)
    })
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

/// A run that could give no verdict would spend its tokens for nothing.
pub fn check_casts(suite: &Suite, plugins: &[Option<LoadedPlugin>], problems: &mut Problems) {
    let makes_no_checks =
        |index: usize| plugins[index].as_ref().is_some_and(|plugin| !plugin.makes_checks);
    let unjudged =
        suite.casts.iter().any(|cast| cast.judges.is_empty() && makes_no_checks(cast.scenario));
    if unjudged && !suite.has_faulty_keys() {
        let hint = "add a [[judges]] table, with use = \"match\" to compare outputs with targets";
        problems.add(
            Place::new(suite.path(), None),
            "there are items that nothing would judge",
            hint,
        );
    }
}
