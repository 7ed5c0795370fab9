//! The `similar` judge: how close the output is to a reference in meaning, by their embeddings.

#[cfg(test)]
mod tests;

use schemars::JsonSchema;
use sealbench_plugin::text::quoted;
use sealbench_plugin::{Episode, Error, Finding, Item, Judge, Result, Template, Verdict, model};
use serde::Deserialize;

const EMBEDDER: &str = "embedder";
const METRIC: &str = "similarity";

#[derive(Deserialize, JsonSchema)]
struct Settings {
    /// The text to compare with, or a list of which the closest counts. Default: the target.
    reference: Option<Reference>,
    /// The least cosine similarity that passes. Without it, the judge only measures.
    #[schemars(range(min = -1, max = 1))]
    threshold: Option<f64>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged)]
enum Reference {
    One(Template),
    Any(Vec<Template>),
}

impl Settings {
    fn references(&self, item: &Item) -> Result<Vec<String>, Finding> {
        let references = match &self.reference {
            None => item.targets()?,
            Some(Reference::One(text)) => vec![text.to_string()],
            Some(Reference::Any(texts)) => texts.iter().map(|text| text.to_string()).collect(),
        };
        if references.is_empty() || references.iter().any(|text| text.trim().is_empty()) {
            let hint = "give text in the target, or in `reference`";
            return Err(Finding::problem("a reference is empty").hint(hint));
        }
        Ok(references)
    }
}

/// The closest reference, with its similarity.
fn closest<'a>(output: &str, references: &'a [String]) -> Result<(&'a str, f64)> {
    let texts =
        Vec::from_iter([output].into_iter().chain(references.iter().map(|text| text.trim())));
    let vectors = model::embed(EMBEDDER, &texts)?;
    let mut closest = ("", f64::NEG_INFINITY);
    for (reference, vector) in references.iter().zip(&vectors[1..]) {
        let zeros = || Error::Broken(format!("model `{EMBEDDER}` gave an embedding of all zeros"));
        let similarity = model::cosine(&vectors[0], vector).ok_or_else(zeros)?;
        if similarity > closest.1 {
            closest = (reference, similarity);
        }
    }
    Ok(closest)
}

struct Similar;

impl Judge for Similar {
    type Settings = Settings;

    const MODELS: &[&str] = &[EMBEDDER];

    fn judge(settings: &Settings, episode: &Episode) -> Result<Verdict> {
        let (references, output) = (settings.references(&episode.item)?, episode.output.trim());
        // Providers refuse an empty text, which would turn a wrong answer into an error.
        let (similarity, found) = if output.is_empty() {
            (0.0, "the output is empty".into())
        } else {
            let (reference, similarity) = closest(output, &references)?;
            (similarity, format!("the similarity to {} is {similarity:.4}", quoted(reference)))
        };
        let verdict = match settings.threshold {
            None => Verdict::measure(METRIC, similarity).because(found),
            Some(least) => Verdict::check(!output.is_empty() && similarity >= least)
                .because(format!("{found}, and the threshold is {least}"))
                .with_metric(METRIC, similarity),
        };
        Ok(verdict.citing_last_reply(episode))
    }

    fn check_item(settings: &Settings, item: &Item) -> Option<Finding> {
        settings.references(item).err()
    }
}

sealbench_plugin::export_judge!(Similar, name = "similar");
