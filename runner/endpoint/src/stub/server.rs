//! Serves a stub as an OpenAI-compatible endpoint.

use std::sync::Arc;

use axum::extract::{DefaultBodyLimit, State};
use axum::response::IntoResponse;
use axum::routing::{get, post};
use axum::{Json, Router};
use bytes::Bytes;
use http::StatusCode;
use serde_json::{Value, json};
use tokio::net::TcpListener;

use super::{Response, Stub};
use crate::provider::Api;

const MAX_REQUEST_BYTES: usize = 64 << 20;

/// Answers under `/v1` until it is dropped.
pub async fn serve(stub: Stub, listener: TcpListener) -> std::io::Result<()> {
    let models = json!({ "object": "list", "data": [{ "id": "stub", "object": "model" }] });
    let speaking = |api| post(move |stub, body| answer(api, stub, body));
    let routes = Router::new()
        .route("/v1/chat/completions", speaking(Api::Chat))
        .route("/v1/completions", speaking(Api::Chat))
        .route("/v1/embeddings", speaking(Api::Embeddings))
        .route("/v1/rerank", speaking(Api::Rerank))
        .route("/v1/models", get(Json(models)))
        .layer(DefaultBodyLimit::max(MAX_REQUEST_BYTES));
    axum::serve(listener, routes.with_state(Arc::new(stub))).await
}

async fn answer(api: Api, State(stub): State<Arc<Stub>>, body: Bytes) -> impl IntoResponse {
    let Response { status, headers, body } = match serde_json::from_slice::<Value>(&body) {
        Err(error) => Response::error(400, &format!("the request is not JSON: {error}"), None),
        Ok(request) if request["stream"] == true => {
            Response::error(400, "the stub does not stream", None)
        }
        Ok(request) => stub.answer(api, &request).await,
    };
    let status = StatusCode::from_u16(status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    (status, headers, Json(body))
}
