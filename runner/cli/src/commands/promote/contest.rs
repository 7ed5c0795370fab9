//! A challenger against the incumbent. Nothing else in a promotion reads a result.

use sealbench_ledger::{Challenge, Contest, Decision, Event, Ruling, bar};
use sealbench_record::RunFolder;
use sealbench_report::{Comparison, Pool, Shown, Verdict};

use super::eligibility::{Candidacy, check_seals};
use super::{Hearing, Refusal, refuse_if};
use crate::filing::members::Members;

/// So that nobody wins by erroring on the hard items, or by changing them.
const LEAST_PAIRED_PERCENT: u64 = 90;
/// A difference that equals the bar must not miss it by rounding.
const ROUNDING: f64 = 1e-12;

impl Hearing<'_> {
    pub(super) fn contest(&mut self, incumbent: &Decision, new: &Candidacy) -> Result<(), Refusal> {
        let Members { runs: old, left_out } =
            Members::promoted_by(self.ledger, self.state, incumbent)?;
        // Invalidating the incumbent's best run must not lower the bar.
        refuse_if(
            !left_out.is_empty(),
            format!(
                "the baseline has lost a run, and needs a --refresh first: {}",
                left_out.join("; ")
            ),
        )?;
        let is_shared = incumbent.runs.iter().any(|run| self.decision.runs.contains(run));
        refuse_if(is_shared, "some of its runs are the baseline's own")?;
        check_seals(&old).and_then(|()| check_seals(&new.runs))?;

        let earlier =
            new.configuration.has_holdout.then(|| self.count_challenge(new)).transpose()?;
        let shown = if earlier.is_some() { Shown::HeldOut } else { Shown::All };
        let (comparison, scored) = match compare(&old, &new.runs, shown) {
            Ok(compared) => compared,
            Err(error) => {
                self.rule(Ruling::Undecided, error.to_string());
                return Ok(());
            }
        };
        let (ruling, reason) = match (comparison.verdict, earlier) {
            (Verdict::Invalid, _) => (Ruling::Undecided, comparison.reason.clone()),
            (_, Some(earlier)) => on_holdout(&comparison, scored.max(new.held_out), earlier),
            (Verdict::Regressed, None) => {
                (Ruling::Lost, format!("it regressed: {}", comparison.reason))
            }
            (_, None) => (Ruling::Promoted, "there is no holdout, and it did not regress".into()),
        };
        self.rule(ruling, reason);
        self.decision.contest = Some(Contest {
            difference: comparison.difference,
            paired: comparison.paired,
            earlier_challengers: earlier,
            bar: earlier.map(bar),
        });
        Ok(())
    }

    /// Puts this challenge on disk, and returns how many came before it.
    fn count_challenge(&mut self, new: &Candidacy) -> Result<u64, Refusal> {
        let Decision { suite, name, group, .. } = self.decision.clone();
        let challenge = Challenge { suite, data: new.configuration.data.clone(), name, group };
        let earlier = self.state.challengers_before(&challenge);
        self.head = Some(self.writer.append(Event::Challenged(challenge))?);
        Ok(earlier)
    }
}

/// With the number of items that the incumbent has a score for.
fn compare(
    incumbent: &[RunFolder],
    challenger: &[RunFolder],
    shown: Shown,
) -> sealbench_record::Result<(Comparison, u64)> {
    let incumbent = Pool::open("incumbent", incumbent, shown)?;
    let challenger = Pool::open("challenger", challenger, shown)?;
    Ok((incumbent.compare(&challenger, None), incumbent.summary().items))
}

fn on_holdout(comparison: &Comparison, items: u64, earlier: u64) -> (Ruling, String) {
    let (paired, needed) = (comparison.paired, bar(earlier));
    let is_covered = paired.saturating_mul(100) >= items.saturating_mul(LEAST_PAIRED_PERCENT);
    let Some(difference) = comparison.difference.filter(|_| is_covered) else {
        let why = format!(
            "only {paired} of the holdout's {items} items are scored on both sides, \
             and {LEAST_PAIRED_PERCENT}% must be"
        );
        return (Ruling::Undecided, why);
    };
    let earlier = crate::views::counted(earlier, "earlier challenger");
    let why = format!(
        "on {paired} held-out items it differs from the incumbent by {difference:+.4}, \
         and after {earlier} the bar is {needed:+.4}"
    );
    (if difference + ROUNDING >= needed { Ruling::Promoted } else { Ruling::Lost }, why)
}
