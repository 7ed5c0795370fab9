//! Makes one file of a plugin and all that it depends on, with the language's own tools.

mod javascript;
mod python;
mod rust;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use sealbench_record::read_bounded;

use crate::{Error, Language, MAX_MB, Package, Result, Script, read_data};

/// `source` is a script or a crate. `data` are files to go in a script's package, relative to it.
/// Returns the package and where it would naturally go.
pub fn build(source: &Path, data: &[String]) -> Result<(Package, PathBuf)> {
    let name = source.file_name().unwrap_or_default().to_string_lossy();
    let folder = source.parent().filter(|folder| *folder != "").unwrap_or(Path::new("."));
    let Some(language) = Language::of_file(&name) else {
        let folder = if name == "Cargo.toml" { folder } else { source };
        if !folder.join("Cargo.toml").is_file() {
            let message = format!("{} is not a plugin's source", source.display());
            return Err(Error::new(
                message,
                "name a .py or .js file, or the folder of a Cargo.toml",
            ));
        }
        if !data.is_empty() {
            return Err(Error::new("--file is for scripts", "in Rust, use `include_str!`"));
        }
        return rust::build(folder);
    };
    let mut script = Script::new(language, &name, read(source)?)?;
    match language {
        Language::JavaScript => javascript::bundle(&mut script, folder)?,
        Language::Python => {
            script.gather(source, folder, &mut Vec::new())?;
            python::add_dependencies(&mut script, folder)?;
        }
    }
    for (name, content) in read_data(folder, data, &mut Vec::new())? {
        script.add(&name, content.bytes().into());
    }
    Ok((Package::of_script(script), source.with_extension("wasm")))
}

fn read(file: &Path) -> Result<Vec<u8>> {
    read_bounded(file, MAX_MB).map_err(|why| {
        Error::new(format!("cannot read {}: {why}", file.display()), "check the path")
    })
}

fn scratch() -> Result<tempfile::TempDir> {
    tempfile::tempdir()
        .map_err(|why| Error::new(format!("cannot make a temporary folder: {why}"), "set TMPDIR"))
}

/// Returns what the tool printed. Its own messages go straight to the user.
fn run(command: &mut Command, install: &str, on_failure: &str) -> Result<String> {
    let tool = command.get_program().display().to_string();
    let ran = command.stdin(Stdio::null()).stderr(Stdio::inherit()).output();
    let ran = ran.map_err(|why| Error::new(format!("cannot run {tool}: {why}"), install))?;
    let printed = ran.status.success().then(|| String::from_utf8_lossy(&ran.stdout).into());
    printed.ok_or_else(|| Error::new(format!("{tool} failed, for the reason above"), on_failure))
}
