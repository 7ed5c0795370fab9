//! Tries every selected item on the templates and on the plugins' own `check`.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use sealbench_record::{Endpoint, Item};
use sealbench_sandbox::{Finding, FindingSubject};
use sealbench_suite::{Items, Place, Problems, Suite, suggest};

use super::{Code, LoadedPlugin};
use crate::conversation::json_bytes;

const BATCH_ITEMS: usize = 256;
const BATCH_BYTES: usize = 1 << 20;

/// Returns the names of the items' images.
pub async fn check(
    suite: &Suite,
    endpoints: &BTreeMap<String, Endpoint>,
    plugins: &mut [Option<LoadedPlugin>],
    items: &mut Items,
    problems: &mut Problems,
) -> io::Result<BTreeSet<String>> {
    let mut images = BTreeSet::new();
    let mut preflight = Preflight { suite, items, problems };
    for (index, plugin) in plugins.iter_mut().enumerate() {
        preflight.ask(index, plugin.as_mut(), &[]).await;
    }
    loop {
        let batch = next_batch(preflight.items)?;
        if batch.is_empty() {
            break;
        }
        let mut by_plugin = BTreeMap::<usize, Vec<_>>::new();
        for row in &batch {
            let mut cast =
                suite.casts[row.1.cast].plugins().filter_map(|index| plugins[index].as_ref());
            if let Some(role) = cast.find_map(|loaded| loaded.lacks.as_ref()) {
                preflight.items.skip_item(&row.1.id, format!("the suite has no [models.{role}]"));
                continue;
            }
            images.extend(suite.images.of(&row.1).map(String::from));
            suite.casts[row.1.cast]
                .plugins()
                .for_each(|index| by_plugin.entry(index).or_default().push(row));
        }
        for (index, rows) in by_plugin {
            preflight.render(index, plugins[index].as_ref(), &rows);
            preflight.find_fields(index, plugins[index].as_ref(), endpoints, &rows);
            preflight.ask(index, plugins[index].as_mut(), &rows).await;
        }
    }
    if let (0, Some(first)) = (items.selection().planned, items.selection().skipped.first()) {
        let hint = format!("`{}` was skipped because: {}", first.id, first.reason);
        problems.add(Place::new(suite.path(), None), "every item was skipped", hint);
    }
    items.rewind().map(|()| images)
}

fn next_batch(items: &mut Items) -> io::Result<Vec<(u64, Item)>> {
    let (mut batch, mut bytes) = (Vec::new(), 0);
    while batch.len() < BATCH_ITEMS
        && bytes < BATCH_BYTES
        && let Some(row) = items.next().transpose()?
    {
        bytes += json_bytes(&row.1);
        batch.push(row);
    }
    Ok(batch)
}

struct Preflight<'a> {
    suite: &'a Suite,
    items: &'a mut Items,
    problems: &'a mut Problems,
}

impl Preflight<'_> {
    fn render(&mut self, index: usize, plugin: Option<&LoadedPlugin>, rows: &[&(u64, Item)]) {
        for row in rows {
            if let Some(Err(error)) = plugin.map(|plugin| plugin.settings.render(&row.1)) {
                self.report_item(index, row, &error.message, error.hint);
            }
        }
    }

    /// Those that go to the apps and programs which the plugin talks to.
    fn find_fields(
        &mut self,
        index: usize,
        plugin: Option<&LoadedPlugin>,
        endpoints: &BTreeMap<String, Endpoint>,
        rows: &[&(u64, Item)],
    ) {
        for role in plugin.iter().flat_map(|plugin| &plugin.pinned.models) {
            for name in endpoints.get(role).and_then(Endpoint::item_fields).unwrap_or_default() {
                for row in rows.iter().filter(|row| !row.1.fields.contains_key(name)) {
                    let message = format!("`{role}` needs `{name}`, which is missing or hidden");
                    let hint = suggest(name, row.1.fields.keys().map(String::as_str), "fields");
                    self.report_item(index, row, &message, hint);
                }
            }
        }
    }

    /// Shows the plugin its settings and these items. One that fails is not asked again.
    async fn ask(
        &mut self,
        index: usize,
        plugin: Option<&mut LoadedPlugin>,
        rows: &[&(u64, Item)],
    ) {
        let Some(loaded) = plugin.filter(|plugin| plugin.is_usable) else { return };
        let (suite, spec) = (self.suite, &self.suite.uses[index]);
        let Code::Sandboxed(plugin) = &loaded.code else { return };
        let shown = Vec::from_iter(rows.iter().map(|(_, item)| item));
        let findings =
            plugin.check(loaded.settings.unrendered(), &shown).await.unwrap_or_else(|error| {
                let message = format!("`{}` could not check the suite: {error}", spec.name);
                let hint = Some("correct the plugin's `check`".into());
                vec![Finding { subject: FindingSubject::Setting("use".into()), message, hint }]
            });
        for Finding { subject, message, hint } in findings {
            let hint = hint.unwrap_or_else(|| format!("see what `{}` expects", spec.name));
            match subject {
                FindingSubject::Item(at) if (at as usize) < rows.len() => {
                    self.report_item(index, rows[at as usize], &message, hint);
                }
                FindingSubject::Skip(at) if (at as usize) < rows.len() => {
                    self.items.skip_item(&rows[at as usize].1.id, message);
                }
                other => {
                    let key = if let FindingSubject::Setting(key) = &other { key } else { "use" };
                    self.problems.add(suite.place_of(spec, key), message, hint);
                    loaded.is_usable = false;
                }
            }
        }
    }

    fn report_item(
        &mut self,
        plugin: usize,
        (line, item): &(u64, Item),
        message: &str,
        hint: String,
    ) {
        let message =
            format!("item `{}`, for `{}`: {message}", item.id, self.suite.uses[plugin].name);
        self.problems.add_for_row(self.suite.place_of_item(*line), message, hint);
    }
}
