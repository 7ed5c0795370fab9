//! A scratch project that runs the real binary, and a model server for it to talk to.
// Several test binaries share this, and none needs all of it.
#![allow(dead_code, unused_imports)]

mod app;
mod file_server;
mod forgery;
mod mock;
mod outside;
mod project;
mod scripts;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

pub use app::{App, Heard};
pub use file_server::FileServer;
pub use forgery::event;
pub use mock::{Mock, Reply, Request};
pub use project::{Process, Project, Ran};

/// `qa` on the field `input`, and an exact match.
pub const QA: &str = "[scenario]\nuse = 'qa'\n[[judges]]\nuse = 'match'\n";
pub const DATASET: &str = "[dataset]\npath = 'data.jsonl'\n";
pub const STUBBED: &str = "[models.subject]\nstub = 'stub.jsonl'\n";
pub const PROBE: &str = "[scenario]\nuse = 'probe-scenario.wasm'\n";

pub fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

pub fn probe_judge(act: &str) -> String {
    format!("[[judges]]\nuse = 'probe-judge.wasm'\nact = '{act}'\n")
}

pub fn wait_for<T>(what: &str, mut condition: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(120);
    loop {
        if let Some(found) = condition() {
            return found;
        }
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}
