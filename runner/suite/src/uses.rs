//! Which plugins the suite uses, where, and for which items.

use std::path::Path;

use sealbench_record::{Cast, Counting, SUBJECT};
use serde_json::Value;

use crate::document::Document;
use crate::{Problems, file};

/// One `[scenario]` or `[[judges]]` table.
pub struct UseSpec {
    pub is_judge: bool,
    pub name: String,
    /// `None` where that is a reported problem.
    pub source: Option<String>,
    pub blake3: Option<String>,
    pub files: Vec<String>,
    pub models: Vec<String>,
    pub negate: bool,
    pub counting: Counting,
    pub settings: Value,
    pub(crate) pointer: String,
    is_named: bool,
}

#[derive(Default)]
pub struct Uses {
    pub specs: Vec<UseSpec>,
    pub casts: Vec<Cast>,
    suite_scenario: Option<usize>,
    suite_judges: Vec<usize>,
}

impl Uses {
    pub fn of_suite(
        scenario: Option<file::Use>,
        judges: Vec<file::Use>,
        document: &Document,
        problems: &mut Problems,
    ) -> Self {
        let mut uses = Self::default();
        (uses.suite_scenario, uses.suite_judges) =
            uses.add(scenario, judges, "", document, problems);
        uses
    }

    /// The cast of an item that brings these plugins, if any, at `pointer`.
    pub fn cast(
        &mut self,
        scenario: Option<file::Use>,
        judges: Vec<file::Use>,
        pointer: &str,
        document: &Document,
        problems: &mut Problems,
    ) -> usize {
        let (scenario, judges) = self.add(scenario, judges, pointer, document, problems);
        let scenario = scenario.or(self.suite_scenario).unwrap_or_else(|| {
            if !document.was_dropped("/scenario") {
                let hint =
                    "add a [scenario] table, with use = \"qa\" for one question and one reply";
                problems.add(document.place(""), "the suite has no scenario", hint);
            }
            // Stands in for the missing one, so that the judges are still checked.
            *self
                .suite_scenario
                .insert(push(&mut self.specs, spec(file::Use::default(), false, String::new())))
        });
        let cast = Cast { scenario, judges };
        self.casts
            .iter()
            .position(|known| *known == cast)
            .unwrap_or_else(|| push(&mut self.casts, cast))
    }

    fn add(
        &mut self,
        scenario: Option<file::Use>,
        judges: Vec<file::Use>,
        pointer: &str,
        document: &Document,
        problems: &mut Problems,
    ) -> (Option<usize>, Vec<usize>) {
        let first_new = self.specs.len();
        let scenario =
            scenario.map(|s| push(&mut self.specs, spec(s, false, format!("{pointer}/scenario"))));
        let mut all_judges = self.suite_judges.clone();
        for (index, judge) in judges.into_iter().enumerate() {
            let mut judge = spec(judge, true, format!("{pointer}/judges/{index}"));
            let is_taken =
                |name: &String| all_judges.iter().any(|&other| self.specs[other].name == *name);
            if is_taken(&judge.name) && judge.is_named {
                let message = format!("two judges are named `{}`", judge.name);
                problems.add(document.place(&judge.pointer), message, "give each its own `name`");
            } else if is_taken(&judge.name) {
                let mut numbered = (2u32..).map(|number| format!("{}-{number}", judge.name));
                judge.name = numbered.find(|name| !is_taken(name)).unwrap_or_default();
            }
            all_judges.push(push(&mut self.specs, judge));
        }
        for spec in self.specs[first_new..].iter().filter(|spec| spec.source.is_none()) {
            if !document.was_dropped(&format!("{}/use", spec.pointer)) {
                let hint =
                    "set it to a built-in's name, or to the path of a .py, .js or .wasm file";
                problems.add(document.place(&spec.pointer), "`use` is missing", hint);
            }
        }
        if let Some(spec) = scenario.map(|index| &self.specs[index])
            && (spec.negate || spec.counting != Counting::default())
        {
            let message = "only a judge takes `negate`, `advisory` and `weight`";
            problems.add(document.place(&spec.pointer), message, "move it to a [[judges]] table");
        }
        (scenario, all_judges)
    }
}

fn spec(table: file::Use, is_judge: bool, pointer: String) -> UseSpec {
    // A URL's query may hold a token.
    let file = table.r#use.as_ref().and_then(|source| source.split(['?', '#']).next());
    let stem = file.and_then(|file| Path::new(file).file_stem()?.to_str());
    UseSpec {
        is_judge,
        is_named: table.name.is_some(),
        name: table.name.or(stem.map(String::from)).unwrap_or_default(),
        source: table.r#use,
        blake3: table.blake3,
        files: table.files,
        negate: table.negate,
        counting: Counting { advisory: table.advisory, weight: table.weight },
        models: table.models.unwrap_or(if is_judge { Vec::new() } else { vec![SUBJECT.into()] }),
        settings: table.settings.into(),
        pointer,
    }
}

fn push<T>(list: &mut Vec<T>, value: T) -> usize {
    list.push(value);
    list.len() - 1
}
