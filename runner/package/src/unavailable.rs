//! Says why an import cannot work in the sandbox, and what to do.

use crate::{Files, Language, path};

/// What is left of native code in a package: an empty file with this ending.
pub const NATIVE: &str = ".native";

/// The modules of Node.js, and of no browser.
pub const NODE_MODULES: &str = "assert async_hooks buffer child_process cluster constants crypto dgram dns \
    events fs http http2 https module net os path perf_hooks process querystring readline stream \
    string_decoder timers tls tty url util v8 vm worker_threads zlib";

/// Modules of both languages, by what they would need.
const NEEDS: [(&str, &str); 3] = [
    (
        "fetch dgram dns http http2 https net tls aiohttp anthropic httpx openai requests socket ssl _ssl urllib urllib3",
        "needs the network, which no plugin has: call models with `episode.chat`",
    ),
    (
        "child_process cluster worker_threads multiprocessing _multiprocessing subprocess threading",
        "needs processes or threads, which no plugin has: do the work in the plugin itself",
    ),
    (
        "fs",
        "needs the disk, which no plugin has: list the files in `files`, and read them with `import { files } from \"sealbench\"`",
    ),
];

impl Files {
    /// `is_standard` is for a module of Python's standard library.
    pub fn unavailable(&self, module: &str, is_standard: bool) -> String {
        let python = self.language == Some(Language::Python);
        let top = module.trim_start_matches("node:").split(['.', '/']).next().unwrap_or(module);
        let is_in = |names: &str| names.split_whitespace().any(|name| name == top);
        let installed = path::join(path::PACKAGES, &module.replace('.', "/"));
        let why = if let Some((_, why)) = NEEDS.iter().find(|(names, _)| is_in(names)) {
            why
        } else if python && self.read(&format!("{installed}{NATIVE}")).is_some() {
            "is native code, which cannot run in the sandbox: use a package in pure Python"
        } else if is_standard {
            "is not in the sandbox's Python, because it needs the operating system or a native library: do without it"
        } else if python {
            "is not in the standard library, nor beside the plugin: to use a package in pure Python, \
             add it to requirements.txt and run `sealbench plugin build`; \
             a module of yours that lies elsewhere goes in `files` and on `sys.path`"
        } else if module.starts_with("node:") || is_in(NODE_MODULES) {
            "is part of Node.js, and plugins run in QuickJS: use a package that also works in a browser"
        } else if module.starts_with('.') {
            "cannot be loaded with `require`: use `import` and `export`"
        } else {
            "is a package: install it with npm, and run `sealbench plugin build`"
        };
        format!("`{module}` {why}")
    }
}
