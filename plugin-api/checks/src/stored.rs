//! A check on what an app has stored.

use regex::Regex;
use schemars::JsonSchema;
use sealbench_plugin::app::{self, Offer};
use sealbench_plugin::text::cause;
use sealbench_plugin::{Check, Error, Result, Value};
use serde::Deserialize;

use crate::{Expectation, Fault, show};

#[derive(Deserialize, JsonSchema)]
pub struct Stored {
    /// Which app, if the suite has several.
    app: Option<String>,
    /// A read-only query, which may use `:conversation`.
    sql: Option<String>,
    /// A regular expression, for the lines logged since the episode began.
    log: Option<String>,
    /// A path to request, which may hold `{{ conversation }}`.
    get: Option<String>,
    /// The status that `get` must give. Default: any from 200 to 299.
    #[schemars(range(min = 100, max = 599))]
    status: Option<u16>,
    #[serde(flatten)]
    pub expected: Expectation,
}

/// A way to look into an app.
struct Probe {
    key: &'static str,
    is_offered: fn(&Offer) -> bool,
    inspect: fn(&str, &str) -> app::Evidence,
}

const SQL: Probe = Probe { key: "sql", is_offered: |app| app.database, inspect: app::sql };
const LOG: Probe = Probe { key: "log", is_offered: |app| app.log, inspect: app::log };
const GET: Probe = Probe { key: "get", is_offered: |app| app.get, inspect: app::get };

impl Stored {
    /// The default name of the check.
    pub fn key(&self) -> &'static str {
        self.probe().map_or("stored", |(probe, _)| probe.key)
    }

    pub fn check(&self) -> Result<Check> {
        let broken = |(fault, _): Fault| Error::Broken(format!("an entry of `stored` {fault}"));
        let (probe, query) = self.probe().map_err(broken)?;
        let found = (probe.inspect)(&self.app(&probe).map_err(broken)?, query).found;
        let check = match self.get {
            Some(_) => self.check_response(&found),
            None => self.expected.check(probe.key, &found),
        };
        Ok(Check { name: probe.key.into(), ..check })
    }

    pub fn fault(&self) -> Option<Fault> {
        let (probe, query) = match self.probe() {
            Ok(given) => given,
            Err(fault) => return Some(fault),
        };
        let expects_only_status =
            self.status.is_some() && self.expected.expects_nothing() && !self.expected.has_path();
        if query.trim().is_empty() {
            Some((format!("has an empty `{}`", probe.key), "fill it in"))
        } else if let Some(error) = self.log.as_deref().and_then(|log| Regex::new(log).err()) {
            let fault = format!("has a `log` that is no regular expression: {}", cause(&error));
            Some((fault, "correct it"))
        } else if self.get.is_none() && (query.contains("{{") || query.contains("':conversation'"))
        {
            let fault = format!(
                "has a placeholder in `{}` that would be taken as it is written",
                probe.key
            );
            Some((fault, "in `sql`, write :conversation without quotes; there are no others"))
        } else if self.status.is_some() && self.get.is_none() {
            Some(("has `status` without `get`".into(), "leave it out"))
        } else {
            self.expected
                .fault()
                .filter(|_| !expects_only_status)
                .or_else(|| self.app(&probe).err())
        }
    }

    /// The status comes first, since an error page lacks everything too.
    fn check_response(&self, response: &Value) -> Check {
        let (status, body) = (response["status"].as_u64().unwrap_or(0), &response["body"]);
        let (passed, wanted) = match self.status {
            Some(wanted) => (status == u64::from(wanted), wanted.to_string()),
            None => ((200..300).contains(&status), "200 to 299".into()),
        };
        if passed && !self.expected.expects_nothing() {
            return self.expected.check("the body", body);
        }
        let reason = format!("expected status {wanted}, got {status} with {}", show(Some(body)));
        Check::new(GET.key, passed, reason)
    }

    fn probe(&self) -> Result<(Probe, &str), Fault> {
        match (&self.sql, &self.log, &self.get) {
            (Some(query), None, None) => Ok((SQL, query)),
            (None, Some(pattern), None) => Ok((LOG, pattern)),
            (None, None, Some(path)) => Ok((GET, path)),
            _ => Err(("needs exactly one place to look".into(), "give it `sql`, `log` or `get`")),
        }
    }

    fn app(&self, probe: &Probe) -> Result<String, Fault> {
        let apps = app::offered();
        let names = || Vec::from_iter(apps.iter().map(|app| app.name.as_str())).join(", ");
        let chosen = match (&self.app, &apps[..]) {
            (_, []) => Err(("needs an app, and there is none".into(), "describe one in the suite")),
            (None, [only]) => Ok(only),
            (None, _) => {
                Err((format!("could mean any of the apps {}", names()), "name one in `app`"))
            }
            (Some(name), _) => apps.iter().find(|app| app.name == *name).ok_or_else(|| {
                (format!("names the app `{name}`, which is not among {}", names()), "correct `app`")
            }),
        }?;
        if (probe.is_offered)(chosen) {
            return Ok(chosen.name.clone());
        }
        let fault = format!("has `{}`, which the app `{}` cannot serve", probe.key, chosen.name);
        Err((fault, "`sql` needs the app's database, `log` its log, and `get` an HTTP app"))
    }
}
