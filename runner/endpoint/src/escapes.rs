//! Finds what in a suite's extra body fields would get round a reservation.

use serde_json::{Map, Value};

use crate::SetupProblem;

/// What the journal says was asked must be what was sent.
const OWN_FIELDS: [&str; 9] = [
    "model",
    "messages",
    "input",
    "prompt",
    "query",
    "documents",
    "stream",
    "stream_options",
    "functions",
];

const ESCAPES: [(&[&str], &str); 5] = [
    (&["n", "best_of", "n_cmpl", "candidate_count", "candidateCount"], "asks for several replies"),
    (
        &[
            "max_tokens",
            "max_completion_tokens",
            "max_output_tokens",
            "maxOutputTokens",
            "max_new_tokens",
            "n_predict",
            "num_predict",
            "prediction",
        ],
        "could lift the output cap",
    ),
    (
        &[
            "tools",
            "web_search_options",
            "search_parameters",
            "plugins",
            "mcp_servers",
            "container",
            "data_sources",
            "context_management",
        ],
        "has the server do work that is billed apart",
    ),
    (
        &[
            "service_tier",
            "speed",
            "inference_geo",
            "models",
            "fallbacks",
            "preset",
            "provider",
            "audio",
            "modalities",
            "ttl",
        ],
        "can change the price",
    ),
    (
        &["previous_response_id", "conversation", "cached_content"],
        "brings in input that cannot be counted",
    ),
];

pub fn find(model: &str, extra_body: &Map<String, Value>, is_capped: bool) -> Vec<SetupProblem> {
    let own = extra_body.keys().filter(|key| OWN_FIELDS.contains(&key.as_str()));
    let mut problems = Vec::from_iter(own.map(|key| {
        SetupProblem::new(
            format!("`extra_body` sets `{key}`, which sealbench sets itself"),
            "leave it out",
        )
    }));
    if is_capped {
        let mut escapes = Vec::new();
        search(extra_body, "extra_body", &mut escapes);
        if [":online", "-search-", "deep-research", "perplexity/"]
            .iter()
            .any(|sign| model.contains(sign))
        {
            escapes.push(format!("model `{model}` searches the web, which is billed apart"));
        }
        let hint = "take it out, or run without a token or money limit";
        problems.extend(
            escapes
                .into_iter()
                .map(|what| SetupProblem::new(format!("{what}, so no cap could hold"), hint)),
        );
    }
    problems
}

fn search(fields: &Map<String, Value>, path: &str, found: &mut Vec<String>) {
    for (key, value) in fields {
        let is_harmless = match key.as_str() {
            "provider" => value.get("max_price").is_some(),
            "n" => value == 1,
            "service_tier" => ["default", "flex", "standard_only"].iter().any(|tier| value == tier),
            // A part of the output, where it is a budget for reasoning.
            "max_tokens" => path == "extra_body.reasoning",
            _ => false,
        };
        let escape = ESCAPES.iter().find(|(keys, _)| keys.contains(&key.as_str()));
        match (escape, value) {
            (Some((_, effect)), _) if !is_harmless => {
                found.push(format!("`{path}.{key}` {effect}"))
            }
            // The names in a schema are the user's own.
            (_, Value::Object(inner)) if key != "properties" => {
                search(inner, &format!("{path}.{key}"), found)
            }
            _ => {}
        }
    }
}
