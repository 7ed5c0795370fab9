//! The headers that a server is sent, and the secrets among them.

use std::collections::BTreeMap;

use http::header::AUTHORIZATION;
use http::{HeaderMap, HeaderName, HeaderValue};
use sealbench_record::LiveModel;

use crate::provider::Api;
use crate::secrets::{Secrets, names_a_secret};
use crate::{Address, SetupProblem, Variables};

const ANTHROPIC_VERSION: &str = "2023-06-01";

#[derive(Default)]
pub struct Credentials {
    pub headers: HeaderMap,
    pub secrets: Secrets,
}

impl Credentials {
    pub fn gather(
        address: &Address,
        live: &LiveModel,
        variables: Variables,
    ) -> Result<Self, SetupProblem> {
        let mut gathered =
            Self { headers: HeaderMap::new(), secrets: Secrets::of_url(&address.url) };
        if address.api == Api::Messages {
            gathered.set("anthropic-version", ANTHROPIC_VERSION, "")?;
        }
        if let Some(variable) = &address.key_variable {
            let key = read_variable(variable, variables)?;
            gathered.secrets.add(&key);
            match address
                .provider
                .key_header
                .or((address.api == Api::Messages).then_some("x-api-key"))
            {
                Some(name) => gathered.set(name, &key, variable)?,
                None => gathered.set(AUTHORIZATION.as_str(), &format!("Bearer {key}"), variable)?,
            }
        }
        gathered.add_headers(&live.headers, &live.header_env, variables)?;
        Ok(gathered)
    }

    /// `header_env` gives each header the name of the variable that holds its value.
    pub fn add_headers(
        &mut self,
        headers: &BTreeMap<String, String>,
        header_env: &BTreeMap<String, String>,
        variables: Variables,
    ) -> Result<(), SetupProblem> {
        for (name, value) in headers {
            if names_a_secret(name) {
                self.secrets.add(value);
            }
            self.set(name, value, &format!("header `{name}`"))?;
        }
        for (name, variable) in header_env {
            let value = read_variable(variable, variables)?;
            self.secrets.add(&value);
            self.set(name, &value, variable)?;
        }
        Ok(())
    }

    fn set(&mut self, name: &str, value: &str, origin: &str) -> Result<(), SetupProblem> {
        let name = HeaderName::try_from(name).map_err(|_| {
            SetupProblem::new("a header's name is not valid", "write it like \"X-Title\"")
        })?;
        let mut value =
            HeaderValue::from_str(value).ok().filter(|_| value.is_ascii()).ok_or_else(|| {
                SetupProblem::new(
                    format!("{origin} holds characters that no key has"),
                    "use plain ASCII on one line",
                )
            })?;
        value.set_sensitive(true);
        self.headers.insert(name, value);
        Ok(())
    }
}

pub fn read_variable(variable: &str, variables: Variables) -> Result<String, SetupProblem> {
    // Long names in mixed case are far more often keys that were pasted in.
    let looks_random = variable.len() >= 24
        && variable.contains(char::is_numeric)
        && variable.contains(char::is_lowercase);
    if variable.is_empty()
        || looks_random
        || !variable.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    {
        let hint = "name the variable that holds the key, not the key itself";
        return Err(SetupProblem::new("a key's variable has a name that no variable has", hint));
    }
    let value =
        variables(variable).map(|value| value.trim().to_owned()).filter(|value| !value.is_empty());
    value.ok_or_else(|| {
        let hint = "set it, or put it in a .env file beside the suite";
        SetupProblem::new(format!("the environment variable {variable} is not set"), hint)
    })
}
