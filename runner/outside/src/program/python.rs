//! Runs a Python function as a program, through a shim that speaks JSON lines for it.

use std::path::PathBuf;

use crate::process::Launch;
use crate::setup::Setup;

const SHIM: &str = include_str!("shim.py");

/// Returns the function's file too. `target` is `FILE:FUNCTION`.
pub fn launch(
    target: &str,
    interpreter: Option<&str>,
    setup: &mut Setup,
) -> Option<(Launch, PathBuf)> {
    let parts = target.rsplit_once(':');
    let Some((file, function)) = parts.filter(|(file, name)| !file.is_empty() && !name.is_empty())
    else {
        let hint = "write it like \"bot.py:answer\"";
        setup.report("/python", format!("\"{target}\" does not name a file and a function"), hint);
        return None;
    };
    let source = setup.path(file);
    if !source.is_file() {
        setup.report(
            "/python",
            format!("there is no file `{file}`"),
            "it is relative to the suite",
        );
    }
    let interpreter = interpreter.map_or_else(|| default_interpreter(setup), String::from);
    let arguments = ["-u", "-c", SHIM, file, function].map(String::from);
    Some((setup.launch(&interpreter, &arguments), source))
}

fn default_interpreter(setup: &Setup) -> String {
    let active = (setup.context.variables)("VIRTUAL_ENV").filter(|folder| !folder.is_empty());
    let environments = active.into_iter().chain([".venv".into()]);
    let mut pythons = environments.map(|folder| format!("{folder}/bin/python"));
    pythons.find(|python| setup.path(python).is_file()).unwrap_or("python3".into())
}
