//! The fake host's apps and MCP servers.

use std::collections::BTreeMap;

use crate::Value;
use crate::bindings::app::{Offer, Probe};
use crate::host_json::from_host;
use crate::model::{Tool, ToolCall};
use crate::tools::Outcome;

#[derive(Default)]
pub(super) struct Outside {
    pub tools: Vec<Tool>,
    outcomes: BTreeMap<String, Outcome>,
    pub apps: Vec<Offer>,
    /// By app, and by query, pattern or path.
    pub stored: BTreeMap<(String, String), Value>,
}

impl Outside {
    pub fn serve(&mut self, tool: Tool, outcome: Result<&str, &str>) {
        let (Ok(text) | Err(text)) = outcome;
        let outcome = Outcome { text: text.into(), is_error: outcome.is_err() };
        self.outcomes.insert(tool.name.clone(), outcome);
        self.tools.push(tool);
    }

    pub fn call(&self, call: &ToolCall) -> Outcome {
        self.outcomes.get(&call.name).cloned().unwrap_or_else(|| {
            panic!("no server has the tool `{}`: grant it with `Host::server_tool`", call.name)
        })
    }

    pub fn inspect(&self, app: &str, probe: &Probe) -> String {
        let (Probe::Sql(probe) | Probe::Log(probe) | Probe::Get(probe)) = probe;
        self.stored.get(&(app.into(), probe.clone())).map(Value::to_string).unwrap_or_else(|| {
            panic!("the app `{app}` has no answer to `{probe}`: script one with `Host::stored`")
        })
    }
}

pub fn fault(call: &ToolCall, among: &[Tool]) -> Option<String> {
    let Some(tool) = among.iter().find(|tool| tool.name == call.name) else {
        return Some(format!("there is no tool `{}`", call.name));
    };
    let Ok(arguments) = call.parse_arguments::<Value>() else {
        return Some("the arguments are not JSON".into());
    };
    let schema = from_host(&tool.parameters);
    let mut required = schema["required"].as_array()?.iter().filter_map(Value::as_str);
    let missing = required.find(|name| arguments.get(name).is_none())?;
    Some(format!("the argument `{missing}` is missing"))
}
