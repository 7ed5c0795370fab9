//! Lets a call through if it is granted and within the episode's limits, and puts it on record.

use sealbench_record::{Cause, Event, Limit, Record, Request, SUBJECT, Task, Tool, speaker};
use sealbench_sandbox::{Chat, Halt};
use sealbench_suite::image_names;

use super::{Admitted, Door};
use crate::conversation;

/// What a record costs to keep beside its text.
const RECORD_OVERHEAD_BYTES: usize = 128;

impl<'run> Door<'_, 'run> {
    pub(super) fn permit(&mut self, chat: Chat) -> Result<Result<Admitted<'run>, Limit>, Halt> {
        let granted = self
            .run
            .roles
            .get_key_value(&chat.model)
            .filter(|(name, _)| self.plugin.pinned.models.contains(name));
        let Some((name, role)) = granted else {
            let message =
                format!("it asked for model `{}`, which is not in its `models`", chat.model);
            return Err(Halt::broke(Cause::Denied, message));
        };
        self.check_form(&chat)?;
        // An answer to a question without its picture would be scored as if it had seen it.
        let has_images = chat.messages.iter().any(|message| !message.images.is_empty());
        if role.model.endpoint.item_fields().is_some()
            && (has_images || chat.options.task != Task::Chat)
        {
            let lack = if has_images { "takes no images" } else { "neither embeds nor reranks" };
            return Err(Halt::broke(
                Cause::Denied,
                format!("`{name}` is an app or a program, and {lack}"),
            ));
        }
        let stage = self.recorder.episode().current();
        if let Some(limit) = stage.reached {
            return Ok(Err(limit));
        }
        let is_turn = name == SUBJECT
            && chat.options.task == Task::Chat
            && chat.messages.last().is_some_and(|last| last.speaker != speaker::TOOL);
        let resolved = self.conversation.resolve(stage, name, chat.messages);
        let input =
            resolved.input_size(stage, name, &chat.tools, &chat.options, role.image_tokens());
        let cap = conversation::output_cap(&role.model, chat.max_output_tokens);
        let (cap, shrunk_by) = match self.allowance.admit(is_turn, input.likely, cap, role) {
            Ok(cap) => cap,
            Err(limit) if stage.calls.is_empty() => {
                let message =
                    format!("the limit on {} leaves no room for the first call", limit.name());
                return Err(Halt::broke(Cause::NoRoom, message));
            }
            Err(limit) => return Ok(Err(self.reach(limit))),
        };

        let number = stage.calls.len() as u32;
        for record in resolved.new {
            self.count_sent(conversation::bytes(&record))?;
            self.add_record(Record { turn: self.allowance.turns, ..record });
        }
        let tools = self.toolset(chat.tools)?;
        self.count_sent(chat.options.schema.as_ref().map_or(0, conversation::json_bytes))?;
        let (model, messages, options) = (chat.model, resolved.messages, chat.options);
        self.recorder.note(Event::Asked(Request {
            model,
            messages,
            tools,
            max_output_tokens: cap,
            options,
        }));
        Ok(Ok(Admitted { number, name, role, input, cap, shrunk_by }))
    }

    fn check_form(&self, chat: &Chat) -> Result<(), Halt> {
        let mut images = chat.messages.iter().flat_map(|message| &message.images).peekable();
        let is_plain_prompt = chat.messages.len() == 1
            && chat.tools.is_empty()
            && images.peek().is_none()
            && chat.options.schema.is_none();
        // A replay sends nothing, so it needs no list of the images that can be sent.
        let is_known = |image: &String| match self.run.is_replay() {
            true => image_names(&self.recorder.episode().item).any(|name| name == image),
            false => self.run.images.contains(image),
        };
        let fault = if chat.messages.is_empty() {
            "it sent a chat with no messages"
        } else if chat.options.raw && !is_plain_prompt {
            "a raw completion is one message of text, with no tools or schema"
        } else if images.any(|image| !is_known(image)) {
            "it sent an image that is not one of the items'; list its field in `images` under [dataset] or the case"
        } else if self.plugin.description.calls_once && !self.stage().calls.is_empty() {
            "it said that it calls a model once, and called again"
        } else {
            return Ok(());
        };
        Err(Halt::broke(Cause::Plugin, fault))
    }

    fn toolset(&mut self, tools: Vec<Tool>) -> Result<Option<u32>, Halt> {
        if tools.is_empty() {
            return Ok(None);
        }
        let sets = &self.stage().toolsets;
        let (known, count) = (sets.iter().position(|set| *set == tools), sets.len());
        if known.is_none() {
            self.count_sent(conversation::json_bytes(&tools))?;
            self.recorder.note(Event::Tools(tools));
        }
        Ok(Some(known.unwrap_or(count) as u32))
    }

    /// The sandbox bounds each request; only here is it known how much of one is new.
    pub(super) fn count_sent(&mut self, bytes: usize) -> Result<(), Halt> {
        self.bytes_sent += bytes + RECORD_OVERHEAD_BYTES;
        let limit_mb = self.run.plan.limits.plugin.output_mb;
        if self.bytes_sent > (limit_mb as usize) << 20 {
            Err(Halt::flooded(limit_mb))
        } else {
            Ok(())
        }
    }
}
