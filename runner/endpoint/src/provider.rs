//! What differs between providers, as one table.

use sealbench_record::Task;
use url::Url;

/// A wire format.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Api {
    Chat,
    Responses,
    Messages,
    Embeddings,
    Rerank,
}

impl Api {
    pub const ALL: [Self; 5] =
        [Self::Chat, Self::Responses, Self::Messages, Self::Embeddings, Self::Rerank];

    pub fn name(self) -> &'static str {
        match self {
            Self::Chat => "chat",
            Self::Responses => "responses",
            Self::Messages => "messages",
            Self::Embeddings => "embeddings",
            Self::Rerank => "rerank",
        }
    }

    /// Whether its replies are text, and not numbers.
    pub fn writes(self) -> bool {
        !matches!(self, Self::Embeddings | Self::Rerank)
    }

    /// The format in which a role of this API is given a task. A server that is compatible with
    /// OpenAI has the paths for embeddings and reranking beside its others.
    pub fn for_task(self, task: Task) -> Result<Self, String> {
        let lack = match (task, self) {
            (Task::Chat, own) if own.writes() => return Ok(own),
            (Task::Embed, Self::Chat | Self::Responses | Self::Embeddings) => {
                return Ok(Self::Embeddings);
            }
            (Task::Rerank, Self::Chat | Self::Responses | Self::Rerank) => return Ok(Self::Rerank),
            (Task::Chat, _) => "chat",
            (Task::Embed, _) => "embed",
            (Task::Rerank, _) => "rerank",
        };
        Err(format!("a model with api = \"{}\" cannot {lack}", self.name()))
    }
}

pub struct Provider {
    pub name: &'static str,
    /// Empty where each user has an address of their own.
    pub url: &'static str,
    /// The hosts that may be sent its key unasked. A leading dot stands for any name below.
    hosts: &'static [&'static str],
    pub key_variable: Option<&'static str>,
    /// The header for the key, where that is not a bearer token.
    pub key_header: Option<&'static str>,
    pub api: Api,
    /// In chat completions. OpenAI's reasoning models reject the old name, DeepSeek and Ollama
    /// ignore the new one, and Gemini rejects both at once.
    pub cap_field: &'static str,
    /// Its name in the price catalogue.
    pub catalogue: Option<&'static str>,
    /// It leaves out the start of a conversation that is too long, and does not say so.
    pub drops_old_messages: bool,
    /// Its usage says what the call cost, in dollars.
    pub reports_cost: bool,
    pub least_cap: u32,
}

/// Any server that says it is compatible with OpenAI.
pub const GENERIC: Provider = Provider {
    name: "",
    url: "",
    hosts: &[],
    key_variable: None,
    key_header: None,
    api: Api::Chat,
    cap_field: "max_tokens",
    catalogue: None,
    drops_old_messages: false,
    reports_cost: false,
    least_cap: 1,
};

pub const AZURE_ENDPOINT: &str = "AZURE_OPENAI_ENDPOINT";

pub const PROVIDERS: [Provider; 9] = [
    Provider {
        name: "openai",
        url: "https://api.openai.com/v1",
        hosts: &["api.openai.com"],
        key_variable: Some("OPENAI_API_KEY"),
        cap_field: "max_completion_tokens",
        catalogue: Some("openai"),
        ..GENERIC
    },
    Provider {
        name: "anthropic",
        url: "https://api.anthropic.com/v1",
        hosts: &["api.anthropic.com"],
        key_variable: Some("ANTHROPIC_API_KEY"),
        key_header: Some("x-api-key"),
        api: Api::Messages,
        catalogue: Some("anthropic"),
        ..GENERIC
    },
    Provider {
        name: "azure",
        hosts: &[".openai.azure.com", ".cognitiveservices.azure.com", ".services.ai.azure.com"],
        key_variable: Some("AZURE_OPENAI_API_KEY"),
        key_header: Some("api-key"),
        cap_field: "max_completion_tokens",
        catalogue: Some("azure"),
        ..GENERIC
    },
    Provider {
        name: "gemini",
        url: "https://generativelanguage.googleapis.com/v1beta/openai",
        hosts: &["generativelanguage.googleapis.com"],
        key_variable: Some("GEMINI_API_KEY"),
        catalogue: Some("google"),
        ..GENERIC
    },
    Provider {
        name: "openrouter",
        url: "https://openrouter.ai/api/v1",
        hosts: &["openrouter.ai"],
        key_variable: Some("OPENROUTER_API_KEY"),
        catalogue: Some("openrouter"),
        reports_cost: true,
        least_cap: 16,
        ..GENERIC
    },
    Provider {
        name: "deepseek",
        url: "https://api.deepseek.com/v1",
        hosts: &["api.deepseek.com"],
        key_variable: Some("DEEPSEEK_API_KEY"),
        catalogue: Some("deepseek"),
        ..GENERIC
    },
    Provider {
        name: "ollama",
        url: "http://127.0.0.1:11434/v1",
        drops_old_messages: true,
        ..GENERIC
    },
    Provider { name: "vllm", url: "http://127.0.0.1:8000/v1", ..GENERIC },
    Provider { name: "llama.cpp", url: "http://127.0.0.1:8080/v1", ..GENERIC },
];

impl Provider {
    pub fn named(name: &str) -> Option<&'static Self> {
        PROVIDERS.iter().find(|provider| provider.name == name)
    }

    /// Whether this is the provider itself, over a connection that keeps a key safe.
    pub fn is_at(&self, url: &Url) -> bool {
        let host = url.host_str().unwrap_or_default();
        let is_own = |own: &&str| host == *own || (own.starts_with('.') && host.ends_with(own));
        url.scheme() == "https" && self.hosts.iter().any(is_own)
    }
}

/// The most tokens that one image can count as.
///
/// OpenAI's tiled models take a base and at most eight tiles. For the rest, the figure is above
/// any that is known, and a suite can give a closer one.
pub fn image_tokens(model: &str) -> u64 {
    match model.rsplit('/').next().unwrap_or(model) {
        name if name.starts_with("gpt-4o-mini") => 2833 + 8 * 5667,
        name if name.starts_with("gpt-4o") => 85 + 8 * 170,
        _ => 50_000,
    }
}
