//! Adds a script's dependencies to it, by pip.

use std::path::Path;
use std::process::Command;

use serde::Deserialize;
use walkdir::WalkDir;

use super::{read, run, scratch};
use crate::unavailable::NATIVE;
use crate::{Error, Result, Script, path};

#[derive(Default, Deserialize)]
#[serde(default)]
struct PyProject {
    project: Project,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Project {
    dependencies: Vec<String>,
}

/// As pip's arguments.
fn requirements(folder: &Path) -> Result<Vec<String>> {
    let pyproject = folder.join("pyproject.toml");
    if folder.join("requirements.txt").exists() {
        return Ok(vec!["--requirement=requirements.txt".into()]);
    }
    if !pyproject.exists() {
        return Ok(Vec::new());
    }
    let invalid =
        |why| Error::new(format!("cannot read {}: {why}", pyproject.display()), "correct it");
    Ok(toml::from_slice::<PyProject>(&read(&pyproject)?).map_err(invalid)?.project.dependencies)
}

pub fn add_dependencies(script: &mut Script, folder: &Path) -> Result<()> {
    let requirements = requirements(folder)?;
    if requirements.is_empty() {
        return Ok(());
    }
    let target = scratch()?;
    let mut pip = Command::new("python3");
    pip.current_dir(folder)
        .args(["-m", "pip", "install", "--quiet", "--no-compile", "--disable-pip-version-check"])
        .env("PIP_ROOT_USER_ACTION", "ignore")
        .args(["--no-warn-conflicts", "--target"])
        .arg(target.path())
        .args(requirements);
    run(&mut pip, "install Python 3 with pip", "check the names and versions of the dependencies")?;

    for entry in WalkDir::new(&target) {
        let file = entry.map_err(|why| Error::reading(target.path())(why.into()))?.into_path();
        let name = file.strip_prefix(&target).unwrap_or(&file).to_string_lossy();
        // These name this machine's paths, or are only for type checkers.
        let is_left_out = name.starts_with("bin/")
            || [".dist-info/RECORD", "/direct_url.json", ".pyi"]
                .iter()
                .any(|end| name.ends_with(end));
        let is_native =
            [".so", ".pyd", ".dylib", ".dll", ".a"].iter().any(|end| name.ends_with(end))
                || name.contains(".so.");
        if is_native {
            // Many packages fall back on pure Python. For the others, the error can name the cause.
            let module = name.split('.').next().unwrap_or_default();
            script.add(&path::join(path::PACKAGES, &format!("{module}{NATIVE}")), Vec::new());
        } else if file.is_file() && !is_left_out {
            script.add(&path::join(path::PACKAGES, &name), read(&file)?);
        }
    }
    Ok(())
}
