//! What runs a script.

/// Files by name.
pub type Texts = &'static [(&'static str, &'static str)];

/// Embeds these files of a folder in `plugin-api/`, from a crate in `runner/`.
#[macro_export]
macro_rules! texts {
    ($folder:literal: $($name:literal),+ $(,)?) => {
        &[$((
            $name,
            include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/../../plugin-api/", $folder, "/", $name)),
        )),+]
    };
}

pub struct Runtime {
    /// A component, packed with Zstandard.
    pub interpreter: &'static [u8],
    pub sdk: Texts,
}

pub static JAVASCRIPT: Runtime = Runtime {
    interpreter: include_bytes!("../runtimes/javascript.wasm.zst"),
    sdk: texts!("js/sdk": "episode.js", "globals.js", "host.js", "main.js", "sealbench.js", "timers.js", "tools.js"),
};

pub static PYTHON: Runtime = Runtime {
    interpreter: include_bytes!("../runtimes/python.wasm.zst"),
    sdk: texts!("python/sdk":
        "_chance.py", "_errors.py", "_files.py", "_imports.py", "_link.py", "_loop.py", "_main.py",
        "_start.py", "_tools.py", "ctypes.py", "sealbench.py"
    ),
};
