//! Turns a played run into a sealed one.

use std::collections::HashSet;
use std::io;
use std::path::Path;

use sealbench_record::{Journal, Plan, REPORT, Result, RunEvent, RunFolder, SCORES, seal};

use crate::{Baseline, Pool, Report, Score, SealedRun, Shown, Tally, sealed};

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
    if let Some(Baseline { pool, family }) = baseline {
        let candidate = unsealed(folder.path(), (plan, &report), tally, sealed::scores(&folder)?)?;
        let comparison = pool.compare_among(&candidate, None, family, DIFFERENCES_LISTED);
        let json = serde_json::to_value(&comparison).expect("a comparison has only string keys");
        journal.note(&RunEvent::Compared(json))?;
        report = report.against(Some(comparison));
    }
    journal.sync()?;
    folder.write(REPORT, RunFolder::json_text(&report).as_bytes())?;
    Ok(SealedRun { seal: seal::write(&folder)?, folder, report })
}

/// The cases that are to be played again, once all have been played.
pub fn suspects(
    plan: &Plan,
    tally: &mut Tally,
    baseline: &Baseline,
) -> io::Result<HashSet<String>> {
    let mut lines = Vec::new();
    // Earlier rechecks must not clear a case before it has had all of them.
    let report = Report { rechecks: Vec::new(), ..tally.report(plan, &mut lines)? };
    let scores = sealed::read_scores(&lines[..], SCORES.into());
    let candidate =
        unsealed(Path::new("."), (plan, &report), tally, scores).map_err(io::Error::other)?;
    Ok(baseline.pool.suspects(&candidate))
}

fn unsealed(
    path: &Path,
    run: (&Plan, &Report),
    tally: &Tally,
    scores: impl Iterator<Item = Result<Score>>,
) -> Result<Pool> {
    let mut pool = Pool::default();
    pool.add_run(path, run, tally.aggregates.clone(), scores, Shown::Open).map(|()| pool)
}
