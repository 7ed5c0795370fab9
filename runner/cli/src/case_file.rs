//! A recorded episode as a `dialogue` case, and a stub that answers it as the subject did.

use sealbench_record::{
    Call, Consultation, Episode, Finish, Plan, PluginUse, SUBJECT, Stage, Task, Tool, speaker,
};
use serde_json::{Map, Value, json};

use crate::screen::{excerpt, printable};

const DIALOGUE: &str = "dialogue";
/// Data must never become one of these, which can name a program or a file.
const CASE_KEYS: [&str; 5] = ["critical", "hidden", "images", "judges", "scenario"];
const PLUGIN_KEYS: [&str; 10] =
    ["use", "name", "blake3", "files", "models", "apps", "servers", "negate", "advisory", "weight"];
const SYSTEM_FIELD: &str = "recorded_system";

pub struct CaseFiles {
    pub case: String,
    pub stub: String,
}

pub fn of(episode: &Episode, plan: &Plan, id: &str) -> Result<CaseFiles, String> {
    let (play, item) = (&episode.play, &episode.item);
    let calls = Vec::from_iter(play.calls.iter().filter(|call| call.request.model == SUBJECT));
    let plugin = |index: &usize| plan.plugins.get(*index).ok_or("its plugins are not in the plan");
    let cast = plan.casts.get(item.cast).ok_or("its plugins are not in the plan")?;
    let scenario = cast.scenario.as_ref().map(plugin).transpose()?;
    if calls.is_empty() {
        return Err("it never called the subject".into());
    }
    if calls.iter().any(|call| call.request.options.raw || call.request.options.task != Task::Chat)
        || play.records.iter().any(|record| !record.message.images.is_empty())
    {
        return Err("a dialogue has no images, raw completions or embeddings".into());
    }

    let mut case = Map::from_iter([("id".into(), json!(id))]);
    case.extend(item.all_fields().into_owned());
    if let Some(key) = CASE_KEYS.iter().find(|key| case.contains_key(**key)) {
        return Err(format!("its field `{key}` would be taken for a key of the case"));
    }
    case.shift_remove("tags");
    let hidden = Vec::from_iter(item.hidden.keys());
    let own = json!({ "id": id, "target": item.target, "tags": item.tags, "hidden": hidden });
    case.extend(
        own.as_object()
            .into_iter()
            .flatten()
            .filter(|(_, value)| **value != json!([]))
            .map(|(key, value)| (key.clone(), value.clone())),
    );
    let mut notes = vec![format!(
        "Recorded from {} on {}. Its outcome: {}.",
        plan.name,
        plan.created.get(..10).unwrap_or_default(),
        episode.outcome().name()
    )];
    if let Some(scenario) = scenario.filter(|scenario| scenario.source == DIALOGUE) {
        case.insert("scenario".into(), table_of(scenario));
    } else {
        let script = as_dialogue(play, &calls, &mut case);
        case.insert("scenario".into(), script);
        notes.push("Add checks to its turns, such as contains_none = [\"…\"].".into());
        let checks = play.checks.iter().filter(|check| !check.passed);
        notes.extend(checks.map(|check| {
            format!("The scenario's check `{}` failed: {}", check.name, check.reason)
        }));
    }
    if episode
        .stages()
        .flat_map(|stage| &stage.consultations)
        .any(|what| matches!(what, Consultation::Probe { .. }))
    {
        notes.push(
            "Its checks on what the app stored need the app itself: a stub stores nothing.".into(),
        );
    }
    let judges = cast.judges.iter().map(plugin).collect::<Result<Vec<_>, _>>()?;
    // A run is not trusted to name a program.
    let (programs, judges): (Vec<_>, Vec<_>) =
        judges.into_iter().partition(|judge| judge.unconfined);
    notes.extend(
        programs
            .iter()
            .map(|judge| format!("The judge `{}` is a program, so add it yourself.", judge.name)),
    );
    if !judges.is_empty() {
        case.insert("judges".into(), judges.into_iter().map(table_of).collect());
    }
    let replies = calls
        .iter()
        .filter_map(|call| play.reply(call))
        .filter(|reply| reply.message.tool_calls.is_empty());
    notes.extend(
        (1..).zip(replies).map(|(turn, reply)| format!("Reply {turn}: {}", reply.message.text)),
    );

    let notes =
        String::from_iter(notes.iter().map(|note| format!("# {}\n", printable(&excerpt(note)))));
    let case = toml::to_string(&without_nulls(case.into()))
        .map_err(|why| format!("it cannot be written as TOML: {why}"))?;
    let stub = calls.iter().map(|call| format!("{}\n", stub_line(play, call))).collect();
    Ok(CaseFiles { case: format!("{notes}\n{case}"), stub })
}

