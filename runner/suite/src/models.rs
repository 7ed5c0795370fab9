//! The suite's model roles, with the command line's say about the subject.

use std::collections::BTreeMap;
use std::path::PathBuf;

use sealbench_record::{Delivery, JUDGE, LiveModel, Price, SUBJECT, Sampling, SubjectFlags};

use crate::document::{Document, child};
use crate::limits::{MINUTE_MS, milliseconds};
use crate::outside::ProgramTable;
use crate::{Overrides, Place, Problems, file, price};

pub struct ModelSpec {
    pub place: Place,
    pub pointer: String,
    /// `None` where that is a reported problem.
    pub source: Option<ModelSource>,
    pub version: Option<String>,
    pub price: Option<Price>,
    /// Whether the suite has a price that is wrong, and has been reported.
    pub has_faulty_price: bool,
    /// The command line named another model than the one that the price was written for.
    pub is_swapped: bool,
    pub max_output_tokens: Option<u32>,
    pub sampling: Sampling,
    pub delivery: Delivery,
}

pub enum ModelSource {
    Stub {
        path: PathBuf,
        as_written: String,
    },
    Live(LiveModel),
    /// With the base URL that the command line gives it.
    App {
        name: String,
        base_url: Option<String>,
    },
    Program(ProgramTable),
}

pub fn resolve(
    mut models: BTreeMap<String, file::Model>,
    overrides: &Overrides,
    document: &Document,
    problems: &mut Problems,
) -> BTreeMap<String, ModelSpec> {
    let flags = &overrides.subject;
    let flagged = if overrides.judging.is_some() { JUDGE } else { SUBJECT };
    let is_named = flagged == SUBJECT || *flags != SubjectFlags::default();
    let is_swapped = is_named && apply(flags, models.entry(flagged.into()).or_default());
    let resolve = |(role, model): (String, file::Model)| {
        let mut spec = spec(&role, role == flagged, model, document, problems);
        spec.is_swapped = is_swapped && role == flagged;
        (role, spec)
    };
    models.into_iter().map(resolve).collect()
}

/// Returns whether the flags name another model than the suite does.
fn apply(flags: &SubjectFlags, subject: &mut file::Model) -> bool {
    let is_swapped =
        flags.model.as_ref().zip(subject.model.as_ref()).is_some_and(|(new, old)| new != old);
    if flags.model.is_some() || flags.base_url.is_some() {
        subject.stub = None;
    }
    if flags.model.is_some() || flags.stub.is_some() {
        (subject.app, subject.python, subject.command) = (None, None, None);
    }
    let suites_server = server(subject);
    for (key, flag) in [
        (&mut subject.model, &flags.model),
        (&mut subject.provider, &flags.provider),
        (&mut subject.api, &flags.api),
        (&mut subject.base_url, &flags.base_url),
        (&mut subject.api_key_env, &flags.api_key_env),
    ] {
        *key = flag.clone().or(key.take());
    }
    // The suite's key and headers were given for the suite's server.
    if suites_server.is_some() && suites_server != server(subject) {
        subject.api_key_env.clone_from(&flags.api_key_env);
        subject.header_env.clear();
        subject.headers.clear();
    }
    subject.max_output_tokens = flags.max_output_tokens.or(subject.max_output_tokens);
    if let Some(path) = &flags.stub {
        (subject.model, subject.base_url) = (None, None);
        subject.stub =
            Some(std::path::absolute(path).unwrap_or(path.clone()).to_string_lossy().into());
    }

    is_swapped
}

/// The URL's origin, or else the provider of the model, if there is one.
fn server(model: &file::Model) -> Option<String> {
    let origin = |url: &String| Vec::from_iter(url.split(['/', '?']).take(3)).join("/");
    let provider = |name: &String| {
        model.provider.clone().or(name.split_once('/').map(|(prefix, _)| prefix.into()))
    };
    model.base_url.as_ref().map(origin).or_else(|| provider(model.model.as_ref()?))
}

