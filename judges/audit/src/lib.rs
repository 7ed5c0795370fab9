//! The `audit` judge: a model or a program names errors, and this does the arithmetic.
//!
//! A transcript becomes a [`Story`], of which a [`Scope`](scope::Scope) shows a [`View`]. For each
//! dimension of the criteria, the checks of [`program`] and an [`Examiner`] make claims, and a
//! [`Tally`] decides which of them count.

mod attribution;
mod criteria;
mod examiner;
mod fields;
mod program;
mod prompt;
mod report;
mod scope;
mod settings;
mod story;
mod tally;
#[cfg(test)]
mod tests;
mod windows;
mod wording;

use sealbench_checks::as_error;
use sealbench_plugin::{Episode, Finding, Judge, Result, Verdict};

use criteria::Dimension;
use examiner::{Effort, Examiner, Testimony};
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
        let scope = settings.scope().map_err(as_error)?;
        let dimensions = settings.dimensions().map_err(as_error)?;
        let story = Story::new(episode, settings.player.as_deref());
        let view = match View::new(&story, &scope) {
            Ok(view) => view,
            Err(reason) => return Ok(Verdict::abstain(reason)),
        };
        let mode = settings.mode;
        let mut audited = Vec::from_iter(dimensions.iter().map(|it| by_program(it, &view, mode)));
        let effort = by_model(&mut audited, &view, settings);
        Report { scope: &scope, mode, audited, effort }.verdict()
    }

    fn check_settings(settings: &Settings) -> Vec<Finding> {
        settings.problems()
    }
}

fn by_program<'a>(dimension: &'a Dimension, view: &'a View, mode: Mode) -> (Tally<'a>, Basis<'a>) {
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
    let basis = if view.replies() < dimension.min_replies && tally.counted.is_empty() {
        Basis::TooFewReplies
    } else if is_settled || mode == Mode::Program {
        Basis::Program { checked }
    } else {
        Basis::Model { judged: 0 }
    };
    (tally, basis)
}

/// Asks about the dimensions that the program left to the model.
fn by_model(audited: &mut [(Tally, Basis)], view: &View, settings: &Settings) -> Effort {
    let open = audited.iter_mut().filter(|(_, basis)| matches!(basis, Basis::Model { .. }));
    let open = Vec::from_iter(open);
    if open.is_empty() {
        return Effort::default();
    }
    let mut examiner = Examiner::new(view, settings.window_size(), open.len());
    for (tally, basis) in open {
        let Testimony { errors, judged, breakage } = match &mut examiner {
            Ok(examiner) => examiner.examine(tally.dimension),
            Err(refusal) => Testimony { breakage: Some(refusal.clone()), ..Testimony::default() },
        };
        errors.into_iter().for_each(|claim| tally.weigh(claim, Finder::Model));
        *basis = breakage.map_or(Basis::Model { judged }, Basis::Broken);
    }
    examiner.map(|examiner| examiner.effort).unwrap_or_default()
}

sealbench_plugin::export_judge!(Audit, name = "audit");
