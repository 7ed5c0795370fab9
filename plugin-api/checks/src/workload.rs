//! Refuses work that is worth nothing unless it is finished, where the limits cannot hold it.

use sealbench_plugin::transcript;

/// Ordinary text takes about four, so what is refused by this would not have fitted.
const MOST_BYTES_PER_TOKEN: usize = 6;

/// The least that some model calls will take.
#[derive(Default)]
pub struct Workload {
    calls: usize,
    bytes: usize,
}

impl Workload {
    pub fn add_call(&mut self, bytes: usize) {
        self.calls += 1;
        self.bytes = self.bytes.saturating_add(bytes);
    }

    /// What it needs more of than is left, and which key of the table `limits` gives that.
    pub fn excess(&self, limits: &str) -> Option<String> {
        let left = transcript::left();
        let needs = [
            ("calls", self.calls as u64, Some(left.calls.into())),
            ("tokens", (self.bytes / MOST_BYTES_PER_TOKEN) as u64, left.tokens),
        ];
        needs.into_iter().find_map(|(key, needed, left)| {
            let left = left.filter(|left| *left < needed)?;
            Some(format!(
                "takes at least {needed} {key}, and the limit leaves {left}: \
                 raise `{key}` under [{limits}]"
            ))
        })
    }
}
