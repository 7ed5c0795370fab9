//! Where a live model is, and which key may go there.

use http::HeaderValue;
use sealbench_record::Endpoint;
use url::{Host, Url};

const OPENAI_PREFIX: &str = "openai/";
const OPENAI_HOST: &str = "api.openai.com";
const OPENAI_URL: &str = "https://api.openai.com/v1";
const OPENAI_KEY: &str = "OPENAI_API_KEY";

/// None of these repeats a URL or a key, which may be secret.
#[derive(Debug, thiserror::Error)]
pub enum AddressError {
    #[error("no provider is known for model `{0}`")]
    UnknownProvider(String),
    #[error("the base URL is not an http or https URL")]
    BadUrl,
    #[error("`api_key_env` is not the name of an environment variable")]
    BadVariableName,
    #[error("the environment variable {0} is not set")]
    MissingKey(String),
    #[error("the environment variable {0} holds characters that no key has")]
    BadKey(String),
}

impl AddressError {
    pub fn hint(&self) -> &'static str {
        match self {
            Self::UnknownProvider(_) => {
                "write \"openai/MODEL\", or give the server's `base_url` (--base-url)"
            }
            Self::BadUrl => "write it like http://127.0.0.1:8080/v1",
            Self::BadVariableName => "name the variable that holds the key, not the key itself",
            Self::MissingKey(_) | Self::BadKey(_) => "set it to the API key",
        }
    }
}

#[derive(Clone)]
pub struct Address {
    pub(crate) model: String,
    pub(crate) url: Url,
    key_variable: Option<String>,
}

impl Address {
    pub fn new(
        model: &str,
        base_url: Option<&str>,
        api_key_env: Option<&str>,
    ) -> Result<Self, AddressError> {
        let (model, url) = match (base_url, model.strip_prefix(OPENAI_PREFIX)) {
            (Some(url), _) => (model, url),
            (None, Some(model)) => (model, OPENAI_URL),
            (None, None) => return Err(AddressError::UnknownProvider(model.into())),
        };
        let url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let mut url = url.ok_or(AddressError::BadUrl)?;
        let base =
            url.path().trim_end_matches('/').trim_end_matches("/chat/completions").to_owned();
        url.set_path(&base);

        if api_key_env.is_some_and(|name| !is_variable_name(name)) {
            return Err(AddressError::BadVariableName);
        }
        let is_openai = url.scheme() == "https" && url.host_str() == Some(OPENAI_HOST);
        let key_variable = api_key_env.or(is_openai.then_some(OPENAI_KEY)).map(String::from);
        Ok(Self { model: model.into(), url, key_variable })
    }

    /// What the plan may say of it.
    pub fn public(&self) -> Endpoint {
        let origin = self.url.origin().ascii_serialization();
        Endpoint::Live {
            model: self.model.clone(),
            base_url: origin + self.url.path().trim_end_matches('/'),
            api_key_env: self.key_variable.clone(),
        }
    }

    /// Reads the key from the environment, if this address takes one.
    pub fn key(&self) -> Result<Option<String>, AddressError> {
        let Some(variable) = &self.key_variable else { return Ok(None) };
        let key = std::env::var(variable).unwrap_or_default().trim().to_owned();
        if key.is_empty() {
            Err(AddressError::MissingKey(variable.clone()))
        } else if !key.is_ascii() || HeaderValue::from_str(&key).is_err() {
            Err(AddressError::BadKey(variable.clone()))
        } else {
            Ok(Some(key))
        }
    }

    /// OpenAI's reasoning models reject `max_tokens`; DeepSeek and Ollama ignore the newer name.
    pub(crate) fn cap_field(&self) -> &'static str {
        match self.url.host_str() {
            Some(host) if host == OPENAI_HOST || host.ends_with(".azure.com") => {
                "max_completion_tokens"
            }
            _ => "max_tokens",
        }
    }

    pub(crate) fn is_loopback(&self) -> bool {
        match self.url.host() {
            Some(Host::Ipv4(address)) => address.is_loopback(),
            Some(Host::Ipv6(address)) => address.is_loopback(),
            host => host == Some(Host::Domain("localhost")),
        }
    }
}

/// Long names in mixed case are far more often keys that were pasted in.
fn is_variable_name(name: &str) -> bool {
    let has_digit_and_lower = name.contains(char::is_numeric) && name.contains(char::is_lowercase);
    !name.is_empty()
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        && !(name.len() >= 24 && has_digit_and_lower)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn openai_gets_its_key_and_its_cap_field_and_nobody_else_does() {
        let openai = Address::new("openai/gpt-5", None, None).unwrap();
        assert_eq!(openai.model, "gpt-5");
        assert_eq!(openai.key_variable.as_deref(), Some(OPENAI_KEY));
        assert_eq!(openai.cap_field(), "max_completion_tokens");

        let other =
            Address::new("openai/gpt-5", Some("https://api.openai.com.example"), None).unwrap();
        assert_eq!(other.model, "openai/gpt-5");
        assert_eq!(other.key_variable, None);
        assert_eq!(other.cap_field(), "max_tokens");

        let unencrypted = Address::new("gpt-5", Some("http://api.openai.com/v1"), None).unwrap();
        assert_eq!(unencrypted.key_variable, None);
    }
}
