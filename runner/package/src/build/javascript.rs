//! Bundles a script with its npm packages, by esbuild.

use std::path::Path;
use std::process::Command;

use sourcemap::SourceMap;

use super::{read, run, scratch};
use crate::script::damaged;
use crate::unavailable::NODE_MODULES;
use crate::{Result, Script, path};

const ESBUILD: &str = "esbuild@0.28.2";

pub fn bundle(script: &mut Script, folder: &Path) -> Result<()> {
    let (scratch, entry) = (scratch()?, script.entry.clone());
    let real = |folder: &Path| folder.canonicalize().unwrap_or_else(|_| folder.into());
    let (folder, out) = (real(folder), real(scratch.path()));
    // These fail when they are used, with a message of ours. One that npm has installed is taken.
    let is_installed =
        |name: &str| folder.ancestors().any(|up| up.join("node_modules").join(name).exists());
    let absent = NODE_MODULES.split_whitespace().filter(|name| !is_installed(name));
    let mut esbuild = Command::new("npx");
    esbuild
        .current_dir(&folder)
        .env("npm_config_update_notifier", "false")
        .args([
            "--yes",
            ESBUILD,
            &format!("./{entry}"),
            "--bundle",
            "--format=esm",
            "--platform=browser",
        ])
        .args(["--sourcemap=external", "--sources-content=false", "--log-level=error"])
        .args(absent.chain(["node:*", "sealbench"]).map(|name| format!("--external:{name}")))
        .arg(format!("--outfile={}", out.join("bundle.js").display()));
    run(
        &mut esbuild,
        "install Node.js, which brings npx",
        "if a package is missing, run `npm install`",
    )?;

    // The map names files from the temporary folder, which must not enter the plugin's identity.
    let mut map = SourceMap::from_slice(&read(&out.join("bundle.js.map"))?).map_err(damaged)?;
    for index in 0..map.get_source_count() {
        let source = path::join(&out.to_string_lossy(), map.get_source(index).unwrap_or_default());
        let within = folder.ancestors().find_map(|up| Path::new(&source).strip_prefix(up).ok());
        map.set_source(index, &within.unwrap_or(Path::new("")).to_string_lossy());
    }
    let mut json = Vec::new();
    map.to_writer(&mut json).map_err(damaged)?;
    script.add(&format!("{entry}.map"), json);
    script.add(&entry, read(&out.join("bundle.js"))?);
    Ok(())
}
