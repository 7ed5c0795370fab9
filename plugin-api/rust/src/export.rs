//! Joins an author's [`Scenario`] or [`Judge`] to the generated exports.

use crate::bindings::judging;
use crate::bindings::types::{self, Description, PlayError};
use crate::host_json::from_host;
use crate::{
    Aggregate, Episode, Error, Finding, Item, Judge, Row, Scenario, Settings, settings, transcript,
};

/// Makes this crate a scenario plugin. Its name defaults to the package's.
#[macro_export]
macro_rules! export_scenario {
    ($plugin:ty $(, name = $name:expr)?) => {
        $crate::export_component!(playing, $plugin, $crate::Scenario, [$($name,)? env!("CARGO_PKG_NAME")][0],
            describe_scenario, export_playing,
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
            describe_judge, export_judging,
            impl judging::Guest for Exported {
                fn judge(settings: String, episode: judging::Episode) -> ::core::result::Result<types::Verdict, String> {
                    $crate::export::judge::<$plugin>(&settings, episode)
                }

                fn aggregate(settings: String, rows: Vec<String>, samples: Vec<Vec<u32>>)
                -> Vec<::core::result::Result<Vec<types::Aggregate>, String>> {
                    $crate::export::aggregate::<$plugin>(&settings, &rows, &samples)
                }
            }
        );
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! export_component {
    ($interface:ident, $plugin:ty, $kind:path, $name:expr, $describe:ident, $export:ident, $main:item) => {
        // Native builds only type-check this, so that a plugin's own tests can link.
        #[allow(dead_code, unsafe_code)]
        const _: () = {
            use $crate::bindings::{plugin, types, $interface};

            struct Exported;

            impl plugin::Guest for Exported {
                fn describe() -> types::Description {
                    $crate::export::$describe::<$plugin>($name, env!("CARGO_PKG_VERSION"))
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

pub fn describe_scenario<S: Scenario>(name: &str, version: &str) -> Description {
    Description {
        makes_checks: S::MAKES_CHECKS,
        calls_once: S::CALLS_ONCE,
        skips_without: owned(S::SKIPS_WITHOUT),
        inspects_apps: S::INSPECTS_APPS,
        ..describe::<S::Settings>(name, version, S::MODELS)
    }
}

pub fn describe_judge<J: Judge>(name: &str, version: &str) -> Description {
    Description {
        aggregates: J::AGGREGATE.is_some(),
        inspects_apps: J::INSPECTS_APPS,
        ..describe::<J::Settings>(name, version, J::MODELS)
    }
}

fn describe<S: Settings>(name: &str, version: &str, models: &[&str]) -> Description {
    Description {
        name: name.into(),
        version: version.into(),
        settings_schema: settings::schema::<S>().to_string(),
        models: owned(models),
        skips_without: Vec::new(),
        inspects_apps: false,
        makes_checks: false,
        calls_once: false,
        aggregates: false,
    }
}

fn owned(roles: &[&str]) -> Vec<String> {
    roles.iter().map(|role| (*role).into()).collect()
}

pub fn check<S: Settings>(
    settings: &str,
    items: Vec<types::Item>,
    check_settings: fn(&S) -> Vec<Finding>,
    check_item: fn(&S, &Item) -> Option<Finding>,
) -> Vec<types::Finding> {
    let settings = match begin(settings) {
        Ok(settings) => settings,
        Err(error) => return vec![Finding::setting("", error).at(0)],
    };
    let mut findings: Vec<_> = check_settings(&settings).into_iter().map(|f| f.at(0)).collect();
    for (index, item) in (0..).zip(items) {
        let finding = match Item::parse(item) {
            Ok(item) => check_item(&settings, &item),
            Err(error) => Some(Finding::problem(error.to_string())),
        };
        findings.extend(finding.map(|finding| finding.at(index)));
    }
    findings
}

pub fn play<S: Scenario>(settings: &str, item: types::Item) -> Result<String, PlayError> {
    let settings = begin(settings).map_err(PlayError::Broken)?;
    let item = Item::parse(item).map_err(|error| PlayError::Broken(error.to_string()))?;
    S::play(&settings, &item).map_err(|error| match error {
        Error::Limit(_) => PlayError::Stopped,
        Error::Broken(message) => PlayError::Broken(message),
    })
}

pub fn judge<J: Judge>(
    settings: &str,
    episode: judging::Episode,
) -> Result<types::Verdict, String> {
    let settings = begin(settings)?;
    let episode = Episode {
        item: Item::parse(episode.item).map_err(|error| error.to_string())?,
        output: episode.output,
        transcript: episode.transcript,
        stopped_by: episode.stopped_by,
        usage: episode.usage,
        state: episode.state.as_deref().map(from_host),
        ending: episode.ending,
    };
    J::judge(&settings, &episode).map(|verdict| verdict.0).map_err(|error| error.to_string())
}

pub fn aggregate<J: Judge>(
    settings: &str,
    rows: &[String],
    samples: &[Vec<u32>],
) -> Vec<Result<Vec<Aggregate>, String>> {
    let Some(aggregate) = J::AGGREGATE else { return vec![Ok(Vec::new()); samples.len()] };
    let parsed = begin(settings).and_then(|settings| {
        let rows = rows.iter().map(|row| serde_json::from_str(row).map_err(|e| e.to_string()));
        Ok((settings, rows.collect::<Result<Vec<Row>, _>>()?))
    });
    let of_sample = |sample: &Vec<u32>| {
        let (settings, rows) = parsed.as_ref().map_err(String::clone)?;
        let sample: Option<Vec<_>> = sample.iter().map(|&at| rows.get(at as usize)).collect();
        let sample = sample.ok_or("a sample names a row that was not given")?;
        aggregate(settings, &sample).map_err(|error| error.to_string())
    };
    samples.iter().map(of_sample).collect()
}

fn begin<S: Settings>(settings: &str) -> Result<S, String> {
    // Without WASI a panic has nowhere to print, and would show as a bare trap.
    if cfg!(target_arch = "wasm32") {
        std::panic::set_hook(Box::new(|panic| transcript::print(&panic.to_string())));
    }
    serde_json::from_str(settings).map_err(|error| error.to_string())
}
