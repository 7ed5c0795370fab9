//! Holds a resumed run to the inputs that it began with.

use sealbench_package::{DataFiles, Error, Package};
use sealbench_record::{Endpoint, Model, Plan, Price, RunFolder};
use sealbench_suite::{Place, Problems, Suite};

const HINT: &str =
    "put it back as it was; or start a new run, where --reuse keeps the calls that are paid for";

/// The run that is being resumed.
pub struct Earlier {
    pub plan: Plan,
    pub folder: RunFolder,
    /// Whether this user started it. Another's plan is not believed about prices.
    pub is_own: bool,
}

impl Earlier {
    pub(super) fn price_of(&self, role: &str) -> Option<Price> {
        self.plan.models.get(role).filter(|_| self.is_own)?.price.clone()
    }

    /// What the plugin at this index ran with.
    pub(super) fn plugin(&self, index: usize) -> Result<(Package, DataFiles), Error> {
        let pinned = self
            .plan
            .plugins
            .get(index)
            .ok_or_else(|| Error::new("the plan does not pin it", HINT))?;
        let blob =
            |hash: &str| self.folder.blob(hash).map_err(|why| Error::new(why.to_string(), HINT));
        super::pinned::package(pinned, blob)
    }

    /// Returns whether the suite and its dataset are as they were.
    pub(super) fn check_files(&self, suite: &Suite, problems: &mut Problems) -> bool {
        let changed = if suite.pin.blake3 != self.plan.suite.blake3 {
            "the suite"
        } else if suite.dataset != self.plan.dataset {
            "the dataset"
        } else {
            return true;
        };
        problems.add(
            Place::new(suite.path(), None),
            format!("{changed} has changed since the run began"),
            HINT,
        );
        false
    }

    /// The plan to go on with: the earlier one, under today's limits and concurrency.
    pub(super) fn continued(self, now: Plan, place: Place, problems: &mut Problems) -> Plan {
        let Self { plan, .. } = self;
        let mut changed = Vec::from_iter(
            now.models
                .iter()
                .filter(|(role, model)| {
                    !plan.models.get(*role).is_some_and(|was| is_same(was, model))
                })
                .map(|(role, _)| format!("model `{role}`")),
        );
        changed.extend((now.images != plan.images).then(|| "an image".into()));
        let uses = |plan: &Plan| {
            serde_json::json!([
                plan.selection.planned,
                plan.replicates,
                plan.seed,
                plan.casts,
                plan.plugins
            ])
        };
        changed
            .extend((uses(&now) != uses(&plan)).then(|| "the choice of items or plugins".into()));
        let labels = |plan: &Plan| plan.rescoring().and_then(|it| it.labels.clone());
        changed.extend((labels(&now) != labels(&plan)).then(|| "the sheet of labels".into()));
        for what in changed {
            problems.add(
                place.clone(),
                format!("{what} is not as it was when the run began"),
                HINT,
            );
        }
        Plan { limits: now.limits, concurrency: now.concurrency, ..plan }
    }
}

/// A server may move, and take another key.
fn is_same(was: &Model, now: &Model) -> bool {
    let is_same_model = match (&was.endpoint, &now.endpoint) {
        (Endpoint::Stub(was), Endpoint::Stub(now)) => was.blake3 == now.blake3,
        (
            Endpoint::Live { model: a, api: a_api, .. },
            Endpoint::Live { model: b, api: b_api, .. },
        ) => (a, a_api) == (b, b_api),
        (Endpoint::App { name: a, .. }, Endpoint::App { name: b, .. }) => a == b,
        (Endpoint::Program { source: a, .. }, Endpoint::Program { source: b, .. }) => {
            a.as_ref().map(|pin| &pin.blake3) == b.as_ref().map(|pin| &pin.blake3)
        }
        _ => false,
    };
    is_same_model && was.max_output_tokens == now.max_output_tokens
}
