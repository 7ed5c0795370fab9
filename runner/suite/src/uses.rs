//! Which plugins the suite uses, where, and for which items.

use std::path::Path;

use sealbench_record::{Cast, Counting, PluginUse, SUBJECT};
use serde_json::{Map, Value};

use crate::document::Document;
use crate::outside::ProgramTable;
use crate::{Problems, file, schema};

/// One `[scenario]` or `[[judges]]` table.
pub struct UseSpec {
    pub is_judge: bool,
    pub name: String,
    /// `None` where that is a reported problem.
    pub source: Option<String>,
    pub blake3: Option<String>,
    pub files: Vec<String>,
    /// In place of a source.
    pub program: Option<ProgramTable>,
    /// A judge of the run that is rescored, in place of a source.
    pub pinned: Option<PluginUse>,
    pub models: Vec<String>,
    /// Whether the suite leaves `models` to its default.
    pub has_default_models: bool,
    pub apps: Option<Vec<String>>,
    pub servers: Vec<String>,
    pub negate: bool,
    pub counting: Counting,
    pub settings: Value,
    pub pointer: String,
    is_named: bool,
}

impl UseSpec {
    /// The roles that its settings name. A schema that is not JSON is reported with the settings.
    pub fn named_roles(&self, schema: &str) -> Vec<String> {
        let schema = serde_json::from_str(schema).unwrap_or_default();
        let settings = schema::with_defaults(&schema, self.settings.clone());
        let pointers = schema::marked(schema::ROLE, &schema, &settings, "");
        pointers.iter().filter_map(|at| Some(settings.pointer(at)?.as_str()?.into())).collect()
    }

    pub(crate) fn of_pinned(judge: PluginUse) -> Self {
        Self {
            name: judge.name.clone(),
            models: judge.models.clone(),
            counting: judge.counting,
            pinned: Some(judge),
            ..spec(file::Use::default(), true, String::new())
        }
    }
}

#[derive(Default)]
pub struct Uses {
    pub specs: Vec<UseSpec>,
    pub casts: Vec<Cast>,
    suite_scenario: Option<usize>,
    suite_judges: Vec<usize>,
    is_only_judging: bool,
}

impl Uses {
    pub fn of_suite(
        scenario: Option<file::Use>,
        judges: Vec<file::Use>,
        is_only_judging: bool,
        document: &Document,
        problems: &mut Problems,
    ) -> Self {
        let mut uses = Self { is_only_judging, ..Self::default() };
        (uses.suite_scenario, uses.suite_judges) =
            uses.add(scenario, judges, "", document, problems);
        // The first cast is that of an item which the file does not name.
        if is_only_judging {
            uses.cast(None, Vec::new(), "", document, problems);
        }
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
        let scenario = scenario.or(self.suite_scenario).or_else(|| {
            if self.is_only_judging {
                return None;
            }
            if !document.was_dropped("/scenario") {
                let hint =
                    "add a [scenario] table, with use = \"qa\" for one question and one reply";
                problems.add(document.place(""), "the suite has no scenario", hint);
            }
            // Stands in for the missing one, so that the judges are still checked.
            self.suite_scenario =
                Some(push(&mut self.specs, spec(file::Use::default(), false, String::new())));
            self.suite_scenario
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
            if judge.is_named && judge.name.is_empty() {
                problems.add(document.place(&judge.pointer), "`name` is empty", "leave it out");
            }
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
        for spec in self.specs[first_new..]
            .iter()
            .filter(|spec| spec.source.is_none() && spec.program.is_none())
        {
            if !document.was_dropped(&format!("{}/use", spec.pointer)) {
                let hint = "set it to a built-in's name, or to the path of a .py, .js or .wasm file; \
 a judge may instead have python = \"FILE.py:FUNCTION\", or a list as `command`";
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

/// Without `use`, a judge's keys may name a program. With it, they are all the plugin's.
fn take_program(settings: &mut Map<String, Value>) -> Option<ProgramTable> {
    settings.get("python").or(settings.get("command"))?;
    let keys = ["python", "command", "interpreter", "workers", "timeout"].into_iter();
    let own = keys.filter_map(|key| Some((key, settings.shift_remove(key)?)));
    serde_json::from_value(Value::from_iter(own)).ok()
}

fn spec(mut table: file::Use, is_judge: bool, pointer: String) -> UseSpec {
    let program =
        (is_judge && table.r#use.is_none()).then(|| take_program(&mut table.settings)).flatten();
    let named = program
        .as_ref()
        .and_then(|program| program.python.as_ref().or_else(|| program.command.as_ref()?.last()));
    // A URL's query may hold a token.
    let file = table.r#use.as_ref().or(named).and_then(|source| source.split(['?', '#']).next());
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
        program,
        pinned: None,
        apps: table.apps,
        servers: table.servers,
        has_default_models: table.models.is_none(),
        models: table.models.unwrap_or(if is_judge { Vec::new() } else { vec![SUBJECT.into()] }),
        settings: table.settings.into(),
        pointer,
    }
}

fn push<T>(list: &mut Vec<T>, value: T) -> usize {
    list.push(value);
    list.len() - 1
}
