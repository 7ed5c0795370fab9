use std::future::IntoFuture;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use axum::Router;
use axum::http::{StatusCode, Uri};
use tokio::runtime::Runtime;

/// Serves one file on loopback, at any path that does not say "absent".
pub struct FileServer {
    pub url: String,
    requests: Arc<AtomicUsize>,
    runtime: Runtime,
}

impl FileServer {
    pub fn of(file: Vec<u8>) -> Self {
        let (runtime, requests) = (Runtime::new().unwrap(), Arc::new(AtomicUsize::new(0)));
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let (url, counter) =
            (format!("http://{}", listener.local_addr().unwrap()), requests.clone());
        let answer = move |uri: Uri| async move {
            counter.fetch_add(1, Ordering::Relaxed);
            if uri.path().contains("absent") { Err(StatusCode::NOT_FOUND) } else { Ok(file) }
        };
        runtime.spawn(axum::serve(listener, Router::new().fallback(answer)).into_future());
        Self { url, requests, runtime }
    }

    /// Returns how many requests it got.
    pub fn stop(self) -> usize {
        drop(self.runtime);
        self.requests.load(Ordering::Relaxed)
    }
}
