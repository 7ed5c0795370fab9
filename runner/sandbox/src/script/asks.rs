//! A script's calls to the host. One that is malformed comes back as an error to raise, so that
//! its author sees the line.

use sealbench_package::Language;
use sealbench_record::{Probe, ToolCall};
use serde::Deserialize;
use serde_json::{Map, Value, json};
use wasmtime::Result;

use super::{facts, read};
use crate::bindings::runtime::RuntimeImports;
use crate::bindings::{app, files, model, tools, transcript, types};
use crate::convert::tool_call;
use crate::instance::State;

#[derive(Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
enum Ask {
    Chat {
        model: String,
        messages: Vec<Message>,
        options: Options,
    },
    Embed {
        model: String,
        texts: Vec<String>,
    },
    Rerank {
        model: String,
        query: String,
        documents: Vec<String>,
    },
    Add {
        speaker: String,
        text: String,
        turn: Option<u32>,
        #[serde(default, alias = "perceivedBy")]
        perceived_by: Vec<String>,
    },
    Check {
        name: String,
        passed: bool,
        reason: String,
    },
    Left,
    SetState(Value),
    SetEnding(String),
    Requests(String),
    Tools,
    Call(ToolCall),
    Fault {
        call: ToolCall,
        among: Vec<Tool>,
    },
    Apps,
    Inspect {
        app: String,
        probe: Probe,
    },
    Print(String),
    Paths,
    Layout,
    Resolve {
        importer: String,
        name: String,
    },
    Module(String),
    /// These two only word an error.
    Unlisted(String),
    Unavailable {
        module: String,
        #[serde(default)]
        is_standard: bool,
    },
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a message with `role` and `content`")]
struct Message {
    role: Role,
    content: String,
    #[serde(default, alias = "toolCalls")]
    tool_calls: Vec<ToolCall>,
    #[serde(alias = "toolCallId")]
    tool_call_id: Option<String>,
    #[serde(default)]
    images: Vec<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Role {
    System,
    User,
    Assistant,
    Tool,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Options {
    tools: Vec<Tool>,
    #[serde(alias = "maxOutputTokens")]
    max_output_tokens: Option<u32>,
    raw: bool,
    schema: Option<Map<String, Value>>,
    logprobs: Option<u8>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Tool {
    name: String,
    #[serde(default)]
    description: String,
    parameters: Option<Map<String, Value>>,
}

impl RuntimeImports for State {
    async fn ask(&mut self, request: String) -> Result<String> {
        let parsed = serde_json::from_str(&request).map_err(|error| error.to_string());
        let answer = match parsed.map(spell_out).and_then(read) {
            Ok(ask) => self.answer(ask).await?,
            Err(why) => json!({ "error": why }),
        };
        Ok(answer.to_string())
    }

    fn read(&mut self, path: String) -> Result<Option<Vec<u8>>> {
        files::Host::read(self, path)
    }
}

/// A text in place of a conversation is one message of the user's.
fn spell_out(mut request: Value) -> Value {
    if let Some(text @ Value::String(_)) = request.pointer_mut("/chat/messages") {
        *text = json!([{ "role": "user", "content": text.take() }]);
    }
    request
}

impl State {
    async fn answer(&mut self, ask: Ask) -> Result<Value> {
        let either = |result: std::result::Result<String, String>| {
            Ok(result.map_or_else(|why| json!({ "error": why }), |text| json!({ "ok": text })))
        };
        let reached = |limit| Ok(json!({ "limit": facts::limit(limit) }));
        let value = match ask {
            Ask::Chat { model, messages, options } => {
                match model::Host::chat(self, request(model, messages, options)).await? {
                    Ok(reply) => {
                        facts::reply(&reply, self.files.language.unwrap_or(Language::Python))
                    }
                    Err(limit) => return reached(limit),
                }
            }
            Ask::Embed { model, texts } => match model::Host::embed(self, model, texts).await? {
                Ok(vectors) => vectors.into(),
                Err(limit) => return reached(limit),
            },
            Ask::Rerank { model, query, documents } => {
                match model::Host::rerank(self, model, query, documents).await? {
                    Ok(scores) => scores.into(),
                    Err(limit) => return reached(limit),
                }
            }
            Ask::Add { speaker, text, turn, perceived_by } => {
                transcript::Host::add(self, speaker, text, turn, perceived_by).await?.into()
            }
            Ask::Check { name, passed, reason } => {
                transcript::Host::record_check(self, types::Check { name, passed, reason })
                    .await?
                    .into()
            }
            Ask::Left => {
                let transcript::Remaining { turns, calls, tokens, usd, milliseconds } =
                    transcript::Host::left(self).await?;
                json!({ "turns": turns, "calls": calls, "tokens": tokens, "usd": usd, "milliseconds": milliseconds })
            }
            Ask::SetState(state) => {
                transcript::Host::set_state(self, state.to_string()).await?.into()
            }
            Ask::SetEnding(reason) => transcript::Host::set_ending(self, reason).await?.into(),
            Ask::Requests(role) => transcript::Host::requests(self, role)
                .await?
                .iter()
                .map(|json| facts::parse(json))
                .collect(),
            Ask::Tools => {
                let told = |tool: model::Tool| json!({ "name": tool.name, "description": tool.description, "parameters": facts::parse(&tool.parameters) });
                tools::Host::offered(self).await?.into_iter().map(told).collect()
            }
            Ask::Call(asked) => match tools::Host::call(self, tool_call(asked)).await? {
                Ok(outcome) => json!([outcome.text, outcome.is_error]),
                Err(limit) => return reached(limit),
            },
            Ask::Fault { call: asked, among } => {
                tools::Host::fault(self, tool_call(asked), among.into_iter().map(tool).collect())?
                    .into()
            }
            Ask::Apps => {
                let told = |app::Offer { name, database, log, get }| json!({ "name": name, "database": database, "log": log, "get": get });
                app::Host::offered(self)?.into_iter().map(told).collect()
            }
            Ask::Inspect { app, probe } => {
                let probe = match probe {
                    Probe::Sql(query) => app::Probe::Sql(query),
                    Probe::Log(pattern) => app::Probe::Log(pattern),
                    Probe::Get(path) => app::Probe::Get(path),
                };
                facts::parse(&app::Host::inspect(self, app, probe).await?.found)
            }
            Ask::Print(text) => transcript::Host::print(self, text)?.into(),
            Ask::Paths => self.files.paths().into(),
            Ask::Layout => {
                json!({ "current": self.files.current_folder(), "sizes": self.files.sizes() })
            }
            Ask::Resolve { importer, name } => return either(self.files.resolve(&importer, &name)),
            Ask::Module(path) => return either(self.files.module(&path)),
            Ask::Unlisted(path) => self.files.unlisted(&path).into(),
            Ask::Unavailable { module, is_standard } => {
                self.files.unavailable(&module, is_standard).into()
            }
        };
        Ok(Value::from_iter([("ok", value)]))
    }
}

fn request(model: String, messages: Vec<Message>, options: Options) -> model::Request {
    let message = |Message { role, content, tool_calls, tool_call_id, images }| model::Message {
        speaker: match role {
            Role::System => model::Speaker::System,
            Role::User => model::Speaker::User,
            Role::Assistant => model::Speaker::Assistant,
            Role::Tool => model::Speaker::Tool,
        },
        text: content,
        tool_calls: tool_calls.into_iter().map(tool_call).collect(),
        tool_call_id,
        images,
    };
    let Options { tools, max_output_tokens, raw, schema, logprobs } = options;
    model::Request {
        model,
        messages: messages.into_iter().map(message).collect(),
        tools: tools.into_iter().map(tool).collect(),
        max_output_tokens,
        raw,
        schema: schema.map(|schema| Value::from(schema).to_string()),
        logprobs,
    }
}

fn tool(Tool { name, description, parameters }: Tool) -> model::Tool {
    let parameters =
        parameters.map_or_else(|| json!({ "type": "object", "properties": {} }), Value::from);
    model::Tool { name, description, parameters: parameters.to_string() }
}
