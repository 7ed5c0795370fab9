use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use axum::body::Bytes;
use axum::extract::DefaultBodyLimit;
use axum::http::{HeaderMap, HeaderName, Method, StatusCode, Uri};
use serde_json::{Value, json};

#[derive(Clone)]
pub struct Request {
    /// Counting from 0.
    pub number: usize,
    /// This one included.
    pub in_flight: usize,
    pub at: Instant,
    pub uri: Uri,
    pub headers: HeaderMap,
    pub body: Value,
}

impl Request {
    pub fn messages(&self) -> &[Value] {
        self.body["messages"].as_array().unwrap()
    }

    pub fn prompt(&self) -> &str {
        self.messages().last().unwrap()["content"].as_str().unwrap()
    }
}

#[derive(Clone)]
pub struct Reply {
    status: u16,
    headers: HeaderMap,
    body: String,
    delay: Duration,
    held_until: usize,
}

impl Reply {
    pub fn raw(status: u16, body: impl ToString) -> Self {
        Self {
            status,
            headers: HeaderMap::new(),
            body: body.to_string(),
            delay: Duration::ZERO,
            held_until: 0,
        }
    }

    pub fn completion(message: Value, finish: &str, usage: Value) -> Self {
        let choices = json!([{"message": message, "finish_reason": finish}]);
        Self::raw(200, json!({"model": "mock-0613", "choices": choices, "usage": usage}))
    }

    pub fn costing(text: &str, input: u64, output: u64) -> Self {
        let usage = json!({"prompt_tokens": input, "completion_tokens": output});
        Self::completion(json!({"role": "assistant", "content": text}), "stop", usage)
    }

    pub fn text(text: &str) -> Self {
        Self::costing(text, 10, 5)
    }

    /// A string is sent as it is, and anything else as an event's data.
    pub fn stream(events: &[Value]) -> Self {
        let event = |event: &Value| {
            event.as_str().map_or_else(|| format!("data: {event}\n\n"), |raw| format!("{raw}\n\n"))
        };
        Self::raw(200, String::from_iter(events.iter().map(event)))
            .header("content-type", "text/event-stream")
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

    /// Held back until the server has had this many requests.
    pub fn held_until(self, requests: usize) -> Self {
        Self { held_until: requests, ..self }
    }

    pub fn header(mut self, name: &'static str, value: &str) -> Self {
        self.headers.insert(HeaderName::from_static(name), value.parse().unwrap());
        self
    }
}

#[derive(Default)]
pub struct State {
    requests: Mutex<Vec<Request>>,
    in_flight: AtomicUsize,
    pub probes: AtomicUsize,
    /// Health probes get a 503.
    pub is_down: AtomicBool,
}

struct InFlight(Arc<State>);

impl Drop for InFlight {
    fn drop(&mut self) {
        self.0.in_flight.fetch_sub(1, SeqCst);
    }
}

/// A server on loopback that answers as a test says, and keeps every request.
pub struct Mock {
    port: u16,
    pub state: Arc<State>,
    _runtime: tokio::runtime::Runtime,
}

impl Mock {
    pub fn new(answer: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(1)
            .enable_all()
            .build()
            .unwrap();
        let (state, answer) = (Arc::new(State::default()), Arc::new(answer));
        let shared = state.clone();
        let handler = async move |method: Method, uri: Uri, headers: HeaderMap, body: Bytes| {
            let (in_flight, _counted) =
                (shared.in_flight.fetch_add(1, SeqCst) + 1, InFlight(shared.clone()));
            let reply = if method == Method::GET {
                shared.probes.fetch_add(1, SeqCst);
                Reply::raw(if shared.is_down.load(SeqCst) { 503 } else { 200 }, "{}")
            } else {
                let mut seen = shared.requests.lock().unwrap();
                let body = serde_json::from_slice(&body).unwrap();
                let request = Request {
                    number: seen.len(),
                    in_flight,
                    at: Instant::now(),
                    uri,
                    headers,
                    body,
                };
                let reply = answer(&request);
                seen.push(request);
                reply
            };
            while shared.requests.lock().unwrap().len() < reply.held_until {
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
            tokio::time::sleep(reply.delay).await;
            (StatusCode::from_u16(reply.status).unwrap(), reply.headers, reply.body)
        };
        let socket = tokio::net::TcpSocket::new_v4().unwrap();
        socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
        let listener = runtime.block_on(async { socket.listen(1024) }).unwrap();
        let port = listener.local_addr().unwrap().port();
        let routes = axum::Router::new().fallback(handler).layer(DefaultBodyLimit::disable());
        runtime.spawn(axum::serve(listener, routes).into_future());
        Self { port, state, _runtime: runtime }
    }

    /// Replies with the prompt.
    pub fn echo() -> Self {
        Self::new(|request| Reply::text(request.prompt()))
    }

    /// Gives these replies in order, and the last one from then on.
    pub fn playing(replies: impl Into<Vec<Reply>>) -> Self {
        let replies = replies.into();
        Self::new(move |request| replies[request.number.min(replies.len() - 1)].clone())
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}/v1", self.port)
    }

    pub fn requests(&self) -> Vec<Request> {
        self.state.requests.lock().unwrap().clone()
    }

    pub fn count(&self) -> usize {
        self.state.requests.lock().unwrap().len()
    }

    pub fn prompts(&self) -> Vec<String> {
        self.requests().iter().map(|request| request.prompt().into()).collect()
    }
}
