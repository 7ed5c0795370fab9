//! The rules that a group must meet. They rest on rows, plans and seals, never on a result.

use std::collections::BTreeSet;

use sealbench_ledger::{Configuration, Draws, Ledger, Run, State};
use sealbench_record::{Plan, RunFolder, seal};

use super::promoter::Promoter;
use super::{Refusal, refuse_if};
use crate::filing::id_of;
use crate::filing::members::{Members, choose_suite, filed_seal};

const LEAST_REPLICATES: u64 = 2;

pub struct Candidacy {
    pub runs: Vec<RunFolder>,
    pub configuration: Configuration,
    /// Items in the holdout.
    pub held_out: u64,
}

impl Candidacy {
    /// `name` is the group as the user wrote it.
    pub(super) fn of(
        ledger: &Ledger,
        state: &State,
        name: &str,
        draws: &Draws,
        promoter: &Promoter,
    ) -> Result<Self, Refusal> {
        choose_suite(state, name, None)?;
        let mut all = draws.pooled.iter().chain(draws.left_out.iter().map(|(run, _)| run));
        all.try_for_each(|run| promoter.check_is_no_author(run))?;
        let runs = Members::of(ledger, "the group", draws, filed_seal)?.runs;
        runs.iter().try_for_each(|run| promoter.check_is_no_signer(run))?;

        let locate = ledger.locator();
        let plan_of = |run: &Run| -> Result<Plan, Refusal> {
            let folder = RunFolder::at(locate(&run.filed.path));
            let why = format!("{} is not the run that was filed", folder.path().display());
            refuse_if(id_of(&folder)? != run.id(), why)?;
            Ok(folder.plan()?)
        };
        let (mut replicates, mut held_out, mut configurations) = (0, 0, Vec::new());
        for run in &draws.pooled {
            let plan = plan_of(run)?;
            // Only the run that made a rescoring's plays knows their scenario.
            let played = state.sources_of(&run.filed).last().map(plan_of).transpose()?;
            configurations.push(Configuration::of(&plan, played.as_ref().unwrap_or(&plan)));
            (replicates, held_out) = (replicates + u64::from(plan.replicates), plan.held_out);
        }
        refuse_if(
            replicates < LEAST_REPLICATES,
            format!("it has {replicates} replicate, and a baseline needs {LEAST_REPLICATES}"),
        )?;
        let configuration = configurations.swap_remove(0);
        let mixed = configurations.iter().flat_map(|other| configuration.mixes_with(other));
        let mixed = Vec::from_iter(BTreeSet::from_iter(mixed)).join(" and ");
        refuse_if(!mixed.is_empty(), format!("it mixes runs that differ in {mixed}"))?;
        Ok(Self { runs, configuration, held_out })
    }
}

/// Hashes every file, and parses none.
pub(super) fn check_seals(runs: &[RunFolder]) -> Result<(), Refusal> {
    runs.iter().try_for_each(|run| Ok(seal::inspect(run)?.intact(run).map(drop)?))
}
