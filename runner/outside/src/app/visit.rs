//! One episode's dealings with an app.

use std::sync::Arc;
use std::time::{Duration, Instant};

use reqwest::Response;
use reqwest::header::HeaderMap;
use sealbench_record::{Fault, Probe};
use serde_json::{Map, Value, json};

use super::browser::Browser;
use super::log::Log;
use super::lookup::lookup;
use super::request::Request;
use super::template::{Text, Values};
use super::{App, Settle, database, reply};
use crate::turn::{into_text, mask, new_conversation_id};
use crate::{Said, Turn, fault};

const SHORTEST_PAUSE: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_millis(500);

pub struct Visit {
    app: Arc<App>,
    browser: Browser,
    /// `None` until the app has given one.
    conversation: Option<Value>,
    has_started: bool,
    /// The app's common headers in the latest turn, for probes, which have no turn to fill them from.
    headers: Option<HeaderMap>,
    log: Option<Arc<Log>>,
}

impl Visit {
    pub(super) fn new(app: Arc<App>) -> Self {
        Self {
            browser: Browser::new(app.client.clone()),
            conversation: app.conversation.is_none().then(|| new_conversation_id().into()),
            has_started: false,
            headers: None,
            log: app.log.as_deref().map(|path| Log::from_now(path).into()),
            app,
        }
    }

    pub async fn say(&mut self, turn: &Turn<'_>, deadline: Duration) -> Result<Said, Fault> {
        let limit = deadline.min(self.app.timeout);
        let said = fault::within(limit, Box::pin(self.take_turn(turn))).await;
        let secrets = &self.app.credentials.secrets;
        let mut said = said.map_err(|fault| fault::presentable(fault, secrets))?;
        let mut text = Value::from(std::mem::take(&mut said.text));
        for value in said.fields.values_mut().chain([&mut text]) {
            said.had_secret |= mask(value, secrets);
        }
        said.text = into_text(text);
        Ok(said)
    }

    /// A query finds a list of objects, a pattern the lines since the visit began, and a path
    /// `status` and `body`. With whether a secret had to be masked in that.
    pub async fn probe(&mut self, probe: &Probe) -> Result<(Value, bool), Fault> {
        let app = self.app.clone();
        let secrets = &app.credentials.secrets;
        let found = fault::within(app.timeout, Box::pin(self.look(probe.clone()))).await;
        let mut found = found.map_err(|fault| fault::presentable(fault, secrets))?;
        let had_secret = mask(&mut found, secrets);
        Ok((found, had_secret))
    }

    async fn take_turn(&mut self, turn: &Turn<'_>) -> Result<Said, Fault> {
        let app = self.app.clone();
        if let Some(start) = app.start.as_ref().filter(|_| !self.has_started) {
            self.start(start, turn).await.map_err(|fault| during("start", fault))?;
        }
        self.headers = Some(app.common_headers(&self.values(turn))?);
        let sent = Instant::now();
        let (text, fields) = app.reader.read(self.fetch(&app.send, turn).await?).await?;
        if let Some(settle) = &app.settle {
            let settled = self.settle(settle, turn).await;
            settled.map_err(|fault| during("settle", fault::after_delivery(fault)))?;
        }
        Ok(Said { text, tool_calls: Vec::new(), fields, had_secret: false, took: sent.elapsed() })
    }

    async fn start(&mut self, request: &Request, turn: &Turn<'_>) -> Result<(), Fault> {
        let body = self.fetch_value(request, turn).await?;
        if let Some(path) = &self.app.conversation {
            let id = lookup(&body, path).filter(|id| id.is_string() || id.is_number());
            self.conversation = Some(id.ok_or_else(|| reply::absent(Some(path), body))?);
        }
        self.has_started = true;
        Ok(())
    }

    async fn settle(&mut self, settle: &Settle, turn: &Turn<'_>) -> Result<(), Fault> {
        let (began, mut last) = (Instant::now(), None);
        let polling = async {
            loop {
                let body = self.fetch_value(&settle.request, turn).await?;
                if lookup(&body, &settle.until).is_some_and(|now| same(&now, &settle.equals)) {
                    return Ok(());
                }
                last = Some(body);
                // The wait counts as the turn's time, so the pause stays a small part of it.
                let pause = (began.elapsed() / 10).clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
                tokio::time::sleep(pause).await;
            }
        };
        tokio::time::timeout(settle.within, polling).await.unwrap_or_else(|_| {
            let mut fault = fault::late("the app did not settle", settle.within);
            fault.message.extend(last.map(|body| format!("; it last said {body}")));
            Err(fault)
        })
    }

    async fn look(&mut self, probe: Probe) -> Result<Value, Fault> {
        let lacks = |key| fault::malformed(format!("the app's `evidence` has no `{key}`"));
        match probe {
            Probe::Sql(sql) => {
                let path = self.app.database.clone().ok_or_else(|| lacks("database"))?;
                let (id, timeout) = (self.conversation.clone(), self.app.timeout);
                off_thread(move || database::query(&path, &sql, id.as_ref(), timeout)).await
            }
            Probe::Log(pattern) => {
                let log = self.log.clone().ok_or_else(|| lacks("log"))?;
                off_thread(move || log.search(&pattern)).await
            }
            Probe::Get(_) if !self.app.allows_get => Err(lacks("get = true")),
            Probe::Get(path) => self.get(&path).await,
        }
    }

    async fn get(&mut self, path: &str) -> Result<Value, Fault> {
        if path.contains("://") && !path.starts_with('/') {
            return Err(fault::malformed("give a path within the app, such as \"/state\""));
        }
        let no_turn = Turn { messages: &[], tools: &[], item: &Map::new() };
        let values = self.values(&no_turn);
        let headers = self.headers.clone().map_or_else(|| self.app.common_headers(&values), Ok)?;
        let request =
            Request::get(Text::of_plugin(path)?).fill(&self.app.base, headers, &values)?;
        let response = self.browser.fetch(request).await?;
        let status = response.status().as_u16();
        Ok(json!({ "status": status, "body": reply::json_or_text(response).await? }))
    }

    fn values<'a>(&'a self, turn: &'a Turn<'a>) -> Values<'a> {
        Values { turn, conversation: self.conversation.as_ref() }
    }

    async fn fetch(&mut self, request: &Request, turn: &Turn<'_>) -> Result<Response, Fault> {
        let request = self.app.fill(request, &self.values(turn))?;
        self.browser.fetch(request).await
    }

    async fn fetch_value(&mut self, request: &Request, turn: &Turn<'_>) -> Result<Value, Fault> {
        reply::json_or_text(reply::successful(self.fetch(request, turn).await?).await?).await
    }
}

fn during(table: &str, fault: Fault) -> Fault {
    Fault { message: format!("{} (in `{table}`)", fault.message), ..fault }
}

/// 0 and 0.0 are one number, and a plain-text reply may end in a newline.
fn same(found: &Value, wanted: &Value) -> bool {
    match (found, wanted) {
        (Value::Number(found), Value::Number(wanted)) => found.as_f64() == wanted.as_f64(),
        (Value::String(found), Value::String(wanted)) => found.trim_end() == wanted.trim_end(),
        _ => found == wanted,
    }
}

async fn off_thread(
    work: impl FnOnce() -> Result<Value, Fault> + Send + 'static,
) -> Result<Value, Fault> {
    tokio::task::spawn_blocking(work).await.map_err(|error| fault::broke(error.to_string()))?
}
