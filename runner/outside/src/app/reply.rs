//! Reads an app's reply, whole or as an event stream.

use std::collections::BTreeMap;
use std::io;
use std::pin::pin;

use futures_util::StreamExt;
use reqwest::Response;
use reqwest::header::CONTENT_TYPE;
use sealbench_record::Fault;
use sealbench_suite::outside::SendTable;
use serde_json::{Map, Value};
use sse_stream::SseStream;

use super::lookup::lookup;
use crate::turn::into_text;
use crate::{MAX_REPLY_MB, fault};

/// Where the text and the fields are.
pub struct Reader {
    text: Option<String>,
    fields: BTreeMap<String, String>,
    event: Option<String>,
}

impl Reader {
    pub fn new(table: &SendTable) -> Self {
        Self { text: table.reply.clone(), fields: table.fields.clone(), event: table.event.clone() }
    }

    /// A field that the reply does not have is null.
    pub async fn read(&self, response: Response) -> Result<(String, Map<String, Value>), Fault> {
        let response = successful(response).await?;
        let mut fields = Map::from_iter(self.fields.keys().map(|name| (name.clone(), Value::Null)));
        let kind = response.headers().get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok());
        if kind.is_some_and(|kind| kind.to_ascii_lowercase().starts_with("text/event-stream")) {
            return Ok((self.join_events(response, &mut fields).await?, fields));
        }
        let body = text(response).await?;
        let json = serde_json::from_str(&body).ok();
        self.note_fields(json.as_ref(), &mut fields);
        let text = self.text_in(&body, json.as_ref());
        Ok((text.ok_or_else(|| absent(self.text.as_deref(), &body))?, fields))
    }

    async fn join_events(
        &self,
        response: Response,
        fields: &mut Map<String, Value>,
    ) -> Result<String, Fault> {
        let mut received = 0;
        let chunks = response.bytes_stream().map(move |chunk| {
            let chunk =
                chunk.map_err(|error| io::Error::other(fault::of_transport(error).message))?;
            received += chunk.len();
            match received > MAX_REPLY_MB << 20 {
                true => Err(io::Error::other(fault::too_large("it", MAX_REPLY_MB).message)),
                false => Ok(chunk),
            }
        });
        let mut events = pin!(SseStream::from_bytes_stream(chunks));
        let (mut joined, mut last) = (None::<String>, String::new());
        while let Some(event) = events.next().await {
            let event = event.map_err(|why| fault::broke(format!("the stream broke: {why}")))?;
            let (name, Some(data)) = (event.event.as_deref().unwrap_or("message"), event.data)
            else {
                continue;
            };
            if data == "[DONE]" {
                break;
            }
            if name == "error" {
                return Err(fault::broke(format!("the stream has an error: {data}")));
            }
            let json = serde_json::from_str(&data).ok();
            self.note_fields(json.as_ref(), fields);
            if self.event.as_ref().is_none_or(|wanted| wanted == name)
                && let Some(piece) = self.text_in(&data, json.as_ref())
            {
                joined.get_or_insert_default().push_str(&piece);
            }
            last = data;
        }
        joined.ok_or_else(|| {
            fault::malformed(format!("no event fits `reply` and `event`; the last was: {last}"))
        })
    }

    fn text_in(&self, body: &str, json: Option<&Value>) -> Option<String> {
        let Some(path) = &self.text else { return Some(body.into()) };
        Some(match lookup(json?, path)? {
            Value::Array(lines) if lines.iter().all(Value::is_string) => {
                Vec::from_iter(lines.into_iter().map(into_text)).join("\n")
            }
            other => into_text(other),
        })
    }

    fn note_fields(&self, json: Option<&Value>, fields: &mut Map<String, Value>) {
        for (name, path) in &self.fields {
            if let Some(value) = json.and_then(|json| lookup(json, path)).filter(|v| !v.is_null()) {
                fields[name] = value;
            }
        }
    }
}

pub async fn successful(response: Response) -> Result<Response, Fault> {
    let status = response.status();
    if status.is_success() {
        return Ok(response);
    }
    let body = text(response).await.unwrap_or_default();
    let said = Some(body.trim()).filter(|body| !body.is_empty()).or(status.canonical_reason());
    Err(fault::of_status(status.as_u16(), said.unwrap_or_default()))
}

pub async fn text(mut response: Response) -> Result<String, Fault> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(fault::of_transport)? {
        if body.len() + chunk.len() > MAX_REPLY_MB << 20 {
            return Err(fault::too_large("the reply", MAX_REPLY_MB));
        }
        body.extend(chunk);
    }
    Ok(String::from_utf8_lossy(&body).into())
}

pub async fn json_or_text(response: Response) -> Result<Value, Fault> {
    let body = text(response).await?;
    Ok(serde_json::from_str(&body).unwrap_or(Value::String(body)))
}

pub fn absent(path: Option<&str>, body: impl std::fmt::Display) -> Fault {
    fault::malformed(format!("the reply has nothing at `{}`: {body}", path.unwrap_or_default()))
}
