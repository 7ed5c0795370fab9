//! MCP servers, over stdio or streamable HTTP.

mod connection;

use std::sync::Arc;
use std::time::Duration;

use sealbench_endpoint::{Credentials, names_a_secret, without_secrets};
use sealbench_record::{Fault, Tool};
use sealbench_suite::child;
use sealbench_suite::outside::ServerTable;
use tokio::sync::Mutex;

use self::connection::{Connection, Transport};
use crate::setup::Setup;
use crate::turn::masked_text;
use crate::{Context, Problem, fault};

const TIMEOUT: Duration = Duration::from_secs(120);
/// What programs need to run at all. A server is often a stranger's code, so it gets no keys.
const INHERITED: [&str; 10] =
    ["PATH", "HOME", "LANG", "LC_ALL", "LOGNAME", "SHELL", "TERM", "TMPDIR", "TZ", "USER"];

pub struct Server {
    transport: Transport,
    address: String,
    credentials: Credentials,
    allowed: Option<Vec<String>>,
    timeout: Duration,
    /// Where all sessions use one connection.
    shared: Option<Mutex<Option<Arc<Connection>>>>,
}

/// Dropping it ends its connection and its process, unless the server is shared.
pub struct Session {
    server: Arc<Server>,
    connection: Arc<Connection>,
}

impl Server {
    pub fn new(table: &ServerTable, context: &Context) -> Result<Self, Vec<Problem>> {
        let mut setup = Setup::new(context);
        let timeout = setup.time("/timeout", table.timeout.as_deref(), TIMEOUT);
        let reached = match (&table.command, &table.url) {
            (Some(words), None) => stdio(words, table, &mut setup).zip(Some(words.join(" "))),
            (None, Some(url)) => http(url, table, &mut setup).zip(Some(without_secrets(url))),
            _ => {
                setup.report("", "a server has either `command` or `url`", "give one of them");
                None
            }
        };
        let ((transport, mut address), credentials) = setup.finish(reached)?;
        address = masked_text(address, &credentials.secrets);
        let (allowed, shared) = (table.tools.clone(), table.shared.then(Mutex::default));
        Ok(Self { transport, address, credentials, allowed, timeout, shared })
    }

    /// Its command, or its URL without secrets.
    pub fn address(&self) -> String {
        self.address.clone()
    }

    pub async fn connect(self: &Arc<Self>) -> Result<Session, Fault> {
        let connection = match &self.shared {
            None => self.open().await?,
            Some(shared) => {
                let mut shared = shared.lock().await;
                match shared.as_ref().filter(|connection| connection.is_open()) {
                    Some(connection) => connection.clone(),
                    None => shared.insert(self.open().await?).clone(),
                }
            }
        };
        Ok(Session { server: self.clone(), connection })
    }

    async fn open(&self) -> Result<Arc<Connection>, Fault> {
        let opened = Box::pin(Connection::open(self)).await;
        opened.map(Arc::new).map_err(|fault| fault::presentable(fault, &self.credentials.secrets))
    }
}

impl Session {
    pub fn tools(&self) -> &[Tool] {
        &self.connection.tools
    }

    /// Returns the result, and whether it is an error that the model should hear of.
    pub async fn call(
        &self,
        name: &str,
        arguments: &str,
        deadline: Duration,
    ) -> Result<(String, bool), Fault> {
        if !self.tools().iter().any(|tool| tool.name == name) {
            return Ok((format!("there is no tool `{name}`"), true));
        }
        let arguments = if arguments.trim().is_empty() { "{}" } else { arguments };
        let arguments = match serde_json::from_str(arguments) {
            Ok(arguments) => arguments,
            Err(why) => return Ok((format!("the arguments are not a JSON object: {why}"), true)),
        };
        let (secrets, limit) =
            (&self.server.credentials.secrets, deadline.min(self.server.timeout));
        match Box::pin(self.connection.call(name, arguments, limit, secrets)).await {
            Ok((text, is_error)) => Ok((masked_text(text, secrets), is_error)),
            Err(fault) => Err(fault::presentable(fault, secrets)),
        }
    }
}

fn stdio(words: &[String], table: &ServerTable, setup: &mut Setup) -> Option<Transport> {
    if !table.headers.is_empty() || !table.header_env.is_empty() {
        setup.report("", "headers go with `url`", "a `command` takes `env` and `pass_env`");
    }
    let inherited = INHERITED.map(|name| Some((name.into(), std::env::var(name).ok()?)));
    let mut environment = Vec::from_iter(inherited.into_iter().flatten());
    for (index, name) in table.pass_env.iter().enumerate() {
        let value = setup.secret(&child("/pass_env", &index.to_string()), name);
        environment.push((name.clone(), value));
    }
    for (name, value) in &table.env {
        if names_a_secret(name) {
            setup.credentials.secrets.add(value);
        }
        environment.push((name.clone(), value.clone()));
    }
    let mut launch = setup.command(words)?;
    launch.environment = Some(environment);
    Some(Transport::Stdio(launch))
}

fn http(url: &str, table: &ServerTable, setup: &mut Setup) -> Option<Transport> {
    if !table.env.is_empty() || !table.pass_env.is_empty() {
        setup.report("", "variables go with `command`", "a `url` takes `headers` and `header_env`");
    }
    let url = setup.url("/url", url);
    setup.headers(&table.headers, &table.header_env);
    Some(Transport::Http { client: setup.client(url.as_ref()?)?, url: url? })
}
