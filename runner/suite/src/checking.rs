//! An auditor's own dataset or suite, read as a finished run says that it read its own.

use std::path::Path;

use sealbench_record::{Columns, Pin, Plan};
use serde_json::json;

use crate::document::Document;
use crate::{Items, Judging, Overrides, Problems, Suite};

impl Suite {
    /// With the items that a run of `plan` would have taken.
    pub fn for_checking(
        plan: &Plan,
        path: &Path,
        problems: &mut Problems,
    ) -> Option<(Self, Items)> {
        let mut overrides = Overrides { seed: Some(plan.seed), ..Overrides::default() };
        if plan.origin.is_none() {
            (overrides.only, overrides.limit) = (plan.selection.only.clone(), plan.selection.limit);
        }
        if path.is_dir() || path.extension().is_some_and(|ending| ending == "toml") {
            // A suite may leave its subject to the command line, and none is called here.
            (overrides.subject.stub, overrides.variant) =
                (Some("unused".into()), plan.variant.clone());
            return Self::load(path, &overrides, problems);
        }
        overrides.judging = Some(Judging { reads_items: true, audit: None });
        let Columns { target, id, tags, hidden, images } = &plan.columns;
        let file = json!({ "dataset": { "path": path.to_string_lossy(), "target": target, "id": id,
            "tags": tags, "hidden": hidden, "images": images } });
        Self::of_value((Document::default(), file, Pin::default()), &overrides, problems)
    }

    /// Whether a cast of the plan's has the names and settings of one of this suite's. A bare
    /// dataset says only that all items have the same.
    pub fn agrees_on_plugins(&self, own: usize, plan: &Plan, planned: usize) -> bool {
        if self.is_only_judging() {
            return planned == 0;
        }
        let own = self.casts[own].plugins().map(|index| &self.uses[index]);
        let planned = plan.casts.get(planned).into_iter().flat_map(|cast| cast.plugins());
        own.map(|it| (&it.name, &it.settings, it.negate, it.counting, it.program.is_some())).eq(
            planned
                .map(|index| &plan.plugins[index])
                .map(|it| (&it.name, &it.settings, it.negated, it.counting, it.unconfined)),
        )
    }
}
