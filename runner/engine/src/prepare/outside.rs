//! Sets up the apps, programs and servers that some plugin is granted. Nothing is sent.

use std::cell::{LazyCell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use sealbench_outside::{App, Context, Problem, Program, Server};
use sealbench_package::MAX_MB;
use sealbench_record::{AppUse, Blob, Endpoint, Pin, PluginUse, ServerUse, read_bounded};
use sealbench_suite::outside::{AppTable, ProgramTable};
use sealbench_suite::{ModelSource, Problems, Suite, child, suggest};

use super::{Adoption, Code, LoadedPlugin, Options};
use crate::outside::Outside;

#[derive(Default)]
pub struct SetUp {
    pub outside: Outside,
    /// By role.
    pub endpoints: BTreeMap<String, Endpoint>,
    pub apps: BTreeMap<String, AppUse>,
    pub servers: BTreeMap<String, ServerUse>,
}

/// All but the address.
pub fn app_use(table: &AppTable) -> AppUse {
    table.evidence.as_ref().map_or_else(AppUse::default, |evidence| AppUse {
        address: String::new(),
        database: evidence.database.is_some(),
        log: evidence.log.is_some(),
        get: evidence.get,
        exclusive: !evidence.isolated,
    })
}

/// Reports what `make` finds wrong with the table at `pointer`.
fn made<T>(
    suite: &Suite,
    options: &Options,
    pointer: &str,
    problems: &mut Problems,
    make: impl FnOnce(&Context) -> Result<T, Vec<Problem>>,
) -> Option<Arc<T>> {
    let (problems, folder) = (RefCell::new(problems), suite.resolve("."));
    let dotenv = LazyCell::new(|| suite.variables(&mut problems.borrow_mut()));
    let variables = &|name: &str| super::variable(name, || &dotenv);
    let made = make(&Context { folder: &folder, variables, needs_keys: options.needs_keys });
    let report = |found: Problem| {
        problems.borrow_mut().add(
            suite.place(&format!("{pointer}{}", found.pointer)),
            found.message,
            found.hint,
        )
    };
    made.map(Arc::new).map_err(|found| found.into_iter().for_each(report)).ok()
}

/// With its first file, where that is known.
pub type PinnedProgram = (Arc<Program>, Option<Blob>);

pub fn program(
    suite: &Suite,
    options: &Options,
    table: &ProgramTable,
    pointer: &str,
    inputs: &mut Vec<PathBuf>,
    problems: &mut Problems,
) -> Option<PinnedProgram> {
    let program = made(suite, options, pointer, problems, |context| Program::new(table, context))?;
    inputs.extend(program.source().map(PathBuf::from));
    let source = program.source().and_then(|file| read_bounded(file, MAX_MB).ok());
    Some((program, source.map(Blob::new)))
}

pub fn set_up(
    suite: &Suite,
    options: &Options,
    plugins: &[&PluginUse],
    inputs: &mut Vec<PathBuf>,
    problems: &mut Problems,
) -> SetUp {
    let mut set = SetUp::default();
    for (role, spec) in suite
        .models
        .iter()
        .filter(|(role, _)| plugins.iter().any(|plugin| plugin.models.contains(role)))
    {
        let endpoint = match &spec.source {
            Some(ModelSource::App { name, .. }) if !suite.apps.contains_key(name) => {
                let hint = suggest(name, suite.apps.keys().map(String::as_str), "apps");
                problems.add(
                    suite.place(&child(&spec.pointer, "app")),
                    format!("there is no [apps.{name}]"),
                    hint,
                );
                None
            }
            Some(ModelSource::App { name, base_url }) => set
                .app(suite, options, name, base_url.as_deref(), problems)
                .map(|app| Endpoint::App {
                    name: name.clone(),
                    address: app.address(),
                    item_fields: app.item_fields(),
                }),
            Some(ModelSource::Program(table)) => {
                program(suite, options, table, &spec.pointer, inputs, problems).map(
                    |(program, source)| {
                        let pin = |blob: Blob| Pin {
                            path: table.python.clone().unwrap_or_default(),
                            blake3: blob.hash().to_string(),
                        };
                        set.outside.programs.insert(role.clone(), program.clone());
                        Endpoint::Program {
                            command: program.command(),
                            source: source.map(pin),
                            item_fields: program.item_fields(),
                        }
                    },
                )
            }
            _ => None,
        };
        set.endpoints.extend(endpoint.map(|endpoint| (role.clone(), endpoint)));
    }
    // What the judges of another run were granted is only a record.
    let source = options.adopts.as_ref().and_then(Adoption::source).map(|source| &source.plan);
    for name in BTreeSet::from_iter(plugins.iter().flat_map(|plugin| &plugin.apps)) {
        match source {
            Some(source) => _ = set.apps.entry(name.clone()).or_insert(source.apps[name].clone()),
            None => _ = set.app(suite, options, name, None, problems),
        }
    }
    if suite.uses.iter().any(|spec| spec.pinned.is_some()) {
        return set;
    }
    for name in BTreeSet::from_iter(plugins.iter().flat_map(|plugin| &plugin.servers)) {
        let table = &suite.servers[name];
        if let Some(server) = made(suite, options, &child("/servers", name), problems, |context| {
            Server::new(table, context)
        }) {
            set.servers.insert(
                name.clone(),
                ServerUse { address: server.address(), is_program: table.url.is_none() },
            );
            set.outside.servers.insert(name.clone(), server);
        }
    }
    set
}

impl SetUp {
    fn app(
        &mut self,
        suite: &Suite,
        options: &Options,
        name: &str,
        base_url: Option<&str>,
        problems: &mut Problems,
    ) -> Option<Arc<App>> {
        if !self.apps.contains_key(name) {
            let table = &suite.apps[name];
            let app = made(suite, options, &child("/apps", name), problems, |context| {
                App::new(table, base_url, context)
            })?;
            self.apps.insert(name.into(), AppUse { address: app.address(), ..app_use(table) });
            self.outside.apps.insert(name.into(), app);
        }
        self.outside.apps.get(name).cloned()
    }
}

/// Starts a worker of each program, so that one which cannot load is found before any call.
pub async fn warm(
    suite: &Suite,
    outside: &Outside,
    plugins: &[LoadedPlugin],
    problems: &mut Problems,
) {
    let mut programs = Vec::from_iter(
        outside.programs.iter().map(|(role, program)| (&suite.models[role].pointer, program)),
    );
    for (spec, loaded) in suite.uses.iter().zip(plugins) {
        if let Code::Program(program) = &loaded.code
            && !programs.iter().any(|(_, known)| Arc::ptr_eq(known, program))
        {
            programs.push((&spec.pointer, program));
        }
    }
    for (pointer, program) in programs {
        if let Err(fault) = program.warm().await {
            problems.add(
                suite.place(pointer),
                format!("the program does not start: {fault}"),
                "correct it, or its environment",
            );
        }
    }
}
