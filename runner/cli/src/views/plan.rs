//! What a suite would do, and what it allows each plugin.

use std::collections::BTreeSet;

use sealbench_record::{Endpoint, EpisodeLimits, Model, Plan, RunFolder, Usd};

use super::format::{counted, grouped, milliseconds};
use crate::screen::{BOLD, DOUBT, FAINT, GOOD, Text, excerpt};

const HASH_DIGITS: usize = 12;
const FILES_SHOWN: usize = 10;

pub fn opening<'a>(text: &'a mut Text, plan: &Plan, folder: &RunFolder) -> &'a mut Text {
    let episodes = counted(plan.selection.planned, "episode");
    text.put(FAINT, format!("running {}: {episodes}, into {}", plan.name, folder.path().display()))
        .line("")
}

pub fn plan(plan: &Plan, worst_case: Option<Usd>) -> Text {
    let (mut text, selection) = (Text::default(), &plan.selection);
    text.put(GOOD, format!("{}: ", plan.name)).put(BOLD, "ready to run").line("");
    let source = plan
        .dataset
        .as_ref()
        .map_or("hand-written cases".into(), |pin| format!("rows of {}", pin.path));
    text.row(
        "items",
        format!(
            "{} of {} {source}",
            grouped(selection.planned / u64::from(plan.replicates)),
            grouped(selection.available)
        ),
    );
    plan.variant.iter().for_each(|name| _ = text.row("variant", name));
    if plan.replicates > 1 {
        text.row("replicates", grouped(plan.replicates.into()));
    }
    if plan.has_holdout {
        text.row("held out", counted(plan.held_out, "item"));
    }
    for skipped in &selection.skipped {
        text.row("skipped", format!("{}: {}", skipped.id, excerpt(&skipped.reason)));
    }
    for (role, model) in &plan.models {
        text.row("model", format!("{role}: {}", describe(model)));
        if let Some(price) = &model.price {
            let [input, output] =
                [price.base.input, price.base.output].map(|rate| rate.times(1_000_000));
            text.row(
                "price",
                format!("{input} in and {output} out per million tokens ({})", price.source),
            );
        }
    }
    for (name, app) in &plan.apps {
        text.row(
            "app",
            format!(
                "{name}: {}{}",
                app.address,
                if app.exclusive { ", one episode at a time" } else { "" }
            ),
        );
    }
    for (name, server) in &plan.servers {
        text.row("server", format!("{name}: {}", server.address));
    }
    text.row(
        "worst case",
        match (worst_case, plan.limits.run.usd) {
            (Some(Usd(0)), _) if !plan.uncapped().is_empty() => "not known".into(),
            (Some(most), Some(cap)) if most > cap => {
                format!("{cap}, the run's limit; all episodes could take {most}")
            }
            (Some(most), _) => format!("{most}, if no request is sent twice"),
            (None, Some(cap)) => format!("{cap}, the run's limit"),
            (None, None) => "no bound: that takes a price, and `usd` under [limits.run]".into(),
        },
    );
    uncapped(&mut text, &plan.uncapped());

    text.line("").put(BOLD, "plugins and their grants").line("");
    let mut rows = Vec::new();
    for (index, plugin) in plan.plugins.iter().enumerate().filter(|(_, plugin)| !plugin.unconfined)
    {
        let kind = if plan.is_scenario(index) { "scenario" } else { "judge" };
        let models = plugin.models.iter().map(|role| format!("model `{role}`"));
        let apps = plugin.apps.iter().map(|app| format!("the evidence of app `{app}`"));
        let servers = plugin.servers.iter().map(|server| format!("server `{server}`"));
        let files = plugin.files.iter().take(FILES_SHOWN).map(|file| format!("file {}", file.path));
        let more = plugin
            .files
            .len()
            .checked_sub(FILES_SHOWN + 1)
            .map(|more| counted(more as u64 + 1, "more file"));
        let grants =
            Vec::from_iter(models.chain(apps).chain(servers).chain(files).chain(more)).join(", ");
        let grants = if grants.is_empty() { "nothing" } else { &grants };
        let (name, source, hash) = (&plugin.name, &plugin.source, &plugin.blake3[..HASH_DIGITS]);
        let row = (kind, format!("{name} ({source} {}, {hash}) may use {grants}", plugin.version));
        if !rows.contains(&row) {
            text.row(kind, &row.1);
            rows.push(row);
        }
    }
    text.put(FAINT, "  No plugin gets other files, sockets, variables or the real time.").line("");

    unconfined(&mut text, plan);

    let (run, plugin) = (plan.limits.run, plan.limits.plugin);
    text.line("").put(BOLD, "limits").line("");
    text.row("episode", allowance(&plan.limits.episode))
        .row("judge", allowance(&plan.limits.judge));
    let time = run.time_ms.map_or("no time limit".into(), milliseconds);
    text.row(
        "run",
        format!("{}, {}, {time}, {} at once", tokens(run.tokens), money(run.usd), plan.concurrency),
    );
    let cpu = milliseconds(plugin.cpu_ms);
    text.row(
        "plugin",
        format!(
            "{cpu} of CPU, {} MB of memory, {} MB of output",
            plugin.memory_mb, plugin.output_mb
        ),
    );
    text
}

pub fn uncapped(text: &mut Text, names: &[String]) {
    if !names.is_empty() {
        text.row(
            "uncapped",
            format!("spend inside `{}` is not capped, and not counted", names.join("`, `")),
        );
    }
}

fn unconfined(text: &mut Text, plan: &Plan) {
    let roles = plan.models.iter().filter_map(|(role, model)| match &model.endpoint {
        Endpoint::Program { command, .. } => Some(format!("role `{role}` runs {command}")),
        _ => None,
    });
    let judges = plan
        .plugins
        .iter()
        .filter(|plugin| plugin.unconfined)
        .map(|judge| format!("judge `{}` runs {}", judge.name, judge.source));
    let servers = plan
        .servers
        .iter()
        .filter(|(_, server)| server.is_program)
        .map(|(name, server)| format!("server `{name}` runs {}", server.address));
    for what in BTreeSet::from_iter(roles.chain(judges).chain(servers)) {
        text.put(DOUBT, "  unconfined ").line(format!("{what}, with your files and network"));
    }
}

fn describe(model: &Model) -> String {
    let mut said = match &model.endpoint {
        Endpoint::Stub(pin) => format!("the stub {}", pin.path),
        Endpoint::App { name, .. } => return format!("the app `{name}`"),
        Endpoint::Program { command, .. } => return format!("the program {command}"),
        Endpoint::Live { model, api, base_url, api_key_env, .. } => {
            let key =
                api_key_env.as_ref().map_or("no key".into(), |name| format!("the key in {name}"));
            format!("{model} at {base_url} ({api}), with {key}")
        }
    };
    said.extend(
        model
            .max_output_tokens
            .map(|cap| format!(", replies of at most {}", tokens(Some(cap.into())))),
    );
    said
}

fn allowance(limits: &EpisodeLimits) -> String {
    let (turns, calls) =
        (counted(limits.turns.into(), "turn"), counted(limits.calls.into(), "call"));
    format!(
        "{turns}, {calls}, {}, {}, {}",
        tokens(limits.tokens),
        money(limits.usd),
        milliseconds(limits.time_ms)
    )
}

fn money(limit: Option<Usd>) -> String {
    limit.map_or("no money limit".into(), |limit| limit.to_string())
}

fn tokens(limit: Option<u64>) -> String {
    limit.map_or("no token limit".into(), |limit| counted(limit, "token"))
}
