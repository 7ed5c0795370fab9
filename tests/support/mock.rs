use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::body::Bytes;
use axum::http::{HeaderMap, HeaderName, StatusCode, Uri};
use serde_json::{Value, json};

#[derive(Clone)]
pub struct Request {
    /// Counting from 0.
    pub number: usize,
    pub uri: Uri,
    pub headers: HeaderMap,
    pub body: Value,
}

impl Request {
    pub fn prompt(&self) -> &str {
        self.body["messages"].as_array().unwrap().last().unwrap()["content"].as_str().unwrap()
    }
}

pub struct Reply {
    status: u16,
    headers: HeaderMap,
    body: String,
    delay: Duration,
}

impl Reply {
    pub fn raw(status: u16, body: impl ToString) -> Self {
        Self { status, headers: HeaderMap::new(), body: body.to_string(), delay: Duration::ZERO }
    }

    pub fn completion(message: Value, finish: &str, usage: Value) -> Self {
        Self::raw(
            200,
            json!({"choices": [{"message": message, "finish_reason": finish}], "usage": usage}),
        )
    }

    pub fn costing(text: &str, input: u64, output: u64) -> Self {
        let usage = json!({"prompt_tokens": input, "completion_tokens": output});
        Self::completion(json!({"role": "assistant", "content": text}), "stop", usage)
    }

    pub fn text(text: &str) -> Self {
        Self::costing(text, 10, 5)
    }

    pub fn error(status: u16, message: &str) -> Self {
        Self::raw(status, json!({"error": {"message": message, "code": status}}))
    }

    pub fn never() -> Self {
        Self::text("too late").after(3_600_000)
    }

    pub fn after(self, ms: u64) -> Self {
        Self { delay: Duration::from_millis(ms), ..self }
    }

    pub fn header(mut self, name: &'static str, value: &str) -> Self {
        self.headers.insert(HeaderName::from_static(name), value.parse().unwrap());
        self
    }
}

/// A server on loopback that answers as a test says, and keeps every request.
pub struct Mock {
    port: u16,
    requests: Arc<Mutex<Vec<Request>>>,
    _runtime: tokio::runtime::Runtime,
}

impl Mock {
    pub fn new(answer: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(1)
            .enable_all()
            .build()
            .unwrap();
        let (requests, answer) = (Arc::new(Mutex::new(Vec::new())), Arc::new(answer));
        let seen = requests.clone();
        let handler = async move |uri: Uri, headers: HeaderMap, body: Bytes| {
            let reply = {
                let mut seen = seen.lock().unwrap();
                let body = serde_json::from_slice(&body).unwrap_or_default();
                let request = Request { number: seen.len(), uri, headers, body };
                let reply = answer(&request);
                seen.push(request);
                reply
            };
            tokio::time::sleep(reply.delay).await;
            (StatusCode::from_u16(reply.status).unwrap(), reply.headers, reply.body)
        };
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let port = listener.local_addr().unwrap().port();
        runtime.spawn(axum::serve(listener, axum::Router::new().fallback(handler)).into_future());
        Self { port, requests, _runtime: runtime }
    }

    /// Replies with the prompt.
    pub fn echo() -> Self {
        Self::new(|request| Reply::text(request.prompt()))
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}/v1", self.port)
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }

    pub fn count(&self) -> usize {
        self.requests.lock().unwrap().len()
    }

    pub fn prompts(&self) -> Vec<String> {
        self.requests().iter().map(|request| request.prompt().into()).collect()
    }
}
