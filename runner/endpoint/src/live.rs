//! Chat completions over HTTP.

use std::time::Duration;

use async_openai::config::Config;
use async_openai::error::OpenAIError;
use async_openai::middleware::HttpRequestFactory;
use http::header::AUTHORIZATION;
use http::{HeaderMap, HeaderValue};
use sealbench_record::FaultKind;
use secrecy::SecretString;
use serde_json::value::RawValue;

use crate::request::Body;
use crate::{Address, Failure};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);
const MAX_REPLY_MB: usize = 16;

pub struct Live(async_openai::Client<Target>);

impl Live {
    pub fn new(address: &Address, key: Option<&str>) -> reqwest::Result<Self> {
        let mut http = reqwest::Client::builder()
            .user_agent(concat!("sealbench/", env!("CARGO_PKG_VERSION")))
            .connect_timeout(CONNECT_TIMEOUT)
            // A redirect would take the prompt elsewhere, and a retry would escape the budget.
            .redirect(reqwest::redirect::Policy::none())
            .retry(reqwest::retry::never());
        if address.is_loopback() {
            http = http.no_proxy();
            if address.url.scheme() == "http" {
                // Reading the system's certificates would be most of a short run's time.
                http = http.tls_certs_only([]);
            }
        }
        let http = http.build()?;
        let client = async_openai::Client::build(http.clone(), Target::new(address, key));
        Ok(Self(
            client.with_http_service(tower::service_fn(move |request| send(http.clone(), request))),
        ))
    }

    /// Returns the body of a successful reply.
    pub async fn post(&self, body: &Body<'_>) -> Result<Box<str>, Failure> {
        match self.0.chat().create_byot::<_, Box<RawValue>>(body).await {
            Ok(reply) => Ok(reply.into()),
            Err(OpenAIError::Reqwest(error)) => Err(Failure::from_transport(error)),
            Err(OpenAIError::JSONDeserialize(_, body)) => Err(Failure::malformed(&body)),
            Err(OpenAIError::Boxed(error)) if error.is::<Failure>() => {
                Err(*error.downcast().expect("the type was just checked"))
            }
            Err(other) => Err(Failure::new(FaultKind::Rejected, other.to_string())),
        }
    }
}

/// In place of the library's own service, which retries, reads bodies without bound, and loses
/// the status and headers of many errors.
async fn send(
    http: reqwest::Client,
    request: HttpRequestFactory,
) -> Result<reqwest::Response, OpenAIError> {
    let failed = |failure: Failure| Err(OpenAIError::Boxed(Box::new(failure)));
    let mut response = http.execute(request.build().await?).await?;
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        if body.len() + chunk.len() > MAX_REPLY_MB << 20 {
            let message = format!("the reply is larger than {MAX_REPLY_MB} MB");
            return failed(Failure::new(FaultKind::Rejected, message));
        }
        body.extend_from_slice(&chunk);
    }
    if !response.status().is_success() {
        let body = String::from_utf8_lossy(&body);
        return failed(Failure::from_status(response.status().as_u16(), response.headers(), &body));
    }
    Ok(http::Response::new(body).into())
}

/// In place of the library's own configuration, which sends `OPENAI_API_KEY` to any host.
struct Target {
    base: String,
    query: Vec<(String, String)>,
    headers: HeaderMap,
    key: SecretString,
}

impl Target {
    fn new(address: &Address, key: Option<&str>) -> Self {
        let mut headers = HeaderMap::new();
        if let Some(Ok(mut bearer)) = key.map(|key| HeaderValue::try_from(format!("Bearer {key}")))
        {
            bearer.set_sensitive(true);
            headers.insert(AUTHORIZATION, bearer);
        }
        Self {
            base: address.url[..url::Position::AfterPath].trim_end_matches('/').into(),
            query: address.url.query_pairs().into_owned().collect(),
            headers,
            key: key.unwrap_or_default().into(),
        }
    }
}

impl Config for Target {
    fn headers(&self) -> HeaderMap {
        self.headers.clone()
    }

    fn url(&self, path: &str) -> String {
        format!("{}{path}", self.base)
    }

    fn query(&self) -> Vec<(&str, &str)> {
        self.query.iter().map(|(name, value)| (name.as_str(), value.as_str())).collect()
    }

    fn api_base(&self) -> &str {
        &self.base
    }

    fn api_key(&self) -> &SecretString {
        &self.key
    }
}
