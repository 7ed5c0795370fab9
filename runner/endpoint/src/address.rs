//! Where a live model is, how it is spoken to, and which key may go there.

use sealbench_record::{Endpoint, LiveModel, Price, Sampling, Usd};
use url::{Host, Url};

use crate::provider::{AZURE_ENDPOINT, Api, GENERIC, PROVIDERS, Provider};
use crate::secrets::names_a_secret;
use crate::{SetupProblem, escapes, prices};

/// Looks a variable up in the environment.
pub type Variables<'a> = &'a dyn Fn(&str) -> Option<String>;

pub struct Address {
    pub(crate) provider: &'static Provider,
    pub(crate) api: Api,
    pub(crate) model: String,
    pub(crate) url: Url,
    pub(crate) key_variable: Option<String>,
}

impl Address {
    pub fn new(live: &LiveModel, variables: Variables) -> Result<Self, SetupProblem> {
        let names = || Vec::from_iter(PROVIDERS.iter().map(|provider| provider.name)).join(", ");
        let named = live.provider.as_deref().map(|name| {
            let unknown = || {
                SetupProblem::new(
                    format!("there is no provider `{name}`"),
                    format!("the providers are: {}", names()),
                )
            };
            Provider::named(name).ok_or_else(unknown)
        });
        let prefixed = live
            .model
            .split_once('/')
            .and_then(|(name, model)| Some((Provider::named(name)?, model)));
        let (provider, model, url) = match (&live.base_url, named.transpose()?, prefixed) {
            (Some(url), named, _) => {
                let url = parse_url(url)?;
                let by_host = || PROVIDERS.iter().find(|provider| provider.is_at(&url));
                (named.or_else(by_host).unwrap_or(&GENERIC), &*live.model, url)
            }
            (None, Some(provider), _) => (provider, &*live.model, own_url(provider, variables)?),
            (None, None, Some((provider, model))) => {
                (provider, model, own_url(provider, variables)?)
            }
            (None, None, None) => {
                let hint = format!(
                    "write PROVIDER/MODEL, with one of {}; or give `base_url` (--base-url)",
                    names()
                );
                return Err(SetupProblem::new(
                    format!("no provider is known for model `{}`", live.model),
                    hint,
                ));
            }
        };
        let api = match &live.api {
            None => provider.api,
            Some(name) => Api::ALL.into_iter().find(|api| api.name() == name).ok_or_else(|| {
                SetupProblem::new(
                    format!("there is no API `{name}`"),
                    "it is chat, responses, messages, embeddings or rerank",
                )
            })?,
        };
        let own_key = provider.key_variable.filter(|_| provider.is_at(&url));
        let key_variable = live.api_key_env.as_deref().or(own_key).map(String::from);
        Ok(Self { provider, api, model: model.into(), url, key_variable })
    }

    /// What the plan may say of it.
    pub fn public(&self, live: &LiveModel) -> Endpoint {
        let query = self.url.query_pairs().into_owned();
        let open = Vec::from_iter(
            query.chain(live.headers.clone()).filter(|(name, _)| !names_a_secret(name)),
        );
        Endpoint::Live {
            routing: blake3::hash(serde_json::json!(open).to_string().as_bytes()).to_string(),
            provider: Some(self.provider.name).filter(|name| !name.is_empty()).map(String::from),
            api: self.api.name().into(),
            model: self.model.clone(),
            base_url: self.url.origin().ascii_serialization()
                + self.url.path().trim_end_matches('/'),
            api_key_env: self.key_variable.clone(),
            headers: live.headers.keys().chain(live.header_env.keys()).cloned().collect(),
        }
    }

    pub fn catalogue_price(&self) -> Option<Price> {
        let price = prices::look_up(self.provider.catalogue?, &self.model)?;
        // An entry may lack token prices because the model is billed by something else.
        let rate = if self.writes() { price.base.output } else { price.base.input };
        (rate > Usd(0) || self.model.ends_with(":free")).then_some(price)
    }

    /// Whether the model writes text, and so has an output to cap.
    pub fn writes(&self) -> bool {
        self.api.writes()
    }

