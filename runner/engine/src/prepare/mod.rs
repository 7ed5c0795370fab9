//! From a suite to a plan, with everything checked that can be before a call.

mod adoption;
mod cases;
mod casts;
mod earlier;
mod episodes;
mod git;
mod grants;
mod models;
mod outside;
mod pinned;
mod plugins;
mod preflight;
mod worst_case;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use sealbench_endpoint::holds_secret;
use sealbench_record::{Blob, Endpoint, FORMAT, Item, JUDGE, Plan, RunFolder, SubjectFlags};
use sealbench_sandbox::{MemoryBound, Sandbox};
use sealbench_suite::{Images, Items, ModelSource, Overrides, Place, Problems, Suite, Variables};

use crate::outside::Outside;
use crate::role::Role;
pub use adoption::{Adoption, Sheet, Source};
pub use earlier::Earlier;
pub use episodes::{Episodes, rechecks};
pub use models::load_stub;
pub use pinned::Shelf;
pub use plugins::{Code, LoadedPlugin};

pub struct Options {
    pub overrides: Overrides,
    pub concurrency: u32,
    /// Where compiled and downloaded plugins are kept.
    pub cache: Option<PathBuf>,
    /// Off for a plan that is only to be looked at.
    pub needs_keys: bool,
    pub resumes: Option<Earlier>,
    /// Goes with [`Overrides::judging`].
    pub adopts: Option<Adoption>,
}

pub struct Prepared {
    pub plan: Plan,
    /// In the order of the plan's.
    pub(crate) plugins: Vec<LoadedPlugin>,
    pub(crate) roles: BTreeMap<String, Role>,
    pub(crate) outside: Outside,
    pub(crate) episodes: Episodes,
    /// The hand-written items, any of which may have to be played again.
    pub(crate) cases: Vec<Item>,
    pub(crate) images: BTreeSet<String>,
    image_files: Images,
    blobs: Vec<Blob>,
}

impl Prepared {
    /// Puts the plugins and images in a new run's folder. See [`RunFolder::keep`] for `sibling`.
    pub fn write_blobs(
        &self,
        folder: &RunFolder,
        sibling: Option<&RunFolder>,
    ) -> sealbench_record::Result<()> {
        self.blobs.iter().try_for_each(|blob| folder.keep(blob, sibling))?;
        self.images.iter().try_for_each(|name| folder.write_blob(&self.image_files.read(name)?))
    }

    /// Where each role is now, which for a resumed run may not be where its plan says.
    pub fn endpoints(&self) -> BTreeMap<String, Endpoint> {
        self.roles.iter().map(|(name, role)| (name.clone(), role.model.endpoint.clone())).collect()
    }
}

/// Adds to `inputs` each file that it reads or looks for, also where it fails.
pub async fn prepare(
    suite: &Path,
    options: Options,
    inputs: &mut Vec<PathBuf>,
) -> Result<Prepared, Problems> {
    let mut problems = Problems::default();
    match try_prepare(suite, options, inputs, &mut problems).await {
        Some(prepared) if problems.is_empty() => Ok(prepared),
        _ => Err(problems),
    }
}

