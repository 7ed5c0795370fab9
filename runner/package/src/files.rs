//! All that a running plugin can read, and what an import means.

use std::collections::BTreeMap;

use sealbench_record::Blob;

use crate::{DataFiles, Error, Language, Result, Script, imports, path};

#[derive(Default)]
pub struct Files {
    /// By absolute path.
    all: BTreeMap<String, File>,
    data: Vec<String>,
    entry: String,
    pub language: Option<Language>,
}

struct File {
    /// What the suite's author calls it.
    name: String,
    content: Blob,
}

impl Files {
    /// `folder` is where the script lies, as seen from the suite.
    pub fn new(script: Option<&Script>, folder: &str, data: &DataFiles) -> Result<Self> {
        let mut files = Self { data: data.keys().cloned().collect(), ..Self::default() };
        if let Some(script) = script {
            files.language = Some(script.language);
            files.entry = path::join(path::CURRENT, &path::join(folder, &script.entry));
            for (name, content) in &script.files {
                files.add(path::join(folder, name), Blob::new(content.bytes()?))?;
            }
        }
        data.iter().try_for_each(|(name, content)| files.add(name.clone(), content.clone()))?;
        Ok(files)
    }

    fn add(&mut self, name: String, content: Blob) -> Result<()> {
        let (place, hash) = (path::join(path::CURRENT, &name), content.hash());
        match self.all.insert(place, File { name, content }) {
            Some(other) if other.content.hash() != hash => Err(Error::new(
                format!("it would have two files at {}", other.name),
                "rename one, or leave it out of `files`",
            )),
            _ => Ok(()),
        }
    }

    pub fn read(&self, name: &str) -> Option<&[u8]> {
        Some(self.all.get(&path::join(path::CURRENT, name))?.content.bytes())
    }

    /// The data files, as the suite lists them.
    pub fn paths(&self) -> &[String] {
        &self.data
    }

    pub fn entry(&self) -> &str {
        &self.entry
    }

    pub fn current_folder(&self) -> &str {
        path::CURRENT
    }

    pub fn sizes(&self) -> BTreeMap<&str, usize> {
        self.all.iter().map(|(path, file)| (&**path, file.content.bytes().len())).collect()
    }

    /// What the suite's author would call an absolute path.
    pub fn name_of(&self, place: &str) -> String {
        let near = || place.strip_prefix(path::CURRENT).and_then(|rest| rest.strip_prefix('/'));
        self.all.get(place).map(|file| &*file.name).or_else(near).unwrap_or(place).into()
    }

    /// Why a path cannot be read.
    pub fn unlisted(&self, name: &str) -> String {
        let name = self.name_of(name);
        format!(
            "`{name}` is not among this plugin's files: list it in `files`, by its path from the suite"
        )
    }

    /// The path of the JavaScript module that an import names.
    pub fn resolve(&self, importer: &str, name: &str) -> std::result::Result<String, String> {
        if name == "sealbench" {
            return Ok(path::join(path::SDK, "sealbench.js"));
        }
        if !name.starts_with(['.', '/']) {
            return Err(self.unavailable(name, false));
        }
        let candidates = imports::javascript_files(&path::parent(importer), name);
        let found = candidates.iter().find(|place| self.all.contains_key(*place));
        found.cloned().ok_or_else(|| {
            let importer = self.name_of(importer);
            match name.ends_with(".json") {
                true => self.unlisted(&candidates[0]),
                false => format!(
                    "{importer} imports `{name}`, and there is no such .js file in or below its folder \
                     or the suite's; a module whose name is computed must be listed in `files`"
                ),
            }
        })
    }

    /// The source of a JavaScript module.
    pub fn module(&self, place: &str) -> std::result::Result<String, String> {
        let text = String::from_utf8_lossy(self.read(place).ok_or_else(|| self.unlisted(place))?);
        let text = text.trim_start_matches('\u{feff}');
        Ok(match place.ends_with(".json") {
            true => format!("export default JSON.parse({});", serde_json::Value::from(text)),
            false => text.into(),
        })
    }
}