    /// Settings that this API cannot carry, or that a cap could not hold.
    pub fn check(
        &self,
        sampling: &Sampling,
        has_output_cap: bool,
        is_capped: bool,
    ) -> Vec<SetupProblem> {
        let api = self.api.name();
        let unsupported = [
            ("temperature", sampling.temperature.is_some() && !self.writes()),
            ("top_p", sampling.top_p.is_some() && !self.writes()),
            ("reasoning_effort", sampling.reasoning_effort.is_some() && !self.writes()),
            ("seed", sampling.seed.is_some() && self.api != Api::Chat),
            ("stop", sampling.stop.is_some() && !matches!(self.api, Api::Chat | Api::Messages)),
            ("reasoning_tokens", sampling.reasoning_tokens.is_some() && self.api != Api::Messages),
        ];
        let unsupported = unsupported.into_iter().filter(|(_, is_so)| *is_so);
        let mut problems = Vec::from_iter(unsupported.map(|(key, _)| {
            SetupProblem::new(format!("the {api} API has no `{key}`"), "leave it out")
        }));
        if self.api == Api::Messages && !has_output_cap {
            let hint = "set it for this model, or pass --max-output-tokens";
            problems.push(SetupProblem::new("the messages API needs `max_output_tokens`", hint));
        }
        problems.extend(escapes::find(&self.model, &sampling.extra_body, is_capped));
        problems
    }
}

pub(crate) fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    }
}

/// The URL without its credentials, query and fragment.
pub fn without_secrets(url: &str) -> String {
    Url::parse(url)
        .map_or("(not a URL)".into(), |url| url.origin().ascii_serialization() + url.path())
}

/// Whether a URL has a part that may be a key, and so must be written nowhere.
pub fn holds_secret(url: &str) -> bool {
    url.contains(['@', '?', '#'])
}

pub fn parse_http_url(text: &str) -> Result<Url, SetupProblem> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or_else(|| {
        SetupProblem::new(
            "the base URL is not an http or https URL",
            "write it like http://127.0.0.1:8080/v1",
        )
    })
}

fn parse_url(text: &str) -> Result<Url, SetupProblem> {
    let mut url = parse_http_url(text)?;
    let path = url.path().trim_end_matches('/');
    let base = ["/chat/completions", "/responses", "/messages", "/embeddings", "/rerank"]
        .iter()
        .find_map(|end| path.strip_suffix(end));
    url.set_path(&String::from(base.unwrap_or(path)));
    Ok(url)
}

fn own_url(provider: &Provider, variables: Variables) -> Result<Url, SetupProblem> {
    if !provider.url.is_empty() {
        return parse_url(provider.url);
    }
    let endpoint = variables(AZURE_ENDPOINT).ok_or_else(|| {
        let hint = "set it like https://RESOURCE.openai.azure.com, or give `base_url`";
        SetupProblem::new(format!("the environment variable {AZURE_ENDPOINT} is not set"), hint)
    })?;
    let mut url = parse_url(&endpoint)?;
    url.set_path("/openai/v1");
    Ok(url)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn address(model: &str, provider: Option<&str>, base_url: Option<&str>) -> Address {
        let (provider, base_url) = (provider.map(String::from), base_url.map(String::from));
        let live = LiveModel { model: model.into(), provider, base_url, ..LiveModel::default() };
        Address::new(&live, &|_| Some("https://mine.openai.azure.com/".into())).unwrap()
    }

    #[test]
    fn a_price_for_input_alone_is_taken_only_for_a_model_that_writes_nothing() {
        let as_chat = address("openai/text-embedding-3-small", None, None);
        assert_eq!(as_chat.catalogue_price(), None);
        let price = Address { api: Api::Embeddings, ..as_chat }.catalogue_price().unwrap();
        assert!(price.base.input > Usd(0) && price.base.output == Usd(0));
    }

    #[test]
    fn each_provider_s_key_goes_to_its_own_host_and_to_no_other() {
        for provider in &PROVIDERS {
            let own = address(&format!("{}/org/model", provider.name), None, None);
            assert_eq!(
                (&*own.model, own.key_variable.as_deref()),
                ("org/model", provider.key_variable)
            );

            let by_url = address("openai/model", None, Some(own.url.as_str()));
            assert_eq!((&*by_url.model, by_url.key_variable), ("openai/model", own.key_variable));

            let host = own.url.host_str().unwrap();
            for url in [
                format!("https://{host}.example/v1"),
                format!("https://{host}@example"),
                format!("http://{host}"),
            ] {
                assert_eq!(
                    address("model", Some(provider.name), Some(&url)).key_variable,
                    None,
                    "{url}"
                );
            }
        }
        assert_eq!(
            address("model", Some("openai"), Some("https://notapi.openai.com")).key_variable,
            None
        );
    }
}
