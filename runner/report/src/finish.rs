//! Turns a played run into a sealed one.

use sealbench_record::{Journal, Plan, REPORT, Result, RunEvent, RunFolder, SCORES, seal};

use crate::{Baseline, SealedRun, Tally, sealed};

/// Keeps a report small. `compare` lists them all.
const DIFFERENCES_LISTED: usize = 100;

pub fn finish(
    folder: RunFolder,
    plan: &Plan,
    journal: &Journal,
    tally: &mut Tally,
    baseline: Option<Baseline>,
) -> Result<SealedRun> {
    let mut report = folder.write_with(SCORES, |scores| tally.report(plan, scores))?;
    if let Some(baseline) = baseline {
        let comparison = baseline.compare_scores(
            &report,
            &tally.aggregates,
            None,
            sealed::scores(&folder)?,
            DIFFERENCES_LISTED,
        )?;
        let json = serde_json::to_value(&comparison).expect("a comparison has only string keys");
        journal.note(&RunEvent::Compared(json))?;
        report = report.against(Some(comparison));
    }
    journal.sync()?;
    folder.write(REPORT, RunFolder::json_text(&report).as_bytes())?;
    Ok(SealedRun { seal: seal::write(&folder)?, folder, report })
}
