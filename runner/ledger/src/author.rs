//! The name that rows are written under. Anyone can set it, so it guards against mistakes only.

/// The user's own choice, then whoever started the CI job, then the login.
const VARIABLES: [&str; 7] = [
    "SEALBENCH_AUTHOR",
    "GITHUB_ACTOR",
    "GITLAB_USER_LOGIN",
    "BUILDKITE_BUILD_CREATOR",
    "CIRCLE_USERNAME",
    "USER",
    "LOGNAME",
];

pub fn author() -> String {
    let values = VARIABLES.iter().filter_map(|name| std::env::var(name).ok());
    let mut names = values.map(|name| name.trim().to_owned());
    names.find(|name| !name.is_empty()).unwrap_or_else(account)
}

/// Logins on code hosts ignore case.
pub fn is_same_author(a: &str, b: &str) -> bool {
    a.to_lowercase() == b.to_lowercase()
}

/// Containers often set no `USER`.
fn account() -> String {
    let id = rustix::process::getuid().as_raw().to_string();
    let accounts = std::fs::read_to_string("/etc/passwd").unwrap_or_default();
    let own = accounts.lines().find(|line| line.split(':').nth(2) == Some(&id));
    own.and_then(|line| line.split(':').next()).map_or(format!("uid {id}"), String::from)
}
