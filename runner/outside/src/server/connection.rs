//! One conversation in the Model Context Protocol.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use rmcp::model::{CallToolRequestParams, ClientCapabilities, ClientConfig, Implementation};
use rmcp::service::{ClientInitializeError, RunningService};
use rmcp::transport::streamable_http_client::{
    StreamableHttpClientTransportConfig, StreamableHttpError,
};
use rmcp::transport::{DynamicTransportError, StreamableHttpClientTransport};
use rmcp::{RoleClient, ServiceError, ServiceExt};
use sealbench_endpoint::Secrets;
use sealbench_record::{Fault, FaultKind, Tool};
use serde_json::{Map, Value, json};
use url::Url;

use super::Server;
use crate::fault;
use crate::process::{Launch, Process, with_last_words};

type Client = RunningService<RoleClient, ClientConfig>;

pub enum Transport {
    Stdio(Launch),
    Http { client: reqwest::Client, url: Url },
}

pub struct Connection {
    pub tools: Vec<Tool>,
    client: Client,
    process: Option<Process>,
    has_failed: AtomicBool,
}

impl Connection {
    pub async fn open(server: &Server) -> Result<Self, Fault> {
        let us = Implementation::new("sealbench", env!("CARGO_PKG_VERSION"));
        let us = ClientConfig::new(ClientCapabilities::default(), us);
        let mut process = None;
        let opening = async {
            let client = match &server.transport {
                Transport::Stdio(launch) => {
                    let (started, input, output) = launch.start()?;
                    let process = process.insert(started);
                    match us.serve((output, input)).await {
                        Ok(client) => client,
                        Err(error) => return Err(did_not_start(error, process).await),
                    }
                }
                Transport::Http { client, url } => {
                    let headers = server.credentials.headers.iter();
                    let headers = headers.map(|(name, value)| (name.clone(), value.clone()));
                    let config = StreamableHttpClientTransportConfig::with_uri(url.as_str())
                        .custom_headers(headers.collect())
                        // A fresh session would have lost the episode's state without a word.
                        .reinit_on_expired_session(false);
                    let transport =
                        StreamableHttpClientTransport::with_client(client.clone(), config);
                    us.serve(transport).await.map_err(of_greeting)?
                }
            };
            Ok((offered(&client, server).await?, client))
        };
        match fault::within(server.timeout, opening).await {
            Ok((tools, client)) => Ok(Self { tools, client, process, has_failed: false.into() }),
            Err(fault) => Err(explained(fault, process.as_ref(), &server.credentials.secrets)),
        }
    }

    pub fn is_open(&self) -> bool {
        !self.has_failed.load(Ordering::Relaxed) && !self.client.is_transport_closed()
    }

    pub async fn call(
        &self,
        name: &str,
        arguments: Map<String, Value>,
        limit: Duration,
        secrets: &Secrets,
    ) -> Result<(String, bool), Fault> {
        let request = CallToolRequestParams::new(name.to_owned()).with_arguments(arguments);
        let calling = async {
            match self.client.call_tool(request).await {
                Ok(result) => Ok((text_of(&json!(result)), result.is_error == Some(true))),
                Err(ServiceError::McpError(error)) => Ok((error.message.into(), true)),
                Err(error) => Err(of_request(error)),
            }
        };
        fault::within(limit, calling).await.map_err(|fault| {
            self.has_failed.store(true, Ordering::Relaxed);
            explained(fault, self.process.as_ref(), secrets)
        })
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        if let Some(process) = self.process.as_mut().filter(|_| !*self.has_failed.get_mut()) {
            process.let_finish();
        }
    }
}

async fn offered(client: &Client, server: &Server) -> Result<Vec<Tool>, Fault> {
    let secrets = &server.credentials.secrets;
    let listed = client.list_all_tools().await.map_err(of_request)?;
    let mut tools = Vec::from_iter(listed.into_iter().map(|tool| {
        let description = tool.description.unwrap_or_default().into();
        let mut parameters = json!(*tool.input_schema);
        secrets.mask_reply(&mut parameters);
        let description = crate::turn::masked_text(description, secrets);
        Tool { name: tool.name.into(), description, parameters }
    }));
    if let Some(allowed) = &server.allowed {
        let names = || tools.iter().map(|tool| tool.name.as_str());
        if let Some(absent) = allowed.iter().find(|name| !names().any(|known| known == *name)) {
            let hint = sealbench_suite::suggest(absent, names(), "tools");
            return Err(fault::broke(format!("the server has no tool `{absent}`; {hint}")));
        }
        tools.retain(|tool| allowed.contains(&tool.name));
    }
    Ok(tools)
}

/// Models are sent text only, so anything else is named in brackets.
fn text_of(result: &Value) -> String {
    let block = |block: &Value| {
        let text = block["text"].as_str().or(block["resource"]["text"].as_str());
        text.map(String::from).unwrap_or_else(|| {
            let about = [&block["uri"], &block["resource"]["uri"], &block["mimeType"]];
            let about = about.into_iter().find_map(Value::as_str).unwrap_or("not shown");
            format!("[{}: {about}]", block["type"].as_str().unwrap_or("content"))
        })
    };
    let blocks = Vec::from_iter(result["content"].as_array().into_iter().flatten().map(block));
    match result.get("structuredContent") {
        Some(structured) if blocks.is_empty() => structured.to_string(),
        _ => blocks.join("\n"),
    }
}

fn explained(fault: Fault, process: Option<&Process>, secrets: &Secrets) -> Fault {
    let printed = process.map(|process| process.take_printed(secrets));
    with_last_words(fault, &printed.unwrap_or_default())
}

async fn did_not_start(error: ClientInitializeError, process: &mut Process) -> Fault {
    let why = match error {
        ClientInitializeError::ConnectionClosed(_)
        | ClientInitializeError::TransportError { .. } => process.crash().await,
        other => of_greeting(other),
    };
    fault::new(FaultKind::Unreachable, format!("the server did not start: {}", why.message))
}

fn of_greeting(error: ClientInitializeError) -> Fault {
    match error {
        ClientInitializeError::TransportError { error, .. } => of_transport(error),
        other => fault::malformed(other.to_string()),
    }
}

fn of_request(error: ServiceError) -> Fault {
    match error {
        ServiceError::McpError(error) => fault::broke(error.message),
        ServiceError::TransportSend(error) => of_transport(error),
        ServiceError::TransportClosed => fault::broke("the server closed the connection"),
        other => fault::malformed(other.to_string()),
    }
}

fn of_transport(error: DynamicTransportError) -> Fault {
    match error.error.downcast::<StreamableHttpError<reqwest::Error>>().map(|error| *error) {
        Ok(StreamableHttpError::Client(error)) => fault::of_transport(error),
        Ok(StreamableHttpError::AuthRequired(_)) => fault::of_status(401, "it needs a key"),
        Ok(StreamableHttpError::InsufficientScope(_)) => {
            fault::of_status(403, "the key does not allow this")
        }
        Ok(StreamableHttpError::HttpStatus(error)) => fault::of_status(error.status, "it failed"),
        // The library gives other statuses only as text.
        Ok(StreamableHttpError::UnexpectedServerResponse(ref text))
            if let Some((status, body)) =
                text.strip_prefix("HTTP ").and_then(|t| t.split_once(' '))
                && let Ok(status) = status.parse() =>
        {
            fault::of_status(status, body)
        }
        Ok(other) => fault::broke(other.to_string()),
        Err(other) => fault::broke(format!("the connection broke: {other}")),
    }
}
