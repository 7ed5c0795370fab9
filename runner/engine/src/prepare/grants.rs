//! What each plugin may use.

use std::collections::BTreeMap;

use sealbench_record::{AppUse, JUDGE, SUBJECT};
use sealbench_sandbox::Description;
use sealbench_suite::{Problems, Suite, UseSpec};

/// Only what the suite has.
pub struct Granted {
    pub models: Vec<String>,
    pub apps: Vec<String>,
    pub servers: Vec<String>,
    /// A role that the suite lacks, and that the plugin's items are skipped without.
    pub lacks: Option<String>,
}

/// Where the suite does not say, a built-in gets what it asks for, and no other plugin does.
/// `evidence` has the apps that can be inspected.
pub fn resolve(
    suite: &Suite,
    spec: &UseSpec,
    evidence: &BTreeMap<String, AppUse>,
    wants: &Description,
    is_builtin: bool,
    problems: &mut Problems,
) -> Granted {
    let who = format!("{} `{}`", if spec.is_judge { "judge" } else { "scenario" }, spec.name);
    let is_skipped_for =
        |role: &String| wants.skips_without.contains(role) && !suite.models.contains_key(role);
    let mut models = spec.models.clone();
    let named = spec.named_roles(&wants.settings_schema);
    // An empty list says that a built-in judge is set up to need no model.
    let goes_without = is_builtin && spec.is_judge && !spec.has_default_models && models.is_empty();
    let needed = if named.is_empty() && !goes_without { &wants.models } else { &named };
    for role in needed.iter().filter(|role| !is_skipped_for(role)) {
        if models.contains(role) {
            continue;
        }
        if is_builtin && spec.has_default_models {
            models.push(role.clone());
        } else {
            let message = format!("{who} needs model `{role}`, which it was not granted");
            let kind = who.split(' ').next().unwrap_or_default();
            problems.add(
                suite.place_of(spec, "models"),
                message,
                format!("add \"{role}\" to this {kind}'s `models`"),
            );
        }
    }
    models.retain(|role| !is_skipped_for(role));

    if suite.is_only_judging() {
        keep_named(suite, spec, &mut models, problems);
    }
    let has_evidence = |name: &String| evidence.contains_key(name);
    let by_default =
        || Vec::from_iter(evidence.keys().filter(|_| is_builtin && wants.inspects_apps).cloned());
    let mut known = |mut names: Vec<String>,
                     (key, noun, table): (&str, &str, &str),
                     exists: &dyn Fn(&String) -> bool| {
        for name in names.extract_if(.., |name| !exists(name)) {
            let message =
                format!("{who} is granted {noun} `{name}`, which the suite does not have");
            problems.add(
                suite.place_of(spec, key),
                message,
                format!("add a [{key}.{name}{table}] table"),
            );
        }
        names
    };
    Granted {
        models: known(models, ("models", "model", ""), &|role| suite.models.contains_key(role)),
        apps: known(
            spec.apps.clone().unwrap_or_else(by_default),
            ("apps", "the evidence of app", ".evidence"),
            &has_evidence,
        ),
        servers: known(spec.servers.clone(), ("servers", "server", ""), &|name| {
            suite.servers.contains_key(name)
        }),
        lacks: wants.skips_without.iter().find(|role| is_skipped_for(role)).cloned(),
    }
}

/// In a run that only judges, reports and drops the roles that the user has not named a model for.
pub fn keep_named(
    suite: &Suite,
    spec: &UseSpec,
    models: &mut Vec<String>,
    problems: &mut Problems,
) {
    for role in models.extract_if(.., |role| !suite.models.contains_key(role)) {
        let table = format!("[models.{role}] in the file of judges");
        let (why, hint) = match &*role {
            SUBJECT => ("and the subject is never called here", "judge with another role".into()),
            JUDGE => {
                ("which you have not named", format!("pass --model or --stub, or add {table}"))
            }
            _ => ("which you have not named", format!("add {table}")),
        };
        let message = format!("judge `{}` needs model `{role}`, {why}", spec.name);
        problems.add(suite.place_of(spec, "models"), message, hint);
    }
}
