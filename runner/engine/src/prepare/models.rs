//! Makes a client for each role that some plugin is granted. Nothing is sent.

use std::cell::{LazyCell, RefCell};
use std::collections::BTreeMap;
use std::path::Path;

use sealbench_endpoint::{Address, Client, Credentials, SetupProblem, Stub, Variables};
use sealbench_record::{Delivery, Endpoint, LiveModel, Model, Pin, Price, SUBJECT};
use sealbench_suite::{ModelSource, ModelSpec, Place, Problems, Suite, read_json_rows};

use super::Options;
use crate::role::Role;

/// Which kinds of limit count a role's calls.
#[derive(Clone, Copy)]
struct Caps {
    tokens: bool,
    money: bool,
}

/// `granted` has the roles of each of the suite's plugins, and `outside` those that are no model.
pub fn connect(
    suite: &Suite,
    options: &Options,
    granted: &[&[String]],
    mut outside: BTreeMap<String, Endpoint>,
    problems: &mut Problems,
) -> BTreeMap<String, Role> {
    let problems = RefCell::new(problems);
    // A .env file that this suite does not need may be in any state.
    let dotenv = LazyCell::new(|| suite.variables(&mut problems.borrow_mut()));
    let variable = |name: &str| super::variable(name, || &dotenv);

    let mut roles = BTreeMap::new();
    for (name, spec) in &suite.models {
        let Some(caps) = caps_over(name, suite, granted) else { continue };
        let mut found = Vec::new();
        let pinned_price = options.resumes.as_ref().and_then(|earlier| earlier.price_of(name));
        let connected = match &spec.source {
            Some(ModelSource::Stub { path, as_written }) => {
                let stub =
                    load_stub(path, as_written, spec.place.clone(), &mut problems.borrow_mut());
                stub.map(|(stub, pin)| {
                    (Some(Client::stub(stub)), Endpoint::Stub(pin), spec.price.clone())
                })
            }
            Some(ModelSource::Live(live)) => {
                let live =
                    connect_live(name, spec, live, caps, options.needs_keys, &variable, &mut found);
                live.map_err(|problem| found.push(problem)).ok()
            }
            _ => outside.remove(name).map(|endpoint| (None, endpoint, None)),
        };
        if let Some((client, endpoint, price)) = connected {
            let price = pinned_price.or(price);
            if caps.money
                && endpoint.item_fields().is_none()
                && price.is_none()
                && !spec.has_faulty_price
            {
                let message = format!("a money limit covers model `{name}`, which has no price");
                let hint = format!(
                    "set price = {{ input = …, output = … }} under [models.{name}], in dollars per million tokens"
                );
                found.push(SetupProblem { message, hint });
            }
            let (version, sampling) = (spec.version.clone(), spec.sampling.clone());
            let image_tokens =
                spec.delivery.image_tokens.or(client.as_ref().map(Client::image_tokens));
            let model = Model {
                endpoint,
                version,
                price,
                max_output_tokens: spec.max_output_tokens,
                least_cap: client.as_ref().map_or(1, Client::least_cap),
                sampling,
                delivery: Delivery { image_tokens, ..spec.delivery },
            };
            roles.insert(name.clone(), Role::new(client, model));
        }
        found.into_iter().for_each(|found| {
            problems.borrow_mut().add(spec.place.clone(), found.message, found.hint)
        });
    }
    roles
}

/// `None` if no plugin is granted the role.
fn caps_over(role: &String, suite: &Suite, granted: &[&[String]]) -> Option<Caps> {
    let limits = &suite.limits;
    let users = suite.uses.iter().zip(granted).filter(|(_, roles)| roles.contains(role));
    let own = users.map(|(plugin, _)| if plugin.is_judge { limits.judge } else { limits.episode });
    let with_run = own.map(|own| Caps {
        tokens: own.tokens.or(limits.run.tokens).is_some(),
        money: own.usd.or(limits.run.usd).is_some(),
    });
    with_run.reduce(|a, b| Caps { tokens: a.tokens || b.tokens, money: a.money || b.money })
}

fn connect_live(
    name: &str,
    spec: &ModelSpec,
    live: &LiveModel,
    caps: Caps,
    needs_keys: bool,
    variables: Variables,
    found: &mut Vec<SetupProblem>,
) -> Result<(Option<Client>, Endpoint, Option<Price>), SetupProblem> {
    let address = Address::new(live, variables);
    let writes = address.as_ref().map_or(true, Address::writes);
    if writes && (caps.tokens || caps.money) && spec.max_output_tokens.is_none() {
        let limit = if caps.money { "money" } else { "token" };
        let flag = if name == SUBJECT { ", or pass --max-output-tokens" } else { "" };
        found.push(SetupProblem {
            message: format!(
                "a {limit} limit covers model `{name}`, which has no `max_output_tokens`"
            ),
            hint: format!("set it under [models.{name}]{flag}"),
        });
    }
    let address = address?;
    found.extend(address.check(
        &spec.sampling,
        spec.max_output_tokens.is_some(),
        caps.tokens || caps.money,
    ));
    let price = match &spec.price {
        Some(price) if !spec.is_swapped => Some(price.clone()),
        suites => address.catalogue_price().or_else(|| suites.clone()),
    };
    let stand_in = |_: &str| Some("unused".into());
    let credentials =
        Credentials::gather(&address, live, if needs_keys { variables } else { &stand_in })?;
    let endpoint = address.public(live);
    Ok((
        Some(Client::live(address, credentials, spec.sampling.clone(), &spec.delivery)?),
        endpoint,
        price,
    ))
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