/// Without its name, which the suite that the case goes to may have given to another.
fn table_of(plugin: &PluginUse) -> Value {
    let mut table = json!({ "use": plugin.source });
    let files = Vec::from_iter(plugin.files.iter().map(|file| &file.path));
    let models =
        Some(&plugin.models).filter(|models| **models != [SUBJECT] || plugin.source != DIALOGUE);
    let keys = json!({ "models": models, "files": files, "servers": plugin.servers, "negate": plugin.negated,
        "advisory": plugin.counting.advisory, "weight": plugin.counting.weight });
    let given = keys
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(_, value)| **value != json!([]) && **value != false);
    let settings = plugin
        .settings
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(key, _)| !PLUGIN_KEYS.contains(&key.as_str()));
    for (key, value) in given.chain(settings) {
        table[key] = value.clone();
    }
    table
}

/// Puts the turns in the case, and returns the scenario's table.
fn as_dialogue(play: &Stage, calls: &[&Call], case: &mut Map<String, Value>) -> Value {
    let last_sent = calls.iter().filter_map(|call| play.messages(&call.request).last());
    let turns = last_sent.filter(|record| record.message.speaker != speaker::TOOL);
    case.insert(
        "turns".into(),
        turns.map(|record| json!({ "say": record.message.text })).collect(),
    );

    let mut scenario = json!({ "use": DIALOGUE });
    if let Some(system) =
        play.messages(&calls[0].request).find(|record| record.message.speaker == speaker::SYSTEM)
    {
        // As a field, its text is never read as a template.
        case.insert(SYSTEM_FIELD.into(), json!(system.message.text));
        scenario["system"] = format!("{{{{ {SYSTEM_FIELD} }}}}").into();
    }
    let mut tools = Vec::<&Tool>::new();
    for tool in calls.iter().flat_map(|call| play.tools(&call.request)) {
        if tools.iter().all(|known| known.name != tool.name) {
            tools.push(tool);
        }
    }
    if !tools.is_empty() {
        scenario["tools"] = tools.into_iter().map(|tool| canned(play, tool)).collect();
    }
    scenario
}

fn canned(play: &Stage, tool: &Tool) -> Value {
    let messages = || play.records.iter().map(|record| &record.message);
    let answered = messages()
        .flat_map(|message| &message.tool_calls)
        .filter(|call| call.name == tool.name)
        .filter_map(|call| {
            let result =
                messages().find(|message| message.tool_call_id.as_ref() == Some(&call.id))?;
            Some((serde_json::from_str::<Map<String, Value>>(&call.arguments).ok()?, &result.text))
        });
    // The first entry whose arguments are a subset answers, so the fullest go first.
    let mut answered = Vec::from_iter(answered);
    answered.sort_by_key(|(arguments, _)| std::cmp::Reverse(arguments.len()));
    let results = answered
        .into_iter()
        .map(|(when, result)| literal(json!({ "when": when, "result": result })));
    let results = Some(Vec::from_iter(results)).filter(|results| !results.is_empty());
    let error = "the recorded episode had no such call";
    json!({ "name": tool.name, "description": tool.description, "parameters": tool.parameters, "results": results, "error": error })
}

/// With each text as a template that gives that very text.
fn literal(value: Value) -> Value {
    match value {
        Value::String(text) if ["{{", "{%", "{#"].iter().any(|mark| text.contains(mark)) => {
            text.replace('{', "{{ '{' }}").into()
        }
        Value::Array(all) => all.into_iter().map(literal).collect(),
        Value::Object(all) => all.into_iter().map(|(key, value)| (key, literal(value))).collect(),
        other => other,
    }
}

/// It has no `prompt`, so its place in the file is its place in the conversation.
fn stub_line(play: &Stage, call: &Call) -> Value {
    let Some((record, answer)) = play.reply(call).zip(call.answer()) else {
        let fault =
            call.attempts.last().and_then(|attempt| attempt.result.as_ref()?.as_ref().err());
        return json!({ "status": 400, "error": fault.map_or("it was never answered".into(), ToString::to_string) });
    };
    let calls = Vec::from_iter(
        record
            .message
            .tool_calls
            .iter()
            .map(|call| json!({ "name": call.name, "arguments": call.arguments })),
    );
    let finish = match answer.finish {
        Finish::Stop => None,
        Finish::Length => Some("length"),
        Finish::Filtered => Some("content_filter"),
    };
    let line = json!({
        "reply": record.message.text,
        "reasoning": record.reasoning,
        "tool_calls": Some(calls).filter(|calls| !calls.is_empty()),
        "fields": record.fields,
        "finish_reason": finish,
        "usage": answer.usage.map(|usage| json!({ "input": usage.input, "output": usage.output })),
    });
    line.as_object()
        .into_iter()
        .flatten()
        .filter(|(_, value)| !value.is_null())
        .map(|(key, value)| (key.clone(), value.clone()))
        .collect()
}

/// TOML has no null.
fn without_nulls(value: Value) -> Value {
    match value {
        Value::Array(all) => {
            all.into_iter().filter(|value| !value.is_null()).map(without_nulls).collect()
        }
        Value::Object(all) => all
            .into_iter()
            .filter(|(_, value)| !value.is_null())
            .map(|(key, value)| (key, without_nulls(value)))
            .collect(),
        other => other,
    }
}
