//! The suite's limits, with their defaults.

use std::time::Duration;

use sealbench_record::{EpisodeLimits, Limits, PluginLimits, RunLimits, Usd, millis};

use crate::document::Document;
use crate::{Overrides, Problems, file};

pub const MINUTE_MS: u64 = 60_000;
const DEFAULT_TURNS: u32 = 50;
const CALLS_PER_TURN: u32 = 10;
const LONGEST: Duration = Duration::from_secs(365 * 24 * 3600);

pub fn resolve(
    limits: &file::Limits,
    overrides: &Overrides,
    document: &Document,
    problems: &mut Problems,
) -> Limits {
    let [episode_usd, judge_usd, run_usd] =
        [(limits.episode.usd, "episode"), (limits.judge.usd, "judge"), (limits.run.usd, "run")]
            .map(|(dollars, scope)| {
                let report = |why| {
                    problems.add(
                        document.place(&format!("/limits/{scope}/usd")),
                        format!("`usd`: {why}"),
                        "give dollars, such as 2.00",
                    )
                };
                cap(dollars?).map_err(report).ok()
            });
    let mut time = |text: &Option<String>, key: &str| {
        milliseconds(text.as_deref(), &format!("/limits/{key}"), document, problems)
    };
    let mut allowance = |limits: &file::EpisodeLimits, usd, key| {
        let turns = limits.turns.unwrap_or(DEFAULT_TURNS);
        EpisodeLimits {
            turns,
            calls: limits.calls.unwrap_or(turns.saturating_mul(CALLS_PER_TURN)),
            tokens: limits.tokens,
            usd,
            time_ms: time(&limits.time, key).unwrap_or(40 * MINUTE_MS),
        }
    };
    let plugin = PluginLimits::default();
    Limits {
        episode: allowance(&limits.episode, episode_usd, "episode/time"),
        judge: allowance(&limits.judge, judge_usd, "judge/time"),
        run: overrides.caps.or(overrides.other_caps.tighter(RunLimits {
            tokens: limits.run.tokens,
            usd: run_usd,
            time_ms: time(&limits.run.time, "run/time"),
        })),
        plugin: PluginLimits {
            cpu_ms: time(&limits.plugin.cpu, "plugin/cpu").unwrap_or(plugin.cpu_ms),
            memory_mb: limits.plugin.memory_mb.unwrap_or(plugin.memory_mb),
            output_mb: limits.plugin.output_mb.unwrap_or(plugin.output_mb),
        },
    }
}

/// Those of a suite that sets none.
pub fn default_limits() -> Limits {
    let (limits, overrides, document) = Default::default();
    resolve(&limits, &overrides, &document, &mut Problems::default())
}

pub fn parse_dollars(text: &str) -> Result<Usd, String> {
    cap(text.trim_start_matches('$').parse().map_err(|_| "it is not a number of dollars")?)
}

fn cap(dollars: f64) -> Result<Usd, String> {
    Usd::from_dollars(dollars).ok_or_else(|| "it must be from 0 to ten million dollars".into())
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
