//! What someone who can rewrite a run's folder can do.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use sealbench_record::{REPORT, RunFolder, SCORES, seal};
use sealbench_report::Tally;
use serde_json::Value;

use super::Project;

impl Project {
    /// A copy of a run with an edited plan and journal, whose scores, report and seal all fit.
    pub fn forge(&self, run: &str, copy: &str, edit: impl FnOnce(&mut Value, &mut Vec<Value>)) {
        self.forge_files(run, copy, edit);
        let folder = RunFolder::at(self.path(copy));
        let plan = folder.plan().unwrap();
        let mut tally = Tally::new(&plan);
        tally.read(&folder, |_| Ok(())).unwrap();
        let report = folder.write_with(SCORES, |scores| tally.report(&plan, scores)).unwrap();
        folder.write(REPORT, RunFolder::json_text(&report).as_bytes()).unwrap();
        self.seal_afresh(copy);
    }

    /// The same, for edits that no report can be made of.
    pub fn forge_files(
        &self,
        run: &str,
        copy: &str,
        edit: impl FnOnce(&mut Value, &mut Vec<Value>),
    ) {
        for (path, bytes) in self.files_in(run) {
            self.write(&format!("{copy}/{}", path.display()), bytes);
        }
        let parse = |text: &str| serde_json::from_str::<Value>(text).unwrap();
        let mut plan = parse(&self.read(&format!("{run}/plan.json")));
        let mut lines =
            Vec::from_iter(self.read(&format!("{run}/journal.jsonl")).lines().map(parse));
        edit(&mut plan, &mut lines);
        let plan = plan.to_string();
        lines[0]["run"]["opened"]["plan"] = blake3::hash(plan.as_bytes()).to_string().into();
        self.write(&format!("{copy}/plan.json"), plan);
        self.write_lines(&format!("{copy}/journal.jsonl"), lines);
        self.seal_afresh(copy);
    }

    /// Unlike `reseal`, it takes in files that were added or removed.
    pub fn seal_afresh(&self, run: &str) {
        fs::remove_file(self.path(run).join(seal::SEAL)).unwrap();
        seal::write(&RunFolder::at(self.path(run))).unwrap();
    }

    /// Every regular file in or below a folder, by its path from there.
    pub fn files_in(&self, folder: &str) -> BTreeMap<PathBuf, Vec<u8>> {
        let (root, mut files) = (self.path(folder), BTreeMap::new());
        let mut folders = vec![root.clone()];
        while let Some(folder) = folders.pop() {
            for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
                let (path, kind) = (entry.path(), entry.file_type().unwrap());
                if kind.is_dir() {
                    folders.push(path);
                } else if kind.is_file() {
                    files.insert(path.strip_prefix(&root).unwrap().into(), fs::read(path).unwrap());
                }
            }
        }
        files
    }
}

/// The first event of this kind in an episode.
pub fn event<'a>(lines: &'a mut [Value], episode: u64, kind: &str) -> &'a mut Value {
    let own = lines.iter_mut().filter(|line| line["episode"] == episode);
    own.filter_map(|line| line["event"].get_mut(kind)).next().expect(kind)
}
