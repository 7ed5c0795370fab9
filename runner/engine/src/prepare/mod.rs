//! From a suite to a plan, with everything checked that can be before a call.

mod models;
mod plugins;
mod preflight;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use sealbench_record::{FORMAT, Plan};
use sealbench_sandbox::Sandbox;
use sealbench_suite::{Items, Overrides, Place, Problems, Suite};

pub use models::{Role, load_stub};
pub use plugins::LoadedPlugin;

pub struct Options {
    pub overrides: Overrides,
    pub label: Option<String>,
    pub concurrency: u32,
    /// Where compiled plugins are kept.
    pub cache: Option<PathBuf>,
    /// Off for a plan that is only to be looked at.
    pub needs_keys: bool,
}

pub struct Prepared {
    pub plan: Plan,
    /// In the order of the plan's.
    pub(crate) plugins: Vec<LoadedPlugin>,
    pub(crate) components: Vec<Cow<'static, [u8]>>,
    pub(crate) roles: BTreeMap<String, Role>,
    pub(crate) items: Items,
}

pub async fn prepare(suite: &Path, options: Options) -> Result<Prepared, Problems> {
    let mut problems = Problems::default();
    match try_prepare(suite, options, &mut problems).await {
        Some(prepared) if problems.is_empty() => Ok(prepared),
        _ => Err(problems),
    }
}

async fn try_prepare(path: &Path, options: Options, problems: &mut Problems) -> Option<Prepared> {
    let (suite, mut items) = Suite::load(path, &options.overrides, problems)?;
    let instances = u64::from(options.concurrency).min(items.selection().planned).max(1) as u32;
    let sandbox = Sandbox::new(suite.limits.plugin, instances, options.cache).map_err(|error| {
        let message = format!("cannot start the sandbox: {error}");
        problems.add(Place::new(suite.path(), None), message, "try a lower --concurrency");
    });
    let mut library = plugins::Library::new(sandbox.ok()?);
    let mut plugins = Vec::new();
    for spec in &suite.uses {
        plugins.push(library.load(&suite, spec, problems).await);
    }
    plugins::check_casts(&suite, &plugins, problems);
    if let Err(error) = preflight::check(&suite, &mut plugins, &mut items, problems).await {
        problems.add_temporary_file_error(suite.path(), &error);
    }
    let roles = models::connect(&suite, options.needs_keys, problems);

    let plugins: Vec<_> = plugins.into_iter().collect::<Option<_>>()?;
    let plan = Plan {
        format: FORMAT,
        sealbench: env!("CARGO_PKG_VERSION").into(),
        created: humantime::format_rfc3339_micros(SystemTime::now()).to_string(),
        name: suite.name,
        label: options.label,
        seed: suite.seed,
        suite: suite.pin,
        dataset: suite.dataset,
        selection: items.selection().clone(),
        plugins: plugins.iter().map(|plugin| plugin.pinned.clone()).collect(),
        casts: suite.casts,
        models: roles.iter().map(|(name, role)| (name.clone(), role.model.clone())).collect(),
        limits: suite.limits,
        concurrency: options.concurrency,
    };
    Some(Prepared { plan, plugins, components: library.into_components(), roles, items })
}
