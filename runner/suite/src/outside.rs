//! The keys that describe apps, programs and tool servers. Their doc comments are users' hints.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct AppTable {
    /// Where the app listens, such as "http://127.0.0.1:8080".
    pub base_url: Option<String>,
    /// The name of the environment variable that holds the app's URL.
    pub base_url_env: Option<String>,
    /// Headers of every request, such as { X-Tenant = "test" }.
    pub headers: BTreeMap<String, String>,
    /// More headers, each with the name of the variable that holds its value.
    pub header_env: BTreeMap<String, String>,
    /// The deadline of one turn, with its settling. Default: "2m".
    pub timeout: Option<String>,
    /// The request that opens a conversation, once in each episode.
    pub start: Option<StartTable>,
    /// The request of each turn, and where its reply is.
    pub send: Option<SendTable>,
    /// A GET that is repeated after each turn, until the app's background work is done.
    pub settle: Option<SettleTable>,
    /// What checks may look at: a `database`, a `log`, and `get` requests.
    pub evidence: Option<EvidenceTable>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct RequestTable {
    /// An HTTP method. Default: "POST".
    pub method: Option<String>,
    /// What follows the base URL, such as "/chats/{{ conversation }}".
    pub path: Option<String>,
    /// More headers, such as { X-Chat = "{{ conversation }}" }.
    pub headers: BTreeMap<String, String>,
    /// The body, such as { text = "{{ message }}" }.
    pub json: Option<Value>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct StartTable {
    #[serde(flatten)]
    pub request: RequestTable,
    /// Where the conversation's id is in the JSON reply, such as "chat.id". Default: a random id.
    pub conversation: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct SendTable {
    #[serde(flatten)]
    pub request: RequestTable,
    /// Where the text is in the JSON reply or each event, such as "answer.text". Default: all of it.
    pub reply: Option<String>,
    /// More of the reply, for judges, such as { passages = "context.documents" }.
    pub fields: BTreeMap<String, String>,
    /// In an event stream, the name of the events that hold the text. Default: all events.
    pub event: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct SettleTable {
    /// What to GET, such as "/chats/{{ conversation }}/status".
    pub path: Option<String>,
    /// Where the value is in the JSON reply, such as "jobs.pending". Default: all of it.
    pub until: Option<String>,
    /// The value that says the work is done, such as 0 or "idle". Default: true.
    pub equals: Option<Value>,
    /// How long to wait for it. Default: "30s".
    pub within: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct EvidenceTable {
    /// The app's SQLite file, relative to the suite. It is only read.
    pub database: Option<String>,
    /// The app's log file, relative to the suite.
    pub log: Option<String>,
    /// true to let checks send GET requests to the app.
    pub get: bool,
    /// true if episodes cannot disturb one another's evidence, so that they may run at once.
    pub isolated: bool,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ProgramTable {
    /// A function in a Python file, relative to the suite, such as "bot.py:answer".
    pub python: Option<String>,
    /// A program that speaks JSON lines, and its arguments, such as ["node", "bot.js"].
    pub command: Option<Vec<String>>,
    /// The Python to run. Default: the active virtualenv's, that of a .venv here, or python3.
    pub interpreter: Option<String>,
    /// The most processes to keep. Default: 8.
    #[schemars(range(min = 1, max = 1024))]
    pub workers: Option<u32>,
    /// The deadline of one call. Default: "5m".
    pub timeout: Option<String>,
    /// The item's fields to pass, such as ["customer"].
    pub item_fields: Vec<String>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ServerTable {
    /// An MCP server over stdio, and its arguments, such as ["uvx", "mcp-server-time"].
    pub command: Option<Vec<String>>,
    /// Variables for `command`, such as { TZ = "UTC" }.
    pub env: BTreeMap<String, String>,
    /// Variables of your own that `command` gets too, such as ["GITHUB_TOKEN"].
    pub pass_env: Vec<String>,
    /// An MCP server over streamable HTTP, such as "http://127.0.0.1:3001/mcp".
    pub url: Option<String>,
    /// Headers for `url`, such as { X-Tenant = "test" }.
    pub headers: BTreeMap<String, String>,
    /// More headers, each with the name of the variable that holds its value.
    pub header_env: BTreeMap<String, String>,
    /// The tools to offer, such as ["search"]. Default: all of them.
    pub tools: Option<Vec<String>>,
    /// The deadline of its start, and of one call. Default: "2m".
    pub timeout: Option<String>,
    /// true to have all episodes use one process or session, and so share its state.
    pub shared: bool,
}
