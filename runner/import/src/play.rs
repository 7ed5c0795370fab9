//! A conversation, as the play that the door would have recorded.

use sealbench_record::{Call, CallOptions, Ending, Request, SUBJECT, Stage, speaker};
use serde_json::{Map, Value, json};

use crate::cell::{is_given, take_list, unquoted};
use crate::conversation::take_messages;
use crate::message::{Said, read_message};
use crate::tools::{Pairing, read_tool};

/// Each reply lists the messages before it, so the work grows with the square of this.
pub const MAX_MESSAGES: usize = 20_000;

/// Takes the conversation out of a row: `messages`, `output`, `system`, `tools` and `state`.
///
/// An `input` beside an `output` is the user's message, and stays among the fields.
pub fn play_of(fields: &mut Map<String, Value>) -> Result<Stage, String> {
    let messages = take_messages(fields)?;
    let (mut pairing, mut said) = (Pairing::default(), Vec::new());
    if let Some(system) = fields.shift_remove("system").filter(is_given) {
        let message = json!({ "role": speaker::SYSTEM, "content": system });
        said = read_message(message, &mut pairing).map_err(|why| format!("`system`: {why}"))?;
    }
    for (number, message) in (1..).zip(messages) {
        let read = read_message(message, &mut pairing);
        said.extend(read.map_err(|why| format!("message {number}: {why}"))?);
        if said.len() > MAX_MESSAGES {
            return Err(format!("the conversation has more than {MAX_MESSAGES} messages"));
        }
    }
    count_turns(&mut said);

    let tools = [take_list(fields, "tools")?, take_list(fields, "functions")?].concat();
    let tools = tools.iter().map(read_tool).collect::<Result<Vec<_>, _>>()?;
    let state = fields.shift_remove("state").filter(is_given);
    let mut stage = Stage {
        toolsets: Vec::from_iter((!tools.is_empty()).then_some(tools)),
        state: state.map(|state| unquoted(state.clone(), "state").unwrap_or(state)),
        ending: Some(Ending::Played(last_line_of_a_character(&said))),
        ..Stage::default()
    };
    let mut sent = Vec::new();
    for (number, Said { record, answer, .. }) in (1..).zip(said) {
        if let Some(mut answer) = answer {
            answer.record = Some(number);
            let request = Request {
                model: SUBJECT.into(),
                messages: sent.iter().copied().collect(),
                tools: stage.toolsets.first().map(|_| 0),
                max_output_tokens: None,
                options: CallOptions::default(),
            };
            stage.calls.push(Call { request, attempts: Vec::new(), recalled: Some(answer) });
        }
        sent.extend(record.model.as_ref().map(|_| number));
        stage.records.push(record);
    }
    Ok(stage)
}

/// A reply begins a turn unless it follows a tool's result, and what led up to it has its turn.
/// Characters who answer one after another share one. A turn that the source gives stands.
fn count_turns(said: &mut [Said]) {
    let mut turn = 0u32;
    for exchange in said.split_inclusive_mut(|said| said.role == Some(speaker::ASSISTANT)) {
        // Lines with no role belong to the turn that is going on.
        let begins_at = exchange.iter().position(|said| said.role.is_some());
        let (aside, exchange) = exchange.split_at_mut(begins_at.unwrap_or(exchange.len()));
        for said in aside {
            turn = said.turn.unwrap_or(turn);
            said.record.turn = turn;
        }
        let Some(last) = exchange.last() else { continue };
        let prompt =
            exchange.iter().filter_map(|said| said.role).rfind(|r| *r != speaker::ASSISTANT);
        let is_turn = prompt.map_or(last.answer.is_some() || turn == 0, |r| r != speaker::TOOL);
        let given = exchange.iter().find_map(|said| said.turn);
        turn = given.unwrap_or(turn.saturating_add(is_turn.into()));
        for said in exchange {
            turn = said.turn.unwrap_or(turn);
            said.record.turn = turn;
        }
    }
}

/// The output, where that is not the subject's last reply.
fn last_line_of_a_character(said: &[Said]) -> Option<String> {
    let last_with = |role| said.iter().rfind(|said| said.role == role);
    let last = last_with(Some(speaker::ASSISTANT)).or(last_with(None))?;
    last.answer.is_none().then(|| last.record.message.text.clone())
}

#[cfg(test)]
mod tests;
