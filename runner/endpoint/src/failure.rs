//! Sorts what can go wrong with one try of a call.

use std::time::{Duration, SystemTime};

use http::HeaderMap;
use sealbench_record::{Fault, FaultKind, Usage};
use serde_json::Value;

use crate::wire::list;

/// Words in the body of a 4xx that say more than its status. The first that fits counts.
/// Those that stop a run must begin a JSON string, since an error may quote the prompt.
const SIGNS: [(FaultKind, &[&str]); 6] = [
    (
        FaultKind::NoCredit,
        &[
            "\"insufficient_quota\"",
            "\"credit_balance_exhausted\"",
            "\"enforced_spend_limit_reached\"",
            "\"Your credit balance is too low",
            "\"You have reached your specified",
            "\"Key limit exceeded",
        ],
    ),
    (
        FaultKind::Denied,
        &["\"API_KEY_INVALID\"", "\"API key not valid", "\"Please pass a valid API key"],
    ),
    (FaultKind::CapTooSmall, &["output limit was reached"]),
    (
        FaultKind::Overflow,
        &[
            "exceed_context_size_error",
            "context_length_exceeded",
            "maximum context length",
            "prompt is too long",
            "input token count",
        ],
    ),
    (FaultKind::Filtered, &["content_filter"]),
    // A 429 for one request that is above the whole of a minute's tokens.
    (FaultKind::Rejected, &["Request too large"]),
];

#[derive(Debug, thiserror::Error)]
#[error("{fault}")]
pub struct Failure {
    pub fault: Fault,
    /// What the server reported with it.
    pub usage: Option<Box<Usage>>,
    pub(crate) retry_after: Option<Duration>,
    /// The server's own word on that.
    pub(crate) should_retry: Option<bool>,
}

impl Failure {
    pub(crate) fn new(kind: FaultKind, message: impl Into<String>) -> Self {
        let fault = Fault { kind, status: None, message: message.into(), used: None };
        Self { fault, usage: None, retry_after: None, should_retry: None }
    }

    pub(crate) fn malformed(body: impl std::fmt::Display) -> Self {
        Self::new(FaultKind::Malformed, format!("the reply holds no answer: {body}"))
    }

    pub(crate) fn ended(kind: FaultKind, reason: &str) -> Self {
        Self::new(kind, format!("the server ended the reply with `{reason}`"))
    }

    pub(crate) fn from_status(status: u16, headers: &HeaderMap, body: &str) -> Self {
        let json = serde_json::from_str(body).unwrap_or_else(|_| Value::from(body));
        let first = json.get(0).unwrap_or(&json);
        let error = first.get("error").unwrap_or(first);
        let retry_after = retry_after(headers).or_else(|| retry_delay(error));
        let message = match status {
            300..400 => "the server redirects, which is never followed; use the final URL".into(),
            _ => message_of(error),
        };
        let fault = Fault {
            kind: kind(status, retry_after.is_some(), body),
            status: Some(status),
            message,
            used: None,
        };
        let should_retry =
            headers.get("x-should-retry").and_then(|value| value.to_str().ok()?.parse().ok());
        Self { fault, usage: None, retry_after, should_retry }
    }

    /// An error in a reply whose status was 200, and which may have been billed.
    pub(crate) fn inside_reply(error: &Value) -> Self {
        let named = match error["type"].as_str().or(error["code"].as_str()) {
            Some("rate_limit_error" | "rate_limit_exceeded") => 429,
            Some("invalid_request_error" | "insufficient_quota" | "context_length_exceeded") => 400,
            Some("authentication_error" | "invalid_api_key") => 401,
            _ => 500,
        };
        let status = error["code"].as_u64().and_then(|code| code.try_into().ok()).unwrap_or(named);
        Self::new(kind(status, false, &error.to_string()), message_of(error))
    }

    pub(crate) fn from_transport(error: reqwest::Error) -> Self {
        let (kind, what) = match error.is_connect() {
            true => (FaultKind::Unreachable, "cannot connect"),
            false => (FaultKind::Dropped, "the connection broke"),
        };
        Self::new(kind, format!("{what}: {}", root_cause(error)))
    }

    /// Whether it is of a kind that a server which is down, or its gateway, would give.
    pub fn may_be_an_outage(&self) -> bool {
        matches!(self.fault.kind, FaultKind::Unreachable | FaultKind::Dropped)
            || self.fault.status.is_some_and(is_down)
    }
}

pub fn is_down(status: u16) -> bool {
    matches!(status, 502..=504 | 529)
}

pub fn root_cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |e| e.source());
    causes.last().unwrap_or(&error).to_string()
}

fn message_of(error: &Value) -> String {
    let text = error["message"].as_str().or(error["detail"].as_str()).or(error.as_str());
    text.map_or_else(|| error.to_string(), String::from)
}

fn kind(status: u16, says_when_to_retry: bool, body: &str) -> FaultKind {
    let signed = SIGNS.iter().find(|(_, signs)| signs.iter().any(|sign| body.contains(sign)));
    match (status, signed) {
        (402, _) if says_when_to_retry => FaultKind::RateLimited,
        (402, _) => FaultKind::NoCredit,
        (401, _) => FaultKind::Denied,
        (400..500, Some((kind, _))) => *kind,
        // Gemini's quota for the day, which no wait within a run outlasts.
        (429, _) if body.contains("PerDay") => FaultKind::NoCredit,
        (404, _) => FaultKind::UnknownModel,
        (429, _) => FaultKind::RateLimited,
        (408 | 409 | 500.., _) => FaultKind::Server,
        _ => FaultKind::Rejected,
    }
}

fn seconds(text: &str) -> Option<Duration> {
    Duration::try_from_secs_f64(text.parse().ok()?).ok()
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let header = |name| headers.get(name)?.to_str().ok();
    let until = |text| httpdate::parse_http_date(text).ok()?.duration_since(SystemTime::now()).ok();
    let precise = header("retry-after-ms").and_then(seconds).map(|millis| millis / 1000);
    precise.or_else(|| header("retry-after").and_then(|text| seconds(text).or_else(|| until(text))))
}

/// Gemini says it in the body.
fn retry_delay(error: &Value) -> Option<Duration> {
    list(&error["details"])
        .iter()
        .find_map(|detail| seconds(detail["retryDelay"].as_str()?.strip_suffix('s')?))
}
