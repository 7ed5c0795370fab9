//! What the checks that were made leave open.

use sealbench_report::Recomputed;

use super::not_recomputed;
use crate::commands::Checks;

pub(super) fn of(run: &Recomputed, checks: &Checks) -> Vec<String> {
    let (plan, report) = (&run.plan, &run.report);
    let (is_own, is_vouched_for) =
        (plan.origin.is_none(), checks.is_pinned || checks.signer.is_some());
    let taken = checks.replay.as_ref().map(not_recomputed).unwrap_or_default().join(", ");
    let taken_as_recorded = format!("What the replay took from the journal as it stands: {taken}.");
    let open = [
        (
            !is_vouched_for,
            "That this is the run as it was first sealed. --pin or --signers would show that.",
        ),
        (checks.signer.is_none(), "Who stands behind it. --signers would show that."),
        (
            checks.replay.is_none(),
            "That its plugins would make these calls and give these verdicts. --replay would show that.",
        ),
        (!taken.is_empty(), &taken_as_recorded),
        (
            checks.dataset.is_none() && plan.has_own_items(),
            "That its items are those of your dataset. --dataset would show that.",
        ),
        (
            !plan.selection.skipped.is_empty() && (checks.dataset.is_none() || !is_own),
            "That the skipped items had to be skipped.",
        ),
        (
            !plan.models.is_empty(),
            "That the replies, token counts, times and outages in the journal came from the endpoints that it names. No provider signs them.",
        ),
        (report.reused_calls > 0, "That the reused answers are those of the run that it names."),
        (
            plan.rescoring().is_some(),
            "That its plays, their selection and their earlier verdicts are those of the run that it names. Rescoring that run yourself would show that.",
        ),
        (
            plan.import().is_some(),
            "That the imported conversations took place as they were recorded.",
        ),
        (
            plan.is_labelled(),
            "That its labels are right, or were given without sight of the verdicts.",
        ),
        (
            report.baseline.is_some(),
            "That its comparison with a baseline is right. `compare` would show that.",
        ),
        (
            true,
            "That its judges and their settings are fair. plan.json has them, and `rescore` applies your own.",
        ),
        (is_own, "That no other run was made and thrown away."),
    ];
    open.into_iter().filter(|(is_open, _)| *is_open).map(|(_, what)| what.into()).collect()
}
