//! Passes a reply that names the target, briefly.

use sealbench_plugin::{Episode, Error, Judge, Result, Verdict};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Settings {
    /// The longest reply.
    max_words: usize,
}

struct Brief;

impl Judge for Brief {
    type Settings = Settings;

    fn judge(settings: &Settings, episode: &Episode) -> Result<Verdict> {
        let target = episode.item.target.as_ref().and_then(|it| it.as_str());
        let target = target.ok_or_else(|| Error::new("the target is not text"))?;
        let words = episode.output.split_whitespace().count();
        let passed = episode.output.contains(target) && words <= settings.max_words;
        Ok(Verdict::check(passed)
            .because(format!("wanted {target}, briefly; got {words} words"))
            .with_metric("words", words as f64))
    }
}

sealbench_plugin::export_judge!(Brief);

#[cfg(test)]
mod tests {
    use sealbench_plugin::testing::Host;
    use sealbench_plugin::{Item, json};

    use super::*;

    #[test]
    fn a_long_reply_fails() {
        let passes = |reply| {
            let episode = Episode::new(Item::new("a").with_target("Paris"), reply);
            let verdict = Host::new().judge::<Brief>(json!({ "max_words": 3 }), &episode);
            verdict.unwrap().passed()
        };
        assert!(passes("It is Paris."));
        assert!(!passes("I think that it is Paris."));
    }
}
