//! The `rubric` judge: a model grades against criteria or a reference, or compares two answers.
//!
//! [`settings`] gives the criteria, and [`material`] what the model is shown. [`grade`] and
//! [`compare`] each word a question and count the votes, which [`panel`] collects.

mod compare;
mod grade;
mod material;
mod panel;
mod settings;
#[cfg(test)]
mod tests;

use sealbench_checks::as_error;
use sealbench_plugin::{AggregateFn, Episode, Finding, Item, Judge, Result, Row, Verdict};

use panel::Panel;
use settings::Settings;

struct Rubric;

impl Judge for Rubric {
    type Settings = Settings;

    const MODELS: &[&str] = &[settings::DEFAULT_ROLE];

    // Cases may bring rubrics of both kinds under one name, so the rows decide, not the settings.
    const AGGREGATE: Option<AggregateFn<Settings>> = Some(|_, rows| {
        Ok(grade::aggregate(rows).into_iter().chain(compare::aggregates(rows)).collect())
    });

    fn judge(settings: &Settings, episode: &Episode) -> Result<Verdict> {
        // A template may have come out empty.
        if let Some(problem) = settings.problems().pop() {
            return Err(as_error(problem));
        }
        let mut panel = Panel::new(settings);
        let verdict = match &settings.against {
            Some(other) => compare::verdict(settings, episode, other, &mut panel),
            None => grade::verdict(settings, episode, &mut panel),
        }?;
        Ok(verdict.with_metric("retries", panel.retries.into()))
    }

    fn check_settings(settings: &Settings) -> Vec<Finding> {
        settings.problems()
    }

    fn check_item(settings: &Settings, item: &Item) -> Option<Finding> {
        material::reference(settings, item).err()
    }
}

/// Over the rows that have this metric.
fn mean(rows: &[&Row], metric: &str) -> Option<f64> {
    let values = Vec::from_iter(rows.iter().filter_map(|row| row.get(metric).copied()));
    (!values.is_empty()).then(|| values.iter().sum::<f64>() / values.len() as f64)
}

sealbench_plugin::export_judge!(Rubric, name = "rubric");
