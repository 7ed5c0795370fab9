//! Counts what a plugin puts out, and keeps the start of what it prints.

use crate::Halt;

const KEPT_BYTES: usize = 16 << 10;
/// What any one output counts as at least, so that empty ones cannot flood the journal.
const OVERHEAD_BYTES: usize = 64;

pub struct Output {
    limit_mb: u32,
    used: usize,
    printed: Vec<u8>,
    dropped: usize,
}

impl Output {
    pub fn new(limit_mb: u32) -> Self {
        Self { limit_mb, used: 0, printed: Vec::new(), dropped: 0 }
    }

    pub fn count(&mut self, bytes: usize) -> Result<(), Halt> {
        self.used += bytes + OVERHEAD_BYTES;
        if self.used > (self.limit_mb as usize) << 20 {
            return Err(Halt::flooded(self.limit_mb));
        }
        Ok(())
    }

    pub fn print(&mut self, bytes: &[u8]) -> Result<(), Halt> {
        let kept = bytes.len().min(KEPT_BYTES - self.printed.len());
        self.printed.extend(&bytes[..kept]);
        self.dropped += bytes.len() - kept;
        self.count(bytes.len())
    }

    pub fn printed(&self) -> String {
        let text = String::from_utf8_lossy(&self.printed);
        match self.dropped {
            0 => text.into(),
            dropped => format!("{text}\n[{dropped} more bytes were not kept]"),
        }
    }
}
