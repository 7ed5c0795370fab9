//! A message's content, as text or as the blocks of OpenAI, Anthropic or Inspect.

use sealbench_endpoint::split_thinking;
use sealbench_record::as_text;
use serde_json::Value;

use crate::result_block::is_result_block;
use crate::tools::{SourceCall, read_call};

#[derive(Default)]
pub struct Content {
    pub text: String,
    pub reasoning: Vec<String>,
    pub calls: Vec<SourceCall>,
    /// The id of the call that each answers, and its text.
    pub results: Vec<(Option<String>, String)>,
}

impl Content {
    pub fn read(content: &Value) -> Result<Self, String> {
        let mut read = Self::default();
        match content {
            Value::Array(blocks) if blocks.iter().all(is_block) => {
                blocks.iter().try_for_each(|block| read.add_block(block))?;
            }
            block if is_block(block) => read.add_block(block)?,
            Value::Null => {}
            data => read.text = data.to_string(),
        }
        Ok(read)
    }

    /// A tool's result is often data, which is kept as its JSON.
    pub fn read_result(content: &Value) -> Result<Self, String> {
        let mut read = Self::default();
        match content {
            Value::Array(parts) if parts.iter().any(is_result_block) => {
                for part in parts {
                    read.add_result_part(part)?;
                }
            }
            Value::Null => {}
            whole => read.add_result_part(whole)?,
        }
        Ok(read)
    }

    fn add_result_part(&mut self, part: &Value) -> Result<(), String> {
        if part.is_string() || is_result_block(part) {
            return self.add_block(part);
        }
        self.add_text(&part.to_string());
        Ok(())
    }

    pub fn add_text(&mut self, text: &str) {
        if !self.text.is_empty() && !text.is_empty() {
            self.text.push('\n');
        }
        self.text += text;
    }

    pub fn mark_left_out(&mut self, what: &str) {
        self.add_text(&format!("[{what}: not imported]"));
    }

    /// Moves a leading `<think>` section out of the text.
    pub fn set_thinking_apart(&mut self) {
        if let (Some(thinking), answer) = split_leading_thinking(&self.text) {
            self.reasoning.push(thinking.into());
            self.text = answer.into();
        }
    }

    fn add_block(&mut self, block: &Value) -> Result<(), String> {
        let text = |key: &str| block[key].as_str();
        let Some(kind) = text("type") else {
            self.add_text(block.as_str().or(text("text")).unwrap_or_default());
            return Ok(());
        };
        match kind {
            "text" | "input_text" | "output_text" | "refusal" => {
                let said = text("text").or(text("refusal"));
                self.add_text(said.ok_or_else(|| format!("a `{kind}` block has no text"))?);
            }
            "thinking" | "redacted_thinking" | "reasoning" => {
                // What is redacted is ciphertext.
                let plain = ["thinking", "reasoning", "text"].into_iter().find_map(text);
                let plain = plain.filter(|_| block["redacted"] != true).or(text("summary"));
                self.reasoning.push(plain.unwrap_or("[redacted]").into());
            }
            // Also those of tools that the provider ran, which hold the result or are followed by it.
            _ if kind.ends_with("tool_use") => {
                let call = read_call(block)?;
                self.results.extend(text("result").map(|result| (call.id.clone(), result.into())));
                self.calls.push(call);
            }
            _ if kind.ends_with("tool_result") => {
                let id = as_text(&block["tool_use_id"]).map(String::from);
                let result = Self::read_result(&block["content"])?.text;
                let mark = if block["is_error"] == true { "[error] " } else { "" };
                self.results.push((id, format!("{mark}{result}")));
            }
            "image" | "image_url" | "input_image" => self.mark_left_out("image"),
            "audio" | "input_audio" => self.mark_left_out("audio"),
            "video" | "document" | "file" | "input_file" => self.mark_left_out(kind),
            _ => self.add_text(&block.to_string()),
        }
        Ok(())
    }
}

/// Whoever logged a text has parsed it already, so a closing tag alone is part of its prose.
pub fn split_leading_thinking(text: &str) -> (Option<&str>, &str) {
    if text.trim_start().starts_with("<think>") { split_thinking(text) } else { (None, text) }
}

fn is_block(value: &Value) -> bool {
    let is_only_text = value.as_object().is_some_and(|o| o.len() == 1) && value["text"].is_string();
    value.is_string() || value["type"].is_string() || is_only_text
}
