//! The `evidence` judge: what an app stored, and what a role was sent.

#[cfg(test)]
mod tests;

use sealbench_checks::{Checklist, Evidence, fields, naming_problem};
use sealbench_plugin::{Episode, Finding, Item, Judge, Result, Verdict};

struct EvidenceJudge;

impl Judge for EvidenceJudge {
    type Settings = Evidence;
    const INSPECTS_APPS: bool = true;

    /// It cites nothing: the records of what it finds are its own, and not of the play.
    fn judge(evidence: &Evidence, _: &Episode) -> Result<Verdict> {
        // A template may have come out empty.
        if let Some(problem) = evidence.problems().into_iter().next() {
            return Err(problem.into());
        }
        let mut list = Checklist::default();
        evidence.check(&mut list)?;
        Ok(Verdict::all(list.checks))
    }

    fn check_settings(evidence: &Evidence) -> Vec<Finding> {
        let (mut findings, mut planned) = (evidence.problems(), Checklist::default());
        evidence.leave_unchecked(&mut planned);
        findings
            .extend(naming_problem(&planned.checks, |message| Finding::setting("use", message)));
        if findings.is_empty() && planned.checks.is_empty() {
            let finding = Finding::setting("use", "`evidence` has nothing to check");
            findings.push(finding.hint("set `stored` or `never_sent`"));
        }
        findings
    }

    fn check_item(evidence: &Evidence, item: &Item) -> Option<Finding> {
        evidence.texts().find_map(|(key, text)| fields::problem_with_template(key, text, item))
    }
}

sealbench_plugin::export_judge!(EvidenceJudge, name = "evidence");
