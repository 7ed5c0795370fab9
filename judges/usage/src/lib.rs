//! The `usage` judge: bounds what the subject's calls took.

#[cfg(test)]
mod tests;

use schemars::JsonSchema;
use sealbench_plugin::{Check, Episode, Finding, Judge, Result, Usage, Verdict};
use serde::Deserialize;

#[derive(Deserialize, JsonSchema)]
struct Settings {
    /// The most time that the subject's calls may take together, such as "2s" or "1500ms".
    max_latency: Option<String>,
    /// The most tokens that may be sent to the subject.
    max_input_tokens: Option<u64>,
    /// The most tokens that the subject may write.
    max_output_tokens: Option<u64>,
    /// The most input and output tokens together.
    max_tokens: Option<u64>,
    /// The most that the subject's calls may cost, in dollars.
    #[schemars(range(min = 0))]
    max_usd: Option<f64>,
}

struct Figure {
    /// Of its check and its metric.
    name: &'static str,
    unit: &'static str,
    read: fn(&Usage) -> Option<f64>,
}

const LATENCY: Figure =
    Figure { name: "latency_ms", unit: "ms", read: |usage| Some(usage.milliseconds? as f64) };
const INPUT: Figure = Figure {
    name: "input_tokens",
    unit: "input tokens",
    read: |usage| Some(usage.input_tokens? as f64),
};
const OUTPUT: Figure = Figure {
    name: "output_tokens",
    unit: "output tokens",
    read: |usage| Some(usage.output_tokens? as f64),
};
const TOKENS: Figure = Figure {
    name: "tokens",
    unit: "tokens",
    read: |usage| Some(usage.input_tokens? as f64 + usage.output_tokens? as f64),
};
const COST: Figure = Figure { name: "usd", unit: "USD", read: |usage| usage.usd };

impl Settings {
    /// Each figure that has a bound, with the most that it may be.
    fn bounds(&self) -> Result<Vec<(Figure, f64)>, Finding> {
        let latency = self.max_latency.as_deref().map(humantime::parse_duration).transpose();
        let latency = latency.map_err(|error| {
            Finding::setting("max_latency", format!("`max_latency` is not a time: {error}"))
                .hint("write a number and a unit, such as \"2s\" or \"1500ms\"")
        })?;
        let count = |tokens: Option<u64>| tokens.map(|tokens| tokens as f64);
        let all = [
            (LATENCY, latency.map(|time| time.as_millis() as f64)),
            (INPUT, count(self.max_input_tokens)),
            (OUTPUT, count(self.max_output_tokens)),
            (TOKENS, count(self.max_tokens)),
            (COST, self.max_usd),
        ];
        let bounds = Vec::from_iter(all.into_iter().filter_map(|(what, most)| Some((what, most?))));
        if bounds.is_empty() {
            return Err(Finding::setting("use", "`usage` has no bound to check").hint(
                "set `max_latency`, `max_input_tokens`, `max_output_tokens`, `max_tokens` or `max_usd`",
            ));
        }
        Ok(bounds)
    }
}

struct WithinBounds;

impl Judge for WithinBounds {
    type Settings = Settings;

    fn judge(settings: &Settings, episode: &Episode) -> Result<Verdict> {
        if episode.usage.calls == 0 {
            return Ok(Verdict::abstain("the subject answered no call, so nothing was measured"));
        }
        let (mut checks, mut metrics, mut unknown) = (Vec::new(), Vec::new(), Vec::new());
        for (Figure { name, unit, read }, most) in settings.bounds()? {
            let expected = format!("expected at most {most} {unit}");
            let Some(used) = read(&episode.usage) else {
                unknown.push(format!("{expected}, but the figure is unknown"));
                continue;
            };
            checks.push(Check::new(name, used <= most, format!("{expected}, got {used}")));
            metrics.push((name, used));
        }
        let verdict = if unknown.is_empty() || checks.iter().any(|check| !check.passed) {
            Verdict::all(checks)
        } else {
            Verdict::abstain(unknown.join("; ")).with_checks(checks)
        };
        Ok(verdict.with_metrics(metrics).citing_last_reply(episode))
    }

    fn check_settings(settings: &Settings) -> Vec<Finding> {
        Vec::from_iter(settings.bounds().err())
    }
}

sealbench_plugin::export_judge!(WithinBounds, name = "usage");