fn spec(
    role: &str,
    has_flags: bool,
    model: file::Model,
    document: &Document,
    problems: &mut Problems,
) -> ModelSpec {
    let pointer = child("/models", role);
    let price_pointer = child(&pointer, "price");
    let price = model
        .price
        .as_ref()
        .and_then(|price| price::resolve(price, &price_pointer, document, problems));
    if model
        .reasoning_tokens
        .zip(model.max_output_tokens)
        .is_some_and(|(budget, cap)| budget >= cap)
    {
        let message = "`reasoning_tokens` leaves no room for an answer";
        problems.add(
            document.place(&child(&pointer, "reasoning_tokens")),
            message,
            "keep it below `max_output_tokens`",
        );
    }
    let source = source(role, has_flags, &model, document, problems);
    let mut time = |text: &Option<String>, key| {
        milliseconds(text.as_deref(), &child(&pointer, key), document, problems)
    };
    let file::Model {
        temperature,
        top_p,
        seed,
        stop,
        reasoning_effort,
        reasoning_tokens,
        extra_body,
        ..
    } = model;
    ModelSpec {
        place: document.place(&pointer),
        pointer: pointer.clone(),
        source,
        version: model.version,
        has_faulty_price: price.is_none()
            && (model.price.is_some() || document.was_dropped(&price_pointer)),
        price,
        is_swapped: false,
        max_output_tokens: model.max_output_tokens,
        sampling: Sampling {
            temperature,
            top_p,
            seed,
            stop,
            reasoning_effort,
            reasoning_tokens,
            extra_body,
        },
        delivery: Delivery {
            stream: model.stream,
            timeout_ms: time(&model.timeout, "timeout").unwrap_or(10 * MINUTE_MS),
            retries: model.retries.unwrap_or(7),
            retry_for_ms: time(&model.retry_for, "retry_for").unwrap_or(5 * MINUTE_MS),
            requests_per_minute: model.requests_per_minute,
            tokens_per_minute: model.tokens_per_minute,
            max_request_bytes: model.max_request_bytes.unwrap_or(32 << 20),
            image_tokens: model.image_tokens,
        },
    }
}

fn source(
    role: &str,
    has_flags: bool,
    model: &file::Model,
    document: &Document,
    problems: &mut Problems,
) -> Option<ModelSource> {
    let pointer = child("/models", role);
    let kinds = [
        model.stub.is_some(),
        model.model.is_some(),
        model.app.is_some(),
        model.python.is_some() || model.command.is_some(),
    ];
    let is_one_kind = kinds.into_iter().filter(|is_it| *is_it).count() == 1;
    let (message, hint) = match (&model.stub, &model.model) {
        _ if kinds[2..].contains(&true) && !is_one_kind => (
            "is more than one thing",
            "keep one of `model`, `stub`, `app`, `python` and `command`".into(),
        ),
        _ if kinds[2] => {
            return Some(ModelSource::App {
                name: model.app.clone()?,
                base_url: model.base_url.clone(),
            });
        }
        _ if kinds[3] => {
            return Some(ModelSource::Program(ProgramTable {
                python: model.python.clone(),
                command: model.command.clone(),
                interpreter: model.interpreter.clone(),
                workers: model.workers,
                timeout: model.timeout.clone(),
                item_fields: model.item_fields.clone(),
            }));
        }
        (Some(stub), None) if model.base_url.is_none() => {
            return Some(ModelSource::Stub {
                path: document.resolve(stub),
                as_written: stub.clone(),
            });
        }
        (None, Some(name)) => {
            return Some(ModelSource::Live(LiveModel {
                model: name.clone(),
                provider: model.provider.clone(),
                api: model.api.clone(),
                base_url: model.base_url.clone(),
                api_key_env: model.api_key_env.clone(),
                headers: model.headers.clone(),
                header_env: model.header_env.clone(),
            }));
        }
        (Some(_), _) => ("is both a stub and a live model", "keep either `stub` or `model`".into()),
        (None, None) => {
            let flag = if has_flags { "pass --model, or " } else { "" };
            (
                "names no model",
                format!("{flag}set `model`, `stub`, `app` or `python` under [models.{role}]"),
            )
        }
    };
    if !["model", "stub"].iter().any(|key| document.was_dropped(&child(&pointer, key))) {
        problems.add(document.place(&pointer), format!("role `{role}` {message}"), hint);
    }
    None
}
