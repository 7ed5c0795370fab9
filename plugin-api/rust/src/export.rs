//! Joins an author's [`Scenario`] or [`Judge`] to the generated exports.

use schemars::generate::SchemaSettings;

use crate::bindings::judging;
use crate::bindings::types::{self, Description, PlayError};
use crate::{Episode, Error, Finding, Item, Judge, Result, Scenario, Settings, transcript};

/// Makes this crate a scenario plugin. Its name defaults to the package's.
#[macro_export]
macro_rules! export_scenario {
    ($plugin:ty $(, name = $name:expr)?) => {
        $crate::export_component!(playing, $plugin, $crate::Scenario, [$($name,)? env!("CARGO_PKG_NAME")][0],
            (<$plugin as $crate::Scenario>::MAKES_CHECKS, <$plugin as $crate::Scenario>::CALLS_ONCE), export_playing,
            impl playing::Guest for Exported {
                fn play(settings: String, item: types::Item) -> ::core::result::Result<String, types::PlayError> {
                    $crate::export::play::<$plugin>(&settings, item)
                }
            }
        );
    };
}

/// Makes this crate a judge plugin. Its name defaults to the package's.
#[macro_export]
macro_rules! export_judge {
    ($plugin:ty $(, name = $name:expr)?) => {
        $crate::export_component!(judging, $plugin, $crate::Judge, [$($name,)? env!("CARGO_PKG_NAME")][0],
            (false, false), export_judging,
            impl judging::Guest for Exported {
                fn judge(settings: String, episode: judging::Episode) -> ::core::result::Result<types::Verdict, String> {
                    $crate::export::judge::<$plugin>(&settings, episode)
                }
            }
        );
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! export_component {
    ($interface:ident, $plugin:ty, $kind:path, $name:expr, $habits:expr, $export:ident, $main:item) => {
        // Native builds only type-check this, so that a plugin's own tests can link.
        #[allow(dead_code, unsafe_code)]
        const _: () = {
            use $crate::bindings::{plugin, types, $interface};

            struct Exported;

            impl plugin::Guest for Exported {
                fn describe() -> types::Description {
                    $crate::export::describe::<<$plugin as $kind>::Settings>(
                        $name,
                        env!("CARGO_PKG_VERSION"),
                        <$plugin as $kind>::MODELS,
                        $habits,
                    )
                }

                fn check(settings: String, items: Vec<types::Item>) -> Vec<types::Finding> {
                    $crate::export::check(
                        &settings,
                        items,
                        <$plugin as $kind>::check_settings,
                        <$plugin as $kind>::check_item,
                    )
                }
            }

            $main

            #[cfg(target_arch = "wasm32")]
            plugin::export_plugin!(Exported);
            #[cfg(target_arch = "wasm32")]
            $interface::$export!(Exported);
        };
    };
}

pub fn describe<S: Settings>(
    name: &str,
    version: &str,
    models: &[&str],
    (makes_checks, calls_once): (bool, bool),
) -> Description {
    let schema = SchemaSettings::draft2020_12()
        .with(|settings| settings.inline_subschemas = true)
        .into_generator()
        .into_root_schema_for::<S>();
    Description {
        name: name.into(),
        version: version.into(),
        settings_schema: schema.as_value().to_string(),
        models: models.iter().map(|role| (*role).into()).collect(),
        makes_checks,
        calls_once,
    }
}

pub fn check<S: Settings>(
    settings: &str,
    items: Vec<types::Item>,
    check_settings: fn(&S) -> Vec<Finding>,
    check_item: fn(&S, &Item) -> Option<Finding>,
) -> Vec<types::Finding> {
    let settings = match begin(settings) {
        Ok(settings) => settings,
        Err(error) => return vec![Finding::setting("", explain(error)).at(0)],
    };
    let mut findings: Vec<_> = check_settings(&settings).into_iter().map(|f| f.at(0)).collect();
    for (index, item) in (0..).zip(items) {
        let finding = match Item::parse(item) {
            Ok(item) => check_item(&settings, &item),
            Err(error) => Some(Finding::problem(explain(error))),
        };
        findings.extend(finding.map(|finding| finding.at(index)));
    }
    findings
}

pub fn play<S: Scenario>(
    settings: &str,
    item: types::Item,
) -> std::result::Result<String, PlayError> {
    let played = begin(settings).and_then(|settings| S::play(&settings, &Item::parse(item)?));
    played.map_err(|error| match error {
        Error::Limit(_) => PlayError::Stopped,
        Error::Broken(message) => PlayError::Broken(message),
    })
}

pub fn judge<J: Judge>(
    settings: &str,
    episode: judging::Episode,
) -> std::result::Result<types::Verdict, String> {
    let judged = begin(settings).and_then(|settings| {
        let episode = Episode {
            item: Item::parse(episode.item)?,
            output: episode.output,
            transcript: episode.transcript,
            stopped_by: episode.stopped_by,
        };
        J::judge(&settings, &episode)
    });
    judged.map(|verdict| verdict.0).map_err(explain)
}

fn begin<S: Settings>(settings: &str) -> Result<S> {
    // Without WASI a panic has nowhere to print, and would show as a bare trap.
    std::panic::set_hook(Box::new(|panic| transcript::print(&panic.to_string())));
    Ok(serde_json::from_str(settings)?)
}

fn explain(error: Error) -> String {
    match error {
        Error::Limit(limit) => format!("it reached its limit on {}", limit.name()),
        Error::Broken(message) => message,
    }
}
