use serde::{Deserialize, Serialize};

use crate::{Amount, Usd};

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Limits {
    /// What one play may use.
    pub episode: EpisodeLimits,
    /// What each judge may use on one episode.
    pub judge: EpisodeLimits,
    pub run: RunLimits,
    pub plugin: PluginLimits,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct EpisodeLimits {
    pub turns: u32,
    pub calls: u32,
    pub tokens: Option<u64>,
    pub usd: Option<Usd>,
    pub time_ms: u64,
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct RunLimits {
    pub tokens: Option<u64>,
    pub usd: Option<Usd>,
    pub time_ms: Option<u64>,
}

impl RunLimits {
    /// The lower of each.
    pub fn tighter(self, other: Self) -> Self {
        let (a, b) = (self.or(other), other.or(self));
        Self {
            tokens: a.tokens.min(b.tokens),
            usd: a.usd.min(b.usd),
            time_ms: a.time_ms.min(b.time_ms),
        }
    }

    /// What is left of them.
    pub fn less(self, spent: Amount, elapsed_ms: u64) -> Self {
        Self {
            tokens: self.tokens.map(|cap| cap.saturating_sub(spent.tokens.unwrap_or(cap))),
            usd: self.usd.map(|cap| Usd(cap.0.saturating_sub(spent.usd.unwrap_or(cap).0))),
            time_ms: self.time_ms.map(|cap| cap.saturating_sub(elapsed_ms)),
        }
    }

    /// These, and where there is none, the other's.
    pub fn or(self, other: Self) -> Self {
        Self {
            tokens: self.tokens.or(other.tokens),
            usd: self.usd.or(other.usd),
            time_ms: self.time_ms.or(other.time_ms),
        }
    }
}

/// What one plugin instance may use.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct PluginLimits {
    pub cpu_ms: u64,
    pub memory_mb: u32,
    pub output_mb: u32,
}

impl PluginLimits {
    pub const MOST_MEMORY_MB: u32 = 4096;
    pub const MOST_OUTPUT_MB: u32 = 1024;

    pub(crate) fn is_allowed(&self) -> bool {
        (1..=Self::MOST_MEMORY_MB).contains(&self.memory_mb)
            && self.output_mb <= Self::MOST_OUTPUT_MB
    }
}

impl Default for PluginLimits {
    fn default() -> Self {
        Self { cpu_ms: 10_000, memory_mb: 256, output_mb: 32 }
    }
}

/// One of the [`EpisodeLimits`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Limit {
    Turns,
    Calls,
    Tokens,
    Usd,
    Time,
}

impl Limit {
    pub fn name(self) -> &'static str {
        match self {
            Self::Turns => "turns",
            Self::Calls => "calls",
            Self::Tokens => "tokens",
            Self::Usd => "money",
            Self::Time => "time",
        }
    }
}

/// What is left of the [`EpisodeLimits`].
pub type Remaining = EpisodeLimits;
