//! The `audit` judge: a model or a program names errors, and this does the arithmetic.
//!
//! A transcript becomes a [`Story`], of which a [`Scope`](scope::Scope) shows a [`View`]. For each
//! dimension of the criteria, the checks of [`program`] and an [`Examiner`] make claims, and a
//! [`Tally`] decides which of them count.

mod criteria;
mod examiner;
mod program;
mod report;
mod scope;
mod settings;
mod story;
mod tally;
#[cfg(test)]
mod tests;
mod windows;
mod wording;

use sealbench_plugin::{Episode, Finding, Judge, Result, Verdict};

use criteria::Dimension;
use examiner::Examiner;
use report::{Basis, Report};
use scope::View;
use settings::{Mode, Settings};
use story::Story;
use tally::{Finder, Tally};

struct Audit;

impl Judge for Audit {
    type Settings = Settings;
    const MODELS: &[&str] = &[examiner::JUDGE];

    fn judge(settings: &Settings, episode: &Episode) -> Result<Verdict> {
        let (scope, dimensions) = (settings.scope()?, settings.dimensions()?);
        let story = Story::new(episode, settings.player.as_deref());
        let view = match View::new(&story, &scope) {
            Ok(view) => view,
            Err(reason) => return Ok(Verdict::abstain(reason)),
        };
        let mut examiner = Examiner::new(&view, settings.window_size());
        let mut audited = Vec::new();
        for dimension in &dimensions {
            audited.push(audit(dimension, &view, settings.mode, &mut examiner)?);
        }
        Ok(Report { scope: &scope, mode: settings.mode, audited, effort: examiner.effort }
            .verdict())
    }

    fn check_settings(settings: &Settings) -> Vec<Finding> {
        settings.problems()
    }
}

fn audit<'a>(
    dimension: &'a Dimension,
    view: &'a View,
    mode: Mode,
    examiner: &mut Examiner,
) -> Result<(Tally<'a>, Basis<'a>)> {
    let mut tally = Tally::new(dimension, view);
    let mut checked = Vec::new();
    let mut is_settled = true;
    for error in &dimension.errors {
        let check = error.program.filter(|_| mode != Mode::Model);
        let proof = check.map(|check| check.run(view, &error.name)).unwrap_or_default();
        is_settled &= proof.is_complete;
        checked.extend(proof.has_result.then_some(error.name.as_str()));
        proof.claims.into_iter().for_each(|claim| tally.weigh(claim, Finder::Program));
    }
    if view.replies() < dimension.min_replies && tally.counted.is_empty() {
        return Ok((tally, Basis::TooFewReplies));
    }
    if is_settled || mode == Mode::Program {
        return Ok((tally, Basis::Program { checked }));
    }
    let testimony = examiner.examine(dimension)?;
    testimony.errors.into_iter().for_each(|claim| tally.weigh(claim, Finder::Model));
    Ok((tally, Basis::Model { could_judge: testimony.can_judge }))
}

sealbench_plugin::export_judge!(Audit, name = "audit");
