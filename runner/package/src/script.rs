//! A plugin in JavaScript or Python: its source, its SDK and the hash of its interpreter.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use sealbench_record::read_bounded;
use serde::{Deserialize, Serialize};

use crate::{API, Error, Language, MAX_MB, Result, imports, is_our_api, path};

/// As JSON it is the blob that a run keeps, and its hash is the plugin's identity.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Script {
    pub api: String,
    pub language: Language,
    /// The hash of the interpreter.
    pub runtime: String,
    pub entry: String,
    /// The author's own are relative to the entry's folder. The SDK and packages are absolute.
    pub(crate) files: BTreeMap<String, Content>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(untagged)]
pub(crate) enum Content {
    Text(String),
    Binary { base64: String },
}

impl Content {
    pub fn bytes(&self) -> Result<Vec<u8>> {
        match self {
            Self::Text(text) => Ok(text.clone().into()),
            Self::Binary { base64 } => BASE64_STANDARD.decode(base64).map_err(damaged),
        }
    }
}

pub(crate) fn damaged(why: impl std::fmt::Display) -> Error {
    Error::new(format!("it is damaged: {why}"), "build it again with `sealbench plugin build`")
}

impl Script {
    /// One that is a single file.
    pub fn new(language: Language, entry: &str, source: Vec<u8>) -> Result<Self> {
        let sdk = language.runtime().sdk.iter();
        let sdk =
            sdk.map(|(name, text)| (path::join(path::SDK, name), Content::Text((*text).into())));
        let mut script = Self {
            api: API.into(),
            language,
            runtime: language.interpreter().hash().to_string(),
            entry: entry.into(),
            files: sdk.collect(),
        };
        script.add_source(entry, source)?;
        Ok(script)
    }

    /// Takes in whatever the entry imports, however indirectly, from in or below its own folder
    /// or `root`. Every path that is tried is added to `tried`.
    pub fn gather(&mut self, entry: &Path, root: &Path, tried: &mut Vec<PathBuf>) -> Result<()> {
        let folder = entry.parent().unwrap_or(Path::new(""));
        let absolute = |path: &Path| {
            let path = std::path::absolute(path.join(".")).unwrap_or_default();
            PathBuf::from(path::join("/", &path.to_string_lossy()))
        };
        let mut pending = vec![self.entry.clone()];
        while let Some(importer) = pending.pop() {
            let Content::Text(source) = &self.files[&importer] else { continue };
            for name in imports::candidates(self.language, &importer, source) {
                let file = folder.join(&name);
                let is_near =
                    [folder, root].iter().any(|top| absolute(&file).starts_with(absolute(top)));
                if !is_near || self.files.contains_key(&name) {
                    continue;
                }
                tried.push(file.clone());
                if file.is_file() {
                    self.add_source(
                        &name,
                        read_bounded(&file, MAX_MB).map_err(Error::reading(&file))?,
                    )?;
                    pending.push(name);
                }
            }
        }
        Ok(())
    }

    pub(crate) fn add_source(&mut self, name: &str, source: Vec<u8>) -> Result<()> {
        let text = String::from_utf8(source).ok().filter(|text| !text.contains('\0'));
        let text = text
            .ok_or_else(|| Error::new(format!("{name} is not UTF-8 text"), "save it as UTF-8"))?;
        self.add(name, text.into());
        Ok(())
    }

    pub(crate) fn add(&mut self, name: &str, bytes: Vec<u8>) {
        let binary = |text: std::string::FromUtf8Error| Content::Binary {
            base64: BASE64_STANDARD.encode(text.into_bytes()),
        };
        self.files.insert(name.into(), String::from_utf8(bytes).map_or_else(binary, Content::Text));
    }

    /// The module of the SDK that the interpreter starts with.
    pub fn start(&self) -> String {
        path::join(path::SDK, self.language.pick("main.js", "_start.py"))
    }

    /// The author's own files.
    pub fn sources(&self) -> impl Iterator<Item = &str> {
        self.files.keys().map(String::as_str).filter(|name| !name.starts_with('/'))
    }

    /// The Python packages in it, each as `NAME-VERSION`.
    pub fn packages(&self) -> impl Iterator<Item = &str> {
        let installed = self.files.keys().filter_map(|name| name.strip_prefix(path::PACKAGES));
        installed.filter_map(|name| name.strip_prefix('/')?.strip_suffix(".dist-info/METADATA"))
    }

    pub(crate) fn to_json(&self) -> Vec<u8> {
        serde_json::to_vec_pretty(self).expect("its keys are strings")
    }

    pub(crate) fn from_json(json: &[u8]) -> Result<Self> {
        #[derive(Deserialize)]
        struct Version {
            api: String,
        }
        let Version { api } = serde_json::from_slice(json).map_err(damaged)?;
        if !is_our_api(&api) {
            return Err(Error::other_api(&api));
        }
        serde_json::from_slice(json).map_err(damaged)
    }
}
