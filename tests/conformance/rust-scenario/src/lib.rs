use std::collections::BTreeMap;

use sealbench_plugin::model::{self, Message, Request, SUBJECT};
use sealbench_plugin::tools::Toolbox;
use sealbench_plugin::transcript::{self, Note};
use sealbench_plugin::{
    Error, Finding, Item, Result, Scenario, Template, app, files, json, random,
};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Settings {
    greeting: Template,
}

struct Conformance;

impl Scenario for Conformance {
    type Settings = Settings;

    fn check_settings(settings: &Settings) -> Vec<Finding> {
        Vec::from_iter(
            settings.greeting.is_empty().then(|| Finding::setting("greeting", "it is empty")),
        )
    }

    fn check_item(_: &Settings, item: &Item) -> Option<Finding> {
        if item.text("input") == Some("") {
            return Some(Finding::problem("there is no input").hint("give it one"));
        }
        (item.id == "skipped").then(|| Finding::skip("it asked to be"))
    }

    fn play(settings: &Settings, item: &Item) -> Result<String> {
        let input = item.text("input").unwrap_or_default();
        let question = Message::user(input);
        let mut messages = vec![question.clone()];
        Ok(match &*item.id {
            "ask" => {
                let system = files::read_text("persona.txt")? + &settings.greeting;
                let reply = model::chat(SUBJECT, [Message::system(&system), question])?;
                let fields = Vec::from_iter(item.fields.keys().cloned()).join(",");
                format!("{} {} {fields} {}", reply.text, reply.number, files::paths().join(","))
            }
            "tools" => loop {
                let request = Request::new(SUBJECT, messages.clone());
                let reply = request.tool("add", "Adds.", &json!({ "type": "object" })).send()?;
                if reply.tool_calls.is_empty() {
                    break reply.text;
                }
                messages.push(Message::from(&reply));
                for call in &reply.tool_calls {
                    let total: i64 =
                        call.parse_arguments::<BTreeMap<String, i64>>()?.values().sum();
                    messages.push(Message::tool_result(call, &total.to_string()));
                }
            },
            "options" => {
                let shown = question.image(item.text("picture").unwrap_or_default());
                let request = Request::new(SUBJECT, [shown]).max_output_tokens(2).logprobs(1);
                let reply = request.schema(&json!({ "type": "string" })).send()?;
                format!("{} {}", reply.text, reply.cut_off)
            }
            "complete" => model::complete(SUBJECT, input)?.text,
            "notes" => {
                let first = transcript::add("narrator", "Night falls.");
                let second = Note::new("guard", input).turn(7).perceived_by(["ada"]).add();
                transcript::check("is dark", true, "night fell");
                transcript::print("noted");
                format!(
                    "{first} {second} {} {}",
                    transcript::left().turns,
                    transcript::left().calls
                )
            }
            "caught" | "stopped" => loop {
                match model::chat(SUBJECT, messages.clone()) {
                    Ok(reply) => messages.extend([Message::from(&reply), question.clone()]),
                    Err(limit) if item.id == "caught" => break limit.name().into(),
                    Err(limit) => return Err(limit.into()),
                }
            },
            "agent" => {
                let properties = json!({ "count": { "type": "integer" } });
                let schema = json!({ "type": "object", "properties": properties, "required": ["count"], "additionalProperties": false });
                let mut shelf =
                    Toolbox::new(3u64).function("take", "Takes.", &schema, |left, given| {
                        *left = left
                            .checked_sub(given["count"].as_u64().unwrap_or(0))
                            .ok_or("too many")?;
                        Ok(json!({ "left": left }))
                    });
                let reply = shelf.run(SUBJECT, &mut messages)?;
                transcript::set_state(&json!({ "left": shelf.state() }));
                transcript::set_ending("done");
                let (requests, apps) = (transcript::requests(SUBJECT).len(), app::offered().len());
                let mood = reply.fields()["mood"].as_str().unwrap_or_default().to_owned();
                format!("{mood} {} {} {requests} {apps}", reply.tokens, messages.len())
            }
            "vectors" => {
                let texts = [input, "A dog."];
                let mut numbers = model::embed(SUBJECT, &texts)?.concat();
                numbers.extend(model::rerank(SUBJECT, "Pets?", &texts)?);
                let numbers = Vec::from_iter(numbers.into_iter().map(|n| f64::from(n).to_string()));
                format!("{} {}", numbers.join(" "), model::embed(SUBJECT, &texts[..0])?.len())
            }
            "broken" => return Err(Error::new("out of ideas")),
            _ => format!("{} {}", random(), random()),
        })
    }
}

sealbench_plugin::export_scenario!(Conformance, name = "conformance");
