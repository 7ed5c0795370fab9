//! Loads plugins as a run keeps them. They are believed only for their hashes.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;

use sealbench_package::{DataFiles, Error, Files, Package};
use sealbench_record::{Blob, Plan, PluginUse, RunFolder};
use sealbench_sandbox::{Description, Grants, Kind, Plugin, Sandbox};
use sealbench_suite::Settings;

use super::{Code, LoadedPlugin};
use crate::locate::Source;

const HINT: &str = "ask for an unchanged copy of the run";

/// The plugins of one run.
pub struct Shelf {
    plan: Plan,
    folder: RunFolder,
    /// By what decides how each is loaded.
    opened: HashMap<String, Plugin>,
    read: RefCell<HashMap<String, Blob>>,
    /// What a run that uses them must keep.
    pub blobs: Vec<Blob>,
}

impl Shelf {
    pub fn new(plan: Plan, folder: RunFolder) -> Self {
        let (opened, read, blobs) = Default::default();
        Self { plan, folder, opened, read, blobs }
    }

    pub async fn load(
        &mut self,
        sandbox: &mut Sandbox,
        pinned: &PluginUse,
        kind: Kind,
    ) -> Result<LoadedPlugin, Error> {
        let (code, description) = if pinned.copied || pinned.unconfined {
            (Code::Copied, Arc::new(undescribed(&pinned.name)))
        } else {
            let plugin = self.open(sandbox, pinned, kind).await?;
            let apps = pinned.apps.iter().map(|app| (app.clone(), self.plan.apps[app].clone()));
            let grants = Grants { apps: apps.collect(), has_servers: !pinned.servers.is_empty() };
            let description = plugin.description.clone();
            (Code::Sandboxed(plugin.granting(grants)), description)
        };
        let schema = &description.settings_schema;
        let settings = Settings::pinned(pinned, schema, kind == Kind::Judge, &self.plan.columns);
        let aggregates = kind == Kind::Judge && description.aggregates;
        Ok(LoadedPlugin {
            code,
            kind,
            settings: settings.map_err(|why| Error::new(why, HINT))?,
            description,
            lacks: None,
            pinned: PluginUse { aggregates, ..pinned.clone() },
            is_usable: true,
        })
    }

    async fn open(
        &mut self,
        sandbox: &mut Sandbox,
        pinned: &PluginUse,
        kind: Kind,
    ) -> Result<Plugin, Error> {
        let key =
            format!("{:?}", (kind, &pinned.source, &pinned.blake3, &pinned.runtime, &pinned.files));
        if !self.opened.contains_key(&key) {
            let (package, data) = package(pinned, |hash| self.blob(hash))?;
            let files = Files::new(package.script(), Source::of(&pinned.source).folder(), &data)?;
            self.opened.insert(key.clone(), sandbox.load_foreign(&package, kind, files).await?);
            self.blobs.extend(package.blobs().chain(data.values()).cloned());
        }
        Ok(self.opened[&key].clone())
    }

    fn blob(&self, hash: &str) -> Result<Blob, Error> {
        let mut read = self.read.borrow_mut();
        if !read.contains_key(hash) {
            let blob = self.folder.blob(hash).map_err(|why| Error::new(why.to_string(), HINT))?;
            read.insert(hash.into(), blob);
        }
        Ok(read[hash].clone())
    }
}

pub fn package(
    pinned: &PluginUse,
    blob: impl Fn(&str) -> Result<Blob, Error>,
) -> Result<(Package, DataFiles), Error> {
    let files = pinned.files.iter().map(|file| Ok((file.path.clone(), blob(&file.blake3)?)));
    Ok((Package::pinned(pinned, &blob)?, files.collect::<Result<_, Error>>()?))
}

/// For a judge that is no plugin.
pub fn undescribed(name: &str) -> Description {
    let (version, models, skips_without, inspects_apps, makes_checks, calls_once, aggregates) =
        Default::default();
    Description {
        name: name.into(),
        version,
        settings_schema: "{}".into(),
        models,
        skips_without,
        inspects_apps,
        makes_checks,
        calls_once,
        aggregates,
    }
}
