//! Loads a plugin outside any suite, to see what it is.

use std::path::Path;

use sealbench_package::{API, Error, Files, Package, Result, read_data};
use sealbench_record::PluginLimits;
use sealbench_sandbox::Sandbox;
use serde::Serialize;
use serde_json::Value;

use crate::locate::Source;

/// What `plugin inspect --json` prints.
#[derive(Serialize)]
pub struct Inspection {
    pub name: String,
    pub version: String,
    pub kinds: Vec<&'static str>,
    pub api: String,
    /// `None` for a compiled component.
    pub language: Option<&'static str>,
    /// What a run pins it by.
    pub identity: String,
    /// What `blake3` in a suite must be. `None` unless it is one file.
    pub pin: Option<String>,
    pub runtime: Option<String>,
    pub sources: Vec<String>,
    pub packages: Vec<String>,
    pub settings: Value,
    /// The roles that a suite must grant it.
    pub models: Vec<String>,
    pub aggregates: bool,
}

/// `written` is what `use` would be, and `files` what `files` would be, in the current folder.
pub async fn inspect(written: &str, files: &[String], cache: Option<&Path>) -> Result<Inspection> {
    let (source, here) = (Source::of(written), Path::new(""));
    let inspected = async {
        let (package, pin) = source.read(None, None, here, cache, &mut Vec::new()).await?;
        let inspection = try_out(&package, source.folder(), files, cache).await?;
        Ok(Inspection { pin: pin.map(|pin| pin.to_string()), ..inspection })
    };
    inspected.await.map_err(|error| source.cannot_load(None, error))
}

/// Loads a package as if it lay in `folder`, with the data files that are `listed`.
pub async fn try_out(
    package: &Package,
    folder: &str,
    listed: &[String],
    cache: Option<&Path>,
) -> Result<Inspection> {
    let data = read_data(Path::new(""), listed, &mut Vec::new())?;
    let mut sandbox = Sandbox::new(PluginLimits::default(), 1, cache).map_err(|why| {
        Error::new(format!("cannot start the sandbox: {why}"), "free some memory")
    })?;
    let script = package.script();
    let plugin = sandbox.load(package, None, Files::new(script, folder, &data)?).await?;
    let description = &*plugin.description;
    Ok(Inspection {
        name: description.name.clone(),
        version: description.version.clone(),
        kinds: plugin.kinds().map(|kind| kind.name()).collect(),
        api: script.map_or(API, |script| &script.api).into(),
        language: script.map(|script| script.language.name()),
        identity: package.identity().to_string(),
        pin: None,
        runtime: script.map(|script| script.runtime.clone()),
        sources: script.iter().flat_map(|script| script.sources()).map(String::from).collect(),
        packages: script.iter().flat_map(|script| script.packages()).map(String::from).collect(),
        settings: serde_json::from_str(&description.settings_schema).map_err(|why| {
            Error::new(
                format!("its settings schema is not JSON: {why}"),
                "correct the plugin's `describe`",
            )
        })?,
        models: description.models.clone(),
        aggregates: description.aggregates,
    })
}
