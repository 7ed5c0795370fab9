use std::sync::{Arc, Mutex};

use axum::http::{HeaderMap, Method, Uri};
use axum::response::Response;
use serde_json::Value;
use tokio::runtime::Runtime;

#[derive(Clone)]
pub struct Heard {
    /// Counting from 0.
    pub number: usize,
    /// Such as "GET /path?query".
    pub line: String,
    pub headers: HeaderMap,
    /// Null if it is not JSON.
    pub body: Value,
}

impl Heard {
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }
}

/// An app on loopback that answers requests of any method as a test says, and keeps them.
pub struct App {
    pub url: String,
    heard: Arc<Mutex<Vec<Heard>>>,
    _runtime: Runtime,
}

impl App {
    pub fn new(answer: impl Fn(&Heard) -> Response + Send + Sync + 'static) -> Self {
        let (runtime, answer) = (Runtime::new().unwrap(), Arc::new(answer));
        let heard = Arc::new(Mutex::new(Vec::new()));
        let shared = heard.clone();
        let handler = async move |method: Method, uri: Uri, headers: HeaderMap, body: String| {
            let mut all = shared.lock().unwrap();
            let (number, line) = (all.len(), format!("{method} {uri}"));
            let body = serde_json::from_str(&body).unwrap_or_default();
            all.push(Heard { number, line, headers, body });
            answer(&all[number])
        };
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        runtime.spawn(axum::serve(listener, axum::Router::new().fallback(handler)).into_future());
        Self { url, heard, _runtime: runtime }
    }

    pub fn heard(&self) -> Vec<Heard> {
        self.heard.lock().unwrap().clone()
    }

    pub fn lines(&self) -> Vec<String> {
        self.heard().into_iter().map(|heard| heard.line).collect()
    }
}
