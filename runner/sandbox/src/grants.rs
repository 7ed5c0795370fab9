//! Refuses a component that needs what this host does not have, by name.

use sealbench_package::is_our_api;
use wasmtime::component::Component;

use crate::SandboxError;

const OURS: &str = "sealbench:plugin/";
const INTERFACES: [&str; 6] = ["app", "files", "model", "tools", "transcript", "types"];
/// Linked with nothing granted.
const WASI: [&str; 6] = ["cli", "clocks", "filesystem", "io", "random", "sockets"];

pub fn check(component: &Component) -> Result<(), SandboxError> {
    let (engine, shape) = (component.engine(), component.component_type());
    let imports = || shape.imports(engine).filter_map(|(name, _)| name.split_once('@'));
    let exports = shape.exports(engine).filter_map(|(name, _)| name.split_once('@'));
    let is_other_api =
        |(name, version): &(&str, &str)| name.starts_with(OURS) && !is_our_api(version);
    if let Some((_, version)) = imports().chain(exports).find(is_other_api) {
        return Err(SandboxError::other_api(version));
    }
    let is_offered = |name: &str| {
        let wasi = name.strip_prefix("wasi:").and_then(|name| name.split('/').next());
        name.strip_prefix(OURS).is_some_and(|name| INTERFACES.contains(&name))
            || wasi.is_some_and(|package| WASI.contains(&package))
    };
    match imports().find(|(name, _)| !is_offered(name)) {
        Some((name, _)) => Err(SandboxError::new(
            format!("it needs `{name}`, which a suite cannot grant in this sealbench"),
            "build it without that import, or use the sealbench that it was made for",
        )),
        None => Ok(()),
    }
}
