//! The suite's model roles, with the command line's say about the subject.

use std::collections::BTreeMap;
use std::path::PathBuf;

use sealbench_record::{Endpoint, Model, SUBJECT, Sampling};

use crate::document::{Document, child};
use crate::limits::milliseconds;
use crate::{Overrides, Place, Problems, file};

const TEN_MINUTES_MS: u64 = 600_000;

pub struct ModelSpec {
    pub place: Place,
    /// `None` where that is a reported problem.
    pub source: Option<ModelSource>,
    pub max_output_tokens: Option<u32>,
    sampling: Sampling,
    timeout_ms: u64,
    retries: u32,
    retry_for_ms: u64,
}

pub enum ModelSource {
    Stub { path: PathBuf, as_written: String },
    Live { model: String, base_url: Option<String>, api_key_env: Option<String> },
}

impl ModelSpec {
    pub fn pinned(&self, endpoint: Endpoint) -> Model {
        Model {
            endpoint,
            max_output_tokens: self.max_output_tokens,
            sampling: self.sampling.clone(),
            timeout_ms: self.timeout_ms,
            retries: self.retries,
            retry_for_ms: self.retry_for_ms,
        }
    }
}

pub fn resolve(
    mut models: BTreeMap<String, file::Model>,
    overrides: &Overrides,
    document: &Document,
    problems: &mut Problems,
) -> BTreeMap<String, ModelSpec> {
    let subject = models.entry(SUBJECT.into()).or_default();
    if overrides.model.is_some() || overrides.base_url.is_some() {
        subject.stub = None;
    }
    subject.model = overrides.model.clone().or(subject.model.take());
    subject.base_url = overrides.base_url.clone().or(subject.base_url.take());
    subject.api_key_env = overrides.api_key_env.clone().or(subject.api_key_env.take());
    subject.max_output_tokens = overrides.max_output_tokens.or(subject.max_output_tokens);

    let spec = |(role, model): (String, file::Model)| {
        let pointer = child("/models", &role);
        let source = match overrides.stub.as_ref().filter(|_| role == SUBJECT) {
            Some(path) => Some(ModelSource::Stub {
                path: path.clone(),
                as_written: path.display().to_string(),
            }),
            None => source(&role, &model, document, problems),
        };
        let mut time = |text: &Option<String>, key| {
            milliseconds(text.as_deref(), &child(&pointer, key), document, problems)
                .unwrap_or(TEN_MINUTES_MS)
        };
        let file::Model { temperature, top_p, seed, stop, .. } = model;
        let spec = ModelSpec {
            place: document.place(&pointer),
            source,
            max_output_tokens: model.max_output_tokens,
            sampling: Sampling { temperature, top_p, seed, stop },
            timeout_ms: time(&model.timeout, "timeout"),
            retries: model.retries.unwrap_or(3),
            retry_for_ms: time(&model.retry_for, "retry_for"),
        };
        (role, spec)
    };
    models.into_iter().map(spec).collect()
}

fn source(
    role: &str,
    model: &file::Model,
    document: &Document,
    problems: &mut Problems,
) -> Option<ModelSource> {
    let pointer = child("/models", role);
    let (message, hint) = match (&model.stub, &model.model) {
        (Some(stub), None) if model.base_url.is_none() => {
            return Some(ModelSource::Stub {
                path: document.resolve(stub),
                as_written: stub.clone(),
            });
        }
        (None, Some(name)) => {
            let (base_url, api_key_env) = (model.base_url.clone(), model.api_key_env.clone());
            return Some(ModelSource::Live { model: name.clone(), base_url, api_key_env });
        }
        (Some(_), _) => ("is both a stub and a live model", "keep either `stub` or `model`".into()),
        (None, None) => {
            let flag = if role == SUBJECT { "pass --model, or " } else { "" };
            ("names no model", format!("{flag}set `model` or `stub` under [models.{role}]"))
        }
    };
    if !document.was_dropped(&child(&pointer, "model"))
        && !document.was_dropped(&child(&pointer, "stub"))
    {
        problems.add(document.place(&pointer), format!("role `{role}` {message}"), hint);
    }
    None
}
