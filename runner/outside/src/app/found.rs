//! The rows or lines that a probe finds.

use sealbench_record::Fault;
use serde_json::Value;

use crate::fault;

const MAX_ENTRIES: usize = 10_000;
pub const MAX_MB: usize = 4;

#[derive(Default)]
pub struct Found {
    entries: Vec<Value>,
    bytes: usize,
}

impl Found {
    /// Too much is a fault, since a check on a shortened list could pass wrongly.
    pub fn push(&mut self, entry: Value) -> Result<(), Fault> {
        self.bytes += entry.to_string().len();
        self.entries.push(entry);
        if self.entries.len() > MAX_ENTRIES || self.bytes > MAX_MB << 20 {
            let most = format!("{MAX_ENTRIES} rows or lines, or {MAX_MB} MB");
            return Err(fault::malformed(format!("it finds more than {most}; ask for less")));
        }
        Ok(())
    }

    pub fn into_list(self) -> Value {
        self.entries.into()
    }
}
