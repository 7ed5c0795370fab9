use schemars::JsonSchema;
use sealbench_plugin::Limit;
use serde::Deserialize;

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum Ending {
    Done,
    Turns,
    Tokens,
    Time,
    Stuck,
    Invalid,
    Failed,
}

impl Ending {
    pub fn name(self) -> &'static str {
        match self {
            Self::Done => "done",
            Self::Turns => "turns",
            Self::Tokens => "tokens",
            Self::Time => "time",
            Self::Stuck => "stuck",
            Self::Invalid => "invalid",
            Self::Failed => "failed",
        }
    }
}

impl From<Limit> for Ending {
    fn from(limit: Limit) -> Self {
        match limit {
            Limit::Turns | Limit::Calls => Self::Turns,
            Limit::Tokens | Limit::Usd => Self::Tokens,
            Limit::Time => Self::Time,
        }
    }
}
