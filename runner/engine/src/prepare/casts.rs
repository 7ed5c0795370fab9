//! Checks the plugins together.

use std::collections::HashMap;

use sealbench_record::Cast;
use sealbench_suite::{Place, Problems, Suite};

use super::LoadedPlugin;

pub fn check(suite: &Suite, plugins: &[Option<LoadedPlugin>], problems: &mut Problems) {
    let scenario = |cast: &Cast| plugins[cast.scenario?].as_ref();
    // A run that could give no verdict would spend its tokens for nothing.
    let is_unjudged = |cast: &&Cast| {
        cast.judges.iter().all(|&judge| suite.uses[judge].counting.advisory)
            && scenario(cast).is_some_and(|loaded| !loaded.description.makes_checks)
    };
    if let Some(cast) = suite.casts.iter().find(is_unjudged).filter(|_| !suite.has_faulty_keys()) {
        let is_script = scenario(cast).is_some_and(|loaded| loaded.pinned.runtime.is_some());
        let hint = match (cast.judges.is_empty(), is_script) {
            (false, _) => "an advisory judge does not count: add one that is not",
            (true, true) => {
                "add a [[judges]] table, or set `makes_checks` in the scenario's `describe` if its checks decide"
            }
            (true, false) => {
                "add a [[judges]] table, with use = \"match\" to compare outputs with targets"
            }
        };
        problems.add(
            Place::new(suite.path(), None),
            "there are items that nothing would judge",
            hint,
        );
    }

    // The rows of all judges of one name are aggregated together.
    let mut first_of_name = HashMap::new();
    for (spec, loaded) in suite.uses.iter().zip(plugins) {
        let Some(pinned) =
            loaded.as_ref().map(|loaded| &loaded.pinned).filter(|pinned| pinned.aggregates)
        else {
            continue;
        };
        let essence = (&pinned.blake3, &pinned.settings, &pinned.files);
        if *first_of_name.entry(&pinned.name).or_insert(essence) != essence {
            let message = format!("two different judges named `{}` have aggregates", pinned.name);
            problems.add(suite.place_of(spec, "use"), message, "give each its own `name`");
        }
    }
}
