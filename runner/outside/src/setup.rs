//! Reads the keys that the tables have in common, and gathers all that is wrong with one.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use sealbench_endpoint::{Credentials, Secrets, SetupProblem, parse_http_url, read_variable};
use sealbench_suite::child;
use url::Url;

use crate::process::Launch;

pub struct Context<'a> {
    /// The suite's folder.
    pub folder: &'a Path,
    pub variables: &'a dyn Fn(&str) -> Option<String>,
    /// Whether an unset variable is a problem. It is none for a suite that is only checked.
    pub needs_keys: bool,
}

#[derive(Debug)]
pub struct Problem {
    /// A JSON pointer within the table. It may be empty.
    pub pointer: String,
    pub message: String,
    pub hint: String,
}

/// Each reader gives a stand-in for a faulty value, so that the rest can still be checked.
pub struct Setup<'a> {
    pub context: &'a Context<'a>,
    pub credentials: Credentials,
    problems: Vec<Problem>,
}

/// What an unset variable reads as where no keys are needed.
pub const UNSET: &str = "(unset)";

impl<'a> Setup<'a> {
    pub fn new(context: &'a Context<'a>) -> Self {
        Self { context, credentials: Credentials::default(), problems: Vec::new() }
    }

    pub fn report(&mut self, pointer: &str, message: impl Into<String>, hint: impl Into<String>) {
        let (message, hint) = (message.into(), hint.into());
        self.problems.push(Problem { pointer: pointer.into(), message, hint });
    }

    fn accept<T>(&mut self, pointer: &str, result: Result<T, SetupProblem>) -> Option<T> {
        result.map_err(|problem| self.report(pointer, problem.message, problem.hint)).ok()
    }

    /// `built` may be `None` only after a problem was reported.
    pub fn finish<T>(self, built: Option<T>) -> Result<(T, Credentials), Vec<Problem>> {
        match built {
            Some(built) if self.problems.is_empty() => Ok((built, self.credentials)),
            _ => Err(self.problems),
        }
    }

    pub fn time(&mut self, pointer: &str, text: Option<&str>, default: Duration) -> Duration {
        let Some(text) = text else { return default };
        sealbench_suite::parse_time(text).unwrap_or_else(|why| {
            let hint = "write it like \"500ms\", \"90s\" or \"2m\"";
            self.report(pointer, format!("\"{text}\" is not a usable time: {why}"), hint);
            default
        })
    }

    fn variables(&self) -> impl Fn(&str) -> Option<String> + use<'a> {
        let Context { variables, needs_keys, .. } = *self.context;
        move |name| {
            let value = variables(name).filter(|value| !value.trim().is_empty());
            value.or_else(|| (!needs_keys).then(|| UNSET.into()))
        }
    }

    pub fn variable(&mut self, pointer: &str, name: &str) -> Option<String> {
        self.accept(pointer, read_variable(name, &self.variables()))
    }

    pub fn secret(&mut self, pointer: &str, name: &str) -> String {
        let value = self.variable(pointer, name).unwrap_or_default();
        self.credentials.secrets.add(&value);
        value
    }

    /// It comes before any other secret is added.
    pub fn url(&mut self, pointer: &str, text: &str) -> Option<Url> {
        let url = self.accept(pointer, parse_http_url(text))?;
        self.credentials.secrets = Secrets::of_url(&url);
        Some(url)
    }

    pub fn client(&mut self, url: &Url) -> Option<reqwest::Client> {
        let report = |error| {
            let why = sealbench_endpoint::root_cause(error);
            let hint = "check the system's certificates and proxy settings";
            self.report("", format!("cannot set up HTTP: {why}"), hint);
        };
        sealbench_endpoint::client_for(url).map_err(report).ok()
    }

    pub fn headers(&mut self, plain: &BTreeMap<String, String>, env: &BTreeMap<String, String>) {
        let none = BTreeMap::new();
        for (key, headers) in [("/headers", plain), ("/header_env", env)] {
            for (name, value) in headers {
                let one = BTreeMap::from([(name.clone(), value.clone())]);
                let (plain, env) = if key == "/headers" { (&one, &none) } else { (&none, &one) };
                let added = self.credentials.add_headers(plain, env, &self.variables());
                self.accept(&child(key, name), added);
            }
        }
    }

    /// Absolute, since a process starts in the suite's folder and not in ours.
    pub fn path(&self, relative: &str) -> PathBuf {
        let path = Path::new(".").join(self.context.folder).join(relative);
        std::path::absolute(&path).unwrap_or(path)
    }

    /// A name without a slash is left for `PATH` to find.
    pub fn launch(&self, program: &str, arguments: &[String]) -> Launch {
        Launch {
            program: if program.contains('/') { self.path(program) } else { program.into() },
            arguments: arguments.to_vec(),
            folder: self.path(""),
            environment: None,
        }
    }

    pub fn command(&mut self, words: &[String]) -> Option<Launch> {
        let launch = words.split_first().map(|(program, rest)| self.launch(program, rest));
        if launch.is_none() {
            self.report("/command", "`command` is empty", "write it like [\"node\", \"main.js\"]");
        }
        launch
    }
}