async fn try_prepare(
    path: &Path,
    options: Options,
    inputs: &mut Vec<PathBuf>,
    problems: &mut Problems,
) -> Option<Prepared> {
    inputs.push(Suite::file(path));
    let (mut suite, mut items) = Suite::load(path, &options.overrides, problems)?;
    let mut plays = None;
    if let Some(adoption) = &options.adopts {
        let gathered = adoption.gather(&mut suite, items, &options.overrides, problems);
        let gathered = gathered.map_err(|error| problems.add_unreadable(error)).ok()?;
        (plays, items) = (Some(gathered.0), gathered.1);
    }
    inputs.extend(suite.item_files().cloned());
    inputs.extend(suite.models.values().filter_map(|model| match &model.source {
        Some(ModelSource::Stub { path, .. }) => Some(path.clone()),
        _ => None,
    }));
    if options.resumes.as_ref().is_some_and(|earlier| !earlier.check_files(&suite, problems)) {
        return None;
    }

    let instances = u64::from(options.concurrency)
        .min(items.selection().planned * u64::from(suite.replicates))
        .max(1) as u32;
    let sandbox =
        Sandbox::new(suite.limits.plugin, instances, options.cache.as_deref()).map_err(|error| {
            let message = format!("cannot start the sandbox: {error}");
            problems.add(Place::new(suite.path(), None), message, "try a lower --concurrency");
        });
    let is_foreign = suite.uses.iter().any(|spec| spec.pinned.is_some());
    let bound = is_foreign.then(|| MemoryBound::set(suite.limits.plugin, instances));
    let mut library = plugins::Library::new(sandbox.ok()?, &suite, &options, inputs);
    let mut plugins = Vec::new();
    for index in 0..suite.uses.len() {
        plugins.push(library.load(index, problems).await);
    }
    let mut blobs = library.into_blobs();
    let sheet = options.adopts.as_ref().and_then(|adoption| adoption.source()?.sheet.as_ref());
    blobs.extend(sheet.map(|sheet| sheet.file.clone()));
    casts::check(&suite, &plugins, problems);
    let pinned = Vec::from_iter(plugins.iter().flatten().map(|loaded| &loaded.pinned));
    let outside::SetUp { outside, endpoints, apps, servers } =
        outside::set_up(&suite, &options, &pinned, inputs, problems);
    let images = preflight::check(&suite, &endpoints, &mut plugins, &mut items, problems).await;
    let images =
        images.map_err(|error| problems.add_temporary_file_error(suite.path(), &error)).ok();
    // Every template has now been rendered once, and the user's own programs must not be bound.
    drop(bound);
    // The roles of a plugin that did not load are checked all the same.
    let granted =
        suite.uses.iter().zip(&plugins).map(|(spec, loaded)| {
            &loaded.as_ref().map_or(&spec.models, |it| &it.pinned.models)[..]
        });
    let roles = models::connect(&suite, &options, &Vec::from_iter(granted), endpoints, problems);

    let plugins: Vec<_> = plugins.into_iter().collect::<Option<_>>()?;
    let is_idle =
        !plugins.iter().any(|plugin| plugin.pinned.models.iter().any(|role| role == JUDGE));
    if suite.is_only_judging() && is_idle && options.overrides.subject != SubjectFlags::default() {
        let message = "flags about a model name the role `judge`, which no judge here calls";
        problems.add(Place::new(Path::new(""), None), message, "leave them out");
    }
    if options.needs_keys && problems.is_empty() {
        outside::warm(&suite, &outside, &plugins, problems).await;
    }
    let (place, images) = (Place::new(suite.path(), None), images?);
    let (held_out, cases) = survey(&suite, &mut items)
        .map_err(|error| problems.add_temporary_file_error(path, &error))
        .ok()?;
    let (episodes, selection) = match plays {
        Some(plays) => plays.select(items).map_err(|error| problems.add_unreadable(error)).ok()?,
        None => episodes::of_items(items, suite.replicates),
    };
    let origin = options.adopts.as_ref().map(|adoption| adoption.origin(&options.overrides));
    let plan = Plan {
        format: FORMAT,
        sealbench: env!("CARGO_PKG_VERSION").into(),
        created: humantime::format_rfc3339_micros(SystemTime::now()).to_string(),
        name: suite.name,
        label: None,
        seed: suite.seed,
        git: None,
        suite: suite.pin,
        images: (!images.is_empty()).then(|| {
            blake3::hash(String::from_iter(images.iter().map(String::as_str)).as_bytes())
                .to_string()
        }),
        flags: without_secrets(options.overrides.subject),
        baseline: None,
        reuse: None,
        dataset: suite.dataset,
        columns: suite.columns,
        origin,
        selection,
        replicates: suite.replicates,
        variant: suite.variant,
        cluster: suite.cluster,
        has_holdout: suite.has_holdout,
        shares_cap: false,
        held_out,
        gates: suite.gates,
        plugins: plugins.iter().map(|plugin| plugin.pinned.clone()).collect(),
        casts: suite.casts,
        models: roles.iter().map(|(name, role)| (name.clone(), role.model.clone())).collect(),
        apps,
        servers,
        limits: suite.limits,
        concurrency: options.concurrency,
    };
    let plan = match options.resumes {
        Some(earlier) => earlier.continued(plan, place, problems),
        None => Plan { git: git::state_of(Path::new(&plan.suite.path)), ..plan },
    };
    Some(Prepared {
        plan,
        plugins,
        roles,
        outside,
        episodes,
        cases,
        images,
        image_files: suite.images,
        blobs,
    })
}

/// How many of the selected items are held out, and the items themselves if they are cases.
fn survey(suite: &Suite, items: &mut Items) -> std::io::Result<(u64, Vec<Item>)> {
    let (mut held_out, mut cases) = (BTreeSet::new(), Vec::new());
    let are_cases = suite.dataset.is_none() && !suite.is_only_judging();
    if suite.has_holdout || are_cases {
        for row in items.by_ref() {
            let (_, item) = row?;
            // A rescoring has an item once for each replicate.
            held_out.extend(item.held_out.then(|| item.id.clone()));
            cases.extend(are_cases.then_some(item));
        }
        items.rewind()?;
    }
    Ok((held_out.len() as u64, cases))
}

/// The process's own wins, and a `.env` file is read only if it is needed.
fn variable<'a>(name: &str, dotenv: impl FnOnce() -> &'a Variables) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty()).or_else(|| dotenv().get(name))
}

fn without_secrets(flags: SubjectFlags) -> SubjectFlags {
    SubjectFlags {
        base_url: flags.base_url.map(|url| if holds_secret(&url) { String::new() } else { url }),
        stub: flags.stub.map(|path| std::path::absolute(&path).unwrap_or(path)),
        ..flags
    }
}
