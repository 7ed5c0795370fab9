//! The suite's limits, with their defaults.

use std::time::Duration;

use sealbench_record::{EpisodeLimits, Limits, PluginLimits, RunLimits, millis};

use crate::document::Document;
use crate::{Overrides, Problems, file};

const MINUTE_MS: u64 = 60_000;
const DEFAULT_TURNS: u32 = 50;
const CALLS_PER_TURN: u32 = 10;
const LONGEST: Duration = Duration::from_secs(365 * 24 * 3600);

pub fn resolve(
    limits: &file::Limits,
    overrides: &Overrides,
    document: &Document,
    problems: &mut Problems,
) -> Limits {
    let mut time = |text: &Option<String>, key: &str| {
        milliseconds(text.as_deref(), &format!("/limits/{key}"), document, problems)
    };
    let mut allowance = |limits: &file::EpisodeLimits, key| {
        let turns = limits.turns.unwrap_or(DEFAULT_TURNS);
        EpisodeLimits {
            turns,
            calls: limits.calls.unwrap_or(turns.saturating_mul(CALLS_PER_TURN)),
            tokens: limits.tokens,
            time_ms: time(&limits.time, key).unwrap_or(40 * MINUTE_MS),
        }
    };
    Limits {
        episode: allowance(&limits.episode, "episode/time"),
        judge: allowance(&limits.judge, "judge/time"),
        run: RunLimits {
            tokens: overrides.max_tokens.or(limits.run.tokens),
            time_ms: overrides.max_time.map(millis).or(time(&limits.run.time, "run/time")),
        },
        plugin: PluginLimits {
            cpu_ms: time(&limits.plugin.cpu, "plugin/cpu").unwrap_or(10_000),
            memory_mb: limits.plugin.memory_mb.unwrap_or(256),
            output_mb: limits.plugin.output_mb.unwrap_or(32),
        },
    }
}

/// Reads a time such as `90s` or `1h 30m`, as suites and flags write it.
pub fn parse_time(text: &str) -> Result<Duration, String> {
    match humantime::parse_duration(text) {
        Ok(_) if text.contains('M') => Err("`M` means months; minutes are `m`".into()),
        Ok(time) if millis(time) == 0 || time > LONGEST => {
            Err("it must be from 1ms to a year".into())
        }
        parsed => parsed.map_err(|error| error.to_string()),
    }
}

pub fn milliseconds(
    text: Option<&str>,
    pointer: &str,
    document: &Document,
    problems: &mut Problems,
) -> Option<u64> {
    let text = text?;
    let report = |why| {
        let hint = "write it like \"500ms\", \"90s\", \"40m\" or \"1h 30m\"";
        problems.add(
            document.place(pointer),
            format!("\"{text}\" is not a usable time: {why}"),
            hint,
        );
    };
    parse_time(text).map(millis).map_err(report).ok()
}
