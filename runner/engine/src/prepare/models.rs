//! Makes a client for each role that some plugin is granted. Nothing is sent.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::atomic::AtomicU64;

use sealbench_endpoint::{Address, AddressError, Client, Stub};
use sealbench_record::{Endpoint, Model, Pin, SUBJECT};
use sealbench_suite::{ModelSource, ModelSpec, Place, Problems, Suite, read_json_rows};

pub struct Role {
    pub client: Client,
    pub model: Model,
    pub answers: AtomicU64,
    /// The most that its server has reported above a call's bound. Later reservations add it.
    pub overshoot: AtomicU64,
}

pub fn connect(suite: &Suite, needs_keys: bool, problems: &mut Problems) -> BTreeMap<String, Role> {
    let mut roles = BTreeMap::new();
    for (name, spec) in &suite.models {
        let mut users = suite.uses.iter().filter(|plugin| plugin.models.contains(name)).peekable();
        if users.peek().is_none() {
            continue;
        }
        let limits = &suite.limits;
        let is_limited = limits.run.tokens.is_some()
            || users.any(|plugin| {
                if plugin.is_judge { limits.judge } else { limits.episode }.tokens.is_some()
            });
        if is_limited
            && spec.max_output_tokens.is_none()
            && matches!(spec.source, Some(ModelSource::Live { .. }))
        {
            let message =
                format!("a token limit covers model `{name}`, which has no `max_output_tokens`");
            let flag = if name == SUBJECT { ", or pass --max-output-tokens" } else { "" };
            problems.add(
                spec.place.clone(),
                message,
                format!("set it under [models.{name}]{flag}"),
            );
        }
        if let Some((client, endpoint)) = client(spec, needs_keys, problems) {
            let (answers, overshoot) = Default::default();
            roles.insert(
                name.clone(),
                Role { client, model: spec.pinned(endpoint), answers, overshoot },
            );
        }
    }
    roles
}

fn client(
    spec: &ModelSpec,
    needs_keys: bool,
    problems: &mut Problems,
) -> Option<(Client, Endpoint)> {
    match spec.source.as_ref()? {
        ModelSource::Stub { path, as_written } => {
            let (stub, pin) = load_stub(path, as_written, spec.place.clone(), problems)?;
            Some((Client::stub(stub), Endpoint::Stub(pin)))
        }
        ModelSource::Live { model, base_url, api_key_env } => {
            let mut report = |error: AddressError| {
                problems.add(spec.place.clone(), error.to_string(), error.hint())
            };
            let address = Address::new(model, base_url.as_deref(), api_key_env.as_deref());
            let address = address.map_err(&mut report).ok()?;
            let key = if needs_keys { address.key().map_err(report).ok()? } else { None };
            let client = Client::live(&address, key.as_deref()).map_err(|why| {
                let hint = "check the system's certificates and proxy settings";
                problems.add(spec.place.clone(), format!("cannot set up HTTP: {why}"), hint);
            });
            Some((client.ok()?, address.public()))
        }
    }
}

/// Reads a stub file, which was asked for at `named_at`.
pub fn load_stub(
    path: &Path,
    name: &str,
    named_at: Place,
    problems: &mut Problems,
) -> Option<(Stub, Pin)> {
    let (mut stub, mut is_empty) = (Stub::default(), true);
    let problems_before = problems.count();
    let pin = read_json_rows(path, name, problems, &mut |line, row, problems| {
        is_empty = false;
        if let Err(problem) = stub.add(row) {
            problems.add_for_row(Place::new(path, line), problem.message, problem.hint);
        }
        Ok(())
    });
    let hint = "name a file of lines like {\"prompt\": \"2 + 2?\", \"reply\": \"4\"}";
    match &pin {
        Err(error) => problems.add(
            named_at,
            format!("cannot read the stub {}: {error}", path.display()),
            hint,
        ),
        Ok(_) if is_empty && problems.count() == problems_before => {
            problems.add(named_at, format!("the stub {} is empty", path.display()), hint);
        }
        Ok(_) => {}
    }
    Some((stub, pin.ok()?))
}
