//! A last bound on the whole process, for while it works on what a stranger wrote.
//!
//! Plugins have limits of their own. Templates and the compiler have none on memory, so this ends
//! the process before a crafted one can exhaust the machine.

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use sealbench_record::PluginLimits;

const HOST_MB: u64 = 4096;
/// An instance's stack and tables, beside its memory.
const INSTANCE_MB: u64 = 16;

/// Holds until it is dropped.
pub struct MemoryBound(Rlimit);

impl MemoryBound {
    pub fn set(limits: PluginLimits, instances: u32) -> Self {
        let megabytes =
            HOST_MB + u64::from(instances) * (u64::from(limits.memory_mb) + INSTANCE_MB);
        let before = getrlimit(Resource::Data);
        let current = before.current.into_iter().chain([megabytes << 20]).min();
        // A system without this limit is no worse off than before.
        let _ = setrlimit(Resource::Data, Rlimit { current, ..before });
        Self(before)
    }
}

impl Drop for MemoryBound {
    fn drop(&mut self) {
        let _ = setrlimit(Resource::Data, self.0);
    }
}
