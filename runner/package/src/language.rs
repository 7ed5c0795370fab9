//! The scripting languages, and what sealbench carries for each.

use std::sync::OnceLock;

use sealbench_builtins::Runtime;
use sealbench_record::Blob;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Language {
    JavaScript,
    Python,
}

impl Language {
    pub fn of_file(name: &str) -> Option<Self> {
        match name.rsplit_once('.')?.1 {
            "js" | "mjs" => Some(Self::JavaScript),
            "py" => Some(Self::Python),
            _ => None,
        }
    }

    pub fn name(self) -> &'static str {
        self.pick("JavaScript", "Python")
    }

    pub fn pick<T>(self, javascript: T, python: T) -> T {
        if self == Self::JavaScript { javascript } else { python }
    }

    pub(crate) fn runtime(self) -> &'static Runtime {
        self.pick(&sealbench_builtins::JAVASCRIPT, &sealbench_builtins::PYTHON)
    }

    pub(crate) fn interpreter(self) -> &'static Blob {
        static UNPACKED: [OnceLock<Blob>; 2] = [OnceLock::new(), OnceLock::new()];
        let unpack = || Blob::packed(self.runtime().interpreter).expect("it was packed by a chore");
        UNPACKED[self as usize].get_or_init(unpack)
    }
}
