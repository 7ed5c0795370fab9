//! Reads an app's reply, whole or as an event stream.

use std::collections::BTreeMap;
use std::io;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use futures_util::{StreamExt, TryStreamExt, stream};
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
        let text = self.text_in(&body, json.as_ref())?;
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
        // The blank line that ends an event is often left off the last one.
        let is_cut = Arc::new(AtomicBool::new(false));
        let ends = is_cut.clone();
        let chunks = chunks.inspect_ok(move |chunk| {
            chunk.last().into_iter().for_each(|last| ends.store(!b"\r\n".contains(last), Relaxed))
        });
        let mut events =
            pin!(SseStream::from_bytes_stream(chunks.chain(stream::iter([Ok("\n\n".into())]))));
        let (mut joined, mut last) = (None::<String>, String::new());
        while let Some(event) = events.next().await {
            let event = event.map_err(|why| fault::broke(format!("the stream broke: {why}")))?;
            let name = event.event.as_deref().unwrap_or("message");
            if name == "error" {
                return Err(fault::broke(format!(
                    "the stream has an error: {}",
                    event.data.unwrap_or_default()
                )));
            }
            let Some(data) = event.data else { continue };
            if data == "[DONE]" {
                is_cut.store(false, Relaxed);
                break;
            }
            let json = serde_json::from_str(&data).ok();
            self.note_fields(json.as_ref(), fields);
            if self.event.as_ref().is_some_and(|wanted| wanted != name) {
                refuse_error(json.as_ref())?;
            } else if let Some(piece) = self.text_in(&data, json.as_ref())? {
                joined.get_or_insert_default().push_str(&piece);
            }
            last = data;
        }
        if is_cut.load(Relaxed)
            && !serde_json::from_str::<Value>(&last).is_ok_and(|json| json.is_object())
        {
            return Err(fault::broke(format!(
                "the stream ended in the middle of an event: {last}"
            )));
        }
        joined.ok_or_else(|| {
            fault::malformed(format!("no event fits `reply` and `event`; the last was: {last}"))
        })
    }

    fn text_in(&self, body: &str, json: Option<&Value>) -> Result<Option<String>, Fault> {
        let Some(path) = &self.text else { return refuse_error(json).map(|()| Some(body.into())) };
        let text = match json.and_then(|json| lookup(json, path)) {
            Some(Value::Array(lines)) if lines.iter().all(Value::is_string) => {
                Some(Vec::from_iter(lines.into_iter().map(into_text)).join("\n"))
            }
            // A reply that is meant to be JSON is the whole body, or a field.
            Some(Value::Array(_) | Value::Object(_)) => {
                return Err(fault::malformed(format!("what is at `{path}` is not text: {body}")));
            }
            other => other.map(into_text),
        };
        if text.as_ref().is_none_or(String::is_empty) {
            refuse_error(json)?;
        }
        Ok(text)
    }

    fn note_fields(&self, json: Option<&Value>, fields: &mut Map<String, Value>) {
        for (name, path) in &self.fields {
            if let Some(value) = json.and_then(|json| lookup(json, path)).filter(|v| !v.is_null()) {
                fields[name] = value;
            }
        }
    }
}

/// Many apps report an outage under `error`, with a status of 200.
fn refuse_error(json: Option<&Value>) -> Result<(), Fault> {
    let is_one = |error: &&Value| {
        error.is_object() || **error == true || error.as_str().is_some_and(|text| !text.is_empty())
    };
    let error = json.and_then(|json| json.get("error")).filter(is_one);
    error.map_or(Ok(()), |error| Err(fault::broke(format!("it reports an error: {error}"))))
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
