//! Which commit a suite is from.

use std::path::Path;
use std::process::{Command, Stdio};

use sealbench_record::GitState;

/// `None` outside a repository, before its first commit, or without Git.
pub fn state_of(suite: &Path) -> Option<GitState> {
    let suite = suite.canonicalize().ok()?;
    // Looking is far quicker than starting Git.
    suite.ancestors().find(|folder| folder.join(".git").exists())?;
    let git = |args: &[&str]| {
        let mut git = Command::new("git");
        git.args(["--no-optional-locks", "--literal-pathspecs", "-c", "core.fsmonitor=false"])
            .args(args);
        let ran = git.current_dir(suite.parent()?).stdin(Stdio::null()).output().ok()?;
        ran.status.success().then(|| String::from_utf8_lossy(&ran.stdout).trim().to_owned())
    };
    let commit = git(&["rev-parse", "HEAD"])?;
    // Untracked files, such as results, do not count unless the suite itself is one.
    let is_tracked = !git(&["ls-files", "--", suite.file_name()?.to_str()?])?.is_empty();
    Some(GitState {
        commit,
        dirty: !is_tracked || !git(&["status", "--porcelain", "--untracked-files=no"])?.is_empty(),
    })
}
