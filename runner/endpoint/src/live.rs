//! Requests over HTTP.

use std::time::{Duration, Instant};

use async_openai::config::Config;
use async_openai::error::OpenAIError;
use async_openai::middleware::HttpRequestFactory;
use async_openai::traits::RequestOptionsBuilder;
use futures_util::{StreamExt, TryStreamExt};
use http::HeaderMap;
use http::header::CONTENT_TYPE;
use sealbench_record::FaultKind;
use secrecy::SecretString;
use serde_json::Value;

use crate::failure::is_down;
use crate::{Address, Failure, Request};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);
const MAX_REPLY_MB: usize = 16;
/// A stream wraps every token in some hundred bytes.
const MAX_STREAM_MB: usize = 64;

pub struct Live {
    client: async_openai::Client<Target>,
    http: reqwest::Client,
}

/// The reply to a request for a stream, from a server that answered at once instead.
#[derive(Debug, thiserror::Error)]
#[error("the reply is not a stream")]
struct NotAStream(Vec<u8>);

pub fn http_client() -> reqwest::ClientBuilder {
    reqwest::Client::builder()
        .user_agent(concat!("sealbench/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(CONNECT_TIMEOUT)
}

/// A client that sends each request once, and only to where it is addressed.
pub fn client_for(url: &url::Url) -> reqwest::Result<reqwest::Client> {
    let mut http = http_client()
        // A redirect would take the key elsewhere, and a retry would escape the budget.
        .redirect(reqwest::redirect::Policy::none())
        .retry(reqwest::retry::never());
    if crate::address::is_loopback(url) {
        http = http.no_proxy();
        if url.scheme() == "http" {
            // Reading the system's certificates would be most of a short run's time.
            http = http.tls_certs_only([]);
        }
    }
    http.build()
}

impl Live {
    pub fn new(address: &Address, headers: HeaderMap, streams: bool) -> reqwest::Result<Self> {
        let http = client_for(&address.url)?;
        let target = Target {
            base: address.url[..url::Position::AfterPath].trim_end_matches('/').into(),
            query: address.url.query_pairs().into_owned().collect(),
            headers,
            no_key: SecretString::default(),
        };
        let sender = http.clone();
        let service = tower::service_fn(move |request| send(sender.clone(), request, streams));
        Ok(Self {
            client: async_openai::Client::build(http.clone(), target).with_http_service(service),
            http,
        })
    }

    pub async fn post(&self, request: &Request) -> Result<Value, Failure> {
        let reply = self.client.chat().path(request.path)?.create_byot(&request.body).await;
        reply.or_else(given_at_once)
    }

    /// Returns the reply put together, and how long its first output took.
    pub async fn stream(&self, request: &Request) -> Result<(Value, Option<Duration>), Failure> {
        let (sent, api) = (Instant::now(), request.api);
        let mut events =
            match self.client.chat().path(request.path)?.create_stream_byot(&request.body).await {
                Ok(events) => events,
                Err(error) => return Ok((given_at_once(error)?, None)),
            };
        let (mut reply, mut first_token) = (Value::Null, None);
        while let Some(event) = events.next().await {
            let event = match event {
                // What is paid for and whole is kept, however the connection then ends.
                Err(OpenAIError::StreamError(_)) if api.is_whole(&reply) => break,
                event => event?,
            };
            if api.fold(&mut reply, event)? {
                first_token.get_or_insert_with(|| sent.elapsed());
            }
        }
        // The library cannot tell an early end from a proper one.
        if !api.is_whole(&reply) {
            return Err(Failure::new(FaultKind::Dropped, "the stream ended before the reply did"));
        }
        Ok((reply, first_token))
    }

    /// Asks for the list of models, which is free. Even a refusal shows a server that is there.
    pub async fn is_alive(&self, deadline: Duration) -> bool {
        let target = self.client.config();
        let request =
            self.http.get(target.url("/models")).query(&target.query).headers(target.headers());
        request
            .timeout(deadline)
            .send()
            .await
            .is_ok_and(|response| !is_down(response.status().as_u16()))
    }
}

/// The reply that a role which streams got whole, if that is all that the error says.
fn given_at_once(error: OpenAIError) -> Result<Value, Failure> {
    match error {
        OpenAIError::Boxed(ref error) if let Some(NotAStream(body)) = error.downcast_ref() => {
            let malformed = |_| Failure::malformed(String::from_utf8_lossy(body));
            serde_json::from_slice(body).map_err(malformed)
        }
        error => Err(error.into()),
    }
}

impl From<OpenAIError> for Failure {
    fn from(error: OpenAIError) -> Self {
        match error {
            OpenAIError::Reqwest(error) => Self::from_transport(error),
            OpenAIError::JSONDeserialize(_, body) => Self::malformed(body),
            OpenAIError::Boxed(error) => match error.downcast() {
                Ok(failure) => *failure,
                Err(other) => Self::new(FaultKind::Dropped, other.to_string()),
            },
            OpenAIError::StreamError(_) => Self::new(
                FaultKind::Dropped,
                format!("the stream broke, or passed {MAX_STREAM_MB} MB"),
            ),
            other => Self::new(FaultKind::Dropped, other.to_string()),
        }
    }
}

/// In place of the library's own service, which retries, reads bodies without bound, and loses
/// the status and headers of many errors.
async fn send(
    http: reqwest::Client,
    request: HttpRequestFactory,
    streams: bool,
) -> Result<reqwest::Response, OpenAIError> {
    let mut response = http.execute(request.build().await?).await?;
    let is_stream = response
        .headers()
        .get(CONTENT_TYPE)
        .is_some_and(|kind| kind.as_bytes().starts_with(b"text/event-stream"));
    if streams && is_stream && response.status().is_success() {
        let mut bytes = 0;
        let bounded = response.bytes_stream().map_err(Failure::from_transport).map(move |chunk| {
            bytes += chunk.as_ref().map_or(0, bytes::Bytes::len);
            if bytes > MAX_STREAM_MB << 20 { Err(too_large(MAX_STREAM_MB)) } else { chunk }
        });
        return Ok(http::Response::new(reqwest::Body::wrap_stream(bounded)).into());
    }
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        if body.len() + chunk.len() > MAX_REPLY_MB << 20 {
            return Err(OpenAIError::Boxed(too_large(MAX_REPLY_MB).into()));
        }
        body.extend_from_slice(&chunk);
    }
    if !response.status().is_success() {
        let failure = Failure::from_status(
            response.status().as_u16(),
            response.headers(),
            &String::from_utf8_lossy(&body),
        );
        return Err(OpenAIError::Boxed(failure.into()));
    }
    if streams {
        Err(OpenAIError::Boxed(NotAStream(body).into()))
    } else {
        Ok(http::Response::new(body).into())
    }
}

fn too_large(limit_mb: usize) -> Failure {
    Failure::new(FaultKind::Rejected, format!("the reply is larger than {limit_mb} MB"))
}

/// In place of the library's own configuration, which sends `OPENAI_API_KEY` to any host.
struct Target {
    base: String,
    query: Vec<(String, String)>,
    headers: HeaderMap,
    /// The key is among the headers.
    no_key: SecretString,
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
        &self.no_key
    }
}
