//! The keys of `suite.toml`. Their doc comments are the hints that users see.
//!
//! Every key has a default, so that what is left of a faulty file can still be checked.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::document::Document;
use crate::gates::GatesTable;
use crate::outside::{AppTable, ServerTable};
use crate::{Problems, schema};

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct SuiteFile {
    /// What reports call the suite. Default: the name of its folder or file.
    pub name: Option<String>,
    /// Decides the slice that --limit takes, and plugins' randomness. Default: 0.
    pub seed: u64,
    /// How often each item is played. Default: 1.
    #[schemars(range(min = 1, max = sealbench_record::MAX_REPLICATES))]
    pub replicates: Option<u32>,
    /// A field whose value is shared by items that stand or fall together, such as "passage".
    pub cluster: Option<String>,
    /// true to keep the results of a fixed half of the items for `promote`.
    pub holdout: bool,
    /// A [gates] table says what a run must reach.
    pub gates: GatesTable,
    /// Each [[variants]] table has a `name`, and keys that replace the scenario's.
    pub variants: Vec<Map<String, Value>>,
    /// A [dataset] table gives the `path` of a file of items.
    pub dataset: Option<Dataset>,
    /// Each [[cases]] table is one hand-written item.
    pub cases: Vec<Case>,
    /// A folder in which each .toml file is one more case, such as "cases".
    pub case_folder: Option<String>,
    /// A [scenario] table names its plugin with `use`.
    pub scenario: Option<Use>,
    /// Each [[judges]] table names its plugin with `use`.
    pub judges: Vec<Use>,
    /// One table for each role, such as [models.subject].
    pub models: BTreeMap<String, Model>,
    /// One table for each HTTP app, such as [apps.shop].
    pub apps: BTreeMap<String, AppTable>,
    /// One table for each MCP server, such as [servers.search].
    pub servers: BTreeMap<String, ServerTable>,
    /// The tables are [limits.episode], [limits.judge], [limits.run] and [limits.plugin].
    pub limits: Limits,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Dataset {
    /// A JSONL, JSON, CSV or TSV file, relative to the suite.
    pub path: Option<String>,
    /// The field that holds the answer; may be a dotted path. Default: "target".
    pub target: Option<String>,
    /// The field that names each item. Default: "id", where there is one.
    pub id: Option<String>,
    /// The field that holds each item's tags. Default: "tags", where there is one.
    pub tags: Option<String>,
    /// More fields that only judges see, such as ["solution"].
    pub hidden: Vec<String>,
    /// Fields that hold an image's path or data URL, or a list of them, such as ["picture"].
    pub images: Vec<String>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Case {
    /// Fields of this case that hold an image's path or data URL, such as ["picture"].
    pub images: Vec<String>,
    /// true if one failure of it is a regression, with no second chance.
    pub critical: bool,
    /// Names for --only, such as ["refunds"].
    pub tags: Vec<String>,
    /// Fields of this case that only judges see, such as ["solution"].
    pub hidden: Vec<String>,
    /// A [cases.scenario] table takes the place of the suite's scenario.
    pub scenario: Option<Use>,
    /// Each [[cases.judges]] table adds a judge to the suite's.
    pub judges: Vec<Use>,
    #[serde(flatten)]
    pub fields: Map<String, Value>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Use {
    /// A built-in's name, or the path or URL of a .py, .js or .wasm file.
    pub r#use: Option<String>,
    /// The hash that the file must have, which `sealbench plugin inspect` prints.
    pub blake3: Option<String>,
    /// Files and folders that it may read, relative to the suite, such as ["words.txt"].
    pub files: Vec<String>,
    /// true to have a judge pass what it would fail, and fail what it would pass.
    pub negate: bool,
    /// true to have a judge's verdict recorded, and not counted in the outcome.
    pub advisory: bool,
    /// A judge's share in the metric `weighted`, such as 2.
    #[schemars(range(min = 0, max = 1_000_000))]
    pub weight: Option<f64>,
    /// What results call it. Default: the built-in's or the file's name.
    pub name: Option<String>,
    /// The roles that it may call. Default: ["subject"] for a scenario, none for a judge.
    pub models: Option<Vec<String>>,
    /// The apps whose evidence it may read, such as ["shop"].
    pub apps: Option<Vec<String>>,
    /// The MCP servers whose tools it may call, such as ["search"].
    pub servers: Vec<String>,
    #[serde(flatten)]
    pub settings: Map<String, Value>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Model {
    /// "PROVIDER/MODEL", or any name that the server at `base_url` knows.
    pub model: Option<String>,
    /// Whose ways the server at `base_url` has, such as "anthropic".
    pub provider: Option<String>,
    /// "chat", "responses", "messages", "embeddings" or "rerank". Default: the provider's own.
    pub api: Option<String>,
    /// Anything that tells this build of the model from another, such as "2027-01".
    pub version: Option<String>,
    /// A server, such as "http://127.0.0.1:8080/v1".
    pub base_url: Option<String>,
    /// The name of the environment variable that holds the key.
    pub api_key_env: Option<String>,
    /// A file of replies, relative to the suite, in place of a live model.
    pub stub: Option<String>,
    /// The name of an [apps.NAME] table, in place of a model.
    pub app: Option<String>,
    /// A function of yours in place of a model, such as "bot.py:answer".
    pub python: Option<String>,
    /// A program that speaks JSON lines in place of a model, such as ["node", "bot.js"].
    pub command: Option<Vec<String>>,
    /// The Python that runs `python`, such as ".venv/bin/python".
    pub interpreter: Option<String>,
    /// The most processes of `python` or `command`. Default: 8.
    #[schemars(range(min = 1, max = 1024))]
    pub workers: Option<u32>,
    /// The item's fields that `python` or `command` is given, such as ["user"].
    pub item_fields: Vec<String>,
    /// The most tokens in one reply, such as 256.
    #[schemars(range(min = 1, max = u32::MAX))]
    pub max_output_tokens: Option<u32>,
    /// A number from 0 up.
    #[schemars(range(min = 0))]
    pub temperature: Option<f64>,
    /// A number from 0 to 1.
    #[schemars(range(min = 0, max = 1))]
    pub top_p: Option<f64>,
    /// The seed that the server samples with.
    pub seed: Option<i64>,
    /// Texts that end a reply, such as ["\n\n"].
    pub stop: Option<Vec<String>>,
    /// The deadline of one request. Default: "10m".
    pub timeout: Option<String>,
    /// How often a failed request is sent again. Default: 7.
    #[schemars(range(max = 100))]
    pub retries: Option<u32>,
    /// How long one call may wait between its tries, in all. Default: "5m".
    pub retry_for: Option<String>,
    /// A word that the provider knows, such as "low" or "high".
    pub reasoning_effort: Option<String>,
    /// The thinking budget of the messages API: 1024 or more, and below `max_output_tokens`.
    #[schemars(range(min = 1024, max = u32::MAX))]
    pub reasoning_tokens: Option<u32>,
    /// true to have replies streamed, which records the time to their first token.
    pub stream: bool,
    /// More headers, such as { X-Title = "nightly" }.
    pub headers: BTreeMap<String, String>,
    /// More headers, each with the name of the variable that holds its value.
    pub header_env: BTreeMap<String, String>,
    /// More fields of the request, such as { top_k = 40 }.
    pub extra_body: Map<String, Value>,
    /// Dollars per million tokens, such as { input = 0.15, output = 0.60 }.
    pub price: Option<Price>,
    /// The most requests to send in a minute.
    #[schemars(range(min = 1))]
    pub requests_per_minute: Option<u64>,
    /// The most tokens to use in a minute.
    #[schemars(range(min = 1))]
    pub tokens_per_minute: Option<u64>,
    /// The largest request to send. Default: 33554432.
    #[schemars(range(min = 1))]
    pub max_request_bytes: Option<u64>,
    /// The most tokens that one image counts as.
    pub image_tokens: Option<u64>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Price {
    /// Dollars per million input tokens, 0 or more.
    pub input: Option<f64>,
    /// Dollars per million output tokens, 0 or more.
    pub output: Option<f64>,
    /// For input that the provider has cached. Default: `input`.
    pub cached_input: Option<f64>,
    /// For input that the provider puts in its cache. Default: `input`.
    pub cache_write: Option<f64>,
    /// For output that is reasoning. Default: `output`.
    pub reasoning: Option<f64>,
    /// The rates of longer requests, such as { above = 200000, input = 6, output = 22.5 }.
    pub long_context: Option<LongContext>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct LongContext {
    /// These rates hold for requests of more input tokens than this.
    pub above: Option<u64>,
    pub input: Option<f64>,
    pub output: Option<f64>,
    pub cached_input: Option<f64>,
    pub cache_write: Option<f64>,
    pub reasoning: Option<f64>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Limits {
    pub episode: EpisodeLimits,
    pub judge: EpisodeLimits,
    pub run: RunLimits,
    pub plugin: PluginLimits,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct EpisodeLimits {
    /// Calls to the subject that do not just return tool results. Default: 50.
    #[schemars(range(min = 1, max = u32::MAX))]
    pub turns: Option<u32>,
    /// Model calls of any role. Default: ten for each turn.
    #[schemars(range(min = 1, max = u32::MAX))]
    pub calls: Option<u32>,
    /// Input and output tokens together, such as 30000.
    #[schemars(range(min = 1))]
    pub tokens: Option<u64>,
    /// Dollars, such as 0.05.
    pub usd: Option<f64>,
    /// A time with its unit. Default: "40m".
    pub time: Option<String>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct RunLimits {
    /// Input and output tokens of every role together, such as 1000000.
    #[schemars(range(min = 1))]
    pub tokens: Option<u64>,
    /// Dollars for every role together, such as 2.00.
    pub usd: Option<f64>,
    /// A time with its unit, such as "2h".
    pub time: Option<String>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct PluginLimits {
    /// CPU time of one instance. Default: "10s".
    pub cpu: Option<String>,
    /// Memory of one instance, in megabytes. Default: 256.
    #[schemars(range(min = 4, max = sealbench_record::PluginLimits::MOST_MEMORY_MB))]
    pub memory_mb: Option<u32>,
    /// What one instance may print, record and send, in megabytes. Default: 32.
    #[schemars(range(min = 1, max = sealbench_record::PluginLimits::MOST_OUTPUT_MB))]
    pub output_mb: Option<u32>,
}

/// Reports and drops whatever does not fit, and reads the rest.
pub fn read_checked<T: DeserializeOwned + JsonSchema>(
    mut value: Value,
    document: &mut Document,
    problems: &mut Problems,
) -> Option<T> {
    let schema = SchemaSettings::draft2020_12()
        .with(|settings| settings.inline_subschemas = true)
        .into_generator()
        .into_root_schema_for::<T>();
    let wrong = schema::check(schema.to_value(), &value, document, "", problems);
    for pointer in wrong.expect("a derived schema is valid") {
        document.dropped.insert(drop_at(&mut value, &pointer).into());
    }
    serde_path_to_error::deserialize(value)
        .map_err(|error| {
            let place = document.place(&format!("/{}", error.path()).replace('.', "/"));
            problems.add(place, error.to_string(), "write a whole number without a point");
        })
        .ok()
}

/// Removes the value, or the whole list that it is in so that no index shifts.
fn drop_at<'a>(root: &mut Value, pointer: &'a str) -> &'a str {
    let Some((parent, key)) = pointer.rsplit_once('/') else { return pointer };
    match root.pointer_mut(parent) {
        Some(Value::Object(table)) => {
            _ = table.shift_remove(&key.replace("~1", "/").replace("~0", "~"))
        }
        Some(_) => return drop_at(root, parent),
        None => {}
    }
    pointer
}
