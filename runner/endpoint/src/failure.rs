//! Sorts what can go wrong with one try of a call.

use std::time::{Duration, SystemTime};

use http::HeaderMap;
use sealbench_record::{Fault, FaultKind};
use serde_json::Value;

const NO_CREDIT_SIGNS: [&str; 4] = [
    "insufficient_quota",
    "credit_balance_exhausted",
    "credit balance is too low",
    "enforced_spend_limit_reached",
];

#[derive(Debug, thiserror::Error)]
#[error("{fault}")]
pub struct Failure {
    pub fault: Fault,
    pub(crate) retry_after: Option<Duration>,
}

impl Failure {
    pub(crate) fn new(kind: FaultKind, message: impl Into<String>) -> Self {
        Self { fault: Fault { kind, status: None, message: message.into() }, retry_after: None }
    }

    pub(crate) fn malformed(body: &str) -> Self {
        Self::new(FaultKind::Malformed, format!("the reply is not a chat completion: {body}"))
    }

    pub(crate) fn from_status(status: u16, headers: &HeaderMap, body: &str) -> Self {
        let retry_after = retry_after(headers);
        let json: Value = serde_json::from_str(body).unwrap_or_default();
        let json = json.get(0).unwrap_or(&json);
        let error = json.get("error").unwrap_or(json);
        let message = match status {
            300..400 => "the server redirects, which is never followed; use the final URL",
            _ => message_of(error).unwrap_or(body),
        };
        let kind = kind(status, retry_after.is_some(), body);
        Self { fault: Fault { kind, status: Some(status), message: message.into() }, retry_after }
    }

    /// An error in a reply whose status was 200, and which may have been billed.
    pub(crate) fn inside_reply(error: &Value) -> Self {
        let status = error["code"].as_u64().and_then(|code| code.try_into().ok()).unwrap_or(500);
        let text = error.to_string();
        Self::new(kind(status, false, &text), message_of(error).unwrap_or(&text))
    }

    pub(crate) fn from_transport(error: reqwest::Error) -> Self {
        let (kind, what) = match error.is_connect() {
            true => (FaultKind::Unreachable, "cannot connect"),
            false => (FaultKind::Dropped, "the connection broke"),
        };
        Self::new(kind, format!("{what}: {}", root_cause(error)))
    }
}

pub fn root_cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |e| e.source());
    causes.last().unwrap_or(&error).to_string()
}

fn message_of(error: &Value) -> Option<&str> {
    error["message"].as_str().or(error["detail"].as_str()).or(error.as_str())
}

fn kind(status: u16, says_when_to_retry: bool, body: &str) -> FaultKind {
    match status {
        400..500 if NO_CREDIT_SIGNS.iter().any(|sign| body.contains(sign)) => FaultKind::NoCredit,
        402 if says_when_to_retry => FaultKind::RateLimited,
        402 => FaultKind::NoCredit,
        401 => FaultKind::Denied,
        429 => FaultKind::RateLimited,
        408 | 409 | 500.. => FaultKind::Server,
        _ => FaultKind::Rejected,
    }
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let header = |name| headers.get(name)?.to_str().ok();
    let seconds = |text: &str| Duration::try_from_secs_f64(text.parse().ok()?).ok();
    let until = |text| httpdate::parse_http_date(text).ok()?.duration_since(SystemTime::now()).ok();
    let precise = header("retry-after-ms").and_then(seconds).map(|millis| millis / 1000);
    precise.or_else(|| header("retry-after").and_then(|text| seconds(text).or_else(|| until(text))))
}
