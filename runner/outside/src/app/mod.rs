//! An HTTP app, as the suite describes it.

mod browser;
mod database;
mod found;
mod log;
mod lookup;
mod reply;
mod request;
mod template;
mod visit;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use sealbench_endpoint::{Credentials, without_secrets};
use sealbench_record::Fault;
use sealbench_suite::outside::{AppTable, SettleTable};
use serde_json::Value;
use url::Url;

use self::reply::Reader;
use self::request::{Filled, Headers, Request};
use self::template::{Parser, Values};
pub use self::visit::Visit;
use crate::setup::{Setup, UNSET};
use crate::{Context, Problem};

const TIMEOUT: Duration = Duration::from_secs(120);
const SETTLE_WITHIN: Duration = Duration::from_secs(30);
/// Stands in for a URL whose variable is unset, where the suite is only checked.
const NOWHERE: &str = "http://unset.invalid";

pub struct App {
    base: Url,
    client: reqwest::Client,
    credentials: Credentials,
    headers: Headers,
    timeout: Duration,
    start: Option<Request>,
    /// Where the reply to `start` has the conversation's id.
    conversation: Option<String>,
    send: Request,
    reader: Reader,
    settle: Option<Settle>,
    database: Option<PathBuf>,
    log: Option<PathBuf>,
    allows_get: bool,
    item_fields: BTreeSet<String>,
}

struct Settle {
    request: Request,
    until: String,
    equals: Value,
    within: Duration,
}

impl App {
    /// `base_url` takes the place of the table's.
    pub fn new(
        table: &AppTable,
        base_url: Option<&str>,
        context: &Context,
    ) -> Result<Self, Vec<Problem>> {
        let mut setup = Setup::new(context);
        let base = locate(table, base_url, &mut setup);
        let client = base.as_ref().and_then(|base| setup.client(base));
        setup.headers(&BTreeMap::new(), &table.header_env);
        let timeout = setup.time("/timeout", table.timeout.as_deref(), TIMEOUT);
        if table.send.is_none() {
            let hint = "add a `send` table, with the `path` and `json` of one turn's request";
            setup.report("", "the app has no `send`", hint);
        }
        let evidence = table.evidence.clone().unwrap_or_default();
        let [database, log] =
            [evidence.database, evidence.log].map(|file| Some(setup.path(&file?)));

        let conversation = table.start.as_ref().and_then(|start| start.conversation.clone());
        let knows_conversation = conversation.is_none();
        let mut parser = Parser { setup, item_fields: BTreeSet::new(), knows_conversation };
        let headers = Headers::parse("/headers", &table.headers, &mut parser);
        let start = table.start.as_ref();
        let start = start.map(|start| Request::parse("/start", &start.request, &mut parser));
        parser.knows_conversation = true;
        let send = table.send.clone().unwrap_or_default();
        let (reader, send) =
            (Reader::new(&send), Request::parse("/send", &send.request, &mut parser));
        let settle = table.settle.as_ref().map(|settle| Settle::parse(settle, &mut parser));

        let Parser { setup, item_fields, .. } = parser;
        let ((base, client), credentials) = setup.finish(base.zip(client))?;
        Ok(Self {
            base,
            client,
            credentials,
            headers,
            timeout,
            start,
            conversation,
            send,
            reader,
            settle,
            database,
            log,
            allows_get: evidence.get,
            item_fields,
        })
    }

    /// Its URL without secrets.
    pub fn address(&self) -> String {
        match without_secrets(self.base.as_str()).trim_end_matches('/') {
            NOWHERE => UNSET.into(),
            address => address.into(),
        }
    }

    /// The item's top-level fields that its templates use.
    pub fn item_fields(&self) -> Vec<String> {
        self.item_fields.iter().cloned().collect()
    }

    /// Begins an episode. It notes where the log ends, and sends nothing.
    pub fn visit(self: &Arc<Self>) -> Visit {
        Visit::new(self.clone())
    }

    /// The headers of every request.
    fn common_headers(&self, values: &Values) -> Result<reqwest::header::HeaderMap, Fault> {
        let mut headers = self.credentials.headers.clone();
        self.headers.fill(&mut headers, values)?;
        Ok(headers)
    }

    fn fill(&self, request: &Request, values: &Values) -> Result<Filled, Fault> {
        request.fill(&self.base, self.common_headers(values)?, values)
    }
}

impl Settle {
    fn parse(table: &SettleTable, parser: &mut Parser) -> Self {
        if table.path.is_none() {
            let hint = "give the path to GET, such as \"/status\"";
            parser.setup.report("/settle", "`settle` has no `path`", hint);
        }
        Self {
            request: Request::get(parser.text("/settle/path", table.path.as_deref().unwrap_or(""))),
            until: table.until.clone().unwrap_or_default(),
            equals: table.equals.clone().unwrap_or(true.into()),
            within: parser.setup.time("/settle/within", table.within.as_deref(), SETTLE_WITHIN),
        }
    }
}

/// A variable that is set comes before `base_url`, which is then its default.
fn locate(table: &AppTable, given: Option<&str>, setup: &mut Setup) -> Option<Url> {
    let is_set = |name| (setup.context.variables)(name).is_some_and(|url| !url.trim().is_empty());
    match (given, &table.base_url_env, &table.base_url) {
        (Some(url), ..) => setup.url("", url),
        (None, Some(name), default) if default.is_none() || is_set(name) => {
            let url = setup.variable("/base_url_env", name)?;
            setup.url("/base_url_env", if url == UNSET { NOWHERE } else { &url })
        }
        (None, _, Some(url)) => setup.url("/base_url", url),
        (None, _, None) => {
            setup.report("", "the app has no address", "give `base_url` or `base_url_env`");
            None
        }
    }
}
