//! The files of a new plugin.

use sealbench_builtins::{Texts, texts};

use crate::Language;

const STARTERS: Texts = texts!("starters":
    "judge/suite.toml", "judge/replies.jsonl", "judge/judge.js", "judge/judge.py", "judge/judge.rs",
    "scenario/suite.toml", "scenario/replies.jsonl", "scenario/scenario.js", "scenario/scenario.py",
    "scenario/scenario.rs", "crate.toml", "sdk.toml", "jsconfig.json",
);
const TYPES: Texts = texts!(".": "js/sealbench.d.ts", "python/types/sealbench.pyi");
/// It goes with each crate, which then builds with nothing but crates.io.
const RUST_SDK: Texts = texts!(".":
    "rust/src/aggregate.rs",
    "rust/src/app.rs",
    "rust/src/bindings.rs",
    "rust/src/chance.rs",
    "rust/src/error.rs",
    "rust/src/export.rs",
    "rust/src/files.rs",
    "rust/src/finding.rs",
    "rust/src/host_json.rs",
    "rust/src/item.rs",
    "rust/src/judge.rs",
    "rust/src/lib.rs",
    "rust/src/model.rs",
    "rust/src/settings.rs",
    "rust/src/testing/builders.rs",
    "rust/src/testing/calls.rs",
    "rust/src/testing/encoders.rs",
    "rust/src/testing/mod.rs",
    "rust/src/testing/outside.rs",
    "rust/src/testing/state.rs",
    "rust/src/text.rs",
    "rust/src/toolbox.rs",
    "rust/src/tools.rs",
    "rust/src/transcript.rs",
    "rust/src/verdict.rs",
    "wit/plugin.wit",
);

pub struct Starter {
    pub is_judge: bool,
    /// `None` for Rust.
    pub script: Option<Language>,
}

impl Starter {
    /// Names and texts.
    pub fn files(&self) -> Vec<(String, String)> {
        let kind = if self.is_judge { "judge" } else { "scenario" };
        let ending = self.script.map_or("wasm", |language| language.pick("js", "py"));
        let plugin = format!("{kind}.{ending}");
        let of_kind = |name: &str| text(&format!("{kind}/{name}"));
        let mut files = match self.script {
            Some(Language::JavaScript) => vec![
                (plugin.clone(), of_kind(&plugin)),
                ("sealbench.d.ts".into(), text("js/sealbench.d.ts")),
                ("jsconfig.json".into(), text("jsconfig.json")),
            ],
            Some(Language::Python) => {
                vec![
                    (plugin.clone(), of_kind(&plugin)),
                    ("sealbench.pyi".into(), text("python/types/sealbench.pyi")),
                ]
            }
            None => {
                let own = [
                    ("Cargo.toml".into(), text("crate.toml").replace("KIND", kind)),
                    ("src/lib.rs".into(), of_kind(&format!("{kind}.rs"))),
                    ("sdk/rust/Cargo.toml".into(), text("sdk.toml")),
                ];
                let sdk =
                    RUST_SDK.iter().map(|(name, text)| (format!("sdk/{name}"), (*text).into()));
                own.into_iter().chain(sdk).collect()
            }
        };
        files.push(("suite.toml".into(), of_kind("suite.toml").replace("PLUGIN", &plugin)));
        files.push(("replies.jsonl".into(), of_kind("replies.jsonl")));
        files
    }
}

fn text(wanted: &str) -> String {
    let found = STARTERS.iter().chain(TYPES).find(|(name, _)| *name == wanted);
    found.expect("every starter has all of its files").1.into()
}
