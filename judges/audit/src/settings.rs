use schemars::JsonSchema;
use sealbench_plugin::{Finding, files};
use serde::Deserialize;

use crate::criteria::{self, Dimension};
use crate::scope::Scope;
use crate::windows::WindowSize;

#[derive(Deserialize, JsonSchema)]
pub struct Settings {
    /// What is audited: "story" (the default), "character:NAME" or "turn:N".
    scope: Option<String>,
    /// Who finds the errors: the `model`, the `program`, or in `hybrid` the program what it can and
    /// the model the rest.
    #[serde(default)]
    pub mode: Mode,
    /// The criteria. Default: those of the file in `files`, or else the built-in ones.
    dimensions: Option<Vec<Dimension>>,
    /// The name of the player's character. Default: `player` in the play's state.
    pub player: Option<String>,
    /// About how many bytes of records the model is sent at once.
    #[serde(default = "number::<32_000>")]
    #[schemars(range(min = 2000))]
    window_bytes: u32,
    /// How much of a window the next one repeats.
    #[serde(default = "number::<15>")]
    #[schemars(range(min = 5, max = 25))]
    overlap_percent: u32,
}

#[derive(Clone, Copy, Default, Deserialize, JsonSchema, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    Model,
    Program,
    #[default]
    Hybrid,
}

fn number<const N: u32>() -> u32 {
    N
}

impl Settings {
    pub fn scope(&self) -> Result<Scope, Finding> {
        self.scope.as_deref().map_or(Ok(Scope::Story), Scope::parse)
    }

    pub fn window_size(&self) -> WindowSize {
        WindowSize {
            bytes: self.window_bytes as usize,
            overlap_percent: self.overlap_percent as usize,
        }
    }

    pub fn dimensions(&self) -> Result<Vec<Dimension>, Finding> {
        match (&self.dimensions, &files::paths()[..]) {
            (None, []) => criteria::parse("the built-in criteria", criteria::BUILT_IN),
            (None, [path]) => {
                let text = files::read_text(path)
                    .map_err(|error| Finding::setting("files", error.to_string()))?;
                criteria::parse(&format!("`{path}`"), &text)
            }
            (Some(inline), []) => Ok(inline.clone()),
            _ => Err(Finding::setting("files", "`audit` was given more than one set of criteria")
                .hint("list one criteria file in `files`, or write `dimensions`")),
        }
    }

    pub fn problems(&self) -> Vec<Finding> {
        let mut findings = Vec::from_iter(self.scope().err());
        let key = if self.dimensions.is_some() { "dimensions" } else { "files" };
        match self.dimensions() {
            Err(finding) => findings.push(finding),
            Ok(dimensions) => {
                findings.extend(criteria::problems(&dimensions, key));
                let mut errors = dimensions.iter().flat_map(|dimension| &dimension.errors);
                if self.mode == Mode::Program && errors.all(|error| error.program.is_none()) {
                    let finding = Finding::setting("mode", "no error names a `program` check");
                    findings.push(finding.hint("name one in the criteria, or use a model"));
                }
            }
        }
        if self.player.as_ref().is_some_and(|name| name.trim().is_empty()) {
            let finding = Finding::setting("player", "`player` is empty");
            findings
                .push(finding.hint("write the name of the player's character, or leave it out"));
        }
        findings
    }
}
