//! The built-in plugins and the interpreters of scripts, prebuilt so that sealbench builds
//! without a Wasm toolchain.
//!
//! Their source is in `scenarios/`, `judges/` and `plugin-api/`; `cargo xtask` rebuilds them.

mod runtimes;

pub use runtimes::{JAVASCRIPT, PYTHON, Runtime, Texts};

/// Names and components. A script's name has its file's ending.
pub type Catalogue = &'static [(&'static str, &'static [u8])];

pub const SCENARIOS: Catalogue = &[
    ("qa", include_bytes!("../components/qa.wasm")),
    ("agent", include_bytes!("../components/agent.wasm")),
    ("dialogue", include_bytes!("../components/dialogue.wasm")),
    ("player", include_bytes!("../components/player.wasm")),
    ("rank", include_bytes!("../components/rank.wasm")),
];

pub const JUDGES: Catalogue = &[
    ("js.js", include_bytes!("../../../judges/js/js.js")),
    ("match", include_bytes!("../components/match.wasm")),
    ("text", include_bytes!("../components/text.wasm")),
    ("json", include_bytes!("../components/json.wasm")),
    ("usage", include_bytes!("../components/usage.wasm")),
    ("trajectory", include_bytes!("../components/trajectory.wasm")),
    ("evidence", include_bytes!("../components/evidence.wasm")),
    ("rubric", include_bytes!("../components/rubric.wasm")),
    ("similar", include_bytes!("../components/similar.wasm")),
    ("audit", include_bytes!("../components/audit.wasm")),
    ("ranking", include_bytes!("../components/ranking.wasm")),
];
