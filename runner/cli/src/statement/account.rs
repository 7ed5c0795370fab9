//! What a run says of itself: who answered, which items it took, and what was tried again.

use std::collections::BTreeSet;

use sealbench_record::{Endpoint, Plan, Selection};
use sealbench_report::{Recomputed, RoleUsage};

use super::Lines;
use crate::screen::excerpt;
use crate::views::{counted, grouped, imported};

pub(super) fn of(run: &Recomputed) -> Lines {
    let (mut lines, plan, report) = (Lines::default(), &run.plan, &run.report);
    lines.add(
        "run",
        format!("{}, made {} by sealbench {}", plan.name, plan.created, plan.sealbench),
    );
    if let Some(git) = &plan.git {
        let dirty = if git.dirty { ", with changes that were not committed" } else { "" };
        lines.add("suite", format!("commit {}{dirty}", git.commit));
    }
    if let Some(import) = plan.import() {
        lines.add("imported", imported(import));
    }
    if let Some(rescoring) = plan.rescoring() {
        lines.add("rescored", format!("from the run with the seal {}", rescoring.source.seal));
        for (role, model) in &rescoring.played_by {
            lines.add("played by", format!("{role}: {}", endpoint(&model.endpoint)));
        }
        rescoring
            .labels
            .iter()
            .for_each(|sheet| lines.add("labels", format!("blobs/{}", sheet.blake3)));
    }

    for (role, model) in &plan.models {
        lines.add("endpoint", format!("{role}: {}", endpoint(&model.endpoint)));
        let later = run.resumed_at.iter().filter_map(|endpoints| endpoints.get(role)).map(endpoint);
        for moved in
            BTreeSet::from_iter(later).into_iter().filter(|it| *it != endpoint(&model.endpoint))
        {
            lines.add("", format!("on a resume: {moved}"));
        }
        let reused = run.reused.get(role).copied().unwrap_or(0);
        report.models.get(role).into_iter().for_each(|usage| lines.add("", answers(usage, reused)));
    }
    if let Some(reused) = &plan.reuse {
        lines.add("reuse", format!("from the run with the seal {}", reused.seal));
    }

    lines.add("selection", selection(plan));
    if let Some(dataset) = &plan.dataset {
        let target =
            plan.columns.target.iter().map(|field| format!(", with the target in `{field}`"));
        lines.add(
            "dataset",
            format!("{} ({}){}", dataset.path, dataset.blake3, String::from_iter(target)),
        );
    }
    for item in &plan.selection.skipped {
        lines.add("skipped", format!("{}: {}", item.id, excerpt(&item.reason)));
    }
    plugins(plan).into_iter().for_each(|plugin| lines.add("plugin", plugin));

    let (failed, unsettled) =
        (grouped(report.usage.failed_tries), grouped(report.usage.unsettled_tries));
    lines.add("retries", format!("requests that failed: {failed}; left in flight: {unsettled}"));
    let (resumes, again) = (grouped(report.resumes), grouped(run.errors_played_again));
    lines.add("resumes", format!("{resumes}; errored attempts that were played again: {again}"));
    lines
}

fn endpoint(endpoint: &Endpoint) -> String {
    match endpoint {
        Endpoint::Stub(pin) => format!("a stub, not a model ({})", pin.path),
        Endpoint::Live { model, base_url, .. } => format!("live, {model} at {base_url}"),
        Endpoint::App { name, address, .. } => format!("live, the app `{name}` at {address}"),
        Endpoint::Program { command, .. } => format!("live, the program {command}"),
    }
}

fn answers(role: &RoleUsage, reused: u64) -> String {
    let mut said = format!("answered {}", counted(role.usage.calls, "call"));
    said.extend((reused > 0).then(|| format!("; {} reused from another run", grouped(reused))));
    let names = Vec::from_iter(role.served_by.iter().map(String::as_str)).join(", ");
    said.extend((!names.is_empty()).then(|| format!("; it called itself {}", excerpt(&names))));
    said
}

/// A rescoring takes its items from a run that had itself made a choice.
pub(super) fn selection(plan: &Plan) -> String {
    let Some(rescoring) = plan.rescoring() else { return choice(&plan.selection, plan, false) };
    let steps = rescoring.earlier_selections.iter().chain([&plan.selection]);
    let last = rescoring.earlier_selections.len();
    let steps = steps
        .enumerate()
        .map(|(at, step)| choice(step, plan, at == last && rescoring.labels.is_some()));
    Vec::from_iter(steps).join("; then, on rescoring, ")
}

fn choice(selection: &Selection, plan: &Plan, is_by_sheet: bool) -> String {
    let mut how = Vec::new();
    how.extend(is_by_sheet.then(|| "those on a sheet".into()));
    how.extend(
        (!selection.only.is_empty())
            .then(|| format!("only {}", excerpt(&selection.only.join(", ")))),
    );
    how.extend(
        selection.limit.map(|most| format!("a slice of {} by seed {}", grouped(most), plan.seed)),
    );
    let skipped = selection.skipped.len() as u64;
    how.extend((skipped > 0).then(|| format!("{} skipped at a plugin's word", grouped(skipped))));
    if how.is_empty() {
        how.push("none left out".into());
    }
    if plan.replicates > 1 && plan.rescoring().is_none() {
        how.push(format!("each {} times", plan.replicates));
    }
    let (planned, available) =
        (counted(selection.planned, "episode"), counted(selection.available, "item"));
    format!("{planned} of {available}: {}", how.join("; "))
}

/// Each once, however many cases use it.
fn plugins(plan: &Plan) -> BTreeSet<String> {
    let describe = |(index, plugin): (usize, &sealbench_record::PluginUse)| {
        let what = match sealbench_engine::is_builtin(plugin, plan.is_scenario(index)) {
            _ if plugin.copied => return format!("{}: its verdicts were copied here", plugin.name),
            _ if plugin.unconfined => "a program that ran outside the sandbox".into(),
            Some(true) => format!("this sealbench's built-in `{}`", plugin.source),
            Some(false) => {
                format!("named as the built-in `{}`, and not this sealbench's", plugin.source)
            }
            None => format!("its author's own, {}", plugin.source),
        };
        let marks = [(plugin.negated, ", negated"), (plugin.counting.advisory, ", advisory")];
        let marks =
            String::from_iter(marks.iter().filter(|(is_so, _)| *is_so).map(|(_, mark)| *mark));
        format!("{}: {what}{marks} ({})", plugin.name, plugin.blake3)
    };
    plan.plugins.iter().enumerate().map(describe).collect()
}

pub(super) fn unlike_ours(plan: &Plan) -> BTreeSet<&str> {
    let run = plan.plugins.iter().enumerate().filter(|(_, it)| !it.copied && !it.unconfined);
    let unlike = run
        .filter(|(at, it)| sealbench_engine::is_builtin(it, plan.is_scenario(*at)) == Some(false));
    unlike.map(|(_, plugin)| &*plugin.source).collect()
}
